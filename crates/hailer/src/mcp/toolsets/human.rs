//! Reaching the human. These tools run nothing.

use hailer_core::{Priority, refusal};
use hailer_ops::Result;

use crate::mcp::call::Call;
use crate::mcp::tool::Shape::Text;
use crate::mcp::tool::{Tool, Toolset, optional, required};
use crate::render::human::{alerted, presence_text};

pub const TOOLSET: Toolset = Toolset {
    name: "human",
    tools: &[
        Tool {
            name: "alert_me",
            about: "Push to your user's phone now, even if they are at the keyboard.",
            parameters: &[
                required("message", Text, "One plain line"),
                optional("severity", Text, "info, warn (default) or critical"),
                optional("title", Text, ""),
            ],
            run: alert_me,
        },
        Tool {
            name: "presence",
            about: "Say whether your user is at the keyboard.",
            parameters: &[],
            run: |call| call.say(&presence_text(&call.open()?.presence())),
        },
    ],
};

fn alert_me(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let priority = match given.text("severity").map(str::to_lowercase).as_deref() {
        Some("info" | "low" | "normal") => Priority::Low,
        None | Some("warn" | "warning" | "medium" | "high" | "error") => Priority::Medium,
        Some("critical" | "urgent") => Priority::Critical,
        Some(_) => {
            let text = "'severity' must be info, warn or critical; nothing was sent";
            return Err(refusal!(BadArgument, "{text}").hint("correct it and call again"));
        }
    };
    // It needs no name: the human is alerted all the same.
    let (caller, body) = (call.anyone()?, given.body("message")?);
    call.say(&alerted(&call.open()?.alert(&caller, body, given.text("title"), priority)?))
}
