//! `hailer roster`, `hailer members` and `hailer rearm`.

use hailer_core::text::list;
use hailer_ops::Result;
use hailer_ops::team::members::Member;

use super::NoArguments;
use super::coordinator::{InRoom, Token};
use crate::context::{Context, parse};
use crate::render::roster::{enrolled_text, members_text, text};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    room: InRoom,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put yourself on the roster. Only someone else can take you off
    #[command(alias = "enroll")]
    Enrol(InRoom),
    /// Put agents on the roster
    Require(Change),
    /// Take other agents off the roster
    Release(Change),
}

#[derive(clap::Args)]
struct Change {
    /// The agents
    #[arg(required = true, value_name = "NAME", value_delimiter = ',')]
    names: Vec<String>,
    /// The room [default: your project's]
    #[arg(long)]
    room: Option<String>,
    #[command(flatten)]
    token: Token,
}

pub fn roster(context: &Context, args: Args) -> Result<()> {
    let (caller, mut hailer) = (context.caller()?, context.open_with_daemon()?);
    let names = |change: &Change| context.find_all(&change.names);
    let roster = match args.action {
        None => hailer.roster(&caller, args.room.name()?.as_ref())?,
        Some(Action::Require(change)) => hailer.require(
            &caller,
            parse(&change.room)?.as_ref(),
            &names(&change)?,
            change.token.value().as_deref(),
        )?,
        Some(Action::Release(change)) => hailer.release(
            &caller,
            parse(&change.room)?.as_ref(),
            &names(&change)?,
            change.token.value().as_deref(),
        )?,
        Some(Action::Enrol(room)) => {
            return context.print(&hailer.enrol(&caller, room.name()?.as_ref())?, enrolled_text);
        }
    };
    context.print(&roster, |roster| text(roster, hailer.now()))
}

pub fn members(context: &Context, room: InRoom) -> Result<()> {
    let mut hailer = context.open()?;
    context.print(&hailer.members(&context.caller()?, room.name()?.as_ref())?, |members| {
        let tag = |member: &Member| member.mention.as_ref().map(|_| format!("@{}", member.name));
        members_text(members, hailer.now(), tag)
    })
}

pub fn rearm(context: &Context, _: NoArguments) -> Result<()> {
    context.print(&context.open()?.rearm(&context.caller()?)?, |rearmed| {
        let name = &rearmed.name;
        let adopted = if rearmed.adopted { " again, with its unread mail" } else { "" };
        let rooms = list(&rearmed.rooms);
        match (rearmed.rooms.is_empty(), &rearmed.rearm) {
            (true, _) => format!(
                "You are '{name}', and on no roster. `hailer roster enrol [ROOM]` joins one."
            ),
            (false, None) => format!("You are '{name}'{adopted}: {rooms}. There is nothing to do."),
            (false, Some(rearm)) => format!("You are '{name}'{adopted}: {rooms}.\n{rearm}"),
        }
    })
}
