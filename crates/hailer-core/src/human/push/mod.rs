//! What a push says, and the push tokens that tie an answer from the phone to its escalation.

mod push_token;

pub use push_token::{Claim, PushToken, Reply, Stub, claim};
use serde::Serialize;

use crate::human::answer::{Response, labelled};
use crate::human::escalation::Matter;
use crate::need::dialog::ALLOW;
use crate::text::{count, excerpt, prefix, visible};
use crate::{AgentName, Config, MessageId, Priority};

/// No service takes more text than this.
const LONGEST: usize = 8192;
const TITLE_CHARS: usize = 100;
/// The characters of each escalation that a push of several shows.
const LINE_CHARS: usize = 200;

/// What can come back through a notifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answers {
    Nothing,
    Acknowledgement,
    /// Buttons and free text.
    Words,
}

/// An escalation, as the human is shown it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Card {
    pub id: MessageId,
    pub matter: Matter,
    pub priority: Priority,
    /// The agent that gets the human's words.
    pub agent: Option<AgentName>,
    pub title: String,
    pub text: String,
    pub choices: Vec<String>,
}

impl Card {
    /// The title of an escalation that was given none.
    pub fn usual_title(matter: Matter, agent: Option<&AgentName>) -> String {
        let who = agent.map_or("A script".to_owned(), AgentName::to_string);
        match matter {
            Matter::Mail => format!("{who} has written to you"),
            Matter::Question => format!("{who} asks"),
            Matter::Alert => format!("{who} alerts you"),
            Matter::Watchdog => "A watchdog needs you".to_owned(),
            Matter::Unheard => "Mail is unheard".to_owned(),
            Matter::Approval => format!("{who} needs your approval"),
            Matter::Absent => "An agent is absent".to_owned(),
            Matter::Dialog => format!("{who} is stuck at a dialog"),
            Matter::Stuck => format!("{who} is stuck"),
        }
    }

    /// True if it needs buttons or words of its own, and so cannot share a push.
    pub fn stands_alone(&self) -> bool {
        matches!(self.matter, Matter::Question | Matter::Approval | Matter::Dialog)
    }

    /// True for a dialog whose first choice lets a tool run or a plan go ahead.
    pub fn offers_allow(&self) -> bool {
        self.matter == Matter::Dialog && self.choices.len() == 2 && self.choices[0] == ALLOW
    }

