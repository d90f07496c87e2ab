//! A message's parts in the form of Google's API, which Gemini CLI and its fork Qwen Code record.

use hailer_core::Timestamp;
use hailer_core::agent::conversation::{Entry, Role};
use serde_json::Value;

use crate::conversation::tool_call;
use crate::journal::text;

/// `speaker` wrote the text, but for what the client or a hook added, which is in a tag.
pub fn entries(at: Option<Timestamp>, speaker: Role, parts: &Value) -> Vec<Entry> {
    let entry = |part: &Value| {
        if let Some(result) = part.get("functionResponse") {
            let response = &result["response"];
            return Some(Entry::new(
                at,
                Role::Output,
                text(response.get("output").unwrap_or(&response["error"])),
            ));
        } else if let Some(call) = part.get("functionCall") {
            return Some(called(at, call));
        }
        let said = part
            .get("text")
            .unwrap_or(part)
            .as_str()
            .filter(|it| !it.is_empty() && part["thought"] != true)?;
        let is_added = speaker == Role::User
            && said.trim_start().starts_with('<')
            && said.trim_end().ends_with('>');
        Some(Entry::new(at, if is_added { Role::Context } else { speaker }, said.to_owned()))
    };
    parts
        .as_array()
        .map_or(std::slice::from_ref(parts), Vec::as_slice)
        .iter()
        .filter_map(entry)
        .collect()
}

pub fn called(at: Option<Timestamp>, call: &Value) -> Entry {
    let name = text(&call["name"]);
    let edits = matches!(name.as_str(), "edit" | "replace" | "write_file" | "notebook_edit");
    tool_call(at, &name, &call["args"], edits)
}
