//! A phone call to the human, as tools. They ring a phone, so they are not among the default ones.

use std::time::Duration;

use hailer_core::{ErrorCode, Refusal};
use hailer_ops::Result;
use hailer_ops::human::calls::Request;

use crate::mcp::call::Call;
use crate::mcp::tool::Shape::Text;
use crate::mcp::tool::{Tool, Toolset, optional, required};
use crate::render::call::{news, transcript};

pub const TOOLSET: Toolset = Toolset {
    name: "call",
    tools: &[
        Tool {
            name: "call_start",
            about: "Phone your user, only if they are away and it cannot wait. Says the line and returns their reply, within 25 s.",
            parameters: &[required("opening_line", Text, "Plain speech: no ids, logs or URLs")],
            run: |call| {
                talk(call, Request::Start(call.arguments.text("opening_line").unwrap_or_default()))
            },
        },
        Tool {
            name: "converse",
            about: "Say a line in your call and return the transcribed reply, within 25 s.",
            parameters: &[optional("text", Text, "Omit to keep listening")],
            run: |call| talk(call, Request::Say(call.arguments.text("text"))),
        },
        Tool {
            name: "get_conversation",
            about: "The latest call, word for word.",
            parameters: &[],
            run: |call| call.say(&transcript(&call.open()?.call_transcript(None)?)),
        },
        Tool {
            name: "call_end",
            about: "Hang up.",
            parameters: &[optional("text", Text, "Last words")],
            run: |call| talk(call, Request::End(call.arguments.text("text"))),
        },
    ],
};

fn talk(call: &Call, request: Request) -> Result<()> {
    let cancel = call.limits(Duration::ZERO).cancel;
    let talked = call.open()?.talk(&call.caller()?, request, cancel, |view| {
        let handed = call.hand_over(&news(view, "converse"));
        handed.map_err(|error| Refusal::new(ErrorCode::NotHandedOver, error.to_string()))
    });
    // The reply has said so.
    talked.or_else(|it| if it.code == ErrorCode::CallUnanswered { Ok(()) } else { Err(it) })
}
