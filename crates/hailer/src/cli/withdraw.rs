//! `hailer withdraw`.

use hailer_core::text::list;
use hailer_ops::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// One of your own messages
    id: String,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let withdrawn = context.open_with_daemon()?.withdraw(&context.caller()?, &args.id.parse()?)?;
    context.print(&withdrawn, |it| {
        let (id, asked) = (&it.id, list(&it.asked));
        let here = match (&it.withdrawn_from[..], &it.already_read_by[..]) {
            (_, []) if it.asked.is_empty() => format!("Withdrew {id}; nobody had read it."),
            (_, []) => format!("Withdrew {id}; nobody here had read it."),
            ([], readers) => format!("Withdrew {id}. Too late for {}.", list(readers)),
            (spared, readers) => {
                format!("Withdrew {id} from {}. Too late for {}.", list(spared), list(readers))
            }
        };
        match it.asked.is_empty() {
            true => here,
            false => format!("{here} You are told if it is too late on {asked}."),
        }
    })
}
