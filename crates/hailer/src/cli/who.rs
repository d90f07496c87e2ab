//! `hailer who`, and the overview that bare `hailer` prints.

use std::io::IsTerminal;

use hailer_core::Refusal;
use hailer_core::text::visible;
use hailer_host::os::patience::Patience;
use hailer_host::world::{Machine, World};
use hailer_ops::Result;
use hailer_ops::needs::health;
use hailer_ops::views::agents::AgentView;
use hailer_ops::views::overview::Overview;

use crate::context::Context;
use crate::render::who::roll;
use crate::render::{DIM, WARN};

#[derive(clap::Args)]
pub struct Args {
    /// Keep it up to date. Away from a terminal, print it again at each change
    #[arg(long, short)]
    follow: bool,
}

pub fn who(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let print = |agents: &[AgentView], end: &str| {
        context.print_built(
            || serde_json::json!({ "agents": agents }),
            || roll(agents, Machine.now()) + end,
        )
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
            format!(
                "  {}\n    {DIM}→ {}{DIM:#}\n",
                visible(&need.what).replace('\n', "\n    "),
                visible(&need.next)
            )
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
