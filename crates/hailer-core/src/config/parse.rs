//! Reads the text of `config.toml`.

use std::time::Duration;

use toml_edit::{Document, Item, TableLike, Value};

use super::caution::is_flags;
use super::salvage::{Piece, pieces};
use super::{Config, NotifierConfig};
use crate::human::presence::Forced;
use crate::text::{list, quoted};
use crate::time::{exact, parse_duration};
use crate::{Client, Priority, Refusal, nearest};

/// What a file gave. One fault never costs the other keys.
#[derive(Debug, Default)]
pub struct Loaded {
    pub config: Config,
    /// The keys that the file set, each with its line.
    pub lines: Vec<(String, usize)>,
    /// Keys that mean nothing to this version.
    pub unknown: Vec<Refusal>,
    /// Broken syntax, and values that cannot be used.
    pub faults: Vec<Refusal>,
    /// True if the last good settings stand in for whatever the faults have cost.
    pub has_fallback: bool,
}

impl Loaded {
    /// The first fault, unless commands can go on in spite of it.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.faults.first().filter(|_| !self.has_fallback)
    }

    /// All that is wrong with the file, with what follows from it.
    pub fn problems(&self) -> impl Iterator<Item = Refusal> {
        let faults = self.faults.iter().cloned();
        let held = |fault: Refusal| fault.so("the last good settings hold");
        let faults = faults.map(move |fault| if self.has_fallback { held(fault) } else { fault });
        faults.chain(self.unknown.iter().cloned())
    }
}

/// Reads `text`; `file` is its name in messages.
pub fn parse(text: &str, file: &str) -> Loaded {
    read(Loaded::default(), text, file)
}

/// The same for a faulty text, with the last `good` settings in place of the defaults.
pub fn parse_over(good: Config, text: &str, file: &str) -> Loaded {
    read(Loaded { config: good, has_fallback: true, ..Loaded::default() }, text, file)
}

fn read(loaded: Loaded, text: &str, file: &str) -> Loaded {
    let (doubts, notifiers) = Default::default();
    let mut reader = Reader { text, file, loaded, doubts, notifiers, salvaging: None };
    let mut is_whole = !text.contains(char::REPLACEMENT_CHARACTER);
    match Document::parse(text) {
        Ok(document) => reader.table("", document.as_table()),
        Err(error) => {
            let fault = reader.fault(reader.line(error.span()), error.message().trim());
            is_whole &= reader.salvage();
            reader.loaded.unknown.clear();
            let hint = "mend that line; text goes in quotes, as in deadline = \"5m\"";
            reader.loaded.faults = vec![fault.hint(hint)];
        }
    }
    let Reader { mut loaded, doubts, notifiers, .. } = reader;
    if loaded.config.notifiers.is_empty() || (is_whole && !notifiers.is_empty()) {
        loaded.config.notifiers = notifiers;
    }
    doubts.iter().for_each(|(key, written)| loaded.config.narrow(key, written));
    loaded
}

struct Reader<'a> {
    text: &'a str,
    file: &'a str,
    loaded: Loaded,
    /// The keys that may have been meant, each with what was written for it.
    doubts: Vec<(&'static str, String)>,
    notifiers: Vec<NotifierConfig>,
    /// The line of the piece that is being read, in a text that is not valid as a whole.
    salvaging: Option<usize>,
}

