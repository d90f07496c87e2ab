//! `hailer top`.

use hailer_ops::Result;

use crate::access::Access;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Show only the agents whose rows hold all of these words
    #[arg(value_name = "WORD")]
    filter: Vec<String>,
    /// Show everything, and change nothing. Always so inside an agent's session
    #[arg(long)]
    read_only: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    crate::top::require_terminal(context.json)?;
    let access = Access::of(context.caller()?, args.read_only);
    // Like bare `hailer`, it is where a faulty config is shown.
    context.open_with(context.home.load_config().config)?.keep_daemon_if_needed();
    crate::top::run(&context.home, access, args.filter.join(" "))
}
