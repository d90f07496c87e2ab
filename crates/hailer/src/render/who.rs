//! The text for `hailer who`, and the overview that bare `hailer` prints.

use std::time::Duration;

use hailer_core::text::{count, excerpt, list, visible};
use hailer_core::time::between;
use hailer_core::{Client, RoomName, Timestamp};
use hailer_host::world::{Machine, World};
use hailer_ops::upkeep::setup::ready_client;
use hailer_ops::views::agents::AgentView;

use super::DIM;
use crate::render::{self, BOLD, table};

/// An agent that has been gone for this long, and for which nothing waits, is only counted.
const LONG_GONE: Duration = Duration::from_secs(24 * 3600);
const COLUMNS: [&str; 8] =
    ["AGENT", "CLIENT", "STATUS", "WAKE", "UNREAD", "BRANCH", "FOLDER", "ROOMS"];

/// What to do when no agent is registered.
pub fn nobody() -> String {
    let step = match std::env::current_dir().ok().and_then(|folder| ready_client(&folder)) {
        Some(client) => {
            format!("Start one: {client}, or with a name of your choice: HAILER_NAME=api {client}")
        }
        None => format!("Run `hailer setup` once, then start one: {}", Client::usual()),
    };
    format!("No agent is registered. {step}")
}

fn is_long_gone(agent: &AgentView, now: Timestamp) -> bool {
    let is_old = agent.status.since.is_some_and(|since| between(since, now) >= LONG_GONE);
    let has_work = agent.unread_directed > 0 || agent.task.is_some() || agent.work.wakes_on_message;
    agent.status.state.is_gone() && is_old && !has_work
}

/// The agents by project, each with its open task and last words.
pub fn roll(agents: &[AgentView], now: Timestamp) -> String {
    if agents.is_empty() {
        return nobody()
            + "\n`hailer demo` shows how it works, and `hailer --help` lists the commands.";
    }
    let (gone, mut agents): (Vec<_>, Vec<_>) = agents.iter().partition(|it| is_long_gone(it, now));
    let group = |agent: &AgentView| (agent.name.machine(), agent.project.clone());
    agents.sort_by_key(|agent| group(agent));
    let table = table(COLUMNS, agents.iter().map(|agent| cells(agent, now)));
    let mut rows = table.lines();
    let mut text = rows.next().map(|heading| format!("  {heading}\n")).unwrap_or_default();
    for members in agents.chunk_by(|a, b| group(a) == group(b)) {
        let (machine, project) = group(members[0]);
        text += &format!(
            "{BOLD}#{project}{BOLD:#}{}\n",
            machine.map(|it| format!(" on {it}")).unwrap_or_default()
        );
        for (agent, row) in members.iter().zip(&mut rows) {
            let task = agent.task.iter().map(|task| (format!("task {}", task.id), &task.text));
            let need = agent.need.iter().map(|it| (it.headline.clone(), &it.need.cause));
            let said = agent
                .last_words
                .iter()
                .filter(|_| agent.need.is_none())
                .map(|words| ("said".to_owned(), words));
            let details = task.chain(need).chain(said);
            let details = details.map(|(label, words)| {
                format!("    {DIM}{label}:{DIM:#} {}\n", visible(&excerpt(words, 90)))
            });
            text += &format!("  {row}\n{}", details.collect::<String>());
        }
    }
    if !gone.is_empty() {
        text += &format!(
            "{DIM}{} gone for over a day; `hailer status` lists all.{DIM:#}\n",
            count(gone.len(), "agent")
        );
    }
    let watching: String = agents.iter().copied().filter_map(watching).collect();
    let gap = if watching.is_empty() { "" } else { "\n" };
    text + &work(&agents) + gap + &watching
}

fn cells(agent: &AgentView, now: Timestamp) -> [String; 8] {
    // A sandbox hides routes that the daemon can use.
    let no_route = if Machine.in_sandbox() { "unseen" } else { "none" };
    let route =
        agent.routes.iter().find(|offer| offer.closed.is_none()).map(|offer| offer.route.as_str());
    let unread = [(agent.unread_directed, "message"), (agent.unread_posts, "post")];
    let unread = list(unread.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)));
    let others =
        agent.rooms.iter().filter(|room| **room != agent.project && **room != RoomName::general());

    let folder = agent
        .cwd
        .as_ref()
        .map(|it| if agent.name.is_remote() { it.clone() } else { render::path(it.as_ref()) });
    let client = agent.session.as_ref().map(|it| it.client.as_str()).or(agent.work.runs_with);
    [
        format!("{BOLD}{}{BOLD:#}", agent.name),
        client.unwrap_or("-").to_owned(),
        render::status(&agent.status, now),
        if agent.hold.is_some() { "held" } else { route.unwrap_or(no_route) }.to_owned(),
        if unread.is_empty() { "-".to_owned() } else { unread },
        visible(agent.branch.as_deref().unwrap_or_default()).into_owned(),
        visible(&excerpt(&folder.unwrap_or_default(), 200)).into_owned(),
        others.map(|room| format!("#{room}")).collect::<Vec<_>>().join(" "),
    ]
}

/// Teams, roles, lineage and runs, for the agents that have any.
fn work(agents: &[&AgentView]) -> String {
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
    let rows: Vec<_> = agents.iter().copied().filter_map(row).collect();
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
