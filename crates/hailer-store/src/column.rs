//! How hailer's types are written to and read from columns.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use hailer_core::{AgentName, Refusal, Timestamp};
use rusqlite::types::Type;
use rusqlite::{Error, Result, Row};

use crate::Tx;

pub fn micros(time: Timestamp) -> i64 {
    time.as_microsecond()
}

/// Paths are kept as bytes, because they need not be UTF-8.
pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Reads a row's columns from left to right.
pub struct Columns<'a> {
    pub tx: &'a Tx<'a>,
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    pub fn new(tx: &'a Tx<'a>, row: &'a Row<'a>) -> Self {
        Self { tx, row, next: 0 }
    }

    pub fn get<T: rusqlite::types::FromSql>(&mut self) -> Result<T> {
        self.next += 1;
        self.row.get(self.next - 1)
    }

    pub fn count(&mut self) -> Result<usize> {
        Ok(self.get::<u32>()? as usize)
    }

    pub fn word<T: FromStr<Err = Refusal>>(&mut self) -> Result<T> {
        self.get::<String>()?.parse().map_err(|error| self.bad(error))
    }

    pub fn maybe_word<T: FromStr<Err = Refusal>>(&mut self) -> Result<Option<T>> {
        let text: Option<String> = self.get()?;
        text.map(|text| text.parse()).transpose().map_err(|error| self.bad(error))
    }

    /// A list joined by spaces, in order.
    pub fn words<T: FromStr<Err = Refusal> + Ord>(&mut self) -> Result<Vec<T>> {
        let text = self.get::<Option<String>>()?.unwrap_or_default();
        let words: std::result::Result<Vec<T>, _> =
            text.split_whitespace().map(str::parse).collect();
        let mut words = words.map_err(|error| self.bad(error))?;
        words.sort();
        Ok(words)
    }

    pub fn name(&mut self) -> Result<AgentName> {
        Ok(self.tx.shown(self.word()?))
    }

    pub fn names(&mut self) -> Result<Vec<AgentName>> {
        Ok(self.words()?.into_iter().map(|name| self.tx.shown(name)).collect())
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(&self.get::<String>()?).map_err(|error| self.bad(error))
    }

    pub fn time(&mut self) -> Result<Timestamp> {
        Timestamp::from_microsecond(self.get()?).map_err(|error| self.bad(error))
    }

    pub fn maybe_time(&mut self) -> Result<Option<Timestamp>> {
        let micros: Option<i64> = self.get()?;
        micros.map(Timestamp::from_microsecond).transpose().map_err(|error| self.bad(error))
    }

    pub fn maybe_path(&mut self) -> Result<Option<PathBuf>> {
        Ok(self.get::<Option<Vec<u8>>>()?.map(|bytes| OsStr::from_bytes(&bytes).into()))
    }

    fn bad(&self, error: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::FromSqlConversionFailure(self.next - 1, Type::Text, Box::new(error))
    }
}
