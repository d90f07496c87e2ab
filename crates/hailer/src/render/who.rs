//! The text for `hailer who`, and the overview that bare `hailer` prints.

use hailer_core::Timestamp;
use hailer_core::text::{count, list};
use hailer_host::world::{Machine, World};
use hailer_ops::views::agents::AgentView;

use crate::render::{self, BOLD, table};

pub fn roll(agents: &[AgentView], now: Timestamp) -> String {
    if agents.is_empty() {
        return "No agent is registered. Run `hailer setup` once, then start one: HAILER_NAME=api \
                claude\n`hailer demo` shows how it works, and `hailer --help` lists the commands."
            .to_owned();
    }
    // A sandbox hides routes that the daemon can use.
    let no_route = if Machine.in_sandbox() { "unseen" } else { "none" };
    let rows = agents.iter().map(|agent| {
        let route = agent
            .routes
            .iter()
            .find(|offer| offer.closed.is_none())
            .map(|offer| offer.route.as_str());
        let unread = [(agent.unread_directed, "message"), (agent.unread_posts, "post")];
        let unread = list(unread.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)));
        let others = agent.rooms.iter().filter(|room| **room != agent.project);
        let rooms: Vec<_> =
            std::iter::once(&agent.project).chain(others).map(|room| format!("#{room}")).collect();
        [
            format!("{BOLD}{}{BOLD:#}", agent.name),
            agent
                .session
                .as_ref()
                .map(|it| it.client.as_str())
                .or(agent.work.runs_with)
                .unwrap_or("-")
                .to_owned(),
            render::status(&agent.status, now),
            if agent.hold.is_some() { "held" } else { route.unwrap_or(no_route) }.to_owned(),
            if unread.is_empty() { "-".to_owned() } else { unread },
            rooms.join(" "),
        ]
    });
    let watching: String = agents.iter().filter_map(watching).collect();
    let gap = if watching.is_empty() { "" } else { "\n" };
    table(["AGENT", "CLIENT", "STATUS", "WAKE", "UNREAD", "ROOMS"], rows)
        + &work(agents)
        + gap
        + &watching
}

/// Teams, roles, lineage and runs, for the agents that have any.
fn work(agents: &[AgentView]) -> String {
    let row = |agent: &AgentView| {
        let (it, profile) = (&agent.work, &agent.work.profile);
        let runs = it.runs.iter().map(|run| {
            format!("{} {} (from {})", run.id, super::runs::took(run), run.chain.join(" → "))
        });
        let cells = [
            agent.name.to_string(),
            list(profile.team.iter().map(|team| format!("#{team}"))),
            list(&profile.role),
            list(&profile.capabilities),
            it.lineage.iter().rev().map(ToString::to_string).collect::<Vec<_>>().join(" → "),
            Some(list(runs))
                .filter(|runs| !runs.is_empty() || !it.wakes_on_message)
                .unwrap_or("on message".into()),
        ];
        let has_any = cells[1..].iter().any(|cell| !cell.is_empty());
        has_any.then(|| cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell }))
    };
    let rows: Vec<_> = agents.iter().filter_map(row).collect();
    let heading = ["AGENT", "TEAM", "ROLE", "CAN DO", "STARTED BY", "RUNS"];
    if rows.is_empty() { String::new() } else { format!("\n{}", table(heading, rows)) }
}

fn watching(agent: &AgentView) -> Option<String> {
    let it = &agent.watching;
    let all = it.watches_all.then(|| "all".to_owned());
    let watches = list(all.into_iter().chain(it.watches.iter().map(ToString::to_string)));
    let parts = [("watches", watches), ("is watched by", list(&it.watched_by))];
    let parts = parts.iter().filter(|(_, names)| !names.is_empty());
    let parts: Vec<_> = parts.map(|(verb, names)| format!("{verb} {names}")).collect();
    (!parts.is_empty()).then(|| format!("{} {}\n", agent.name, parts.join("; ")))
}
