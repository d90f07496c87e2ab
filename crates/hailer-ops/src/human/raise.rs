//! Putting mail to the human on their ladder, and taking it off.

use hailer_core::ladder::{Matter, Page, Stop};
use hailer_core::status::State;
use hailer_core::time::{between, rough};
use hailer_core::{AgentName, Kind, Message, Priority};
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, Job};

use crate::base::work::Work;
use crate::mail::notice::Notice;
use crate::{Hailer, Result};

impl Work<'_> {
    /// The one place where mail to the human starts to climb by itself: if it has a priority, or is a question.
    pub(crate) fn page_by_priority(&self, seq: i64) -> Result<()> {
        let message = self.message(seq)?;
        let cause = message.caused_by.as_ref().filter(|_| message.kind == Kind::Notice);
        let cause =
            cause.map(|id| self.messages_by_id(id)).transpose()?.and_then(|mut it| it.pop());
        let (matter, priority) = match (message.kind, message.priority) {
            _ if message.from.is_human() || self.page(seq)?.is_some() => return Ok(()),
            (Kind::Question, Priority::Normal) => {
                (Matter::Question, self.config.ladder_question.max(Priority::Low))
            }
            (Kind::Question, priority) => (Matter::Question, priority),
            (_, Priority::Normal) => return Ok(()),
            (_, priority) if cause.is_some() => (Matter::Unheard, priority),
            (_, priority) => (Matter::Mail, priority),
        };
        let sender = &cause.as_ref().unwrap_or(&message).from;
        let mut page = self.new_page(matter, priority, Some(sender).filter(|it| !it.is_reserved()));
        if let Some(sent) = cause.map(|cause| self.page(cause.seq)).transpose()?.flatten() {
            page.forced = sent.forced;
        }
        self.raise(seq, &page)
    }

    /// Keeps the sender's override of presence, for the day that its mail goes unheard.
    pub(crate) fn keep_override(&self, message: &Message) -> Result<()> {
        if message.priority == Priority::Normal || self.page(message.seq)?.is_some() {
            return Ok(());
        }
        let page = Page { open: false, ..self.new_page(Matter::Mail, message.priority, None) };
        if page.forced.is_some() {
            self.forget_old_pages()?;
            self.put_page(message.seq, &page)?;
        }
        Ok(())
    }

    pub(super) fn forget_old_pages(&self) -> Result<()> {
        Ok(self.forget_pages(
            self.surely_now() - self.config.ladder_keep.max(self.config.ladder_expire),
        )?)
    }

    pub(crate) fn new_page(
        &self,
        matter: Matter,
        priority: Priority,
        agent: Option<&AgentName>,
    ) -> Page {
        let (agent, forced) = (agent.cloned(), self.world.presence_override());
        Page { agent, forced, ..Page::new(matter, priority, self.now) }
    }

    /// Has a message in the human's inbox climb, unless its priority is off.
    pub(crate) fn raise(&self, seq: i64, page: &Page) -> Result<()> {
        if page.priority == Priority::Normal {
            return Ok(());
        }
        self.put_page(seq, page)?;
        self.soon(Job::Climb, 0)
    }

    /// Changes the message's page, if it has one.
    pub(crate) fn change_page(&self, seq: i64, change: impl FnOnce(&mut Page)) -> Result<()> {
        let Some(mut page) = self.page(seq)? else {
            return Ok(());
        };
        change(&mut page);
        self.signal(Topic::Agent(AgentId::HUMAN.0));
        Ok(self.put_page(seq, &page)?)
    }

    pub(crate) fn close_page(&self, seq: i64, stop: Stop) -> Result<()> {
        if !self.page(seq)?.is_some_and(|page| page.open) {
            return Ok(());
        }
        self.recall_copies(seq)?;
        self.change_page(seq, |page| page.close(stop, self.now))
    }

    /// Its cause is gone.
    pub(crate) fn settle_page(&self, seq: i64) -> Result<()> {
        self.close_page(seq, Stop::Settled)
    }

    /// Has the message's page shown and no more, as another machine pages for it.
    pub(crate) fn page_chat_only(&self, seq: i64) -> Result<()> {
        self.change_page(seq, |page| page.priority = Priority::Low)
    }
}

impl Hailer {
    /// Pages once for a dialog at which the agent is stuck, and closes that page when it has gone on.
    pub(crate) fn page_if_stuck(&mut self, agent: &Agent) -> Result<()> {
        let is_its = |(_, page): &(i64, Page)| {
            page.matter == Matter::Dialog && page.agent.as_ref() == Some(&agent.name)
        };
        let paged = self.store.read()?.open_pages()?.iter().any(is_its);
        if !paged && self.config.ladder_dialog == Priority::Normal {
            return Ok(());
        }
        let status = self.observe(agent)?.observed.status;
        let waited = status
            .since
            .filter(|_| status.state == State::Waiting)
            .map(|at| between(at, self.now()));
        if paged == waited.is_some() {
            return Ok(());
        }
        self.write(|work| match (work.open_pages()?.into_iter().find(is_its), waited) {
            (Some((seq, _)), None) => {
                work.withdraw_mail(seq, AgentId::HUMAN, work.now)?;
                work.settle_page(seq)
            }
            (None, Some(waited)) if waited >= work.config.ladder_stuck => {
                let name = &agent.name;
                let text = format!(
                    "{name} has been {status} for {}. Go there: hailer attach {name}",
                    rough(waited)
                );
                let seq = work.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?.seq;
                work.raise(
                    seq,
                    &work.new_page(Matter::Dialog, work.config.ladder_dialog, Some(name)),
                )
            }
            _ => Ok(()),
        })
    }
}
