//! The text for `hailer roster`, `hailer members` and `hailer rearm`.

use hailer_core::Timestamp;
use hailer_core::text::list;
use hailer_core::time::ago;
use hailer_ops::team::members::{Member, Members};
use hailer_ops::team::roster::{Enrolled, Roster};

use crate::render::{BAD, BOLD, GOOD, table};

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
