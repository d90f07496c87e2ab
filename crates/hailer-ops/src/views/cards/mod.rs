//! One card for each thing that waits for the human, with what settles it.

mod action;
mod agents;
mod mail;

use hailer_core::need::closing_question;
use hailer_core::text::excerpt;
use hailer_core::{AgentName, MessageId, Priority, Timestamp, words};

use super::board::Board;
use super::overview::{Matter, Need};
use crate::team::task_list::TaskView;

pub use action::Action;
pub use agents::{controls, drop_task, need_card};

words! {
    /// The most pressing comes first.
    pub enum Tone {
        /// It waits for a decision.
        Ask = "ask",
        /// Mail or an agent is lost.
        Bad = "bad",
        /// An agent is held up.
        Warn = "warn",
        Good = "good",
        Plain = "plain",
    }
}

words! {
    /// A card's heading.
    pub enum Topic {
        Fault = "Fault in hailer",
        Paused = "Paused",
        Dialog = "At a dialog",
        Question = "Question",
        Approval = "Approval",
        Watchdog = "Watchdog",
        Limit = "Usage limit",
        Budget = "Over budget",
        Loop = "Loop",
        Stalled = "Stalled",
        FailedTurn = "Failed turn",
        Gone = "Gone",
        Unheard = "Unheard",
        Held = "Held",
        Absent = "Absent",
        Message = "Message",
        Notices = "Notices",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Card {
    /// Stays the same while the matter lasts, and is never that of another matter.
    pub key: String,
    pub topic: Topic,
    pub tone: Tone,
    pub priority: Priority,
    pub since: Option<Timestamp>,
    pub agent: Option<AgentName>,
    /// Words that follow the agent's name, if there is one.
    pub headline: String,
    /// In its author's own words.
    pub text: String,
    /// The text is Markdown. Any other must be shown as it is.
    pub is_chat: bool,
    /// Backticks mark commands.
    pub notes: Vec<String>,
    /// The message that it tells of.
    pub message: Option<MessageId>,
    pub buttons: Vec<Button>,
    /// It takes the human's own words, and its label invites them.
    pub reply: Option<Button>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Button {
    pub action: Action,
    pub subject: String,
    pub label: String,
    /// What the human must agree to first.
    pub confirm: Option<String>,
}

impl Button {
    pub fn new(action: Action, subject: impl ToString, label: &str) -> Self {
        Self { action, subject: subject.to_string(), label: label.to_owned(), confirm: None }
    }

    fn choices<'a>(id: &'a MessageId, choices: &'a [String]) -> impl Iterator<Item = Self> + 'a {
        let each = choices.iter().enumerate();
        each.map(move |(place, it)| Self::new(Action::Choose, format!("{id} {place}"), it))
    }
}

impl Card {
    /// What to say of it where its topic and agent are shown already.
    pub fn gist(&self) -> String {
        match self.topic {
            Topic::Question if let Some(question) = closing_question(&self.text) => {
                excerpt(&question, 200)
            }
            Topic::Dialog | Topic::Question | Topic::Message | Topic::FailedTurn
                if !self.text.is_empty() =>
            {
                excerpt(&self.text, 200)
            }
            Topic::Stalled | Topic::Gone => excerpt(self.headline.trim_end_matches('.'), 200),
            _ => {
                let headline = self.headline.trim_end_matches(['.', ':']);
                let colon = if headline.is_empty() || self.text.is_empty() { "" } else { ": " };
                format!("{}{colon}{}", excerpt(headline, 200), excerpt(&self.text, 200))
            }
        }
    }

    fn new(key: impl ToString, topic: Topic, agent: Option<&AgentName>, headline: &str) -> Self {
        use Topic::{
            Absent, Approval, Dialog, FailedTurn, Fault, Gone, Message, Question, Unheard,
        };
        let tone = match topic {
            Dialog | Question | Approval | Message => Tone::Ask,
            Fault | FailedTurn | Gone | Unheard | Absent => Tone::Bad,
            Topic::Notices => Tone::Plain,
            _ => Tone::Warn,
        };
        let own_name = agent.map(|name| format!("{name} ")).unwrap_or_default();
        Self {
            key: key.to_string(),
            topic,
            tone,
            priority: Priority::Normal,
            since: None,
            agent: agent.cloned(),
            headline: headline.strip_prefix(&own_name).unwrap_or(headline).to_owned(),
            text: String::new(),
            is_chat: false,
            notes: Vec::new(),
            message: None,
            buttons: Vec::new(),
            reply: None,
        }
    }
}

/// Decisions come first, then what is stuck, then what is only to be read. `outputs` are the messages that are not chat.
pub(super) fn cards(board: &Board, tasks: &[TaskView], outputs: &[i64]) -> Vec<Card> {
    let needs = &board.overview.needs_human;
    let view = |name: &AgentName| board.overview.agents.iter().find(|it| it.name == *name);
    let stuck = needs.iter().filter(|it| it.kind.is_some());
    let mut held_up: Vec<_> = stuck.filter_map(|it| need_card(view(&it.agent)?, tasks)).collect();
    held_up.extend(board.questions.iter().map(mail::question));
    held_up.extend(board.approvals.iter().map(mail::approval));
    held_up.extend(board.unheard.iter().map(|it| mail::unheard(it, view(&it.agent))));
    held_up.extend(board.overview.agents.iter().filter_map(agents::hold));
    let is_left = |it: &&Need| it.matter == Matter::Stalled && it.kind.is_none();
    let (stranded, left): (Vec<_>, Vec<_>) =
        needs.iter().filter(is_left).partition(|it| it.agent.is_hailer());
    held_up.splice(..0, stranded.into_iter().map(agents::stranded));
    let mut left: Vec<_> = left.into_iter().map(|it| &it.agent).collect();
    left.sort();
    left.dedup();
    left.retain(|name| view(name).is_none_or(|it| it.need.is_none()));
    held_up.extend(left.into_iter().map(|name| agents::stalled(name, view(name), tasks)));
    for roster in &board.rosters {
        let deaf = roster.agents.iter().filter(|row| row.status.is_deaf());
        held_up.extend(deaf.map(|row| agents::absent(roster, row, view(&row.name))));
    }
    held_up.sort_by_key(|card| card.tone);

    let faults = needs.iter().filter(|it| it.matter == Matter::Fault).enumerate().map(fault);
    let (notices, letters): (Vec<_>, Vec<_>) =
        board.inbox.iter().partition(|it| it.from.is_hailer());
    let letters = letters.into_iter().map(|it| mail::letter(it, outputs.contains(&it.seq)));
    let notices = mail::notices(&notices, board.inbox_left);
    faults.chain(paused(board)).chain(held_up).chain(letters).chain(notices).collect()
}

fn fault((place, need): (usize, &Need)) -> Card {
    let card = Card::new(format!("fault-{place}"), Topic::Fault, None, &need.what);
    Card { notes: vec![format!("Fix: {}", need.next)], ..card }
}

fn paused(board: &Board) -> Option<Card> {
    let headline =
        format!("{} paused hailer. Mail is kept, and nobody is woken.", board.switch.by.as_ref()?);
    Some(Card {
        since: board.switch.since,
        buttons: vec![Button::new(Action::Resume, "", "Resume")],
        ..Card::new("paused", Topic::Paused, None, &headline)
    })
}
