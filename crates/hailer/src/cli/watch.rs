//! `hailer watch`.

use std::time::Duration;

use hailer_core::refusal;
use hailer_core::text::{quoted, visible};
use hailer_core::time::{exact, parse_duration};
use hailer_ops::Result;
use hailer_ops::workers::watch::Fleet;

use super::events::line;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The agents to watch
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Seconds between looks at their screens, or a duration [default: 1m]
    #[arg(long, value_name = "S")]
    interval: Option<String>,
    /// Also report an agent that has been idle for this many minutes, or for a duration
    #[arg(long, value_name = "MIN")]
    idle_alert: Option<String>,
    /// Replace an agent that is dead or has tripped a content filter, then report
    #[arg(long)]
    respawn: bool,
    /// Also mail the report to this agent, or to human
    #[arg(long, value_name = "NAME")]
    report_to: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let fleet = Fleet {
        names: context.find_all(&args.names)?,
        interval: args.interval.as_deref().map(|text| span(text, "s")).transpose()?,
        idle_alert: args.idle_alert.as_deref().map(|text| span(text, "m")).transpose()?,
        report_to: context.find_some(&args.report_to)?,
        respawn: args.respawn,
    };
    let caller = context.caller()?;
    let home = context.home_option.as_ref().map(|_| context.home.root());
    let options = [
        ("--interval", fleet.interval.map(exact)),
        ("--idle-alert", fleet.idle_alert.map(exact)),
        ("--report-to", fleet.report_to.as_ref().map(ToString::to_string)),
        ("--as", caller.acting_as.as_ref().map(ToString::to_string)),
        (
            "--home",
            home.map(|path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"))),
        ),
    ];
    let options =
        options.iter().filter_map(|(key, value)| Some(format!(" {key} {}", value.as_ref()?)));
    let names = fleet.names.iter().map(|name| format!(" {name}"));
    let switches = [(fleet.respawn, " --respawn"), (context.json, " --json")];
    let switches = switches.into_iter().filter(|(on, _)| *on).map(|(_, switch)| switch.to_owned());
    let rearm = format!("hailer watch{}", names.chain(options).chain(switches).collect::<String>());
    context.open()?.watch_fleet(&caller, &fleet, |events, revived| {
        context.print_built(
            || serde_json::json!({ "events": events, "respawns": revived, "rearm": rearm }),
            || {
                let respawns = revived.iter().map(|it| format!("{}\n", visible(&it.to_string())));
                let lines: String = events.iter().map(line).chain(respawns).collect();
                format!("{lines}Handle that, then watch again:\n{rearm}")
            },
        )
    })
}

/// A duration above zero, or a bare number of `unit`.
fn span(text: &str, unit: &str) -> Result<Duration> {
    let bare = text.ends_with(|c: char| c.is_ascii_digit());
    let span = parse_duration(&format!("{text}{}", if bare { unit } else { "" }))?;
    (span.as_millis() > 0).then_some(span).ok_or_else(|| {
        refusal!(BadDuration, "{} is no time at all", quoted(text))
            .hint("give a number above zero, or a duration such as 90s or 5m")
    })
}
