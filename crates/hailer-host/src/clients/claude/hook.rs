//! Where Claude Code's replies to hooks go beyond the shared format.

use hailer_core::agent::hook::Reply;
use serde_json::json;

use crate::clients::hook_format;

pub fn output(event: &str, reply: Reply) -> String {
    match reply {
        Reply::Continue(text) if goes_on_for_context() => {
            hook_format::output(event, Reply::Context(text))
        }
        Reply::DropPrompt(text) => {
            let own = json!({ "hookEventName": event, "suppressOriginalPrompt": true });
            format!(
                "{}\n",
                json!({ "decision": "block", "reason": text, "hookSpecificOutput": own })
            )
        }
        reply => hook_format::output(event, reply),
    }
}

/// Claude Code gives the model a block's reason twice, and shows the person a "problem". Context from a
/// Stop hook keeps the turn going with neither. Nothing but its version says whether it does, and a
/// client that ignored it would lose the mail, so versions before the one that was tried get a block.
fn goes_on_for_context() -> bool {
    let agent = crate::variable("AI_AGENT").unwrap_or_default();
    let version = agent.strip_prefix("claude-code_").and_then(|rest| rest.split('_').next());
    let numbers: Vec<u32> =
        version.unwrap_or_default().split('-').map_while(|n| n.parse().ok()).collect();
    numbers.as_slice() >= [2, 1, 358].as_slice()
}
