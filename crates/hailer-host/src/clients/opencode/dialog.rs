//! OpenCode's requests for permission and its questions, in either version's form.

use hailer_core::Refusal;
use hailer_core::agent::session::Session;
use hailer_core::need::Kind;
use hailer_core::need::dialog::{Answer, Dialog};
use serde_json::{Map, Value, json};

use super::server::{ByServer, Host, Server};
use crate::dialogs::{Dialogs, questions, settled, tool_call};
use crate::home::Home;
use crate::journal::text;

fn open(server: &dyn Server, session: &Session) -> Result<Option<(Value, Dialog)>, Refusal> {
    let Some(asked) = server.activity(&session.key.id)?.asked else { return Ok(None) };
    let id = text(&asked["id"]);
    let dialog = match asked["action"].as_str().or(asked["permission"].as_str()) {
        Some(action) => {
            let input = input_of(server, &asked)?;
            let mut shown = input.clone().unwrap_or_default();
            let on = asked.get("resources").or(asked.get("patterns")).cloned().unwrap_or_default();
            // What it asks leave for is often the whole of one field.
            if !on
                .as_array()
                .into_iter()
                .flatten()
                .all(|it| shown.values().any(|field| field == it))
            {
                shown.insert("asks for".to_owned(), on);
            }
            let words =
                format!("{}\nfolder: {}", tool_call(action, &shown.into()), session.cwd.display());
            let dialog = Dialog::new(id, Kind::Permission, &words);
            Dialog { is_whole: dialog.is_whole && input.is_some(), ..dialog }
        }
        None => {
            let dialog =
                Dialog::asking(id, questions(asked.get("fields").unwrap_or(&asked["questions"])));
            Dialog { has_way_in: server.answers_questions(&asked), ..dialog }
        }
    };
    Ok(Some((asked, dialog)))
}

/// A request lists only commands or paths, so the tool's whole input is taken from the conversation.
fn input_of(server: &dyn Server, asked: &Value) -> Result<Option<Map<String, Value>>, Refusal> {
    let Some(call) = asked["source"]["id"].as_str().or(asked["tool"]["callID"].as_str()) else {
        return Ok(Some(Map::new()));
    };
    let latest = server.messages(&text(&asked["sessionID"]), 6)?;
    let mut parts =
        latest.iter().rev().flat_map(|entry| entry["content"].as_array().into_iter().flatten());
    Ok(parts
        .find(|part| part["id"] == call)
        .and_then(|part| part["state"]["input"].as_object().or(part["input"].as_object()).cloned()))
}

impl Dialogs for ByServer {
    fn open(&self, _home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal> {
        Ok(open(&*Host::server_of(session)?, session)?.map(|(_, dialog)| dialog))
    }

    fn answer(
        &self,
        _home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal> {
        let server = Host::server_of(session)?;
        let (asked, _) =
            open(&*server, session)?.filter(|(_, open)| open == dialog).ok_or_else(settled)?;
        server.reply(&session.key.id, &asked, body(&asked, answer))
    }
}

fn body(asked: &Value, answer: &Answer) -> Value {
    let verdict = if asked["action"].is_string() { "decision" } else { "reply" };
    match (answer, asked["fields"].as_array()) {
        (Answer::Allow, _) => json!({ verdict: "once" }),
        // With no message, version 2 ends the turn.
        (Answer::Deny(reason), _) => {
            json!({ verdict: "reject", "message": reason.as_deref().unwrap_or("Denied.") })
        }
        (Answer::Chosen(chosen), None) => json!({ "answers": chosen }),
        (Answer::Chosen(chosen), Some(fields)) => {
            let each = fields.iter().zip(chosen).map(|(field, it)| {
                (
                    text(&field["key"]),
                    if field["type"] == "multiselect" { json!(it) } else { json!(it.join(", ")) },
                )
            });
            json!({ "answer": each.collect::<Map<_, _>>() })
        }
    }
}
