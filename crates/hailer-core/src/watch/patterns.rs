//! The patterns by which a screen or an error shows `filter`, `limit` and `paste`. They are data.

use regex::bytes::{Regex, RegexBuilder};
use toml_edit::{Document, Table};

use crate::text::{excerpt, prefix, quoted};
use crate::watch::event::EventKind;
use crate::{Client, Refusal};

const BUILT_IN: &str = include_str!("patterns.toml");
const EVENTS: [EventKind; 3] = [EventKind::Filter, EventKind::Limit, EventKind::Paste];
const LONGEST: usize = 200;
const MOST: usize = 100;
/// A match takes time in proportion to the compiled size and to the text, so both are bounded.
const COMPILED_BYTES: usize = 32 << 10;
const TEXT_BYTES: usize = 1000;
const LINES: usize = 20;
/// What begins a prompt, a reply or a tool call in a client's history.
const SPEAKERS: [char; 7] = ['›', '❯', '>', '•', '●', '⏺', '▸'];

/// What patterns are tried on.
#[derive(Debug, Clone, Default)]
pub struct Shown {
    /// The screen above the input box.
    pub lines: Vec<String>,
    /// What is in the input box, unless a person is at work on it.
    pub input: Option<String>,
    /// The error that ended its latest turn.
    pub error: Option<String>,
}

#[derive(Debug)]
enum Place {
    /// A line, and what a later one must hold too.
    Line(Option<Regex>),
    Input,
    Error,
}

#[derive(Debug)]
struct Pattern {
    event: EventKind,
    client: Option<Client>,
    place: Place,
    regex: Regex,
}

#[derive(Debug, Default)]
pub struct Patterns {
    patterns: Vec<Pattern>,
    /// What is wrong with the user's file. One bad pattern costs no other.
    pub faults: Vec<Refusal>,
}

impl Patterns {
    /// Those in the text of the user's `file`.
    pub fn of_user(text: &str, file: &str) -> Self {
        let mut all = Self::default();
        all.add(text, file);
        all
    }

    #[must_use]
    pub fn after_built_in(mut self) -> Self {
        let users = std::mem::take(&mut self.patterns);
        for own in Client::all().map(|client| client.profile().patterns).chain([BUILT_IN]) {
            self.add(own, "the built-in patterns");
        }
        self.patterns.extend(users);
        self
    }

    fn add(&mut self, text: &str, file: &str) {
        let fault = |span: Option<std::ops::Range<usize>>, why: &str| {
            let line = prefix(text, span.map_or(0, |span| span.start)).matches('\n').count() + 1;
            refusal!(BadPattern, "{file} line {line}: {why}").hint(format!(
                "each [[pattern]] has an event (filter, limit or paste) and one of line, input and \
                 error: a regular expression of up to {LONGEST} characters"
            ))
        };
        let document = match Document::parse(text) {
            Ok(document) => document,
            Err(error) => return self.faults.push(fault(error.span(), error.message().trim())),
        };
        for (key, item) in document.iter() {
            let Some(tables) = item.as_array_of_tables().filter(|_| key == "pattern") else {
                self.faults.push(fault(item.span(), &format!("{} is no [[pattern]]", quoted(key))));
                continue;
            };
            if tables.len() > MOST {
                self.faults.push(fault(None, &format!("it has more than {MOST} patterns")));
            }
            for table in tables.iter().take(MOST) {
                match Pattern::read(table) {
                    Ok(pattern) => self.patterns.push(pattern),
                    Err(why) => self.faults.push(fault(table.span(), &why.message)),
                }
            }
        }
    }

