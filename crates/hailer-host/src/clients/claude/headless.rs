//! `claude -p`.

use hailer_core::text::{count, list};
use hailer_core::worker::launch::{Breadth, Flags};
use serde_json::Value;

use super::Claude;
use crate::clients::claude::CLIENT;
use crate::headless::{Headless, Heard, Start, latest, text};

const MODE: &str = "--permission-mode";

impl Headless for Claude {
    fn arguments(&self, start: Start) -> Vec<String> {
        let (mut flags, breadth) = (start.flags, |flags: &Flags| flags.breadth(CLIENT));
        // A resumed conversation forgets its mode, and so would leave plan mode (2.1.358).
        let mode = start.transcript.and_then(|it| latest(it, "/permissionMode"));
        let mode = mode.map(|mode| Flags::of(CLIENT, &[MODE.to_owned(), mode]));
        let known = |mode: &Flags| breadth(mode) < Breadth::Unchecked;
        let narrower = mode.filter(|mode| known(mode) && breadth(mode) <= breadth(&flags));
        if narrower.is_some() {
            flags.take(MODE);
            flags.take("--dangerously-skip-permissions");
        }
        let mut words = flags.headless_words(CLIENT);
        words.extend(narrower.iter().flat_map(Flags::words));
        words.extend(["-p", "--output-format", "stream-json", "--verbose"].map(str::to_owned));
        words.extend(start.resume.map(|id| format!("--resume={id}")));
        words
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        match event["type"].as_str() {
            Some("system") if event["subtype"] == "init" => {
                heard.session = text(&event["session_id"]);
            }
            // The client words a failed request as a message of the model's.
            Some("assistant") => heard.stepped |= event["message"]["model"] != "<synthetic>",
            Some("result") if event["is_error"] == true => {
                let said = [&event["result"], &event["errors"][0], &event["subtype"]];
                heard.error = said.into_iter().find_map(text);
            }
            Some("result") => {
                heard.answer = text(&event["result"]).unwrap_or_default();
                let denied = event["permission_denials"].as_array().map_or(&[][..], Vec::as_slice);
                if !denied.is_empty() {
                    let mut tools: Vec<_> =
                        denied.iter().filter_map(|it| text(&it["tool_name"])).collect();
                    tools.sort();
                    tools.dedup();
                    heard.answer += &format!(
                        "\n(The run had no permission for {}: {}.)",
                        count(denied.len(), "tool call"),
                        list(tools)
                    );
                }
            }
            _ => {}
        }
    }
}
