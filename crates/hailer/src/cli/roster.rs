//! `hailer roster`, `hailer members` and `hailer rearm`.

use hailer_core::text::list;
use hailer_core::time::ago;
use hailer_core::{AgentName, Timestamp};
use hailer_ops::Result;
use hailer_ops::team::members::{Member, Members};
use hailer_ops::team::roster::{Enrolled, Roster};

use super::NoArguments;
use super::context::{Context, parse};
use super::coordinator::{InRoom, Token};
use super::render::{BAD, BOLD, GOOD, table};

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
    let names = |change: &Change| {
        change.names.iter().map(|name| name.parse()).collect::<Result<Vec<AgentName>>>()
    };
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

pub fn enrolled_text(enrolled: &Enrolled) -> String {
    let next = enrolled.rearm.as_deref().unwrap_or("There is nothing more to do.");
    format!("On the roster of #{}: {}. {next}", enrolled.room, enrolled.status)
}

pub fn text(roster: &Roster, now: Timestamp) -> String {
    let coordinator = roster
        .coordinator
        .as_ref()
        .map_or("no coordinator".to_owned(), |name| format!("coordinator {name}"));
    let rows = roster.agents.iter().map(|row| {
        let style = if row.status.is_deaf() { BAD } else { GOOD };
        [
            row.name.to_string(),
            format!("{style}{}{style:#}", row.status),
            row.last_heartbeat.map_or("-".to_owned(), |at| ago(at, now)),
            row.unread.to_string(),
            row.cause.map_or("-".to_owned(), |cause| cause.to_string()),
        ]
    });
    let body = match roster.agents.len() {
        0 => "Nobody is on its roster. `hailer roster enrol` or `hailer roster require NAME` adds an agent.".to_owned(),
        _ => table(["AGENT", "STATUS", "HEARTBEAT", "UNREAD", "CAUSE"], rows),
    };
    format!("{BOLD}#{}{BOLD:#}, {coordinator}\n{body}", roster.room)
}

pub fn members(context: &Context, room: InRoom) -> Result<()> {
    let mut hailer = context.open()?;
    context.print(&hailer.members(&context.caller()?, room.name()?.as_ref())?, |members| {
        let tag = |member: &Member| member.mention.as_ref().map(|_| format!("@{}", member.name));
        members_text(members, hailer.now(), tag)
    })
}

pub fn members_text(
    members: &Members,
    now: Timestamp,
    tag: fn(&Member) -> Option<String>,
) -> String {
    let rows = members.members.iter().map(|member| {
        let ways = [
            member.coordinator.then(|| "coordinator".to_owned()),
            member.joined.then(|| "joined".to_owned()),
            member.last_wrote_at.map(|at| format!("wrote {}", ago(at, now))),
        ];
        let roster = member.roster.map_or("-".to_owned(), |standing| standing.to_string());
        let tag = tag(member).unwrap_or_else(|| "-".to_owned());
        [member.name.to_string(), tag, roster, list(ways.into_iter().flatten())]
    });
    table(["NAME", "TAG", "ROSTER", "PRESENT AS"], rows)
}

pub fn rearm(context: &Context, _: NoArguments) -> Result<()> {
    context.print(&context.open()?.rearm(&context.caller()?)?, |rearmed| {
        let name = &rearmed.name;
        let adopted = if rearmed.adopted { " again, with its unread mail" } else { "" };
        let rooms =
            list(rearmed.rooms.iter().map(|duty| format!("{} in #{}", duty.status, duty.room)));
        match (rearmed.rooms.is_empty(), &rearmed.rearm) {
            (true, _) => format!(
                "You are '{name}', and on no roster. `hailer roster enrol [ROOM]` joins one."
            ),
            (false, None) => format!("You are '{name}'{adopted}: {rooms}. There is nothing to do."),
            (false, Some(rearm)) => format!("You are '{name}'{adopted}: {rooms}.\n{rearm}"),
        }
    })
}
