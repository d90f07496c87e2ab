//! Reads what a transcript of JSON Lines has gained since the last look.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use hailer_core::Timestamp;
use hailer_core::watch::detector::{Happening, TranscriptUpdate};
use serde_json::Value;

/// How much of its end is read at the first look. A resumed conversation may be huge, and is no news.
const FIRST_LOOK: u64 = 1 << 20;

/// Where a look at a session's record begins.
#[derive(Debug, Clone, Copy)]
pub struct Since {
    /// Where the last look ended.
    pub cursor: Option<i64>,
    /// When the session got its name. At the first look, nothing older counts.
    pub bound_at: Timestamp,
}

pub(crate) fn modified(path: &Path) -> Option<Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Gives `tell` each new line that holds one of the `marks`. A line still being written is left for the next look.
pub(crate) fn read(
    path: &Path,
    since: Since,
    marks: &[&str],
    mut tell: impl FnMut(&Value) -> Vec<Happening>,
) -> Option<TranscriptUpdate> {
    let length = path.metadata().ok().filter(|file| file.is_file())?.len();
    let cursor = since.cursor.and_then(|at| u64::try_from(at).ok()).filter(|&at| at <= length);
    let mut at = cursor.unwrap_or(length.saturating_sub(FIRST_LOOK));
    let mut news = TranscriptUpdate { written_at: modified(path), ..TranscriptUpdate::default() };
    let mut file = BufReader::new(File::open(path).ok()?);
    file.seek(SeekFrom::Start(at)).ok()?;
    let mut bytes = Vec::new();
    while file.read_until(b'\n', &mut bytes).is_ok() && bytes.ends_with(b"\n") {
        let text = String::from_utf8_lossy(&bytes);
        if marks.iter().any(|mark| text.contains(mark))
            && let Ok(line) = serde_json::from_str::<Value>(&text)
        {
            let time = line["timestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            if cursor.is_some() || time.is_none_or(|time| time >= since.bound_at) {
                news.told.extend(tell(&line));
            }
        }
        at += bytes.len() as u64;
        bytes.clear();
    }
    Some(TranscriptUpdate { cursor: i64::try_from(at).ok(), ..news })
}

/// The text between `<name>` and `</name>`.
pub(crate) fn tagged<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

/// A string of a vendor's, or nothing.
pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text of a message, a block or a list of blocks.
pub(crate) fn strings(value: &Value) -> String {
    match value {
        Value::Array(blocks) => blocks.iter().map(strings).collect::<Vec<_>>().join("\n"),
        Value::Object(block) => {
            block.get("text").or(block.get("content")).map(strings).unwrap_or_default()
        }
        other => text(other),
    }
}

/// The questions in the input of a tool that asks them, which all three clients shape alike.
pub(crate) fn questions(input: &Value) -> Option<String> {
    let asked = input["questions"].as_array()?.iter().filter_map(|it| it["question"].as_str());
    Some(asked.collect::<Vec<_>>().join(" "))
}
