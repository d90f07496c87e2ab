//! Watchdogs as tools. A check is a shell command, so `setup` allows none of them in advance.

use hailer_core::refusal;
use hailer_core::time::parse_duration;
use hailer_ops::Result;
use hailer_ops::human::watchdog::{Armed, Orders, Target};

use crate::mcp::call::{Call, describe};
use crate::mcp::tool::Shape::{Flag, Number, Text};
use crate::mcp::tool::{Parameter, Tool, Toolset, optional, required};
use crate::render::watchdog::{armed_text, listing, stage_text};

const ID: Parameter = required("id", Text, "As in w1");
const CHECK: Parameter = optional("check", Text, "Shell command; exit 0 means the user is needed");
const MATCH: Parameter =
    optional("match", Text, "Regex that tests the check's output or the file instead");
const PID: Parameter = optional("pid", Number, "Fire when it ends");
const FILE: Parameter = optional("file", Text, "Fire when it appears or changes");
const AGENT: Parameter = optional("agent", Text, "Fire when it finishes, stalls or is stuck");
const PROMPT: Parameter = optional("prompt", Text, "You are woken to judge it at each check");
const EVERY: Parameter = optional("every", Text, "Default: 3m");

pub const TOOLSET: Toolset = Toolset {
    name: "watchdog",
    tools: &[
        Tool {
            name: "watchdog_arm",
            about: "Have one condition watched, and your user reached if it holds while they are away. Do not poll.",
            parameters: &[
                required("task", Text, "A few words"),
                required(
                    "priority",
                    Text,
                    "low (chat), medium (push) or critical (call). Ask; never guess",
                ),
                CHECK,
                MATCH,
                PID,
                FILE,
                AGENT,
                PROMPT,
                EVERY,
            ],
            run: |call| say(call, &call.open()?.arm(&call.caller()?, &orders(call)?)?),
        },
        Tool {
            name: "watchdog_retarget",
            about: "Give a watchdog a new condition, as when your user has answered it with an instruction.",
            parameters: &[
                ID,
                optional("task", Text, ""),
                optional("priority", Text, ""),
                CHECK,
                MATCH,
                PID,
                FILE,
                AGENT,
                PROMPT,
                EVERY,
            ],
            run: |call| {
                say(call, &call.open()?.retarget(&call.caller()?, id(call), &orders(call)?)?)
            },
        },
        Tool {
            name: "watchdog_report",
            about: "Give your judgement of a prompt watchdog.",
            parameters: &[ID, optional("needs_human", Text, "Why; leave out if not yet")],
            run: |call| {
                let why = call.arguments.text("needs_human");
                call.say(&stage_text(&call.open()?.report_watchdog(
                    &call.caller()?,
                    id(call),
                    why,
                )?))
            },
        },
        Tool {
            name: "watchdog_list",
            about: "List the watchdogs.",
            parameters: &[optional("all", Flag, "Ended ones too")],
            run: |call| {
                let mut hailer = call.open()?;
                call.say(&listing(&hailer.watchdogs(call.arguments.flag("all"))?, hailer.now()))
            },
        },
        Tool {
            name: "watchdog_ack",
            about: "Resolve a watchdog of yours that has fired, once your user knows.",
            parameters: &[ID],
            run: |call| {
                call.say(&stage_text(
                    &call.open()?.acknowledge_watchdog(&call.caller()?, id(call))?,
                ))
            },
        },
        Tool {
            name: "watchdog_disarm",
            about: "End a watchdog of yours.",
            parameters: &[ID],
            run: |call| call.say(&stage_text(&call.open()?.disarm(&call.caller()?, id(call))?)),
        },
    ],
};

fn id(call: &Call) -> &str {
    call.arguments.text("id").unwrap_or_default()
}

fn orders(call: &Call) -> Result<Orders> {
    let given = &call.arguments;
    let text = |name| given.text(name).map(str::to_owned);
    let pid = given.number("pid").map(|pid| pid.to_string().parse::<u32>()).transpose();
    let pid = pid.map_err(|_| {
        refusal!(BadArgument, "'pid' must be a process id").hint("correct it and call again")
    })?;
    Ok(Orders {
        task: text("task"),
        priority: given.maybe("priority")?,
        every: given.text("every").map(parse_duration).transpose()?,
        target: Target {
            check: text("check"),
            pattern: text("match"),
            pid,
            file: text("file").map(Into::into),
            agent: call.names("agent")?.pop(),
            prompt: text("prompt"),
            run: None,
        },
    })
}

fn say(call: &Call, armed: &Armed) -> Result<()> {
    let warnings: String = armed.warnings.iter().map(|it| describe("warning", it)).collect();
    call.say(&format!("{}\n{warnings}", armed_text(armed)))
}
