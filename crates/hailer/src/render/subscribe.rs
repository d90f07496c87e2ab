//! The text for `hailer subscribe`, `subscriptions` and `unsubscribe`.

use hailer_core::Timestamp;
use hailer_core::text::{count, list};
use hailer_ops::watch::subscribe::SubscriptionView;

use crate::render::{clock, table};

pub fn endings(ended: &[SubscriptionView]) -> String {
    let line = |it: &SubscriptionView| match it.held {
        0 => format!("Ended subscription {}.\n", it.id),
        n => format!("Ended subscription {}, dropping {}.\n", it.id, count(n, "held event")),
    };
    if ended.is_empty() {
        "You have no subscriptions.".into()
    } else {
        ended.iter().map(line).collect()
    }
}

pub fn listing(found: &[SubscriptionView], now: Timestamp) -> String {
    if found.is_empty() {
        return "No subscriptions. `hailer subscribe NAME` starts one.".to_owned();
    }
    let or = |text: String, none: &str| if text.is_empty() { none.to_owned() } else { text };
    let rows = found.iter().map(|it| {
        let agents = match (it.terms.all, it.terms.exclude.as_slice()) {
            (false, _) => or(list(&it.terms.agents), "-"),
            (true, []) => "all".to_owned(),
            (true, except) => format!("all but {}", list(except)),
        };
        [
            it.id.clone(),
            it.watcher.to_string(),
            it.state.to_string(),
            it.held.to_string(),
            it.due.map_or("-".to_owned(), |at| clock(at, now)),
            agents,
            or(list(&it.terms.events), "default"),
            or(list(it.terms.options()), "-"),
        ]
    });
    table(["ID", "WATCHER", "STATE", "HELD", "DUE", "AGENTS", "EVENTS", "OPTIONS"], rows)
}
