//! Starting, replacing and ending agents as tools. None takes a command or answers a trust dialog.

use std::fmt::Display;

use hailer_core::agent::usage::parse_count;
use hailer_ops::Result;
use hailer_ops::remote::requests::{Respawn, Spawn, Stop};
use hailer_ops::workers::spawn::{Placement, Supervise};

use crate::mcp::call::Call;
use crate::mcp::tool::Shape::{Flag, List, Number, Text};
use crate::mcp::tool::{Parameter, Tool, Toolset, optional, required};

const NAME: Parameter = required("name", Text, "");
const PROMPT: Parameter = optional("prompt", Text, "Its task; you are told how that ends");
const FORCE: Parameter = optional("force_busy", Flag, "Even in a turn");

pub const TOOLSET: Toolset = Toolset {
    name: "agents",
    tools: &[
        Tool {
            name: "spawn_agent",
            about: "Start a new agent in a terminal of its own, with no more permissions than yours.",
            parameters: &[
                NAME,
                PROMPT,
                optional("client", Text, "Such as claude or codex. Default: yours"),
                optional("model", Text, ""),
                optional("dir", Text, "Default: yours"),
                optional("placement", Text, "window, tab, pane or background"),
                optional("worktree", Flag, "Give it a git worktree"),
                optional("after", List, "Ids of tasks that its task waits for"),
                optional("budget", Text, "Tokens past which it is not woken"),
            ],
            run: spawn,
        },
        Tool {
            name: "respawn_agent",
            about: "Replace an agent's session, which may be yours. Its name, rooms and mail stay.",
            parameters: &[
                NAME,
                PROMPT,
                optional("resume", Flag, "Keep its conversation"),
                optional("client", Text, "Hand its work to this client"),
                FORCE,
            ],
            run: respawn,
        },
        Tool {
            name: "stop_agent",
            about: "End an agent. Its mail is kept.",
            parameters: &[
                NAME,
                optional("clean", Flag, "Remove its worktree, unless that holds work"),
                FORCE,
            ],
            run: stop,
        },
        Tool {
            name: "supervise_agent",
            about: "Have an agent resumed after a crash or a usage limit.",
            parameters: &[
                NAME,
                optional("until", Text, "A time or a duration. Default: 12h"),
                optional("max_restarts", Number, ""),
                optional("fallback", Text, "The client that takes over at a usage limit"),
            ],
            run: supervise,
        },
    ],
};

fn say(call: &Call, result: &impl Display, warnings: &[String]) -> Result<()> {
    let warnings: String = warnings.iter().map(|why| format!("\nwarning: {why}")).collect();
    call.say(&format!("{result}{warnings}"))
}

fn spawn(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let request = Spawn {
        client: given.maybe("client")?,
        dir: given.text("dir").map(Into::into),
        prompt: given.text("prompt").map(Into::into),
        model: given.text("model").map(Into::into),
        placement: given.maybe("placement")?.unwrap_or(Placement::Window),
        worktree: given.flag("worktree"),
        after: given.list("after")?,
        budget: given.text("budget").map(parse_count).transpose()?,
        ..Spawn::new(call.name_to_give("name")?)
    };
    let spawned = call.open()?.spawn(&call.caller()?, &request, &mut |_| {})?;
    say(call, &spawned, &spawned.warnings)
}

fn respawn(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let request = Respawn {
        prompt: given.text("prompt").map(Into::into),
        resume: given.flag("resume"),
        client: given.maybe("client")?,
        force_busy: given.flag("force_busy"),
        ..Respawn::new(call.name("name")?)
    };
    let respawned = call.open()?.respawn(&call.caller()?, &request, &mut |_| {})?;
    say(call, &respawned, &respawned.warnings)
}

fn stop(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let (clean, force_busy) = (given.flag("clean"), given.flag("force_busy"));
    let request = Stop { clean, force_busy, ..Stop::new(call.name("name")?) };
    let stopped = call.open()?.stop(&call.caller()?, &request)?;
    say(call, &stopped, &stopped.warnings)
}

fn supervise(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let request = Supervise {
        until: given.text("until").map(Into::into),
        max_restarts: given.number("max_restarts").map(|most| most as u32),
        fallback: given.maybe("fallback")?,
        ..Supervise::new(call.name("name")?)
    };
    let it = call.open()?.supervise(&call.caller()?, &request)?;
    call.say(&format!("{} is supervised until {:.0}.", it.name, it.supervision.until))
}
