//! What each agent is called now, and changing that.

use hailer_core::name::Called;
use hailer_core::{AgentName, RoomName};
use std::collections::HashMap;

use crate::{Agent, AgentId, Result, Tx, agents};

/// The names that have been looked up, by key. They hold for as long as the store's `names_version` stays.
#[derive(Default)]
pub(crate) struct Names {
    version: Option<i64>,
    known: HashMap<String, AgentName>,
}

impl Tx<'_> {
    /// For a write that changes what any agent is called. The version is random, as this write may be undone.
    pub(crate) fn names_changed(&self) -> Result<()> {
        self.has_checked_names.set(false);
        self.run("REPLACE INTO names_version VALUES (0, random())", []).map(drop)
    }

    fn known_name(&self, key: &str) -> Option<AgentName> {
        if !self.has_checked_names.replace(true) {
            let version = self.first("SELECT version FROM names_version", [], |row| row.get());
            let version = version.ok().map(Option::unwrap_or_default);
            if version.is_none() || version != self.names.borrow().version {
                self.names.replace(Names { version, known: HashMap::new() });
            }
        }
        self.names.borrow().known.get(key).cloned()
    }

    /// The name, with what it is called now. One that cannot be looked up is shown as its key.
    pub fn shown(&self, name: AgentName) -> AgentName {
        if name.local().is_reserved() {
            return name;
        }
        if let Some(known) = self.known_name(name.key()) {
            return known;
        }
        let sql = "SELECT project, plain, retired_at IS NULL,
            NOT EXISTS (SELECT 1 FROM agents b WHERE b.plain = a.plain AND b.id != a.id AND b.retired_at IS NULL)
            FROM agents a WHERE name = ? AND plain IS NOT NULL";
        let called = self.first(sql, [name.key()], |row| {
            Ok(Called {
                project: row.word()?,
                plain: row.get()?,
                is_registered: row.get()?,
                is_unique: row.get()?,
            })
        });
        let Ok(Some(called)) = called else { return name };
        let name = name.called(Some(called));
        self.names.borrow_mut().known.insert(name.key().to_owned(), name.clone());
        name
    }

    /// The same for names that were read from a file, or came from another machine.
    pub fn show_all<'a>(&self, names: impl IntoIterator<Item = &'a mut AgentName>) {
        names.into_iter().for_each(|name| *name = self.shown(name.clone()));
    }

    /// The agents that have the plain name or had it last, retired or not.
    pub fn agents_called(&self, plain: &str) -> Result<Vec<Agent>> {
        let sql =
            format!("{} WHERE a.plain = ?1 OR a.former = ?1 ORDER BY a.project", agents::SELECT);
        self.all(&sql, [plain], agents::read)
    }

    /// Its key stays, and so does all that is stored under that.
    pub fn rename(&self, agent: AgentId, project: &RoomName, plain: &str) -> Result<()> {
        let sql = "UPDATE agents SET former = iif(plain = ?3, former, plain), project = ?2, plain = ?3, made_up = 0
            WHERE id = ?1 AND (project, plain) IS NOT (?2, ?3)";
        self.run(sql, (agent.0, project.as_str(), plain))?;
        self.names_changed()
    }

    /// The messages to the agent that claim to be the human's.
    pub fn mail_from_human(&self, agent: AgentId) -> Result<Vec<i64>> {
        let sql = "SELECT seq FROM receipts JOIN messages ON seq = message WHERE agent = ? AND sender = 'human'";
        self.all(sql, [agent.0], |row| row.get())
    }

    /// Makes one agent's mail, tasks and history another's, but for the messages that must `stay`.
    /// Another machine knows a receipt by its agent, so those stay too.
    pub fn merge(&self, from: &Agent, into: &Agent, stay: &[i64]) -> Result<()> {
        let (ids, keys) = ((from.id.0, into.id.0), (from.name.key(), into.name.key()));
        let sql = "UPDATE OR IGNORE receipts SET agent = ?2
            WHERE agent = ?1 AND link IS NULL AND message NOT IN (SELECT value FROM json_each(?3))";
        self.run(sql, (ids.0, ids.1, serde_json::json!(stay).to_string()))?;
        for sql in [
            "UPDATE OR IGNORE tasks SET agent = ?2
             WHERE agent = ?1 AND NOT EXISTS (SELECT 1 FROM receipts r WHERE r.message = tasks.message AND r.agent = ?1)",
            "UPDATE OR IGNORE members SET agent = ?2 WHERE agent = ?1",
            "UPDATE events SET agent = ?2 WHERE agent = ?1",
            "UPDATE agents SET former = (SELECT plain FROM agents WHERE id = ?1) WHERE id = ?2",
        ] {
            self.run(sql, ids)?;
        }
        self.run("UPDATE messages SET sender = ?2 WHERE sender = ?1", keys)?;
        self.run("UPDATE schedules SET owner = ?2 WHERE owner = ?1", keys)?;
        self.run("UPDATE agents SET plain = NULL, former = NULL WHERE id = ?", [ids.0])?;
        self.names_changed()
    }
}
