//! What `hailer link` prints.

use hailer_core::Timestamp;
use hailer_core::link::Level;
use hailer_core::text::{count, list, visible};
use hailer_core::time::ago;
use hailer_ops::link::rooms::Shared;
use hailer_ops::views::links::{LinkView, Linked};

use crate::link::pair::Joined;
use crate::render::{BAD, BOLD, GOOD, table};

pub fn powers(level: Level) -> &'static str {
    match level {
        Level::Read => "see and watch agents, and answer their mail (read)",
        Level::Prompt => "see, watch, write to and wake agents (prompt)",
        Level::Full => "do anything: also read screens, press keys and start agents (full)",
    }
}

pub fn joined(it: &Joined) -> String {
    let Joined { name, machine, .. } = it;
    let down = it.down.as_ref().map(|why| format!("\nThe link is not up yet: {}", visible(why)));
    format!(
        "Linked to {BOLD}{machine}{BOLD:#} as {name}. Its agents are NAME@{machine}; `hailer who` \
         lists them.\nThere, this machine may {}.\nHere, {machine} may {}. To change that: hailer \
         link allow {machine} LEVEL{}",
        powers(it.may_there),
        powers(it.may_here),
        down.unwrap_or_default(),
    )
}

pub fn shared(it: &Shared) -> String {
    match it.machines.is_empty() {
        true => format!("#{} is on this machine only.", it.room),
        false => format!(
            "#{0} spans {1}. Agents there run: hailer join {0}",
            it.room,
            list(&it.machines)
        ),
    }
}

pub fn listing(linked: &Linked, now: Timestamp) -> String {
    let serves = linked.serves.as_ref().map(|listen| format!(", and serves a broker on {listen}"));
    let head = linked.name.as_ref().map(|name| {
        format!("This machine is {BOLD}{name}{BOLD:#}{}.\n", serves.unwrap_or_default())
    });
    let head = head.unwrap_or_default();
    if linked.links.is_empty() {
        return head
            + "No machine is linked. Pair one: `hailer link ssh HOST`, or `hailer link serve` \
               and `hailer link invite`.";
    }
    let rows = linked.links.iter().map(|it| {
        let (style, state) = if it.up { (GOOD, "up") } else { (BAD, "down") };
        let rooms: Vec<_> = it.rooms.iter().map(|room| format!("#{room}")).collect();
        [
            format!("{BOLD}{}{BOLD:#}", it.machine),
            format!("{style}{state}{style:#}"),
            it.heard_at.map_or("never".to_owned(), |at| ago(at, now)),
            it.may_here.to_string(),
            it.may_there.to_string(),
            it.agents.len().to_string(),
            if it.queued == 0 { "-".to_owned() } else { count(it.queued, "note") },
            if rooms.is_empty() { "-".to_owned() } else { rooms.join(" ") },
        ]
    });
    let why = |it: &LinkView| Some(format!("{}: {}\n", it.machine, visible(it.down.as_ref()?)));
    let heading =
        ["MACHINE", "LINK", "HEARD", "MAY HERE", "WE MAY THERE", "AGENTS", "QUEUED", "ROOMS"];
    head + &table(heading, rows) + &linked.links.iter().filter_map(why).collect::<String>()
}