impl Reader<'_> {
    fn line(&self, span: Option<std::ops::Range<usize>>) -> usize {
        self.salvaging.unwrap_or_else(|| {
            let before = crate::text::prefix(self.text, span.map_or(0, |span| span.start));
            before.matches('\n').count() + 1
        })
    }

    fn fault(&self, line: usize, what: &str) -> Refusal {
        refusal!(BadConfig, "{} line {line}: {what}", self.file)
    }

    /// Reads what it can of broken syntax. False if that cost a notifier.
    fn salvage(&mut self) -> bool {
        let mut has_all_notifiers = true;
        for piece in pieces(self.text) {
            match piece {
                Piece::Sound { text, line } => {
                    self.salvaging = Some(line);
                    Document::parse(text).iter().for_each(|it| self.table("", it.as_table()));
                }
                Piece::Broken { key, written } => {
                    has_all_notifiers &= !key.starts_with("notify.");
                    self.loaded.has_fallback &= !is_flags(&key);
                    self.doubt(key.trim_start_matches("notify."), written);
                }
            }
        }
        has_all_notifiers
    }

    fn doubt(&mut self, key: &str, written: String) {
        let key = key.to_lowercase();
        let meant = nearest(&key, Config::keys()).or_else(|| same_name(&key));
        self.doubts.extend(meant.map(|meant| (meant, written)));
    }

    /// For a table in which no setting belongs. A line that is added at the end of a file may land in one.
    fn doubt_all(&mut self, path: &str, table: &dyn TableLike) {
        for (name, item) in table.iter() {
            match item.as_table_like() {
                Some(inner) => self.doubt_all(&joined(path, name), inner),
                None => self.doubt(&joined(path, name), item.to_string()),
            }
        }
    }

    fn table(&mut self, path: &str, table: &dyn TableLike) {
        for (name, item) in table.iter() {
            let key = joined(path, name);
            let line = self.line(table.key(name).and_then(toml_edit::Key::span));
            match (item.as_table_like(), item.as_array_of_tables()) {
                _ if key == "notify" => self.notifiers(item, line),
                (Some(inner), _) => self.table(&key, inner),
                (_, Some(tables)) => {
                    tables.iter().for_each(|table| self.doubt_all(&key, table));
                    let fault = self.fault(line, &format!("unknown table {}", quoted(&key)));
                    self.loaded.faults.push(fault.hint("only [[notify]] has two brackets"));
                }
                _ => self.value(key, item, line),
            }
        }
    }

    fn notifiers(&mut self, item: &Item, line: usize) {
        let Some(tables) = item.as_array_of_tables() else {
            item.as_table_like().into_iter().for_each(|table| self.doubt_all("", table));
            let fault = self.fault(line, "each notifier must start with [[notify]]");
            return self.loaded.faults.push(fault.hint("write two brackets on each side"));
        };
        for table in tables {
            self.doubt_all("", table);
            self.notifiers.push(NotifierConfig::read(table, self.line(table.span())));
        }
    }

    fn value(&mut self, key: String, item: &Item, line: usize) {
        let set = item.as_value().and_then(|value| self.loaded.config.set(&key, value));
        // In broken syntax a key may stand twice.
        if set != Some(Ok(())) || self.salvaging.is_some() {
            self.doubt(&key, item.to_string());
        }
        match set {
            Some(Ok(())) => self.loaded.lines.push((key, line)),
            Some(Err(wanted)) => {
                self.loaded.has_fallback &= !is_flags(&key);
                let fault = self.fault(line, &format!("'{key}' must be {wanted}"));
                self.loaded
                    .faults
                    .push(fault.hint("mend the value, or remove the line to use the default"));
            }
            None => {
                let fault = self.fault(line, &format!("unknown key {} is ignored", quoted(&key)));
                let near = nearest_key(&key.to_lowercase());
                self.loaded.unknown.push(fault.suggest(
                    near,
                    [near],
                    "`hailer config` lists the keys",
                ));
            }
        }
    }
}

fn joined(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

fn last(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or_default()
}

/// A known key of that name in another table.
fn same_name(key: &str) -> Option<&'static str> {
    Config::keys().find(|known| last(known) == last(key))
}

/// The nearest known key, also when the right name stands in the wrong table.
pub(super) fn nearest_key(key: &str) -> &'static str {
    let keys = Config::keys;
    let same_name_misspelt =
        || keys().min_by_key(|known| strsim::levenshtein(last(known), last(key)));
    same_name(key).or_else(|| nearest(key, keys())).or_else(same_name_misspelt).unwrap_or_default()
}

/// What a key's value must be.
pub(super) type Wanted = std::borrow::Cow<'static, str>;

/// A type that a key can have.
pub(super) trait Setting: Sized {
    fn read(value: &Value) -> Result<Self, Wanted>;
    fn write(&self) -> String;
}

impl Setting for Duration {
    fn read(value: &Value) -> Result<Self, Wanted> {
        let duration = value.as_str().and_then(|text| parse_duration(text).ok());
        let wanted = "a duration above zero, in quotes: \"500ms\", \"90s\", \"5m\" or \"2h\"";
        duration.filter(|duration| duration.as_millis() > 0).ok_or(wanted.into())
    }

    fn write(&self) -> String {
        format!("\"{}\"", exact(*self))
    }
}

impl Setting for Vec<String> {
    fn read(value: &Value) -> Result<Self, Wanted> {
        let word = |item: &Value| item.as_str().map(str::to_owned);
        let words = value.as_array().and_then(|items| items.iter().map(word).collect());
        words.ok_or("a list of words, each in quotes: [\"one\", \"two\"]".into())
    }

    fn write(&self) -> String {
        self.iter().collect::<toml_edit::Array>().to_string()
    }
}

impl Setting for Client {
    fn read(value: &Value) -> Result<Self, Wanted> {
        let client = value.as_str().and_then(|word| word.parse().ok());
        client.ok_or_else(|| format!("one of {}", list(Client::all().map(|it| it.write()))).into())
    }

