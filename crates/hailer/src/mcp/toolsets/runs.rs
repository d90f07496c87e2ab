//! Teammates and runs as tools. None takes a command, which no permission prompt would see.

use hailer_core::agent::role::Profile;
use hailer_core::text::prefix;
use hailer_core::{AgentName, Kind, refusal};
use hailer_ops::Result;
use hailer_ops::mail::send::Draft;
use hailer_ops::workers::runs::{Choice, Enlist, RunFilter};

use crate::mcp::call::{Call, describe};
use crate::mcp::tool::Shape::{Flag, List, Number, Text};
use crate::mcp::tool::{Parameter, Tool, Toolset, optional, required};
use crate::render::{runs, send, teammate};

const ROLE: Parameter = optional("role", Text, "");
const CAPABILITIES: Parameter = optional("capabilities", List, "");
const RUN: Parameter = required("id", Text, "The run's");

pub const TOOLSET: Toolset = Toolset {
    name: "runs",
    tools: &[
        Tool {
            name: "start_teammate",
            about: "Start a standby worker. Each message to it costs a headless run, whose result comes back as the reply.",
            parameters: &[
                required("team", Text, "A room"),
                optional("name", Text, ""),
                ROLE,
                CAPABILITIES,
                optional("client", Text, "Such as claude or codex. Default: yours"),
                optional("model", Text, ""),
                optional("dir", Text, "Default: yours"),
                optional("max_runs", Number, "At once. Default: 1"),
            ],
            run: start_teammate,
        },
        Tool {
            name: "stop_teammate",
            about: "Have a standby worker leave. Its runs go on.",
            parameters: &[required("name", Text, "")],
            run: stop_teammate,
        },
        Tool {
            name: "send_to_team",
            about: "Write to all live members of a team or, with role or capabilities, to the least loaded one. Fails if none is live.",
            parameters: &[
                required("text", Text, ""),
                optional("team", Text, ""),
                ROLE,
                CAPABILITIES,
                optional("task", Flag, "Track it until it is done"),
            ],
            run: send_to_team,
        },
        Tool {
            name: "wake_on_message",
            about: "Have mail to an agent resume it in a headless run once its session has ended.",
            parameters: &[required("name", Text, ""), optional("off", Flag, "")],
            run: wake_on_message,
        },
        Tool {
            name: "list_runs",
            about: "List the latest runs, with state, duration and chain.",
            parameters: &[optional("agent", Text, ""), optional("running", Flag, "Only those")],
            run: list_runs,
        },
        Tool {
            name: "run_log",
            about: "Show the end of a run's output.",
            parameters: &[RUN],
            run: run_log,
        },
        Tool { name: "cancel_run", about: "End a run.", parameters: &[RUN], run: cancel_run },
    ],
};

fn profile(call: &Call) -> Result<Profile> {
    let given = &call.arguments;
    Ok(Profile {
        team: given.maybe("team")?,
        role: given.maybe("role")?,
        capabilities: given.list("capabilities")?,
    })
}

fn start_teammate(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let enlist = Enlist {
        team: given.one("team")?,
        name: given.text("name").map(|_| call.name_to_give("name")).transpose()?,
        profile: profile(call)?,
        choice: Choice {
            client: given.maybe("client")?,
            command: None,
            model: given.text("model").map(Into::into),
            folder: given.text("dir").map(Into::into),
        },
        max_runs: given.number("max_runs").map(|most| most as u32),
    };
    let mut hailer = call.open()?;
    let (teammate, view) = hailer.enlist(&call.caller()?, &enlist)?;
    hailer.send_to_background(teammate)?;
    let warning = teammate::withheld(&view).map(|warning| describe("warning", &warning));
    call.say(&format!("{}\n{}", teammate::text(&view), warning.unwrap_or_default()))
}

fn stop_teammate(call: &Call) -> Result<()> {
    let name: AgentName = call.name("name")?;
    let farewell = call.open()?.dismiss(&name)?.ok_or_else(|| {
        refusal!(NoTeammate, "no teammate holds the name '{name}'")
            .hint("the tool who lists the teammates")
    })?;
    call.say(&teammate::exit_note(&farewell))
}

fn send_to_team(call: &Call) -> Result<()> {
    let (given, wanted) = (&call.arguments, profile(call)?);
    if wanted == Profile::default() {
        return Err(refusal!(MissingArgument, "it is for nobody; nothing was sent")
            .hint("give team, role or capabilities"));
    }
    let kind = if given.flag("task") { Kind::Task } else { Kind::Chat };
    let draft = Draft { wanted, kind, ..Draft::new(given.body("text")?) };
    let sent = call.open()?.send(&call.caller()?, &draft)?;
    let warnings: String = sent.warnings.iter().map(|it| describe("warning", it)).collect();
    call.say(&(send::text(&sent) + &warnings))
}

fn wake_on_message(call: &Call) -> Result<()> {
    let (name, mut hailer) = (call.name("name")?, call.open()?);
    let waking = match call.arguments.flag("off") {
        true => hailer.wake_off(&name)?,
        false => hailer.wake_on(&call.caller()?, &name, &Choice::default())?,
    };
    call.say(&teammate::waking_text(&waking))
}

fn list_runs(call: &Call) -> Result<()> {
    let (agent, running) = (call.names("agent")?.pop(), call.arguments.flag("running"));
    let mut hailer = call.open()?;
    let found = hailer.runs(&RunFilter { agent, running, ..RunFilter::default() })?;
    call.say(&runs::listing(&found, hailer.now()))
}

fn run_log(call: &Call) -> Result<()> {
    let mut hailer = call.open()?;
    let (run, output) = hailer.run_log(call.arguments.text("id").unwrap_or_default())?;
    let most = hailer.config().delivery_hook_bytes as usize;
    let skipped = prefix(&output, output.len().saturating_sub(most)).len();
    call.say(&runs::log(&run, &output[skipped..]))
}

fn cancel_run(call: &Call) -> Result<()> {
    let id = call.arguments.text("id").unwrap_or_default();
    call.say(&runs::line(&call.open()?.cancel_run(&call.caller()?, id)?))
}
