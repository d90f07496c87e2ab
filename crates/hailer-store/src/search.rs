//! Finding messages. The full-text index is a file of its own, brought up to date by each search, so that
//! sending pays nothing for it. Deleting that file loses nothing.

use hailer_core::Message;
use rusqlite::types::Value;
use rusqlite::{TransactionBehavior, params_from_iter};

use crate::column::bytes;
use crate::{Agent, AgentId, Result, RoomId, Store, Tx, messages};

/// Trigrams find parts of identifiers, and words in scripts that are written without spaces.
const SCHEMA: &str = "CREATE VIRTUAL TABLE IF NOT EXISTS search.words
        USING fts5 (text, content = '', tokenize = 'trigram remove_diacritics 1');
    CREATE TABLE IF NOT EXISTS search.progress (seq INTEGER NOT NULL, id TEXT NOT NULL)";

/// A message must hold all of the words.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    pub words: &'a [&'a str],
    pub room: Option<RoomId>,
}

impl Query<'_> {
    /// An SQL condition on `messages m`, with its parameters.
    fn condition(&self) -> (String, Vec<Value>) {
        // The index knows nothing shorter than three characters.
        let (long, short): (Vec<&str>, Vec<&str>) =
            self.words.iter().partition(|word| word.chars().count() >= 3);
        let phrases: Vec<String> =
            long.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect();
        let mut sql = "(?1 IS NULL OR room = ?1)".to_owned();
        let mut params: Vec<Value> = vec![self.room.map(|room| room.0).into()];
        if !phrases.is_empty() {
            sql += " AND seq IN (SELECT rowid FROM search.words WHERE words MATCH ?)";
            params.push(phrases.join(" ").into());
        }
        for word in short {
            sql += " AND instr(lower(m.text), lower(?))";
            params.push(word.to_owned().into());
        }
        (sql, params)
    }
}

impl Tx<'_> {
    /// The newest hits but for `skip`, newest first.
    fn hits(&self, query: Query, skip: usize, most: usize) -> Result<Vec<Message>> {
        let (condition, params) = query.condition();
        let [skip, most] = [skip, most].map(|n| i64::try_from(n).unwrap_or(i64::MAX));
        let sql = format!(
            "{} WHERE {condition} ORDER BY seq DESC LIMIT {most} OFFSET {skip}",
            messages::SELECT
        );
        self.all(&sql, params_from_iter(params), messages::read)
    }

    /// The seq of the room's message that comes `nth` after this one, counting from 0.
    pub fn nth_after(&self, room: RoomId, seq: i64, nth: u32) -> Result<Option<i64>> {
        let sql =
            "SELECT seq FROM messages WHERE room = ? AND seq > ? ORDER BY seq LIMIT 1 OFFSET ?";
        self.first(sql, (room.0, seq, nth), |row| row.get())
    }

    /// The newest mail between the human and an agent, oldest first. Only the latest `within` messages are looked at.
    pub fn conversation(&self, agent: &Agent, within: u32, most: u32) -> Result<Vec<Message>> {
        let sql = format!(
            "{} WHERE seq IN (SELECT seq FROM receipts r CROSS JOIN messages ON seq = r.message
                WHERE r.message > (SELECT max(seq) FROM messages) - ?1 AND r.agent IN (?2, ?3)
                AND sender = iif(r.agent = ?2, ?4, 'human') ORDER BY r.message DESC LIMIT +?5) ORDER BY seq",
            messages::SELECT
        );
        let params = (within, AgentId::HUMAN.0, agent.id.0, agent.name.key(), most);
        self.all(&sql, params, messages::read)
    }
}

impl Store {
    /// The newest `most` messages that hold all of the words, oldest first.
    pub fn search(
        &mut self,
        words: &[&str],
        room: Option<RoomId>,
        most: usize,
    ) -> Result<Vec<Message>> {
        let mut found = self.with_index(|tx| tx.hits(Query { words, room }, 0, most))?;
        found.reverse();
        Ok(found)
    }

    /// One page of the hits, newest first, and how many hits there are in all.
    pub fn search_page(
        &mut self,
        query: Query,
        skip: usize,
        most: usize,
    ) -> Result<(Vec<Message>, usize)> {
        self.with_index(|tx| {
            let (condition, params) = query.condition();
            let sql = format!("SELECT count(*) FROM messages m WHERE {condition}");
            Ok((tx.hits(query, skip, most)?, tx.count(&sql, params_from_iter(params))?))
        })
    }

    fn with_index<T>(&mut self, read: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let index = self.path.with_file_name("search.db");
        self.connection.execute("ATTACH CAST(? AS TEXT) AS search", [bytes(&index)])?;
        let found = self.catch_up().and_then(|()| read(&self.read()?));
        self.connection.execute("DETACH search", [])?;
        found
    }

    /// Deletes the index, with the words of whatever has left the store. The next search builds it again.
    pub fn forget_search_index(&self) -> Result<()> {
        let files = ["search.db-journal", "search.db"].map(|name| self.path.with_file_name(name));
        files.iter().try_for_each(|file| crate::salvage::remove(file))
    }

    fn catch_up(&mut self) -> Result<()> {
        self.connection.execute_batch(SCHEMA)?;
        // A deferred transaction that first writes the index locks it alone, and senders go on.
        let tx = self.connection.transaction_with_behavior(TransactionBehavior::Deferred)?;
        tx.execute_batch(
            "DELETE FROM search.progress WHERE NOT EXISTS
                (SELECT 1 FROM messages m WHERE m.seq = progress.seq AND m.id = progress.id);
             INSERT INTO search.words (words) SELECT 'delete-all' WHERE NOT EXISTS (SELECT 1 FROM search.progress);
             INSERT INTO search.words (rowid, text) SELECT seq, text FROM messages
                WHERE seq > (SELECT coalesce(max(seq), 0) FROM search.progress);
             DELETE FROM search.progress;
             INSERT INTO search.progress SELECT seq, id FROM messages ORDER BY seq DESC LIMIT 1",
        )?;
        Ok(tx.commit()?)
    }
}
