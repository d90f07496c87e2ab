//! Linked machines, the notes that wait for each, and the calls that commands make to them.

use hailer_core::link::Contact;
use hailer_core::{MachineName, Timestamp};
use serde_json::json;

use crate::column::{Columns, micros};
use crate::{Result, Tx};

#[derive(Debug, Clone)]
pub struct Link {
    pub machine: MachineName,
    pub pairing: String,
    /// The number of the last note that was queued for it, and of its last that was applied here.
    pub sent: i64,
    pub received: i64,
    pub contact: Contact,
}

const SELECT: &str = "SELECT * FROM links WHERE pairing IS NOT NULL";

fn read(row: &mut Columns) -> rusqlite::Result<Link> {
    Ok(Link {
        machine: row.word()?,
        pairing: row.get()?,
        sent: row.get()?,
        received: row.get()?,
        contact: row.json()?,
    })
}

impl Tx<'_> {
    pub fn own_machine(&self) -> Result<Option<MachineName>> {
        self.first("SELECT machine FROM links WHERE pairing IS NULL", [], |row| row.word())
    }

    pub fn set_own_machine(&self, name: &MachineName) -> Result<()> {
        self.run("DELETE FROM links WHERE pairing IS NULL", [])?;
        self.run("REPLACE INTO links VALUES (?, NULL, 0, 0, '{}')", [name.as_str()]).map(drop)
    }

    pub fn links(&self) -> Result<Vec<Link>> {
        self.all(&format!("{SELECT} ORDER BY machine"), [], read)
    }

    pub fn link(&self, machine: &MachineName) -> Result<Option<Link>> {
        self.first(&format!("{SELECT} AND machine = ?"), [machine.as_str()], read)
    }

    /// Starts a pairing's count of notes. Those that an earlier pairing left unacknowledged are its first.
    pub fn open_link(&self, machine: &MachineName, pairing: &str, contact: &Contact) -> Result<()> {
        self.renumber_notes(machine, 0)?;
        self.run(
            "INSERT INTO links VALUES (?1, ?2, 0, 0, ?3)
             ON CONFLICT DO UPDATE SET pairing = ?2, received = 0, contact = ?3",
            (machine.as_str(), pairing, json!(contact).to_string()),
        )
        .map(drop)
    }

    pub fn close_link(&self, machine: &MachineName) -> Result<()> {
        self.drop_notes(machine, i64::MAX)?;
        self.run("DELETE FROM links WHERE machine = ?", [machine.as_str()]).map(drop)
    }

    pub fn set_contact(&self, machine: &MachineName, contact: &Contact) -> Result<()> {
        let sql = "UPDATE links SET contact = ? WHERE machine = ?";
        self.run(sql, (json!(contact).to_string(), machine.as_str())).map(drop)
    }

    pub fn set_received(&self, machine: &MachineName, n: i64) -> Result<()> {
        let sql = "UPDATE links SET received = ?1 WHERE machine = ?2 AND received < ?1";
        self.run(sql, (n, machine.as_str())).map(drop)
    }

    /// Gives the note the link's next number. False if there is no such link.
    pub fn queue_note(&self, machine: &MachineName, note: &str, now: Timestamp) -> Result<bool> {
        let sql = "UPDATE links SET sent = sent + 1 WHERE machine = ? AND pairing IS NOT NULL RETURNING sent";
        let Some(n) = self.first(sql, [machine.as_str()], |row| row.get::<i64>())? else {
            return Ok(false);
        };
        let sql = "INSERT INTO outbox VALUES (?, ?, ?, ?)";
        self.run(sql, (machine.as_str(), n, micros(now), note)).map(|_| true)
    }

    /// The notes after one number and up to another, in order, each with its number and time.
    pub fn notes(
        &self,
        machine: &MachineName,
        (after, upto): (i64, i64),
    ) -> Result<Vec<(i64, String, Timestamp)>> {
        let sql =
            "SELECT n, note, at FROM outbox WHERE machine = ? AND n > ? AND n <= ? ORDER BY n";
        self.all(sql, (machine.as_str(), after, upto), |row| {
            Ok((row.get()?, row.get()?, row.time()?))
        })
    }

    /// The number of the last note that is no longer kept.
    pub fn note_floor(&self, link: &Link) -> Result<i64> {
        let sql = "SELECT ifnull(min(n) - 1, ?2) FROM outbox WHERE machine = ?1";
        Ok(self.first(sql, (link.machine.as_str(), link.sent), |row| row.get())?.unwrap_or(0))
    }

    pub fn drop_notes(&self, machine: &MachineName, upto: i64) -> Result<()> {
        let sql = "DELETE FROM outbox WHERE machine = ? AND n <= ?";
        self.run(sql, (machine.as_str(), upto)).map(drop)
    }

    /// Has the notes that are kept follow the number `after`.
    pub fn renumber_notes(&self, machine: &MachineName, after: i64) -> Result<()> {
        let Some(link) = self.link(machine)? else {
            return Ok(());
        };
        let state_change = (after - self.note_floor(&link)?, machine.as_str());
        self.run("UPDATE outbox SET n = n + ? WHERE machine = ?", state_change)?;
        self.run("UPDATE links SET sent = sent + ? WHERE machine = ?", state_change).map(drop)
    }

    pub fn add_call(
        &self,
        id: i64,
        machine: &MachineName,
        text: &str,
        now: Timestamp,
    ) -> Result<()> {
        // What a command that was killed has left behind.
        self.run("DELETE FROM requests WHERE abs(at - ?) > 3600000000", [micros(now)])?;
        let sql = "INSERT INTO requests VALUES (?, ?, ?, ?, NULL)";
        self.run(sql, (id, machine.as_str(), micros(now), text)).map(drop)
    }

    /// The machines for which a call that was made since then waits to be sent.
    pub fn called_machines(&self, since: Timestamp) -> Result<Vec<MachineName>> {
        let sql = "SELECT DISTINCT machine FROM requests WHERE text IS NOT NULL AND at >= ?";
        self.all(sql, [micros(since)], |row| row.word())
    }

    /// Returns those calls, and marks them sent.
    pub fn take_calls(
        &self,
        machine: &MachineName,
        since: Timestamp,
    ) -> Result<Vec<(i64, String)>> {
        let unsent = "WHERE text IS NOT NULL AND machine = ? AND at >= ?";
        let which = (machine.as_str(), micros(since));
        let sql = format!("SELECT id, text FROM requests {unsent} ORDER BY at");
        let calls = self.all(&sql, which, |row| Ok((row.get()?, row.get()?)))?;
        self.run(&format!("UPDATE requests SET text = NULL {unsent}"), which).map(|_| calls)
    }

    pub fn answer_call(&self, id: i64, machine: &MachineName, answer: &str) -> Result<()> {
        let sql = "UPDATE requests SET answer = ? WHERE id = ? AND machine = ?";
        self.run(sql, (answer, id, machine.as_str())).map(drop)
    }

    /// Whether the call has been sent, and its answer.
    pub fn call_state(&self, id: i64) -> Result<(bool, Option<String>)> {
        let sql = "SELECT text IS NULL, answer FROM requests WHERE id = ?";
        Ok(self.first(sql, [id], |row| Ok((row.get()?, row.get()?)))?.unwrap_or_default())
    }

    pub fn remove_call(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM requests WHERE id = ?", [id]).map(drop)
    }
}
