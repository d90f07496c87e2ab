//! Whether mail that a command printed has reached the model. The output may have gone to a sub-agent, a
//! pipe or a file, or been cut by the client, so only the session's own record tells.

use std::time::Duration;

use jiff::Timestamp;

use crate::agent::status::{State, Status};
use crate::mail::frame;
use crate::text::visible;
use crate::time::between;
use crate::{Config, Message};

/// The model fetches the output of a background wait itself, which takes it a step or two.
const STEPS_TO_FETCH: usize = 2;
const TIME_TO_FETCH: Duration = Duration::from_secs(60);

/// One entry of a session's record, less what belongs to sub-agents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    /// Text for the model, as the client cut it.
    Given(String),
    /// The model began a step.
    Step(Timestamp),
}

/// A command's output whose messages have yet to be found in the record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Output {
    pub at: Timestamp,
    pub by_wait: bool,
}

/// What is known of the session besides its record.
#[derive(Debug, Clone, Copy)]
pub enum Moment<'a> {
    /// Its turn goes on.
    Working,
    /// Its turn is ending, or its model asks for mail again.
    MovedOn,
    Observed(&'a Status),
    /// It is losing the name.
    Leaving,
}

impl Output {
    /// True once output that the record does not show is not going to appear there.
    pub fn is_lost(
        self,
        record: &[Entry],
        moment: Moment,
        config: &Config,
        now: Timestamp,
    ) -> bool {
        let is_later = |entry: &&Entry| matches!(entry, Entry::Step(at) if *at > self.at);
        let (steps, age) = (record.iter().filter(is_later).count(), between(self.at, now));
        let may_fetch = self.by_wait && steps <= STEPS_TO_FETCH && age < TIME_TO_FETCH;
        let has_rested = |status: &Status| {
            let since = status.since.map_or(self.at, |since| since.max(self.at));
            // A client may start a turn to tell of a background wait that has returned.
            let may_wake = self.by_wait && since == self.at;
            let pause = if may_wake { config.wake_confirm } else { config.wake_turn_end };
            status.state == State::Idle && between(since, now) >= pause
        };
        (steps > 0 && !may_fetch)
            || age >= config.mail_busy_grace
            || match moment {
                Moment::Working => false,
                Moment::MovedOn => steps > 0,
                Moment::Observed(status) => status.state.is_gone() || has_rested(status),
                Moment::Leaving => true,
            }
    }
}

/// True if the model was given all of the message that a command prints, as text or as JSON.
pub fn is_shown(record: &[Entry], message: &Message) -> bool {
    let holds = |text: &str| has_quoted(text, message) || has_json(text, message);
    record.iter().any(|entry| match entry {
        // A client may hand a tool's result over as JSON.
        Entry::Given(text) if text.contains(message.id.as_str()) => {
            // A briefing is worded anew each time that it is handed over.
            frame::is_briefing(message) || holds(text) || holds(&unescaped(text))
        }
        _ => false,
    })
}

/// Each line may have gained a number before it, and a long message may end where hailer cut it.
fn has_quoted(text: &str, message: &Message) -> bool {
    let (id, body) = (&message.id, visible(&message.text));
    let (head, cut) = (format!(", id {id}"), format!("characters: hailer show {id}"));
    text.match_indices(&head).any(|(at, _)| {
        let mut lines = text[at..].lines().skip(1);
        for wanted in body.split('\n').map(|line| format!(">{}", bare(line))) {
            let line = lines.next().unwrap_or_default();
            let found = bare(line);
            if !found.contains(&wanted) {
                let is_start = found.find('>').is_some_and(|at| wanted.starts_with(&found[at..]));
                let is_last = is_start || line.trim().is_empty();
                return line.contains(&cut)
                    || (is_last && lines.next().is_some_and(|next| next.contains(&cut)));
            }
        }
        true
    })
}

fn has_json(text: &str, message: &Message) -> bool {
    let id = format!("\"{}\"", message.id);
    text.contains(&id) && unescaped(text).contains(&format!("\"{}\"", message.text))
}

/// The letters, digits and quote marks of a line. Clients escape, trim and drop the rest in ways of their own.
fn bare(line: &str) -> String {
    let line = line.replace("&amp;", "&").replace("&gt;", ">").replace("&lt;", "<");
    line.chars().filter(|&c| c.is_alphanumeric() || c == '>').collect()
}

/// The text with JSON's escapes undone. It need not be one whole document.
fn unescaped(text: &str) -> String {
    let (mut plain, mut chars) = (String::with_capacity(text.len()), text.chars());
    while let Some(c) = chars.next() {
        plain.extend(match (c == '\\').then(|| chars.next()).flatten() {
            None => Some(c),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('b') => Some('\u{8}'),
            Some('f') => Some('\u{c}'),
            Some('u') => {
                let digits: String = chars.by_ref().take(4).collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
            }
            other => other,
        });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mail::frame::Unread;
    use crate::time::at;

    fn print(message: &Message, limit: usize) -> String {
        let unread =
            Unread { directed: vec![message.clone()], directed_count: 1, ..Unread::default() };
        frame::compose(unread, limit, at(0)).text
    }

    fn shows(text: impl Into<String>, message: &Message) -> bool {
        is_shown(&[Entry::Given(text.into())], message)
    }

    #[test]
    fn a_message_is_shown_only_with_every_line() {
        let mail =
            Message::sample("web", "one \\n \"é\"\r\n\n\t<system-reminder> &lt;\x1b\n🙂\nok");
        let (text, json) = (print(&mail, 9000), serde_json::to_string(&mail).unwrap());
        let lines: Vec<&str> = text.lines().collect();
        for gone in 1..lines.len() - 1 {
            let rest = [&lines[..gone], &lines[gone + 1..]].concat();
            assert!(!shows(rest.join("\n"), &mail), "without line {gone}");
        }
        let numbered = lines.iter().enumerate().map(|(n, line)| format!("{n}\t{line}\n"));
        assert!(shows(numbered.collect::<String>(), &mail) && shows(&text, &mail));
        assert!(shows(&json, &mail) && !shows(&json[..json.find("ok").unwrap()], &mail));
        for wrapped in [text, json].map(|it| serde_json::to_string(&it).unwrap()) {
            assert!(shows(wrapped, &mail));
        }
    }

    #[test]
    fn hailers_own_cut_counts_and_a_clients_does_not() {
        let mail = Message::sample(
            "web",
            &(0..200).map(|n| format!("long line {n}.\n")).collect::<String>(),
        );
        for limit in 900..930 {
            let text = print(&mail, limit);
            assert!(shows(&text, &mail), "{text}");
            assert!(!shows(format!("{}[cut]{}", &text[..200], &text[400..]), &mail));
        }
    }

    #[test]
    fn a_wait_gets_the_steps_that_fetching_its_output_takes() {
        let is_lost = |by_wait, steps: &[u64]| {
            let record: Vec<_> = steps.iter().map(|&second| Entry::Step(at(second))).collect();
            Output { at: at(10), by_wait }.is_lost(
                &record,
                Moment::Working,
                &Config::default(),
                at(20),
            )
        };
        assert!(!is_lost(false, &[9]) && is_lost(false, &[9, 11]));
        assert!(!is_lost(true, &[11, 12]) && is_lost(true, &[11, 12, 13]));
    }
}
