//! Which columns refer to a message, an agent or a room. It goes by their names, so that a new table is covered at once.

use crate::{Result, Tx};

/// A table, and the names of the integer columns that hold its key.
pub(crate) struct Target {
    pub table: &'static str,
    pub key: &'static str,
    columns: &'static str,
}

pub(crate) const MESSAGES: Target = Target {
    table: "messages",
    key: "seq",
    columns: "'message', 'charter', 'card', 'notice', 'followed'",
};
pub(crate) const AGENTS: Target =
    Target { table: "agents", key: "id", columns: "'agent', 'watcher'" };
pub(crate) const ROOMS: Target =
    Target { table: "rooms", key: "id", columns: "'room', 'project_room'" };

pub(crate) struct Reference {
    pub table: String,
    pub column: String,
    /// Its row makes sense without it.
    pub optional: bool,
}

impl Tx<'_> {
    pub(crate) fn references(&self, target: &Target) -> Result<Vec<Reference>> {
        let sql = format!(
            "SELECT t.name, c.name, NOT (c.\"notnull\" OR c.pk) FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND c.type = 'INTEGER' AND c.name IN ({})",
            target.columns
        );
        self.all(&sql, [], |row| {
            Ok(Reference { table: row.get()?, column: row.get()?, optional: row.get()? })
        })
    }
}
