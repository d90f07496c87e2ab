//! `hailer status`.

use hailer_core::checkout::wording::some_of;
use hailer_core::need::Kind;
use hailer_core::text::{excerpt, visible};
use hailer_host::os::patience::Patience;
use hailer_ops::Result;
use hailer_ops::views::agents::{AgentView, Located};

use crate::context::Context;
use crate::render::{self, BOLD, table};

#[derive(clap::Args)]
pub struct Args {
    /// The agent [default: all of them]
    name: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let name = context.find_some(&args.name)?;
    let _patience = Patience::brief();
    let agents = hailer.status(name.as_ref())?;
    let now = hailer.now();
    match (name, agents.first()) {
        (Some(_), Some(one)) => context.print(one, |one| in_full(one, now)),
        _ => context.print_built(
            || serde_json::json!({ "agents": agents }),
            || {
                if agents.is_empty() {
                    return render::who::nobody();
                }
                let rows = agents.iter().map(|Located { agent, pane, .. }| {
                    [
                        format!("{BOLD}{}{BOLD:#}", agent.name),
                        render::status(&agent.status, now),
                        pane.as_ref().map_or("-".to_owned(), |pane| visible(&pane.label()).into()),
                        visible(&detail(agent)).into_owned(),
                    ]
                });
                table(["AGENT", "STATUS", "TERMINAL", "DETAIL"], rows)
            },
        ),
    }
}

/// What its state does not say already.
fn detail(agent: &AgentView) -> String {
    match agent.need.as_ref().filter(|_| !agent.status.state.is_gone()) {
        Some(it) if it.need.kind == Kind::Dialog => excerpt(&it.need.cause, 80),
        Some(it) => format!("{}: {}", it.headline, excerpt(&it.need.cause, 80)),
        None => agent.status.detail.clone().unwrap_or_default(),
    }
}

fn in_full(
    Located { agent, pane, no_pane, edited_files }: &Located,
    now: hailer_core::Timestamp,
) -> String {
    let detail = agent.status.detail.as_ref().map(|detail| format!(": {}", visible(detail)));
    let status = render::status(&agent.status, now) + &detail.unwrap_or_default();
    let mut rows = Vec::new();
    if let Some(it) = &agent.need {
        rows.push((
            "need",
            format!("it {}: {}", it.headline, it.need.cause.replace('\n', "\n            ")),
        ));
        rows.push(("next", it.next.clone()));
    }
    rows.extend(
        agent.session.as_ref().map(|key| ("session", format!("{} {}", key.client, key.id))),
    );
    rows.extend(
        edited_files
            .iter()
            .filter(|it| !it.is_empty())
            .map(|files| ("edited", format!("{} (not committed)", some_of(files)))),
    );
    rows.extend(pane.as_ref().map(|pane| ("terminal", pane.to_string())));
    rows.extend(no_pane.as_ref().map(|why| ("terminal", format!("none: {why}"))));
    rows.extend(agent.routes.iter().map(|offer| match &offer.closed {
        Some(why) => ("route", format!("{}, closed: {why}", offer.route)),
        None => ("route", offer.route.to_string()),
    }));
    rows.extend(
        agent
            .resume_with
            .iter()
            .zip(&agent.cwd)
            .map(|(line, cwd)| ("resume", format!("{line} (in {cwd})"))),
    );
    let rows = rows.iter().map(|(label, value)| format!("  {label:<10}{}\n", visible(value)));
    format!("{BOLD}{}{BOLD:#} is {status}\n{}", agent.name, rows.collect::<String>())
}
