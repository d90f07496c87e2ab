//! The human's response to a page, by whatever way it comes.

use hailer_core::answer::{Response, is_acknowledgement, is_stop};
use hailer_core::ladder::{Matter, Page, Stop};
use hailer_core::session::Session;
use hailer_core::text::excerpt;
use hailer_core::watchdog::Stage;
use hailer_core::{AgentName, Body, Kind, Message, MessageId, Priority, refusal, words};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Job};
use serde::Serialize;
use tracing::warn;

use super::{card, catch_up};
use crate::agents::identity::require_human;
use crate::base::work::Work;
use crate::mail::history;
use crate::mail::send::Draft;
use crate::{Hailer, Result};

/// It leads words that a speech model wrote down, and may have misheard.
pub(crate) const TRANSCRIBED: &str = "[Transcribed from a phone call]";

pub(crate) fn nobody_to_tell(words: &str) -> String {
    format!("no agent is there to be told {:?}", excerpt(words, 300))
}

words! {
    pub enum Via {
        /// A terminal or the page.
        Desk = "desk",
        Push = "push",
        Call = "call",
    }
}

#[derive(Debug, Serialize)]
pub struct Responded {
    pub id: MessageId,
    /// What was done, for the human.
    pub outcome: String,
    /// The agent that has mail because of it.
    pub told: Option<AgentName>,
    /// It had words for an agent, and there was none.
    #[serde(skip)]
    pub(crate) is_lost: bool,
    /// The sessions that a verdict on a name may have left a note for.
    #[serde(skip)]
    sessions: Vec<Session>,
}

impl Hailer {
    /// Answers or acknowledges a page as the human, and wakes its agent.
    pub fn respond(
        &mut self,
        caller: &Caller,
        id: &MessageId,
        response: Response,
    ) -> Result<Responded> {
        require_human(caller, "answer for the human")?;
        let responded = self.write(|work| work.respond(id, &response, Via::Desk))?;
        self.keep_daemon_if_needed();
        self.wake_for(&responded);
        Ok(responded)
    }

    /// Its timer is set, so a failure here only delays the ring.
    pub(crate) fn wake_for(&mut self, responded: &Responded) {
        if let Err(error) = responded.sessions.iter().try_for_each(|it| self.inject_exit_note(it)) {
            warn!(target: "answer", "{error}");
        }
        let Some(name) = &responded.told else { return };
        let agent = self.store.read().and_then(|tx| tx.agent_named(name)).ok().flatten();
        if let Some(Err(error)) = agent.map(|agent| self.ring_now(agent.id)) {
            warn!(target: "answer", "{error}");
        }
    }
}