    /// The same with nothing that anybody wrote.
    fn hushed(&self) -> Self {
        Self {
            title: Self::usual_title(self.matter, self.agent.as_ref()),
            text: format!("Read it with: hailer show {}", self.id),
            choices: Vec::new(),
            ..self.clone()
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    /// What pressing it must send back.
    pub code: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Push {
    /// One line.
    pub title: String,
    pub text: String,
    /// The choices and how to answer. It outlasts the text when the push is shortened.
    pub footer: String,
    pub priority: Priority,
    /// The choices, then Acknowledge.
    pub buttons: Vec<Button>,
    /// The escalations that it is about.
    pub escalations: Vec<MessageId>,
}

impl Push {
    /// One that asks for no answer.
    pub fn plain(title: &str, text: &str, priority: Priority) -> Self {
        Self {
            title: excerpt(title, TITLE_CHARS),
            text: visible(prefix(text, LONGEST)).into_owned(),
            footer: String::new(),
            priority,
            buttons: Vec::new(),
            escalations: Vec::new(),
        }
    }

    /// One push for all of the cards. Its buttons carry the push token's `secret`, and none is Allow.
    pub fn of(cards: &[Card], secret: &str, answers: Answers, config: &Config) -> Self {
        let shown = |card: &Card| if config.push_text { card.clone() } else { card.hushed() };
        let cards: Vec<Card> = cards.iter().map(shown).collect();
        let priority = cards.iter().map(|card| card.priority).max().unwrap_or_default();
        let button = |label: &str, response| Button {
            label: excerpt(label, 40),
            code: Reply::code(secret, &response),
        };
        let mut push = match &cards[..] {
            [card] => Self {
                footer: footer(card, answers),
                buttons: (card.choices.iter().enumerate())
                    .skip(card.offers_allow().into())
                    .map(|(place, choice)| button(choice, Response::Choice(place)))
                    .collect(),
                ..Self::plain(&card.title, &card.text, priority)
            },
            many => {
                let line = |card: &Card| {
                    let (title, text) = (excerpt(&card.title, 60), excerpt(&card.text, LINE_CHARS));
                    format!("[{}] {title}: {text}\n", Stub::code_of(&card.id))
                };
                let title = format!("{} need you", count(many.len(), "thing"));
                let how = "To answer one, start with its code.";
                Self {
                    footer: if answers == Answers::Words { how } else { "" }.to_owned(),
                    ..Self::plain(
                        &title,
                        many.iter().map(line).collect::<String>().trim(),
                        priority,
                    )
                }
            }
        };
        push.buttons.push(button("Acknowledge", Response::Acknowledge));
        push.escalations = cards.into_iter().map(|card| card.id).collect();
        push
    }

    /// The same with Allow, if the card offers that and the push holds all of its text.
    pub fn with_allow(&self, card: &Card, secret: &str) -> Option<Self> {
        let allow =
            Button { label: ALLOW.to_owned(), code: Reply::code(secret, &Response::Choice(0)) };
        let code = Stub::code_of(&card.id);
        (card.offers_allow() && self.text == visible(&card.text)).then(|| Self {
            footer: format!("In words: {code} allow, or: {code} deny REASON"),
            buttons: [allow].into_iter().chain(self.buttons.clone()).collect(),
            ..self.clone()
        })
    }

    /// The text and the footer, cut between characters to the most that `fits`.
    pub fn body(&self, fits: impl Fn(&str) -> bool) -> String {
        let join = |text: &str, cut: &str| format!("{text}{cut}\n\n{}", self.footer).trim().into();
        let whole: String = join(&self.text, "");
        if fits(&whole) {
            return whole;
        }
        let longest = |text: &str, shape: &dyn Fn(&str) -> String| {
            let ends: Vec<usize> = text.char_indices().map(|(end, _)| end).collect();
            let fitting = ends.partition_point(|&end| fits(&shape(&text[..end])));
            fitting.checked_sub(1).map(|last| shape(&text[..ends[last]]))
        };
        longest(&self.text, &|start| join(start, "…"))
            .or_else(|| longest(&whole, &|start| format!("{start}…")))
            .unwrap_or_default()
    }
}

fn footer(card: &Card, answers: Answers) -> String {
    if card.offers_allow() {
        let deny = if answers == Answers::Words {
            Stub::code_of(&card.id).to_owned()
        } else {
            format!("hailer answer {}", card.id)
        };
        return format!(
            "To allow it, run: hailer answer {} allow\nTo deny it: {deny} deny REASON",
            card.id
        );
    }
    let choices: String =
        labelled(&card.choices).map(|line| format!("{}\n", visible(&line))).collect();
    let how = match (answers, &card.agent) {
        (_, None) => String::new(),
        _ if card.matter == Matter::Approval => String::new(),
        _ if card.matter == Matter::Dialog && card.choices.is_empty() => {
            format!("Its code: {}", Stub::code_of(&card.id))
        }
        (Answers::Words, _) => {
            format!("To answer in words, send: {} YOUR TEXT", Stub::code_of(&card.id))
        }
        _ => format!("To answer: hailer answer {} TEXT", card.id),
    };
    choices + &how
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn card(bits: u64, matter: Matter, text: &str) -> Card {
        Card {
            id: MessageId::from_random(bits),
            matter,
            priority: Priority::Medium,
            agent: "api".parse().ok(),
            title: "Ship\n🚀\x1b[2J".to_owned(),
            text: text.to_owned(),
            choices: vec!["hush-yes".to_owned(), "no".to_owned()],
        }
    }

    #[test]
    fn a_long_text_is_cut_between_characters_and_keeps_its_footer_and_buttons() {
        let cards = [card(1, Matter::Question, &"é🚀".repeat(2000))];
        let push = Push::of(&cards, "secret", Answers::Words, &Config::default());
        let body = push.body(|body| body.len() <= 4096);
        assert!((4090..=4096).contains(&body.len()), "{}", body.len());
        assert!(
            body.ends_with("…\n\n1. hush-yes\n2. no\nTo answer in words, send: 1000 YOUR TEXT")
        );
        assert_eq!((push.title.as_str(), push.buttons.len()), ("Ship 🚀\\u{1b}[2J", 3));
        assert_eq!(push.body(|body| body.chars().count() <= 3), "é🚀…");
    }

    #[test]
    fn with_text_off_nothing_that_was_written_is_pushed() {
        let config = Config { push_text: false, ..Config::default() };
        let cards = [card(1, Matter::Question, "hush"), card(2, Matter::Mail, "hush")];
        for cards in [&cards[..1], &cards] {
            let push = format!("{:?}", Push::of(cards, "secret", Answers::Words, &config));
            assert!(!push.contains("hush") && !push.contains("Ship"), "{push}");
        }
    }
}
