//! Reads in a session's transcript whether the model took a step with a message before it.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use hailer_core::MessageId;
use hailer_core::session::TurnRecord;
use hailer_core::text::excerpt;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_api_error_message: bool,
}

pub fn after(path: &Path, from: u64, id: &MessageId) -> io::Result<TurnRecord> {
    if !path.is_file() {
        return Ok(TurnRecord::Silent);
    }
    let mut file = std::fs::File::open(path)?;
    file.seek(SeekFrom::Start(from))?;
    Ok(judge(BufReader::new(file).split(b'\n').map_while(Result::ok), id))
}

/// Only lines that descend from the message count. Escape before the model's first output takes a typed
/// prompt back with its hook's context: the lines stay, but the conversation goes on from an earlier one.
fn judge(lines: impl Iterator<Item = Vec<u8>>, id: &MessageId) -> TurnRecord {
    let mut descendants = HashSet::new();
    for bytes in lines {
        let text = String::from_utf8_lossy(&bytes);
        let Some(line) = serde_json::from_str::<Line>(&text).ok().filter(|line| !line.is_sidechain)
        else {
            continue;
        };
        let descends = line.parent_uuid.is_some_and(|parent| descendants.contains(&parent));
        match line.r#type.as_str() {
            "assistant" if descends && line.is_api_error_message => {
                return TurnRecord::Failed(error_text(&text));
            }
            "assistant" if descends => return TurnRecord::Stepped,
            "user" if descends && text.contains("\"[Request interrupted by user") => {
                return TurnRecord::Failed("it was interrupted".to_owned());
            }
            "user" if !descends && !descendants.is_empty() && text.contains("\"promptSource\"") => {
                return TurnRecord::Dropped;
            }
            "assistant" => {}
            _ if descends || text.contains(id.as_str()) => descendants.extend(line.uuid),
            _ => {}
        }
    }
    TurnRecord::Silent
}

fn error_text(line: &str) -> String {
    let line: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    excerpt(
        line.pointer("/message/content/0/text")
            .and_then(|text| text.as_str())
            .unwrap_or("an API error"),
        160,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONTEXT: &str = r#"{"type":"attachment","uuid":"b","parentUuid":"a","attachment":{"content":["id 7000000000"]}}"#;

    fn record(later: &str) -> TurnRecord {
        let lines = ["torn\"}", CONTEXT, r#"{"type":"api-request"}"#, later];
        judge(lines.iter().map(|line| line.as_bytes().to_vec()), &MessageId::from_random(7))
    }

    #[test]
    fn only_a_step_that_descends_from_the_message_is_proof() {
        assert_eq!(record(r#"{"type":"assistant","parentUuid":"b"}"#), TurnRecord::Stepped);
        assert_eq!(record(r#"{"type":"assistant","parentUuid":"a"}"#), TurnRecord::Silent);
        assert_eq!(
            record(r#"{"type":"assistant","parentUuid":"b","isSidechain":true}"#),
            TurnRecord::Silent
        );
        assert_eq!(
            record(r#"{"type":"user","parentUuid":null,"promptSource":"typed"}"#),
            TurnRecord::Dropped
        );
    }

    #[test]
    fn an_api_error_is_no_step() {
        let line = r#"{"type":"assistant","parentUuid":"b","isApiErrorMessage":true,"message":{"content":[{"text":"429"}]}}"#;
        assert_eq!(record(line), TurnRecord::Failed("429".to_owned()));
    }
}
