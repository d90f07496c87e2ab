//! `hailer who`, and the overview that bare `hailer` prints.

use hailer_core::Timestamp;
use hailer_core::text::{count, list, visible};
use hailer_host::world::{Machine, World};
use hailer_ops::Result;
use hailer_ops::agents::AgentView;

use super::NoArguments;
use super::context::Context;
use super::render::{self, BOLD, DIM, WARN, table};

pub fn who(context: &Context, _: NoArguments) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let agents = hailer.who()?;
    context.print(&serde_json::json!({ "agents": agents }), |_| roll(&agents, hailer.now()))
}

pub fn overview(context: &Context) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    context.print(&hailer.overview()?, |overview| {
        let needs = overview
            .needs_human
            .iter()
            .map(|need| format!("  {}\n    {DIM}→ {}{DIM:#}\n", visible(&need.what), need.next));
        let needs = match overview.needs_human.len() {
            0 => "Nothing needs you.\n".to_owned(),
            _ => format!("{WARN}Needs you{WARN:#}\n{}", needs.collect::<String>()),
        };
        format!("{needs}\n{}", roll(&overview.agents, hailer.now()))
    })
}

pub fn roll(agents: &[AgentView], now: Timestamp) -> String {
    if agents.is_empty() {
        return "No agent is registered. Run `hailer setup` once, then start one: HAILER_NAME=api claude\n\
                `hailer demo` shows how it works, and `hailer --help` lists the commands."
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
            agent.session.as_ref().map_or("-", |session| session.client.as_str()).to_owned(),
            render::status(&agent.status, now),
            if agent.hold.is_some() { "held" } else { route.unwrap_or(no_route) }.to_owned(),
            if unread.is_empty() { "-".to_owned() } else { unread },
            rooms.join(" "),
        ]
    });
    let watching: String = agents.iter().filter_map(watching).collect();
    let gap = if watching.is_empty() { "" } else { "\n" };
    table(["AGENT", "CLIENT", "STATUS", "WAKE", "UNREAD", "ROOMS"], rows) + gap + &watching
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
