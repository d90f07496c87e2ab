//! `hailer register` and `hailer unregister`.

use hailer_core::refusal;
use hailer_core::text::count;
use hailer_ops::Result;

use crate::context::{Context, parse, warn};
use crate::render::register::text;

#[derive(clap::Args)]
pub struct Register {
    /// A short name for the role, such as api or reviewer. A known name keeps its rooms and unread mail.
    /// Outside a client this makes a name with no session, for scripts to use with --as
    name: String,
    /// Take the name from a session that is still alive, which is told. For an agent, the human is asked first
    #[arg(long)]
    takeover: bool,
    #[command(flatten)]
    labels: super::teammate::Labels,
}

pub fn register(context: &Context, args: Register) -> Result<()> {
    let (name, caller) = (args.name.parse()?, context.caller()?);
    let (profile, mut hailer) = (args.labels.profile()?, context.open()?);
    let registered = hailer.register_or_ask(&caller, &name, caller.locate(), args.takeover)?;
    if profile.picks_one() {
        hailer.set_profile(&name, profile)?;
    }
    registered.warnings.iter().for_each(|why| warn(&refusal!(NoDaemon, "{why}")));
    context.print(&registered, |registered| {
        text(registered, &format!("Use it with --as {}.", registered.name))
    })
}

#[derive(clap::Args)]
pub struct Unregister {
    /// The agent [default: you]. If an agent names another, the human is asked first
    name: Option<String>,
}

pub fn unregister(context: &Context, args: Unregister) -> Result<()> {
    let gone =
        context.open()?.unregister_or_ask(&context.caller()?, parse(&args.name)?.as_ref())?;
    context.print(&gone, |gone| match gone.unread {
        0 => format!("Unregistered '{}'.", gone.name),
        n => format!(
            "Unregistered '{}'. Kept for its return: {}.",
            gone.name,
            count(n, "unread message")
        ),
    })
}
