//! `hailer spawn`, `respawn` and `stop`, and the hidden `launch` that they work through.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use hailer_core::refusal;
use hailer_core::text::visible;
use hailer_host::launch::LaunchFile;
use hailer_ops::Result;
use hailer_ops::workers::spawn::Placement;
use serde::Serialize;

use crate::context::{Context, note, parse, warn};
use crate::render::DIM;

#[derive(clap::Args)]
pub struct Spawn {
    /// The new agent's name
    name: String,
    /// claude, codex or opencode [default: your own, else spawn.client]
    #[arg(long)]
    client: Option<String>,
    /// The folder that it works in [default: this one]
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
}

#[derive(clap::Args)]
pub struct Respawn {
    /// The agent, which may be yourself
    name: String,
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
    /// Go ahead though it was respawned lately
    #[arg(long)]
    ignore_cooldown: bool,
}

#[derive(clap::Args)]
pub struct Stop {
    /// The agent, which may be yourself
    name: String,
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
    };
    let spawned = context.open()?.spawn(&context.caller()?, &request, &mut progress)?;
    finish(context, &spawned, &spawned.warnings)
}

pub fn respawn(context: &Context, args: Respawn) -> Result<()> {
    let request = hailer_ops::remote::requests::Respawn {
        name: context.find(&args.name)?,
        prompt: prompt(args.prompt)?,
        resume: args.resume,
        dry_run: args.dry_run,
        no_wait: args.no_wait,
        report_to: context.find_some(&args.report_to)?,
        force_busy: args.force_busy,
        ignore_cooldown: args.ignore_cooldown,
    };
    let respawned = context.open()?.respawn(&context.caller()?, &request, &mut progress)?;
    finish(context, &respawned, &respawned.warnings)
}

pub fn stop(context: &Context, args: Stop) -> Result<()> {
    let request = hailer_ops::remote::requests::Stop {
        name: context.find(&args.name)?,
        clean: args.clean,
        force_busy: args.force_busy,
    };
    let stopped = context.open()?.stop(&context.caller()?, &request)?;
    finish(context, &stopped, &stopped.warnings)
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
