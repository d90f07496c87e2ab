//! One `[[notify]]` table. Its values are secrets: even a topic or a webhook's address lets a stranger in.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct NotifierConfig {
    pub kind: String,
    /// Where its table starts in the file.
    pub line: usize,
    /// Its other keys. The notifier checks them, so that a fault in one stops no command.
    pub fields: BTreeMap<String, String>,
}

impl NotifierConfig {
    pub fn new(kind: &str) -> Self {
        Self { kind: kind.to_owned(), ..Self::default() }
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.fields.insert(key.to_owned(), value.to_owned());
        self
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn read(table: &dyn toml_edit::TableLike, line: usize) -> Self {
        let text = |item: &toml_edit::Item| item.as_str().map_or(item.to_string(), str::to_owned);
        let mut fields: BTreeMap<_, _> =
            table.iter().map(|(key, item)| (key.to_owned(), text(item))).collect();
        Self { kind: fields.remove("kind").unwrap_or_default(), line, fields }
    }
}

impl fmt::Debug for NotifierConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} notifier with {:?}", self.kind, self.fields.keys())
    }
}
