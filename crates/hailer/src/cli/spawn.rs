//! `hailer spawn`, `respawn` and `stop`, and the hidden `launch` that they work through.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use hailer_core::agent::usage::parse_count;
use hailer_core::text::{list, visible};
use hailer_core::{AgentName, Refusal, refusal};
use hailer_host::launch::LaunchFile;
use hailer_ops::Result;
use hailer_ops::workers::spawn::Placement;
use serde::Serialize;
use serde_json::json;

use crate::context::{Context, note, parse, warn};
use crate::render::DIM;

#[derive(clap::Args)]
pub struct Spawn {
    /// The new agent's name
    name: String,
    /// claude, codex, opencode, qwen, pi, kilo, gemini or copilot [default: your own, else spawn.client]
    #[arg(long)]
    client: Option<String>,
    /// The folder that it works in [default: its own if the name is known, else this one]
    #[arg(long, allow_hyphen_values = true)]
    dir: Option<PathBuf>,
    /// A task from you, or - to read it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<OsString>,
    /// Run this in place of the client with your flags; the first prompt is added to it
    #[arg(long, value_name = "COMMAND")]
    cmd: Option<String>,
    /// Open a tab or tmux window beside yours
    #[arg(long, group = "place")]
    tab: bool,
    /// Split your own pane
    #[arg(long, group = "place")]
    pane: bool,
    /// Start a Claude Code background session, with no terminal
    #[arg(long, group = "place")]
    bg: bool,
    /// Use tmux, even in iTerm2: a detached session, unless with --tab or --pane
    #[arg(long)]
    tmux: bool,
    /// If the client asks whether the folder is trusted, answer yes
    #[arg(long)]
    trust: bool,
    /// The model, as its client writes it
    #[arg(long)]
    model: Option<String>,
    /// Give it a git worktree of its own [default branch: agent/NAME]
    #[arg(long, value_name = "BRANCH")]
    #[allow(clippy::option_option)]
    worktree: Option<Option<String>>,
    /// Hand its task over only once this task is done, with its result. May be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "prompt")]
    after: Vec<String>,
    /// Run this in its folder whenever it says `done`; a task is done only once that succeeds
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Stop waking it once it has used this many tokens, such as 500k or 20M
    #[arg(long, value_name = "TOKENS")]
    budget: Option<String>,
}

#[derive(clap::Args)]
pub struct Respawn {
    /// The agents, of which one may be yourself
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// Every agent that went down with its terminal, as in a reboot
    #[arg(long, conflicts_with_all = ["names", "prompt", "client"])]
    all: bool,
    /// Hand its name, folder and tasks to a session of this client, with a brief of the old one
    #[arg(long)]
    client: Option<String>,
    /// If that client asks whether the folder is trusted, answer yes
    #[arg(long, requires = "client")]
    trust: bool,
    /// A task for the new session, or - to read it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<OsString>,
    /// Keep its conversation
    #[arg(long)]
    resume: bool,
    /// Make every check and print the pane, pids and launch line, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Return once the new client runs, before it has the name
    #[arg(long)]
    no_wait: bool,
    /// Who is told that it is ready [default: you]
    #[arg(long, value_name = "NAME")]
    report_to: Option<String>,
    /// Go ahead though it is in a turn, or someone is typing in its pane
    #[arg(long)]
    force_busy: bool,
    /// Go ahead though it was respawned within the last few minutes
    #[arg(long)]
    ignore_cooldown: bool,
}

#[derive(clap::Args)]
pub struct Stop {
    /// The agents, of which one may be yourself
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Remove its worktree too, unless that is in use or holds unmerged work; ignored files are set aside
    #[arg(long)]
    clean: bool,
    /// Go ahead though it is in a turn, or someone is typing in its pane
    #[arg(long)]
    force_busy: bool,
}

#[derive(clap::Args)]
pub struct Launch {
    /// The command to become; with none, a deferred action comes on stdin
    launch_file: Option<PathBuf>,
}

fn prompt(given: Option<OsString>) -> Result<Option<String>> {
    given.map(|given| Ok(super::send::body(&given)?.as_str().to_owned())).transpose()
}

fn progress(line: &str) {
    note(&format!("{DIM}{}…{DIM:#}", visible(line)));
}

fn finish(
    context: &Context,
    result: &(impl Serialize + Display),
    warnings: &[String],
) -> Result<()> {
    warnings.iter().for_each(|warning| warn(&refusal!(Warning, "{warning}")));
    context.print(result, ToString::to_string)
}

