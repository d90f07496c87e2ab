//! `hailer supervise`.

use hailer_core::text::count;
use hailer_core::time::{between, rough};
use hailer_ops::Result;
use hailer_ops::workers::spawn::{Supervise, Supervised};

use crate::context::{Context, parse};
use crate::render::{clock, table};

#[derive(clap::Args)]
pub struct Args {
    /// The agent; with none, those that are supervised are listed
    name: Option<String>,
    /// A time such as 08:00, or a duration [default: 12h]
    #[arg(long, value_name = "T", requires = "name")]
    until: Option<String>,
    /// Give up when it is down after this many [default: 10]
    #[arg(long, value_name = "N", requires = "name")]
    max_restarts: Option<u32>,
    /// At a usage limit, hand its work to a session of this client
    #[arg(long, value_name = "CLIENT", requires = "name")]
    fallback: Option<String>,
    /// End its supervision
    #[arg(long, requires = "name", conflicts_with_all = ["until", "max_restarts", "fallback"])]
    off: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let now = hailer.now();
    let Some(name) = context.find_some(&args.name)? else {
        let all = hailer.supervisions()?;
        let row = |Supervised { name, supervision: it }: &Supervised| {
            let held = it.held_until(now).map(|at| format!("woken at {}", clock(at, now)));
            let restarts = format!("{} of {}", it.restarts, it.max_restarts);
            [
                name.to_string(),
                it.by.to_string(),
                clock(it.until, now),
                restarts,
                held.or(it.fallback.map(|client| format!("{client} takes over")))
                    .unwrap_or_default(),
            ]
        };
        return context.print_built(
            || serde_json::json!({ "supervised": all }),
            || match all.is_empty() {
                true => "No agent is supervised.".to_owned(),
                false => {
                    table(["NAME", "FOR", "UNTIL", "RESTARTS", "USAGE LIMIT"], all.iter().map(row))
                }
            },
        );
    };
    if args.off {
        let ended = hailer.end_supervision(&name)?;
        return context.print(&ended, |_| format!("{name} is no longer supervised."));
    }
    let request = Supervise {
        name,
        until: args.until,
        max_restarts: args.max_restarts,
        fallback: parse(&args.fallback)?,
    };
    context.print(&hailer.supervise(&context.caller()?, &request)?, |Supervised { name, supervision: it }| {
        format!(
            "Supervising {name} until {} (in {}), with up to {}.{} You are told if hailer gives up.",
            clock(it.until, now),
            rough(between(now, it.until)),
            count(it.max_restarts as usize, "restart"),
            it.fallback.map(|client| format!(" At a usage limit, {client} takes over.")).unwrap_or_default(),
        )
    })
}
