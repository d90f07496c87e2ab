//! Reading chat logs in JSON Lines: hailer's own export, and those of other tools.

mod time;

use std::collections::HashMap;

use hailer_core::text::{prefix, quoted};
use hailer_core::{Body, Kind, Priority, Refusal, Timestamp, refusal};
use jiff::tz::TimeZone;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// A log is held in memory, so that none of it is imported if it is refused.
pub const MOST_BYTES: usize = 256 << 20;
const MOST_LINES: usize = 1_000_000;
/// Parsed JSON takes up to forty times the space of its text.
const LONGEST_JSON: usize = 32 << 20;

// The spellings of each field, best first, in lower case and without punctuation.
const SENDER: &[&str] = &[
    "from",
    "sender",
    "sendername",
    "fromname",
    "author",
    "authorname",
    "username",
    "user",
    "agent",
    "agentname",
    "name",
    "nick",
    "speaker",
    "by",
    "instance",
    "role",
];
const TEXT: &[&str] = &["text", "message", "msg", "body", "content"];
const TIME: &[&str] = &[
    "sentat",
    "ts",
    "timestamp",
    "timestampms",
    "datetime",
    "createdat",
    "created",
    "time",
    "date",
    "at",
];
const ROOM: &[&str] = &["room", "channel"];
const RECIPIENTS: &[&str] = &["to", "recipient", "recipients"];
const NAME: &[&str] = &["username", "name", "displayname", "login", "handle", "id"];

/// One message of a log. Names are as the log has them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub from: String,
    pub to: Vec<String>,
    pub room: Option<String>,
    pub text: Body,
    pub sent_at: Option<Timestamp>,
    pub id: Option<String>,
    pub reply_to: Option<String>,
    pub caused_by: Option<String>,
    /// What only hailer's own export says.
    pub own: Option<Own>,
    /// The same whenever this line is read, and different for a line that repeats it.
    pub fingerprint: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Own {
    pub post: bool,
    pub kind: Kind,
    pub priority: Priority,
    pub withdrawn: bool,
}

/// A line's number, with its message or why it has none.
pub type Line = (usize, Result<Entry, Refusal>);

/// Each line that is not blank. A time with no offset is read in `zone`.
pub fn read(bytes: &[u8], zone: &TimeZone) -> Result<Vec<Line>, Refusal> {
    within(bytes.len(), MOST_BYTES, "the log", "256 MiB")?;
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
    let mut repeats: HashMap<u64, u64> = HashMap::new();
    let mut read_one = |value: Value| {
        let mut entry = entry(&value, zone)?;
        let count = repeats.entry(entry.fingerprint).or_default();
        entry.fingerprint = hash(&format!("{} {count}", entry.fingerprint));
        *count += 1;
        Ok(entry)
    };
    let end = if text.contains('\n') { '\n' } else { '\r' };
    // Files that were joined have a byte order mark at each joint.
    let lines = (1..).zip(text.split(end).map(|line| line.trim_start_matches('\u{feff}').trim()));
    let lines: Vec<_> = lines.filter(|(_, line)| !line.is_empty()).take(MOST_LINES + 1).collect();
    within(lines.len(), MOST_LINES, "the log", &format!("{MOST_LINES} lines"))?;
    // One JSON array is read too. Its items count as lines.
    if lines.first().is_some_and(|(_, line)| line.starts_with('[')) {
        within(text.len(), LONGEST_JSON, "the JSON array", "32 MiB")?;
        if !has_bad_bytes && let Ok(items) = serde_json::from_str::<Vec<Value>>(&text) {
            within(items.len(), MOST_LINES, "the JSON array", &format!("{MOST_LINES} items"))?;
            return Ok((1..).zip(items.into_iter().map(read_one)).collect());
        }
    }
    let read_line = |(number, line)| (number, value(line, has_bad_bytes).and_then(&mut read_one));
    Ok(lines.into_iter().map(read_line).collect())
}

fn within(size: usize, most: usize, what: &str, limit: &str) -> Result<(), Refusal> {
    if size <= most {
        return Ok(());
    }
    Err(refusal!(TooLong, "{what} is over the limit of {limit}; nothing was imported").hint(
        "import it in parts with one message on each line; `split -l 200000 FILE` makes them",
    ))
}

