//! `hailer ping`.

use hailer_core::time::parse_duration;
use hailer_ops::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The agent
    name: String,
    /// How long to wait for its model; a ping that is still unread then is withdrawn
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    timeout: String,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let pong = context.open()?.ping(
        &context.caller()?,
        &context.find(&args.name)?,
        parse_duration(&args.timeout)?,
    )?;
    context.print(&pong, |pong| {
        let woken =
            pong.route.map_or("already awake".to_owned(), |route| format!("woken by {route}"));
        format!(
            "{} heard it: {woken}, delivered by {} after {} ms, model step after {} ms",
            pong.name, pong.via, pong.delivered_ms, pong.confirmed_ms
        )
    })
}
