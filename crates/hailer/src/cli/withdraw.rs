//! `hailer withdraw`.

use hailer_core::text::list;
use hailer_ops::Result;

use super::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// One of your own messages
    id: String,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let withdrawn = context.open_with_daemon()?.withdraw(&context.caller()?, &args.id.parse()?)?;
    context.print(&withdrawn, |withdrawn| match withdrawn.already_read_by.as_slice() {
        [] => format!("Withdrew {}; nobody had read it.", withdrawn.id),
        readers => format!(
            "Withdrew {} from {}. Too late for {}.",
            withdrawn.id,
            list(&withdrawn.withdrawn_from),
            list(readers)
        ),
    })
}