    /// Each condition that shows, with the text that shows it.
    pub fn find(&self, client: Client, shown: &Shown) -> Vec<(EventKind, String)> {
        // A notice that anyone has spoken after is history.
        let latest =
            shown.lines.rsplit(|line| line.starts_with(SPEAKERS)).next().unwrap_or_default();
        let latest: Vec<_> = latest.iter().filter(|line| !line.is_empty()).collect();
        let latest = &latest[latest.len().saturating_sub(LINES)..];
        let finds = |regex: &Regex, text: &str| regex.is_match(prefix(text, TEXT_BYTES).as_bytes());
        let found = |pattern: &Pattern| {
            let matches = |text: &&String| finds(&pattern.regex, text);
            let text = match &pattern.place {
                Place::Input => shown.input.as_ref().filter(matches),
                Place::Error => shown.error.as_ref().filter(matches),
                Place::Line(with) => latest.iter().enumerate().find_map(|(row, line)| {
                    let joined = |with| latest[row..].iter().any(|later| finds(with, later));
                    let at_edge = !line.starts_with(char::is_whitespace);
                    (at_edge && matches(line) && with.as_ref().is_none_or(joined)).then_some(*line)
                }),
            };
            text.map(|text| (pattern.event, excerpt(text, TEXT_BYTES)))
        };
        let own = self.patterns.iter().filter(|it| it.client.is_none_or(|only| only == client));
        own.filter_map(found).collect()
    }
}

impl Pattern {
    fn read(table: &Table) -> Result<Self, Refusal> {
        const KEYS: [&str; 6] = ["event", "client", "line", "with", "input", "error"];
        if let Some((key, _)) = table.iter().find(|(key, it)| !KEYS.contains(key) || !it.is_str()) {
            return Err(refusal!(
                BadPattern,
                "{} is not a known key with text in quotes",
                quoted(key)
            ));
        }
        let text = |key| table.get(key).and_then(|item| item.as_str());
        let event = EVENTS.into_iter().find(|event| text("event") == Some(event.as_str()));
        let client = text("client").map(str::parse).transpose();
        let (place, regex) = match (text("line"), text("with"), text("input"), text("error")) {
            (Some(line), with, None, None) => (Place::Line(with.map(compile).transpose()?), line),
            (None, None, Some(input), None) => (Place::Input, input),
            (None, None, None, Some(error)) => (Place::Error, error),
            _ => {
                return Err(refusal!(
                    BadPattern,
                    "the pattern needs exactly one of line, input and error"
                ));
            }
        };
        Ok(Self {
            event: event.ok_or_else(|| {
                refusal!(BadPattern, "the pattern's event is not filter, limit or paste")
            })?,
            client: client.map_err(|_| {
                refusal!(
                    BadPattern,
                    "the pattern's client is not one of: {}",
                    crate::text::list(Client::all())
                )
            })?,
            place,
            regex: compile(regex)?,
        })
    }
}

fn compile(text: &str) -> Result<Regex, Refusal> {
    if text.chars().count() > LONGEST {
        return Err(refusal!(BadPattern, "{} is longer than {LONGEST} characters", quoted(text)));
    }
    match RegexBuilder::new(text).unicode(false).size_limit(COMPILED_BYTES).build() {
        Ok(regex) if regex.is_match(b"") => {
            Err(refusal!(BadPattern, "{} matches anything", quoted(text)))
        }
        built => built.map_err(|error| {
            let error = error.to_string();
            let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            refusal!(BadPattern, "{} cannot be used: {why}", quoted(text))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_pattern_names_its_line_and_spares_the_rest() {
        for bad in ["(", "", "(a{999}){999}", &"a".repeat(201)] {
            let entry = |regex| format!("[[pattern]]\nevent = 'limit'\nerror = '{regex}'\n");
            let patterns =
                Patterns::of_user(&(entry("no credit") + &entry(bad)), "mine").after_built_in();
            assert!(patterns.faults[0].message.starts_with("mine line 4: "), "{patterns:?}");
            let shown = Shown { error: Some("no credit left".into()), ..Shown::default() };
            assert_eq!(patterns.find(Client::usual(), &shown).len(), 1);
        }
    }
}
