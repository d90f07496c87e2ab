//! `hailer teammate` and `hailer wake`: the two ways to have mail start runs.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::PathBuf;

use hailer_core::agent::role::Profile;
use hailer_host::clients::acp;
use hailer_ops::workers::runs::{Choice, Enlist, RunView, Teammate};
use hailer_ops::{Hailer, Result};
use serde_json::json;

use crate::context::{Context, parse, warn};
use crate::interrupt;
use crate::render::runs;
use crate::render::teammate::{exit_note, text, waking_text, withheld};

// A doc comment on this or the next would take the place of the command's own in its help.
#[derive(clap::Args)]
pub struct How {
    /// claude, codex, opencode, qwen, pi, kilo, gemini or copilot [default: the one that you are in, else spawn.client]
    #[arg(long)]
    client: Option<String>,
    /// Run this shell line in place of a client: the message is its stdin, and its stdout is the answer
    #[arg(long, value_name = "LINE", allow_hyphen_values = true, conflicts_with_all = ["client", "model"])]
    cmd: Option<OsString>,
    /// The client's model
    #[arg(long)]
    model: Option<String>,
    /// The folder in which it runs [default: this one]
    #[arg(long, allow_hyphen_values = true)]
    dir: Option<PathBuf>,
}

impl How {
    fn choice(self) -> Result<Choice> {
        let Self { client, cmd, model, dir } = self;
        Ok(Choice { client: parse(&client)?, command: cmd, model, folder: dir })
    }
}

#[derive(clap::Args)]
pub struct Labels {
    /// What it is for, for `send --role`
    #[arg(long)]
    role: Option<String>,
    /// What it can do, for `send --capability`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    capabilities: Vec<String>,
}

impl Labels {
    pub fn profile(&self) -> Result<Profile> {
        profile(&None, &self.role, &self.capabilities)
    }
}

pub fn profile(team: &Option<String>, role: &Option<String>, can: &[String]) -> Result<Profile> {
    let capabilities = can.iter().map(|capability| capability.parse()).collect::<Result<_>>()?;
    Ok(Profile { team: parse(team)?, role: parse(role)?, capabilities })
}

#[derive(clap::Args)]
pub struct Args {
    /// Its team, which is a room: each post there starts a run too
    team: String,
    /// Its name [default: its role or team and a number, as in worker-1]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    labels: Labels,
    #[command(flatten)]
    how: How,
    /// Run this shell line in place of a client, and speak the Agent Client Protocol to it
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["client", "cmd", "model", "max_runs"])]
    acp: Option<OsString>,
    /// The most runs that it has going at once; further mail waits [default: 1]
    #[arg(long, value_name = "N")]
    max_runs: Option<u32>,
    /// Return once it stands by, and leave it running until `hailer stop NAME`
    #[arg(long)]
    bg: bool,
}

pub fn teammate(context: &Context, args: Args) -> Result<()> {
    let mut choice = args.how.choice()?;
    if args.acp.is_some() {
        (choice.client, choice.command) = (Some(acp::CLIENT), args.acp);
    }
    let enlist = Enlist {
        team: args.team.parse()?,
        name: args
            .name
            .as_ref()
            .map(|name| context.name_to_give(name, choice.folder.as_deref()))
            .transpose()?,
        profile: args.labels.profile()?,
        choice,
        max_runs: args.max_runs,
    };
    let (caller, mut hailer) = (context.caller()?, context.open()?);
    // From before it has a name, so that it never ends without a tombstone.
    let interrupted = interrupt::pipe()?;
    let (teammate, view) =
        hailer.enlist(&caller, &enlist).map_err(|refusal| refusal.so("nothing was started"))?;
    withheld(&view).iter().for_each(warn);
    if args.bg {
        hailer.send_to_background(teammate)?;
        return context
            .print(&view, |view| format!("{}\nTo end it: hailer stop {}", text(view), view.name));
    }
    // Its work does not depend on anyone reading along.
    context.print_built(|| json!({ "standing_by": view }), || text(&view)).ok();
    let tell = &mut |run: &RunView| {
        drop(context.print_built(|| json!({ "run": run }), || runs::line(run)))
    };
    let farewell = hailer.stand_by(&teammate, interrupted.as_fd(), tell)?;
    context.print_built(|| json!({ "left": farewell }), || exit_note(&farewell))
}

/// The life of a teammate in the background.
pub fn stand_by(
    hailer: &mut Hailer,
    take: impl FnOnce(&mut Hailer) -> Result<Teammate>,
) -> Result<()> {
    let interrupted = interrupt::pipe()?;
    let teammate = take(hailer)?;
    hailer.stand_by(&teammate, interrupted.as_fd(), &mut |_| {}).map(drop)
}

#[derive(clap::Args)]
pub struct Wake {
    /// The agent. With no other option it is run as its session was, and its conversation is resumed
    name: String,
    #[command(flatten)]
    how: How,
    /// Keep its mail for its return instead, whatever runs.wake_on_message says
    #[arg(long, conflicts_with_all = ["client", "cmd", "model", "dir"])]
    off: bool,
}

pub fn wake(context: &Context, args: Wake) -> Result<()> {
    let (choice, mut hailer) = (args.how.choice()?, context.open()?);
    let mut name = context.find(&args.name)?;
    // With a way to run it, the name may be new.
    if choice.folder.is_some() || (choice != Choice::default() && !name.is_looked_up()) {
        name = context.name_to_give(&args.name, choice.folder.as_deref())?;
    }
    let waking = match args.off {
        true => hailer.wake_off(&name),
        false => hailer.wake_on(&context.caller()?, &name, &choice),
    };
    context.print(&waking.map_err(|refusal| refusal.so("nothing was changed"))?, waking_text)
}
