//! The text of an event mail. However many events it gathers, it fits one delivery.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Delay;
use crate::text::{count, list};

/// With its quoting and frame, this much stays within a hook's delivery.
const SPACE: usize = 7000;

/// One line for a watcher.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// The event's name, or another word for a line that hailer adds.
    pub kind: String,
    pub urgent: bool,
    pub line: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    items: Vec<Item>,
    /// How many of each kind found no room.
    left_out: BTreeMap<String, usize>,
    delay: Option<Delay>,
    /// Only the newest heartbeat is worth reading.
    pub heartbeat: Option<String>,
}

impl Letter {
    /// Adds the items in order. When room runs out the oldest give way, and urgent ones last.
    pub fn add(&mut self, items: impl IntoIterator<Item = Item>, delay: Option<Delay>) {
        self.delay = self.delay.max(delay);
        let size = |item: &Item| item.line.len() + 3;
        let mut used: usize = self.items.iter().map(size).sum();
        for item in items {
            used += size(&item);
            self.items.push(item);
            while used > SPACE {
                let gone =
                    self.items.remove(self.items.iter().position(|it| !it.urgent).unwrap_or(0));
                used -= size(&gone);
                *self.left_out.entry(gone.kind).or_default() += 1;
            }
        }
    }

    pub fn text(&self) -> String {
        let left_out: usize = self.left_out.values().sum();
        let events = count(self.items.len() + left_out, "event");
        let head = (!self.items.is_empty()).then(|| match self.delay {
            _ if self.items.iter().any(|it| it.kind == "link_restored") => {
                format!("Replayed, {events}:")
            }
            Some(Delay::Digest) => format!("Digest, {events}:"),
            Some(Delay::QuietHours) => format!("After quiet hours, {events}:"),
            None => format!("{events}:"),
        });
        let rest = (left_out > 0).then(|| {
            let kinds = list(self.left_out.iter().map(|(kind, n)| format!("{n} {kind}")));
            format!("{left_out} more ({kinds}): hailer events")
        });
        let lines = self.items.iter().map(|item| item.line.clone());
        let lines = head.into_iter().chain(lines).chain(rest).chain(self.heartbeat.clone());
        lines.collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_letter_keeps_what_is_urgent_and_counts_the_rest() {
        let item = |n: usize| Item {
            kind: if n == 0 { "error" } else { "turn_end" }.into(),
            urgent: n == 0,
            line: format!("{n:097}"),
        };
        let mut letter = Letter::default();
        letter.add((0..500).map(item), Some(Delay::Digest));
        let text = letter.text();
        assert!(text.starts_with(&format!("Digest, 500 events:\n{}\n", item(0).line)));
        let end = format!("{}\n430 more (430 turn_end): hailer events", item(499).line);
        assert!(text.ends_with(&end), "{text}");
    }
}