impl Work<'_> {
    /// The caller has proof that the response is the human's.
    pub(crate) fn respond(
        &self,
        id: &MessageId,
        response: &Response,
        via: Via,
    ) -> Result<Responded> {
        let message = history::find(self, id)?;
        let page = self.open_page(&message, via)?;
        let (seq, choices) = (message.seq, card(&message, &page).choices);
        let chosen = response.pick(&choices);
        if let Some(place) = chosen.filter(|&place| place >= choices.len()) {
            let text = format!("{} has no choice {}", message.id, place.saturating_add(1));
            return Err(
                refusal!(BadChoice, "{text}").hint(format!("`hailer show {id}` has its text"))
            );
        }
        // To a question even "ok" is an answer.
        let is_answer =
            |words: &&str| page.matter == Matter::Question || !is_acknowledgement(words);
        let words = match chosen {
            Some(place) => Some(choices[place].as_str()),
            None => response.words().filter(is_answer).map(str::trim),
        };
        let done = |outcome: String, told: Option<AgentName>| {
            let how = if via == Via::Desk { String::new() } else { format!(", by {via}") };
            self.change_page(seq, |page| page.note(format!("{outcome}{how}"), self.now))?;
            self.mark_answered(seq, AgentId::HUMAN, self.now)?;
            // A phone that still repeats it is silenced.
            self.soon(Job::Climb, 0)?;
            Ok(Responded {
                id: message.id.clone(),
                outcome,
                told,
                is_lost: false,
                sessions: vec![],
            })
        };
        let Some(words) = words else {
            self.acknowledge_page(seq)?;
            return done("acknowledged".to_owned(), None);
        };
        if let Some(place) = chosen.filter(|_| page.matter == Matter::Approval) {
            let sessions = self.decide_card(&message, place == 0)?;
            let outcome = if place == 0 { "approved" } else { "denied" };
            return Ok(Responded { sessions, ..done(outcome.to_owned(), page.agent)? });
        }
        if page.watchdog.is_some() && is_stop(words) {
            self.take_words(seq, &page, words)?;
            return done("the watchdog is disarmed".to_owned(), None);
        }
        let Some(agent) = self.agent_of_page(seq)? else {
            self.take_words(seq, &page, words)?;
            return Ok(Responded { is_lost: true, ..done(nobody_to_tell(words), None)? });
        };
        let text =
            if via == Via::Call { format!("{TRANSCRIBED} {words}") } else { words.to_owned() };
        let draft = Draft {
            to: vec![agent.name.clone()],
            reply_to: Some(message.id.clone()),
            // Someone who is away from the desk learns that it went unheard only by the phone.
            priority: if via == Via::Desk { Priority::Normal } else { page.priority },
            ..Draft::new(Body::new(text.as_bytes())?)
        };
        self.send(&Caller { is_person: true, ..Caller::default() }, &draft, &[])?;
        done(format!("{:?} went to {}", excerpt(words, 60), agent.name), Some(agent.name))
    }

    fn open_page(&self, message: &Message, via: Via) -> Result<Page> {
        let id = &message.id;
        let hint = format!("to write to its sender: hailer send --reply-to {id} TEXT");
        let Some(mut page) = self.page(message.seq)?.filter(|it| it.open || it.stopped.is_some())
        else {
            return Err(refusal!(NoPage, "{id} does not wait for the human").hint(hint));
        };
        catch_up(self, message, &mut page, self.now)?;
        match page.stopped {
            _ if page.open => Ok(page),
            Some(Stop::Read)
                if via == Via::Desk
                    && self
                        .receipts(message.seq)?
                        .iter()
                        .all(|it| !it.to.is_human() || it.answered_at.is_none()) =>
            {
                Ok(page)
            }
            stop => {
                let text = format!("{id} is closed: it was {}", stop.unwrap_or(Stop::Settled));
                Err(refusal!(PageClosed, "{text}").hint(hint))
            }
        }
    }

    /// The agent that gets the human's words on this message, if it has a page.
    pub(crate) fn agent_of_page(&self, seq: i64) -> Result<Option<Agent>> {
        let name = self.page(seq)?.and_then(|page| page.agent);
        Ok(name.map(|name| self.agent_named(&name)).transpose()?.flatten())
    }

    /// Ends the climb. What an agent is held up by stays open to an answer.
    pub(crate) fn acknowledge_page(&self, seq: i64) -> Result<()> {
        let Some(page) = self.page(seq)?.filter(|page| page.open) else {
            return Ok(());
        };
        self.change_page(seq, |page| match page.matter.awaits_answer() {
            true => page.stop(Stop::Acknowledged, self.now),
            false => page.close(Stop::Acknowledged, self.now),
        })?;
        page.watchdog.map_or(Ok(()), |id| self.change_watchdog(id, |dog| dog.acknowledge(self.now)))
    }

    /// A message of the human's answers the page that it replies to. With no such page, it answers what
    /// its recipients asked and the human has read.
    pub(crate) fn human_wrote(
        &self,
        message: &Message,
        parent: Option<&Message>,
        to: &[&AgentName],
    ) -> Result<()> {
        for (seq, page) in self.open_pages()? {
            let answers = match parent {
                Some(parent) => parent.seq == seq,
                None => {
                    (message.kind, page.matter) == (Kind::Chat, Matter::Question)
                        && page.agent.as_ref().is_some_and(|agent| to.contains(&agent))
                        && !self.is_unread(seq, AgentId::HUMAN)?
                }
            };
            if answers {
                self.take_words(seq, &page, &message.text)?;
            }
        }
        Ok(())
    }

    fn take_words(&self, seq: i64, page: &Page, words: &str) -> Result<()> {
        // Words decide no approval, and end no dialog.
        let stays_open = matches!(page.matter, Matter::Approval | Matter::Dialog);
        if stays_open || (page.watchdog.is_some() && is_acknowledgement(words)) {
            return self.acknowledge_page(seq);
        }
        self.close_page(seq, Stop::Answered)?;
        match page.watchdog {
            Some(id) if is_stop(words) => {
                self.change_watchdog(id, |dog| dog.end(Stage::Disarmed, self.now))
            }
            Some(id) => self.instruct_watchdog(id),
            None => Ok(()),
        }
    }
}
