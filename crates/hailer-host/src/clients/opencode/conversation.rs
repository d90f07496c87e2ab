//! A conversation and its model calls, from OpenCode's database. Its API would do only while its server runs.

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::session::Session;
use hailer_core::agent::usage::{ModelCall, Tokens};
use hailer_core::{Refusal, Timestamp};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::{Fork, OpenCode, folder};
use crate::conversation::{Conversations, Places, number, tool_call, unrecorded};
use crate::journal::{strings, text};

/// How one version keeps its conversations.
struct Tables {
    sessions: &'static str,
    messages: &'static str,
    /// A message `m` in version 2's form.
    whole: &'static str,
    order: &'static str,
}

/// As of 2.2.5 and 1.19.5.
const VERSIONS: [Tables; 2] = [
    Tables { sessions: "session_v2", messages: "session_message", whole: "json_set(data, '$.type', type)", order: "seq" },
    Tables {
        sessions: "session",
        messages: "message",
        whole: "json_set(data, '$.type', data ->> 'role', '$.content',
            json((SELECT json_group_array(json(data) ORDER BY id) FROM part WHERE message_id = m.id)))",
        order: "time_created, id",
    },
];

/// The database, with the tables of the version that has the session.
fn open(session: &Session) -> Option<(Connection, &'static Tables)> {
    let file = Some(folder::database_of(session)).filter(|file| file.is_file())?;
    let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    let tables = VERSIONS.iter().find(|tables| {
        let sql = format!("SELECT 1 FROM {} WHERE id = ?", tables.sessions);
        database.query_row(&sql, [&session.key.id], |_| Ok(())).is_ok()
    })?;
    Some((database, tables))
}

/// Each row is one JSON value.
fn rows(database: &Connection, sql: &str, values: impl rusqlite::Params) -> Option<Vec<Value>> {
    let mut statement = database.prepare(sql).ok()?;
    let texts = statement.query_map(values, |row| row.get::<_, String>(0)).ok()?;
    Some(texts.filter_map(|text| serde_json::from_str(&text.ok()?).ok()).collect())
}

impl<F: Fork> Conversations for OpenCode<F> {
    fn entries(&self, session: &Session) -> Result<Vec<Entry>, Refusal> {
        let (database, Tables { messages, whole, order, .. }) =
            open(session).ok_or_else(unrecorded)?;
        let sql = format!("SELECT {whole} FROM {messages} m WHERE session_id = ? ORDER BY {order}");
        Ok(rows(&database, &sql, [&session.key.id])
            .ok_or_else(unrecorded)?
            .iter()
            .flat_map(entries)
            .collect())
    }

    fn calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall> {
        let Some((database, Tables { sessions, messages, .. })) = open(session) else {
            return Vec::new();
        };
        let sql = format!(
            "WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT s.id FROM {sessions} s JOIN family ON parent_id = family.id)
             SELECT json_object('id', id, 'updated', time_updated, 'at', time_created, 'tokens', data -> 'tokens', 'cost', data -> 'cost')
             FROM {messages} WHERE session_id IN family AND time_updated >= ?2"
        );
        let place = places.entry("updated".to_owned()).or_default();
        let found = rows(&database, &sql, (&session.key.id, *place)).unwrap_or_default();
        *place = found.iter().filter_map(|row| row["updated"].as_i64()).fold(*place, i64::max);
        found.iter().filter_map(call).collect()
    }
}

fn time(millis: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond(millis.as_i64()?).ok()
}

fn entries(message: &Value) -> Vec<Entry> {
    let at = time(&message["time"]["created"]);
    let speaker = match message["type"].as_str().unwrap_or_default() {
        "user" => Role::User,
        "assistant" => Role::Model,
        "synthetic" => Role::Context,
        _ => return Vec::new(),
    };
    let said = |role, text: &Value| text.as_str().map(|text| Entry::new(at, role, text.to_owned()));
    let mut entries = Vec::from_iter(said(speaker, &message["text"]));
    for part in message["content"].as_array().into_iter().flatten() {
        match part["type"].as_str().unwrap_or_default() {
            "text" if part["synthetic"] == true => {
                entries.extend(said(Role::Context, &part["text"]))
            }
            "text" if part["ignored"] != true => entries.extend(said(speaker, &part["text"])),
            "tool" => {
                let (name, state) =
                    (text(part.get("tool").unwrap_or(&part["name"])), &part["state"]);
                entries.push(tool_call(
                    at,
                    &name,
                    &state["input"],
                    matches!(name.as_str(), "edit" | "write"),
                ));
                let output = ["output", "content", "error"].iter().find_map(|key| state.get(key));
                let output = output.map(|it| strings(it.get("message").unwrap_or(it)));
                entries.extend(output.map(|output| Entry::new(at, Role::Output, output)));
            }
            _ => {}
        }
    }
    let error = &message["error"];
    entries.extend(said(Role::Error, &error.get("data").unwrap_or(error)["message"]));
    entries
}

/// It states a cost of 0 for a model whose price it does not know.
fn call(row: &Value) -> Option<ModelCall> {
    let used = &row["tokens"];
    let tokens = Tokens {
        input: number(&used["input"]),
        cache_read: number(&used["cache"]["read"]),
        cache_write: number(&used["cache"]["write"]),
        output: number(&used["output"]).saturating_add(number(&used["reasoning"])),
    };
    let cost =
        row["cost"].as_f64().filter(|&cost| cost > 0.0).map(|cost| (cost * 1e6).round() as u64);
    Some(ModelCall { id: text(&row["id"]), at: time(&row["at"])?, tokens, cost })
}
