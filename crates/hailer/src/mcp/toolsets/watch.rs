//! Subscriptions as tools. No tool approves one: that is the human's to do.

use hailer_core::refusal;
use hailer_ops::Result;
use hailer_ops::watch::subscribe::Request;

use crate::mcp::call::Call;
use crate::mcp::tool::Shape::{Flag, List, Text};
use crate::mcp::tool::{Tool, Toolset, optional};
use crate::render::subscribe::{endings, listing};

pub const TOOLSET: Toolset = Toolset {
    name: "watch",
    tools: &[
        Tool {
            name: "subscribe",
            about: "Be woken by other agents' events, then end your turn. Give agents, all or \
                    take_over. Your user may have to approve.",
            parameters: &[
                optional("agents", List, ""),
                optional("all", Flag, "Later ones too"),
                optional("exclude", List, "With all"),
                optional("machine", Text, "With all: a linked machine"),
                optional("take_over", Text, "A watcher whose subscriptions move to you"),
                optional(
                    "events",
                    List,
                    "Default: question_asked, error, turn_end, subagent_finished, task_failed, \
                     stalled, all_idle. Also: task_started, task_finished, dead, offline, \
                     unlocated, filter, limit, paste, idle",
                ),
                optional("match", Text, "Regex that replies and background results must match"),
                optional("once", Flag, "End after the first event, or first match"),
                optional("stalled_after", Text, "Default: 15m"),
                optional("heartbeat", Text, "As in 10m; only while something runs"),
                optional("digest", Text, "As in 30m; questions and errors still come at once"),
                optional("quiet_hours", Text, "HH:MM-HH:MM"),
                optional("tz", Text, "Their IANA zone"),
            ],
            run: subscribe,
        },
        Tool {
            name: "list_subscriptions",
            about: "List your subscriptions, with the events held and when they are due.",
            parameters: &[optional("all", Flag, "Everyone's")],
            run: list,
        },
        Tool {
            name: "unsubscribe",
            about: "End subscriptions of yours. Give ids or all.",
            parameters: &[optional("ids", List, ""), optional("all", Flag, "")],
            run: unsubscribe,
        },
    ],
};

fn subscribe(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let text = |name| given.text(name).map(str::to_owned);
    let request = Request {
        agents: given.texts("agents"),
        all: given.flag("all"),
        exclude: given.texts("exclude"),
        machine: text("machine"),
        events: given.texts("events"),
        pattern: text("match"),
        once: given.flag("once"),
        stalled_after: text("stalled_after"),
        heartbeat: text("heartbeat"),
        digest: text("digest"),
        quiet_hours: text("quiet_hours"),
        tz: text("tz"),
        take_over: text("take_over"),
    };
    call.say(&call.open()?.subscribe(&call.caller()?, &request)?.summary)
}

fn list(call: &Call) -> Result<()> {
    let mut hailer = call.open()?;
    let found = hailer.subscriptions(&call.caller()?, call.arguments.flag("all"))?;
    call.say(&listing(&found, hailer.now()))
}

fn unsubscribe(call: &Call) -> Result<()> {
    let ids = call.arguments.texts("ids");
    if ids.is_empty() != call.arguments.flag("all") {
        return Err(refusal!(BadArgument, "give either 'ids' or 'all'; nothing was ended")
            .hint("list_subscriptions shows the ids"));
    }
    call.say(&endings(&call.open()?.unsubscribe(&call.caller()?, &ids)?))
}
