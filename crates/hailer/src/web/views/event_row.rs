//! hailer's own mail as one compact row, folded if it gathers events.

use hailer_core::text::{excerpt, visible};
use hailer_core::watch::event::EventKind;
use hailer_core::{Kind, Message};
use maud::{Markup, html};

/// A longer notice is folded too.
const NOTICE_BYTES: usize = 600;

/// What a letter's first line may start with, and the label that the row then gets.
const LABELS: [(&str, &str); 3] =
    [("Digest", "digest"), ("After quiet hours", "after quiet hours"), ("Replayed", "replayed")];

#[derive(Debug, PartialEq)]
struct Gist {
    labels: Vec<&'static str>,
    summary: String,
    /// It holds a question or an error.
    is_urgent: bool,
}

fn kind_of(line: &str) -> Option<EventKind> {
    line.split_once(": ")?.1.split(' ').next()?.parse().ok()
}

/// `None` for what is no letter of events, such as "api joined".
fn gist(text: &str) -> Option<Gist> {
    let head = text.lines().next()?.strip_suffix(':')?;
    let total =
        head.split(", ").find(|part| part.ends_with(" event") || part.ends_with(" events"))?;
    let mut kinds: Vec<_> = text.lines().skip(1).filter_map(kind_of).collect();
    kinds.sort();
    kinds.dedup();
    let words = kinds.iter().map(|kind| match kind {
        EventKind::QuestionAsked => "question".to_owned(),
        EventKind::TurnEnd => "reply".to_owned(),
        kind => kind.as_str().replace('_', " "),
    });
    let words: Vec<_> = words.collect();
    Some(Gist {
        labels: LABELS.iter().filter(|(sign, _)| head.contains(sign)).map(|it| it.1).collect(),
        summary: if words.is_empty() {
            total.to_owned()
        } else {
            format!("{total} · {}", words.join(", "))
        },
        is_urgent: kinds.iter().any(|it| matches!(it, EventKind::QuestionAsked | EventKind::Error)),
    })
}

pub fn row(message: &Message, open: bool) -> Markup {
    let text = visible(&message.text);
    let gist = gist(&text);
    let lines: Vec<_> = text.lines().skip(usize::from(gist.is_some())).collect();
    let gist = gist.unwrap_or_else(|| Gist {
        labels: Vec::new(),
        summary: excerpt(&text, 120),
        is_urgent: false,
    });
    html! {
        @if gist.summary == text || (message.kind == Kind::Notice && text.len() < NOTICE_BYTES) {
            p.lines { @if message.kind == Kind::Notice { span.tag { "notice" } " " } (text) }
        } @else {
            details.events open[open || gist.is_urgent] {
                summary {
                    span.tag { (message.kind) }
                    @for label in &gist.labels { span.tag.accent { (label) } }
                    span { (gist.summary) }
                }
                ul { @for line in lines { li { (line) } } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use hailer_core::watch::pacing::{Delay, Item, Letter};

    use super::*;

    fn letter(lines: &[&str], delay: Option<Delay>) -> Gist {
        let mut letter = Letter::default();
        let item = |line: &&str| Item { kind: String::new(), urgent: false, line: (*line).into() };
        letter.add(lines.iter().map(item), delay);
        gist(&letter.text()).unwrap()
    }

    #[test]
    fn a_row_is_labelled_by_its_delay_and_open_for_questions_and_errors() {
        let reply = "api: turn_end \"web: error in the docs\"";
        let calm = letter(&[reply, reply], Some(Delay::Digest));
        assert_eq!((&calm.labels[..], calm.is_urgent), (&["digest"][..], false));
        assert_eq!(calm.summary, "2 events · reply");
        assert_eq!(letter(&[reply], Some(Delay::QuietHours)).labels, ["after quiet hours"]);
        let asked = letter(&[reply, "web: question_asked \"may I?\""], None);
        assert!(asked.is_urgent && asked.labels.is_empty());
        assert_eq!(asked.summary, "2 events · question, reply");
        let replay = gist("Replayed, 1 event:\napi@box: error \"overloaded\"").unwrap();
        assert!(replay.is_urgent && replay.labels == ["replayed"]);
        assert_eq!(gist("api joined"), None);
    }
}
