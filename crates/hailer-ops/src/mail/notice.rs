//! Telling someone that mail was not heard.

use std::collections::BTreeMap;

use hailer_core::budget::Hold;
use hailer_core::text::{count, excerpt, list};
use hailer_core::time::{between, rough};
use hailer_core::wake::WakePlan;
use hailer_core::{AgentName, Kind, Message, MessageId, Priority};
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, NewMessage, Room};

use crate::agents::rooms;
use crate::base::work::Work;
use crate::{Result, link};

/// A message from hailer itself.
pub(crate) struct Notice<'a> {
    pub room: &'a Room,
    pub text: &'a str,
    pub kind: Kind,
    pub priority: Priority,
    pub caused_by: Option<&'a MessageId>,
    /// The room's members get it too.
    pub post: bool,
    pub quiet: bool,
}

impl<'a> Notice<'a> {
    pub fn new(room: &'a Room, text: &'a str) -> Self {
        Self {
            room,
            text,
            kind: Kind::Notice,
            priority: Priority::Normal,
            caused_by: None,
            post: false,
            quiet: false,
        }
    }
}

/// How the cause of [`Silence::TurnFailed`] begins.
pub(crate) const TURN_FAILED: &str = "its turn failed before the model acted";

/// The way in which mail went unheard.
pub(crate) enum Silence<'a> {
    /// It was not delivered in time.
    Unheard(&'a WakePlan),
    /// It is in the conversation, but the turn that had it failed.
    TurnFailed(&'a str),
    /// The session that had it is gone, and it is queued again.
    SessionGone(&'a str),
    /// The recipient's machine gives this cause.
    RemoteTarget { cause: &'a str, sequel: &'static str },
}

impl Silence<'_> {
    pub fn cause(&self) -> String {
        match self {
            Self::Unheard(plan) => plan.cause(),
            Self::RemoteTarget { cause, .. } => (*cause).to_owned(),
            Self::TurnFailed(why) => format!("{TURN_FAILED} ({why})"),
            Self::SessionGone(status) => format!("it was handed the mail and is now {status}"),
        }
    }

    fn sequel(&self) -> &'static str {
        match self {
            Self::Unheard(_) | Self::SessionGone(_) => "The mail stays queued; do not resend it.",
            Self::RemoteTarget { sequel, .. } => sequel,
            Self::TurnFailed(_) => "Nothing will happen until its next turn.",
        }
    }
}

impl Work<'_> {
    /// Records the cause on each receipt, and gives each sender one notice for all of its mail.
    pub(crate) fn report(&self, agent: &Agent, seqs: &[i64], silence: &Silence) -> Result<()> {
        let mut by_sender: BTreeMap<AgentName, Vec<Message>> = BTreeMap::new();
        for &seq in seqs {
            let mut message = self.message(seq)?;
            message.text = excerpt(&message.text, 50);
            // Its sender's machine tells of it, so that nobody hears twice. Cut off, this one tells the human.
            if let Some(machine) =
                self.receipt_link(seq, agent.id)?.filter(|_| !agent.id.is_remote())
            {
                self.mark_reported(seq, agent.id, &silence.cause(), self.now)?;
                self.signal(Topic::Agent(agent.id.0));
                let priority = message.priority;
                if priority != Priority::Normal && link::down(self, &machine, self.now)?.is_some() {
                    let text = format!(
                        "Unheard: {} has not heard {}'s message {} ({:?}). Cause: {}. {machine} \
                         cannot be told: link down.",
                        agent.name,
                        message.from,
                        message.id,
                        message.text,
                        silence.cause(),
                    );
                    let room = rooms::existing(self, &message.room)?;
                    let notice = Notice {
                        priority,
                        caused_by: Some(&message.id),
                        ..Notice::new(&room, &text)
                    };
                    self.notice(&notice, [AgentId::HUMAN])?;
                }
                continue;
            }
            by_sender.entry(message.from.clone()).or_default().push(message);
        }
        for (sender, messages) in by_sender {
            // One hold is told to each sender once; `send` itself tells them of it from then on.
            let knows = match silence {
                Silence::Unheard(WakePlan::Held(hold)) => {
                    self.told_since(agent.id, &sender, hold.since)?
                }
                _ => false,
            };
            let priority =
                messages.iter().map(|message| message.priority).max().unwrap_or_default();
            for message in &messages {
                self.mark_reported(message.seq, agent.id, &silence.cause(), self.now)?;
                // A notice never causes a notice: it goes on to the human as it is.
                if sender.is_hailer() {
                    self.address(message.seq, AgentId::HUMAN, None)?;
                }
            }
            if !sender.is_hailer() && (!knows || priority != Priority::Normal) {
                self.notify(agent, &messages, priority, silence)?;
            }
            self.signal(Topic::Agent(agent.id.0));
        }
        Ok(())
    }

    fn notify(
        &self,
        agent: &Agent,
        messages: &[Message],
        priority: Priority,
        silence: &Silence,
    ) -> Result<()> {
        let Some((first, others)) = messages.split_first() else {
            return Ok(());
        };
        let more = if others.is_empty() {
            String::new()
        } else {
            format!(" and {}", count(others.len(), "later message"))
        };
        let text = format!(
            "Unheard: {} has not heard {}'s message {} ({:?}){more} after {}. Cause: {}. {}",
            agent.name,
            first.from,
            first.id,
            first.text,
            rough(between(first.sent_at, self.now)),
            silence.cause(),
            silence.sequel(),
        );
        self.notify_sender(agent.id, first, priority, &text)
    }

    /// Tells a message's sender what became of it at `recipient`, and the human too if its priority says so.
    pub(crate) fn notify_sender(
        &self,
        recipient: AgentId,
        message: &Message,
        priority: Priority,
        text: &str,
    ) -> Result<()> {
        // A script has no inbox, and an agent that mailed itself would not hear this either.
        let sender =
            self.agent_named(&message.from)?.map(|sender| sender.id).filter(|&id| id != recipient);
        let human = (sender.is_none() || priority != Priority::Normal).then_some(AgentId::HUMAN);
        let room = rooms::existing(self, &message.room)?;
        let notice = Notice { priority, caused_by: Some(&message.id), ..Notice::new(&room, text) };
        self.notice(&notice, sender.into_iter().chain(human)).map(drop)
    }

    /// Stores hailer's own message, as directed mail for each of `to`.
    pub(crate) fn notice(
        &self,
        notice: &Notice,
        to: impl IntoIterator<Item = AgentId>,
    ) -> Result<Message> {
        let &Notice { room, text, kind, priority, caused_by, post, quiet } = notice;
        let from = &AgentName::hailer();
        let message = self.store(&NewMessage {
            room,
            from,
            post,
            kind,
            priority,
            text,
            reply_to: None,
            caused_by,
        })?;
        for agent in to {
            self.address(message.seq, agent, (!quiet).then_some(self.config.mail_deadline))?;
        }
        Ok(message)
    }

    pub(crate) fn tell_human_of_hold(
        &self,
        agent: &Agent,
        hold: Hold,
        senders: &[AgentName],
    ) -> Result<()> {
        let length = match hold.until {
            Some(until) => format!("for {}", rough(between(self.now, until))),
            None => format!("until you lift the hold (hold {} in a row)", hold.count),
        };
        let name = &agent.name;
        let text = format!(
            "Wakes of {name} are held {length}: it has used up its wake budget, as agents in a \
             loop do. Mail from {} waits, and rides along with its next turn. To end the hold: \
             hailer lift {name}",
            list(senders.iter().take(5)),
        );
        self.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN]).map(drop)
    }
}
