//! `hailer pause` and `hailer resume`.

use hailer_ops::Result;

use super::NoArguments;
use crate::context::Context;

pub fn pause(context: &Context, _: NoArguments) -> Result<()> {
    context.print(&context.open()?.pause(&context.caller()?)?, |_| {
        "Paused: no wake or schedule fires, and waits return at once. Mail is kept. To go on: hailer resume".to_owned()
    })
}

pub fn resume(context: &Context, _: NoArguments) -> Result<()> {
    context.print(&context.open()?.resume(&context.caller()?)?, |_| {
        "Running. Agents are woken for any mail that waits.".to_owned()
    })
}
