//! `hailer subscribe`, `subscriptions` and `unsubscribe`.

use hailer_ops::Result;
use hailer_ops::watch::subscribe::Request;
use serde_json::json;

use crate::context::Context;
use crate::render::subscribe::{endings, listing};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("whom").required(true))]
pub struct Subscribe {
    /// The agents to watch
    #[arg(value_name = "NAME", group = "whom", value_delimiter = ',')]
    agents: Vec<String>,
    /// Watch every other agent, later ones included
    #[arg(long, group = "whom")]
    all: bool,
    /// Move every subscription of this watcher to you
    #[arg(long, value_name = "WATCHER", group = "whom")]
    take_over: Option<String>,
    /// The linked machine that --all and plain names mean
    #[arg(long)]
    machine: Option<String>,
    /// With --all, leave these agents out
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    exclude: Vec<String>,
    /// What to be told of [default: question_asked, error, turn_end, subagent_finished, task_failed,
    /// stalled, all_idle] [also: task_started, task_finished, dead, offline, unlocated, filter, limit,
    /// paste, idle]
    #[arg(long, value_name = "EVENT", value_delimiter = ',')]
    events: Vec<String>,
    /// Only replies and background results that match this; other events are not filtered
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<String>,
    /// End after the first event, or with --match after the first match
    #[arg(long)]
    once: bool,
    /// How long a running agent may be quiet before it is stalled [default: 15m]
    #[arg(long, value_name = "DURATION")]
    stalled_after: Option<String>,
    /// Get a line this often while a watched agent runs
    #[arg(long, value_name = "DURATION")]
    heartbeat: Option<String>,
    /// Gather events for this long; questions and errors still come at once
    #[arg(long, value_name = "DURATION")]
    digest: Option<String>,
    /// Hold all but questions and errors during these hours
    #[arg(long, value_name = "FROM-TO")]
    quiet_hours: Option<String>,
    /// The zone of the quiet hours, such as Europe/Berlin [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
}

#[derive(clap::Args)]
pub struct Subscriptions {
    /// Everyone's, as the human always sees them
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub struct Unsubscribe {
    /// Ids from `subscriptions`. The human can end anyone's
    #[arg(value_name = "ID", group = "which")]
    ids: Vec<String>,
    /// All of your own
    #[arg(long, group = "which")]
    all: bool,
}

pub fn subscribe(context: &Context, args: Subscribe) -> Result<()> {
    let request = Request {
        agents: args.agents,
        machine: args.machine,
        all: args.all,
        exclude: args.exclude,
        events: args.events,
        pattern: args.pattern,
        once: args.once,
        stalled_after: args.stalled_after,
        heartbeat: args.heartbeat,
        digest: args.digest,
        quiet_hours: args.quiet_hours,
        tz: args.tz,
        take_over: args.take_over,
    };
    let subscribed = context.open()?.subscribe(&context.caller()?, &request)?;
    context.print(&subscribed, |subscribed| subscribed.summary.clone())
}

pub fn subscriptions(context: &Context, args: Subscriptions) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let found = hailer.subscriptions(&context.caller()?, args.all)?;
    context.print_built(|| json!({ "subscriptions": found }), || listing(&found, hailer.now()))
}

pub fn unsubscribe(context: &Context, args: Unsubscribe) -> Result<()> {
    let ended = context.open_with_daemon()?.unsubscribe(&context.caller()?, &args.ids)?;
    context.print_built(|| json!({ "ended": ended }), || endings(&ended))
}