    fn write(&self) -> String {
        format!("\"{self}\"")
    }
}

/// What is "off" does not climb the human's ladder.
impl Setting for Priority {
    fn read(value: &Value) -> Result<Self, Wanted> {
        let word = value.as_str().map(|word| if word == "off" { "normal" } else { word });
        let wanted = r#""off", "low", "medium" or "critical""#;
        word.and_then(|word| word.parse().ok()).ok_or(wanted.into())
    }

    fn write(&self) -> String {
        format!("\"{}\"", if *self == Self::Normal { "off" } else { self.as_str() })
    }
}

impl Setting for Option<Forced> {
    fn read(value: &Value) -> Result<Self, Wanted> {
        match value.as_str().unwrap_or_default() {
            "nothing" => Ok(None),
            word => {
                word.parse().map(Some).map_err(|_| r#""nothing", "present" or "absent""#.into())
            }
        }
    }

    fn write(&self) -> String {
        format!("\"{}\"", self.map_or("nothing", Forced::as_str))
    }
}

impl Setting for u32 {
    fn read(value: &Value) -> Result<Self, Wanted> {
        let number = value.as_integer().and_then(|number| u32::try_from(number).ok());
        let number = number.filter(|number| (1..=1_000_000_000).contains(number));
        number.ok_or("a whole number from 1 to 1000000000, with no quotes".into())
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

impl Setting for String {
    fn read(value: &Value) -> Result<Self, Wanted> {
        value.as_str().map(Into::into).ok_or("text, in quotes".into())
    }

    fn write(&self) -> String {
        Value::from(self).to_string()
    }
}

impl Setting for bool {
    fn read(value: &Value) -> Result<Self, Wanted> {
        value.as_bool().ok_or("true or false, with no quotes".into())
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        let loaded = parse("\u{feff}# mine\r\n[mail]\r\ndeadline = \"5m\"\r\n", "config.toml");
        assert_eq!(loaded.config.mail_deadline, Duration::from_secs(300));
        assert_eq!(loaded.lines, [("mail.deadline".to_owned(), 3)]);
        assert!(loaded.faults.is_empty() && loaded.unknown.is_empty());
    }

    #[test]
    fn an_unknown_key_is_named_with_the_nearest() {
        for text in [
            "[mail]\ndeadlin = '5m'",
            "\ndeadline = '5m'",
            "[Mail]\nDeadline = '5m'",
            "\ndedline = 1",
        ] {
            let unknown = &parse(text, "config.toml").unknown[0];
            assert!(unknown.message.starts_with("config.toml line 2: unknown key"), "{unknown}");
            assert!(unknown.hint.as_ref().unwrap().contains("'mail.deadline'"), "{text}");
        }
    }

    #[test]
    fn a_bad_value_names_its_line_and_spares_the_rest() {
        let loaded = parse("wake.rings = 5\nmail.deadline = 120\n", "config.toml");
        assert!(
            loaded.faults[0].message.starts_with("config.toml line 2: 'mail.deadline' must be")
        );
        assert_eq!(loaded.config.wake_rings, 5);
        assert!(parse("\n\nx = 5m", "config.toml").faults[0].message.contains("line 3"));
    }

    #[test]
    fn broken_syntax_spares_the_other_lines_and_never_leaves_half_a_notifier() {
        let text = "[mail]\ndeadline = 5m\nfollow = '1s'\n[[notify]]\nkind = 'ntfy'\nurl = mine\n\
            [[notify]]\nkind = 'command'";
        let kinds = |config: Config| Vec::from_iter(config.notifiers.into_iter().map(|it| it.kind));
        let loaded = parse(text, "");
        assert_eq!((loaded.config.mail_follow.as_secs(), loaded.faults.len()), (1, 1));
        assert_eq!(kinds(loaded.config), ["command"]);
        let good = parse("mail.deadline = '9s'\n[[notify]]\nkind = 'webhook'", "").config;
        let loaded = parse_over(good.clone(), text, "");
        assert_eq!((loaded.config.mail_deadline.as_secs(), loaded.refusal()), (9, None));
        assert_eq!(kinds(loaded.config), ["webhook"]);
        assert!(parse_over(good, "flags.any = '--x'", "").refusal().is_some());
    }

    #[test]
    fn the_listed_defaults_read_back() {
        let entries = Config::default().entries();
        let text: String = entries.iter().map(|e| format!("{} = {}\n", e.key, e.value)).collect();
        let loaded = parse(&text, "config.toml");
        assert_eq!((loaded.config, loaded.lines.len()), (Config::default(), entries.len()));
    }
}
