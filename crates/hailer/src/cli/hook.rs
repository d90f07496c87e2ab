//! The help of `hailer hook`. A client's call never comes this way; see [`crate::hook`].

use hailer_ops::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The client's name for the event, such as PostToolUse. Its JSON comes on stdin
    event: String,
    /// The client that is calling [default: claude]
    #[arg(long)]
    client: Option<String>,
    /// Make up a name for a starting session that has none
    #[arg(long)]
    auto_register: bool,
    /// Make up none; `setup` keeps the choice by this
    #[arg(long)]
    no_auto_register: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let home = context.home.chosen().map(Into::into);
    let Args { event, client, auto_register, .. } = args;
    crate::hook::run(&crate::hook::Arguments {
        of_plugin: false,
        event,
        client,
        home,
        auto_register,
    });
    Ok(())
}
