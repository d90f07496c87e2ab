//! `hailer transcript`.

use hailer_ops::Result;

use crate::context::Context;
use crate::render::transcript::text;

#[derive(clap::Args)]
pub struct Args {
    /// The agent
    name: String,
    /// Show the latest N turns
    #[arg(short = 'n', long = "last", value_name = "N", default_value_t = 3)]
    turns: usize,
    /// Every turn
    #[arg(long, conflicts_with = "turns")]
    all: bool,
    /// Do not shorten tool calls, their output or mail
    #[arg(long)]
    full: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (name, mut hailer) = (context.find(&args.name)?, context.open()?);
    let transcript = hailer.transcript(
        &context.caller()?,
        &name,
        if args.all { usize::MAX } else { args.turns },
    )?;
    context.print(&transcript, |it| text(it, args.full, hailer.now()))
}
