//! `hailer who`, and the overview that bare `hailer` prints.

use std::io::IsTerminal;

use hailer_core::text::{count, list, visible};
use hailer_core::{Refusal, Timestamp};
use hailer_host::patience::Patience;
use hailer_host::world::{Machine, World};
use hailer_ops::agents::AgentView;
use hailer_ops::overview::Overview;
use hailer_ops::{Result, health};

use super::context::Context;
use super::render::{self, BOLD, DIM, WARN, table};

#[derive(clap::Args)]
pub struct Args {
    /// Keep it up to date. Away from a terminal, print it again at each change
    #[arg(long, short)]
    follow: bool,
}

pub fn who(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let print = |agents: &[AgentView], end: &str| {
        context
            .print(&serde_json::json!({ "agents": agents }), |_| roll(agents, Machine.now()) + end)
    };
    if !args.follow {
        return print(&hailer.everyone()?, "");
    }
    let redraws = !context.json && std::io::stdout().is_terminal();
    hailer.follow_who(&mut |agents, changed| match redraws {
        true => {
            // If the screen cannot be written to, printing says so.
            crate::stdio::write("\x1b[H\x1b[J", None).ok();
            print(agents, "")
        }
        false if changed => print(agents, "\n--"),
        false => Ok(()),
    })
}

pub fn overview(context: &Context) -> Result<()> {
    let looked = context.open_with(context.home.load_config().config).and_then(|mut hailer| {
        let (faults, _patience) = (hailer.faults(), Patience::brief());
        Ok((hailer.overview_of_all()?, faults))
    });
    let error = looked.as_ref().err().cloned();
    let (mut overview, faults) = looked.unwrap_or_else(|refusal| {
        (Overview::default(), health::without_store(&context.home, &Machine, refusal))
    });
    overview.add_faults(faults);
    context.print(&Shown { overview, error: error.as_ref() }, |Shown { overview, .. }| {
        let needs = overview.needs_human.iter().map(|need| {
            format!("  {}\n    {DIM}→ {}{DIM:#}\n", visible(&need.what), visible(&need.next))
        });
        let needs = match overview.needs_human.len() {
            0 => "Nothing needs you.\n".to_owned(),
            _ => format!("{WARN}Needs you{WARN:#}\n{}", needs.collect::<String>()),
        };
        match error {
            Some(_) => needs,
            None => format!("{needs}\n{}", roll(&overview.agents, Machine.now())),
        }
    })?;
    error.map_or(Ok(()), |error| Err(Refusal::new(error.code, "the agents cannot be listed")))
}

#[derive(serde::Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    overview: Overview,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Refusal>,
}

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
