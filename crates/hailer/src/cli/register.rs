//! `hailer register` and `hailer unregister`.

use hailer_core::refusal;
use hailer_core::text::count;
use hailer_ops::Result;

use crate::context::{Context, warn};
use crate::render::register::text;

#[derive(clap::Args)]
pub struct Register {
    /// A short name for the role, such as api or reviewer. It belongs to this project, unless it is given as project/name.
    /// A known name keeps its rooms and unread mail.
    /// Outside a client this makes a name with no session, for scripts to use with --as
    name: String,
    /// Take the name from a session that is still alive, which is told. For an agent, the human is asked first
    #[arg(long)]
    takeover: bool,
    #[command(flatten)]
    labels: super::teammate::Labels,
}

pub fn register(context: &Context, args: Register) -> Result<()> {
    let (name, caller) = (context.name_to_give(&args.name, None)?, context.caller()?);
    let (profile, mut hailer) = (args.labels.profile()?, context.open()?);
    let registered = hailer.register_or_ask(&caller, &name, caller.locate(), args.takeover)?;
    if profile.picks_one() {
        hailer.set_profile(&registered.name, profile)?;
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
    let gone = context
        .open()?
        .unregister_or_ask(&context.caller()?, context.find_some(&args.name)?.as_ref())?;
    context.print(&gone, |gone| match gone.unread {
        0 => format!("Unregistered '{}'.", gone.name),
        n => format!(
            "Unregistered '{}'. Kept for its return: {}.",
            gone.name,
            count(n, "unread message")
        ),
    })
}

#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Rename {
    /// The agent [default: you]. Only the human renames another
    name: Option<String>,
    /// Its new name. Its mail, tasks and history follow, and mail to the old name still reaches it
    new_name: String,
}

pub fn rename(context: &Context, args: Rename) -> Result<()> {
    let (name, new) = (context.find_some(&args.name)?, args.new_name.parse()?);
    let renamed = context.open()?.rename(&context.caller()?, name.as_ref(), &new)?;
    context.print(&renamed, |it| {
        format!("'{}' is now '{}'. Its mail and history follow.", it.former_name, it.name.plain())
    })
}