pub fn spawn(context: &Context, args: Spawn) -> Result<()> {
    let places = [
        (args.tab, Placement::Tab),
        (args.pane, Placement::Pane),
        (args.bg, Placement::Background),
    ];
    let request = hailer_ops::remote::requests::Spawn {
        name: context.name_to_give(&args.name, args.dir.as_deref())?,
        client: parse(&args.client)?,
        dir: args.dir,
        prompt: prompt(args.prompt)?,
        cmd: args.cmd,
        placement: places.iter().find(|(chosen, _)| *chosen).map_or(Placement::Window, |it| it.1),
        tmux: args.tmux,
        trust: args.trust,
        model: args.model,
        worktree: args.worktree.is_some(),
        branch: args.worktree.flatten(),
        after: args.after.iter().map(|id| id.parse()).collect::<Result<_>>()?,
        check: args.check,
        budget: args.budget.as_deref().map(parse_count).transpose()?,
    };
    let spawned = context.open()?.spawn(&context.caller()?, &request, &mut progress)?;
    finish(context, &spawned, &spawned.warnings)
}

/// Prints what came of each agent, and fails if any did. `key` names the list of the others in JSON.
fn finish_each<T: Serialize + Display>(
    context: &Context,
    key: &str,
    each: Vec<(AgentName, Result<T>)>,
    warnings: fn(&T) -> &[String],
) -> Result<()> {
    let (mut done, mut failed) = (Vec::new(), Vec::new());
    for (name, outcome) in each {
        match outcome {
            Ok(it) => {
                warnings(&it)
                    .iter()
                    .for_each(|warning| warn(&refusal!(Warning, "{name}: {warning}")));
                done.push(it);
            }
            Err(refusal) => failed.push((name, refusal)),
        }
    }
    let errors = || {
        failed
            .iter()
            .map(|(name, error)| json!({ "name": name, "error": error }))
            .collect::<Vec<_>>()
    };
    context.print_built(
        || json!({ key: done, "failed": errors() }),
        || done.iter().map(|it| format!("{it}\n")).collect(),
    )?;
    failed.iter().for_each(|(name, why)| {
        warn(&Refusal { message: format!("{name}: {why}"), ..why.clone() })
    });
    match failed.first() {
        Some((_, first)) => Err(Refusal::new(
            first.code,
            format!("not {key}: {}", list(failed.iter().map(|it| &it.0))),
        )),
        None => Ok(()),
    }
}

/// Each agent once, in the order given.
fn each_once(context: &Context, typed: &[String]) -> Result<Vec<AgentName>> {
    let (mut names, mut seen) = (context.find_all(typed)?, HashSet::new());
    names.retain(|name| seen.insert(name.clone()));
    Ok(names)
}

pub fn respawn(context: &Context, args: Respawn) -> Result<()> {
    let (prompt, client, report_to) =
        (prompt(args.prompt)?, parse(&args.client)?, context.find_some(&args.report_to)?);
    let (mut hailer, caller) = (context.open()?, context.caller()?);
    let names = if args.all { hailer.stranded_agents()? } else { each_once(context, &args.names)? };
    let request = |name: &AgentName| hailer_ops::remote::requests::Respawn {
        name: name.clone(),
        prompt: prompt.clone(),
        resume: args.resume,
        dry_run: args.dry_run,
        no_wait: args.no_wait,
        report_to: report_to.clone(),
        force_busy: args.force_busy,
        ignore_cooldown: args.ignore_cooldown || args.all,
        client,
        trust: args.trust,
    };
    let requests: Vec<_> = names.iter().map(request).collect();
    if let ([request], [_]) = (requests.as_slice(), args.names.as_slice()) {
        let respawned = hailer.respawn(&caller, request, &mut progress)?;
        return finish(context, &respawned, &respawned.warnings);
    }
    if names.is_empty() && !context.json {
        return context.print(&(), |()| "No agent has gone down with its terminal.".to_owned());
    }
    let outcomes = hailer.respawn_each(&caller, &requests, &mut progress);
    finish_each(context, "respawned", names.into_iter().zip(outcomes).collect(), |it| &it.warnings)
}

pub fn stop(context: &Context, args: Stop) -> Result<()> {
    let names = each_once(context, &args.names)?;
    let (mut hailer, caller) = (context.open()?, context.caller()?);
    let mut stop = |name: &AgentName| {
        let (name, clean, force_busy) = (name.clone(), args.clean, args.force_busy);
        hailer.stop(&caller, &hailer_ops::remote::requests::Stop { name, clean, force_busy })
    };
    if let ([name], [_]) = (names.as_slice(), args.names.as_slice()) {
        let stopped = stop(name)?;
        return finish(context, &stopped, &stopped.warnings);
    }
    finish_each(
        context,
        "stopped",
        names.iter().map(|name| (name.clone(), stop(name))).collect(),
        |it| &it.warnings,
    )
}

pub fn launch(context: &Context, args: Launch) -> Result<()> {
    if let Some(launch_file) = args.launch_file {
        match LaunchFile::run(&launch_file)? {}
    }
    hailer_host::daemon::detach();
    let deferred_action = serde_json::from_reader(std::io::stdin())
        .map_err(|error| refusal!(BadErrand, "stdin holds no errand: {error}"))?;
    let done = context.open().and_then(|mut hailer| hailer.run_deferred_action(deferred_action));
    done.inspect_err(|fault| tracing::warn!(target: "errand", "{fault}"))
}
