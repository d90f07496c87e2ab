//! `hailer attach`, `screen`, `type`, `key` and `nudge`.

use std::num::NonZeroUsize;

use hailer_core::text::{count, visible};
use hailer_core::wake::typing::Key;
use hailer_core::{Refusal, refusal};
use hailer_ops::Result;
use hailer_ops::sessions::terminal;
use hailer_ops::sessions::terminal::Reached;

use crate::context::{Context, parse};

#[derive(clap::Args)]
pub struct Attach {
    /// The agent
    name: String,
}

#[derive(clap::Args)]
pub struct Screen {
    /// The agent
    name: String,
    /// Show the last N lines, reaching into the scrollback [default: the visible screen]
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<NonZeroUsize>,
    /// The same as -n
    #[arg(value_name = "N", conflicts_with = "last")]
    lines: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub struct Type {
    /// The agent
    name: String,
    /// One line. `hailer key NAME enter` submits it
    text: String,
}

#[derive(clap::Args)]
pub struct Keys {
    /// The agent
    name: String,
    /// escape, enter, tab, shift-tab, up, down, left, right, space, backspace, or ctrl- with b, c, d, o, r, t, u or v
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
}

#[derive(clap::Args)]
pub struct Nudge {
    /// The agent
    name: String,
    /// One line for its model [default: a call to check its mail]
    text: Option<String>,
    /// Type even if someone is at its keyboard or it is working. Never over a draft or a dialog, or without proof
    #[arg(long)]
    force: bool,
    /// Type the line even if its client could take it without typing
    #[arg(long)]
    typed: bool,
}

fn untyped(refusal: Refusal) -> Refusal {
    refusal.so("nothing was typed")
}

fn place(reached: &Reached) -> String {
    match &reached.pane {
        Some(pane) => format!("{} ({})", reached.name, visible(&pane.label())),
        None => reached.name.to_string(),
    }
}

pub fn attach(context: &Context, args: Attach) -> Result<()> {
    let pane = context.open()?.pane(&context.find(&args.name)?)?;
    if !context.caller()?.is_person {
        return Err(refusal!(HumanOnly, "only a person at a terminal can attach")
            .hint(format!("`hailer screen {}` shows its screen", args.name)));
    }
    pane.attach()?;
    context.print(&pane, |_| String::new())
}

pub fn screen(context: &Context, args: Screen) -> Result<()> {
    let snapshot = context
        .open()?
        .screen(&context.find(&args.name)?, args.last.or(args.lines).map(Into::into))?;
    context.print(&snapshot, |snapshot| visible(&snapshot.lines.join("\n")).into_owned())
}

pub fn type_text(context: &Context, args: Type) -> Result<()> {
    let text = args.text.parse().map_err(untyped)?;
    let reached = context.open()?.type_text(&context.find(&args.name)?, &text)?;
    context.print(&reached, |reached| format!("Typed at {}; not submitted", place(reached)))
}

pub fn key(context: &Context, args: Keys) -> Result<()> {
    let keys: Result<Vec<Key>> = args.keys.iter().map(|name| Key::named(name)).collect();
    let keys = keys.map_err(untyped)?;
    let reached = context.open()?.press(&context.find(&args.name)?, &keys)?;
    context.print(&reached, |reached| {
        format!("Sent {} to {}", count(keys.len(), "key"), place(reached))
    })
}

pub fn nudge(context: &Context, args: Nudge) -> Result<()> {
    let text = parse(&args.text).map_err(untyped)?;
    let nudge = terminal::Nudge { text, force: args.force, typed: args.typed };
    let reached = context.open()?.nudge(&context.caller()?, &context.find(&args.name)?, &nudge)?;
    context.print(&reached, |reached| match reached.pane {
        Some(_) => format!("Nudged {}: the line was typed and submitted", place(reached)),
        None => format!("Nudged {} by {}", place(reached), reached.route),
    })
}
