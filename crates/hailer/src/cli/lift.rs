//! `hailer lift`.

use hailer_ops::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The agent
    name: String,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let lifted = context.open()?.lift(&context.caller()?, &context.find(&args.name)?)?;
    context.print(&lifted, |lifted| match lifted.was_held {
        true => format!("Lifted the hold on {}; it is woken for any mail that waits.", lifted.name),
        false => format!("{} was not held; its wake budget is whole again.", lifted.name),
    })
}