fn value(line: &str, log_has_bad_bytes: bool) -> Result<Value, Refusal> {
    if line.len() > LONGEST_JSON {
        return Err(refusal!(Malformed, "it is over the limit of 32 MiB"));
    }
    if log_has_bad_bytes && line.contains(char::REPLACEMENT_CHARACTER) {
        return Err(refusal!(Malformed, "it is not UTF-8"));
    }
    serde_json::from_str(line.strip_suffix(',').unwrap_or(line)).map_err(|error| {
        if error.is_eof() {
            refusal!(Malformed, "it is cut short")
        } else {
            refusal!(Malformed, "it is not JSON at column {}", error.column())
        }
    })
}

/// The values of the fields with any of these spellings, best first.
fn fields<'a>(
    object: &'a Map<String, Value>,
    spellings: &'a [&str],
) -> impl Iterator<Item = &'a Value> {
    spellings.iter().filter_map(|spelling| {
        let is_spelt = |key: &str| {
            let letters = key.bytes().filter(u8::is_ascii_alphanumeric);
            letters.map(|letter| letter.to_ascii_lowercase()).eq(spelling.bytes())
        };
        let found = object.iter().find(|(key, _)| is_spelt(key));
        found.map(|(_, value)| value).filter(|value| !value.is_null() && *value != "")
    })
}

fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(name) => Some(name.trim().to_owned()).filter(|name| !name.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        Value::Object(object) => fields(object, NAME).find_map(name),
        _ => None,
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Object(object) => fields(object, TEXT).find_map(text),
        Value::Array(parts) => Some(parts.iter().filter_map(text).collect::<Vec<_>>().join("\n")),
        _ => None,
    }
}

fn entry(value: &Value, zone: &TimeZone) -> Result<Entry, Refusal> {
    let object = value.as_object().ok_or_else(|| refusal!(Malformed, "it is not a JSON object"))?;
    let missing = |what: &str, spellings: &[&str]| {
        refusal!(Malformed, "it has no {what} (a field such as {})", spellings[..2].join(" or "))
    };
    let from = fields(object, SENDER).find_map(name).ok_or_else(|| missing("sender", SENDER))?;
    let text = fields(object, TEXT).find_map(text).ok_or_else(|| missing("text", TEXT))?;
    // A body drops one final line break, and the text is to stay as it is.
    let body = Body::new(format!("{text}\r\n").as_bytes())?;
    let written = fields(object, TIME).next();
    let sent_at = written.map(|written| {
        // The day may stand in a field of its own.
        let with_day =
            || Some(format!("{} {}", name(fields(object, &["date"]).next()?)?, name(written)?));
        let written = name(written).unwrap_or_else(|| written.to_string());
        let read = time::read(&written, zone).or_else(|| time::read(&with_day()?, zone));
        read.ok_or_else(|| {
            refusal!(
                Malformed,
                "its time {} is unclear; write it as 2026-01-31T09:30:00Z",
                quoted(&written)
            )
        })
    });
    let to = match fields(object, RECIPIENTS).next() {
        Some(Value::Array(names)) => names.iter().filter_map(name).collect(),
        one => Vec::from_iter(one.and_then(name)),
    };
    let first = |spellings| fields(object, spellings).find_map(name);
    let own = || {
        Some(Own {
            post: value["post"].as_bool()?,
            kind: value["kind"].as_str()?.parse().ok()?,
            priority: value["priority"].as_str()?.parse().ok()?,
            withdrawn: value["withdrawn"].as_bool()?,
        })
    };
    let (sent_at, id) = (sent_at.transpose()?, first(&["id"]));
    Ok(Entry {
        fingerprint: hash(&format!("{from}\n{to:?}\n{id:?}\n{:?}\n{text}", written.and_then(name))),
        room: first(ROOM),
        reply_to: first(&["replyto", "inreplyto"]),
        caused_by: first(&["causedby"]),
        own: own(),
        text: body,
        from,
        to,
        sent_at,
        id,
    })
}

pub fn hash(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Another tool's name in the letters that hailer allows. Names that differ in other letters stay apart.
pub fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mark = format!("{:04x}", hash(name) % 0x1_0000);
    let is_lossy = words.is_empty() || !name.is_ascii();
    let plain = if words.is_empty() { "name".to_owned() } else { words.join("-") };
    words = vec![prefix(&plain, 56).trim_end_matches('-')];
    words.extend(is_lossy.then_some(mark.as_str()));
    words.join("-").to_ascii_lowercase()
}
