//! Full-text search. The index is a file of its own, brought up to date by each search, so that
//! sending pays nothing for it. Deleting that file loses nothing.

use hailer_core::Message;
use rusqlite::TransactionBehavior;

use crate::column::bytes;
use crate::{Result, RoomId, Store, messages};

/// Trigrams find parts of identifiers, and words in scripts that are written without spaces.
const SCHEMA: &str = "CREATE VIRTUAL TABLE IF NOT EXISTS search.words
        USING fts5 (text, content = '', tokenize = 'trigram remove_diacritics 1');
    CREATE TABLE IF NOT EXISTS search.progress (seq INTEGER NOT NULL, id TEXT NOT NULL)";

impl Store {
    /// The newest `most` messages that hold all of the words, oldest first.
    pub fn search(
        &mut self,
        words: &[&str],
        room: Option<RoomId>,
        most: usize,
    ) -> Result<Vec<Message>> {
        let index = self.path.with_file_name("search.db");
        self.connection.execute("ATTACH CAST(? AS TEXT) AS search", [bytes(&index)])?;
        let found = self.catch_up().and_then(|()| self.find(words, room, most));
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

    fn find(&mut self, words: &[&str], room: Option<RoomId>, most: usize) -> Result<Vec<Message>> {
        // The index knows nothing shorter than three characters.
        let (long, short): (Vec<&str>, Vec<&str>) =
            words.iter().partition(|word| word.chars().count() >= 3);
        let phrases: Vec<String> =
            long.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect();
        let mut sql = format!("{} WHERE (?1 IS NULL OR room = ?1)", messages::SELECT);
        let mut params: Vec<rusqlite::types::Value> = vec![room.map(|room| room.0).into()];
        if !phrases.is_empty() {
            sql += " AND seq IN (SELECT rowid FROM search.words WHERE words MATCH ?)";
            params.push(phrases.join(" ").into());
        }
        for word in short {
            sql += " AND instr(lower(m.text), lower(?))";
            params.push(word.to_owned().into());
        }
        sql += &format!(" ORDER BY seq DESC LIMIT {}", i64::try_from(most).unwrap_or(i64::MAX));
        let mut found =
            self.read()?.all(&sql, rusqlite::params_from_iter(params), messages::read)?;
        found.reverse();
        Ok(found)
    }
}
