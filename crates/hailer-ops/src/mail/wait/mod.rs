//! Blocking for mail: `wait`, `wait --tasks` and `ask`. The OS wakes them; nothing polls the store.

mod ask;
pub(crate) mod waiter;
mod watch;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use hailer_core::mail::frame::Delivery;
use hailer_core::text::{list, quoted};
use hailer_core::{AgentName, Kind, MessageId, RoomName, refusal};
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Selection};
use serde::Serialize;
use watch::{Turn, Watch, block};

use crate::agents::identity::Me;
use crate::agents::rooms;
use crate::agents::waits::Scope;
use crate::{Hailer, Result};

/// What ends a wait early, other than what it waits for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limits<'a> {
    /// Real time on a monotonic clock. With none it waits for ever.
    pub timeout: Option<Duration>,
    /// Once this is readable or hung up, the wait ends and takes no mail.
    pub cancel: Option<BorrowedFd<'a>>,
}

/// How a wait ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "ended", rename_all = "snake_case")]
pub enum Ending {
    /// What it waited for has come.
    Arrived,
    TimedOut,
    Paused {
        by: AgentName,
    },
    Cancelled,
    /// What it waited for is not coming.
    GaveUp {
        cause: String,
    },
}

#[derive(Debug, Clone, Serialize)]
pub struct Waited {
    #[serde(flatten)]
    pub ending: Ending,
    /// Given to a later wait, it replays whatever came after this one.
    pub cursor: String,
    pub waited_seconds: f64,
    /// The question, for an `ask`.
    pub question: Option<MessageId>,
    /// What the caller must do to stay reachable, if anything.
    pub rearm: Option<String>,
}

/// Writes and flushes the outcome of a wait, with any mail. It is called once; only its success marks the mail delivered.
pub type Conclude<'a> = &'a mut dyn FnMut(&Waited, &Delivery) -> io::Result<()>;

impl Watch<'_> {
    fn outcome(&self, ending: Ending, delivery: &Delivery) -> Waited {
        let newest = delivery.directed.iter().map(|message| message.seq).max();
        Waited {
            ending,
            cursor: self.cursor.max(newest.unwrap_or(0)).to_string(),
            waited_seconds: self.start.elapsed().as_millis() as f64 / 1000.0,
            question: self.question.clone(),
            rearm: None,
        }
    }
}

impl Hailer {
    /// Blocks until the caller has directed mail, in `room` if one is given.
    ///
    /// Quiet mail that is there at the start is returned at once, but quiet mail that comes later wakes nobody.
    pub fn wait(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        cursor: Option<&str>,
        limits: Limits,
        conclude: Conclude,
    ) -> Result<Waited> {
        let tx = self.store.read()?;
        let agent = Me::inbox_to_take(&tx, caller)?;
        let room = room.map(|name| rooms::existing(&tx, name)).transpose()?.map(|room| room.id);
        let last = tx.last_seq()?;
        let replay_after = cursor.map(|text| parse_cursor(text, last)).transpose()?;
        drop(tx);
        let selection = Selection { room, from: None, replay_after };
        let mut watch =
            watch::watch(self, caller, agent, room.map_or(Scope::All, Scope::Room), limits)?;
        watch.cursor = replay_after.unwrap_or(last);
        block(self, watch, conclude, &mut |hailer, watch| {
            let mail = hailer.store.read()?.selected_mail(watch.agent.id, selection)?;
            // All of the human's mail is stored with no deadline.
            let due = mail
                .iter()
                .any(|mail| !mail.quiet || mail.seq <= last || watch.agent.id == AgentId::HUMAN);
            Ok(if due { Turn::Take(selection) } else { Turn::Sleep(None) })
        })
    }

    /// Blocks until every task that the caller gave out is closed, or one of them stalls.
    pub fn wait_for_tasks(
        &mut self,
        caller: &Caller,
        limits: Limits,
        conclude: Conclude,
    ) -> Result<Waited> {
        let agent = Me::inbox_to_take(&self.store.read()?, caller)?;
        let (watch, began) = (watch::watch(self, caller, agent, Scope::Tasks, limits)?, self.now());
        block(self, watch, conclude, &mut |hailer, watch| {
            let tx = hailer.store.read()?;
            let open = tx.tasks_from(&watch.agent.name)?;
            let has_waiting = tx.waiting_tasks()?.iter().any(|task| task.from == watch.agent.name);
            drop(tx);
            // A stall that the caller had heard of before this wait is one that it chose to sit out.
            let mail = hailer.store.read()?.selected_mail(watch.agent.id, Selection::default())?;
            let began = Some(began).filter(|_| mail.iter().all(|mail| mail.kind != Kind::Notice));
            let stalled: Vec<_> = open
                .iter()
                .filter(|task| task.told_at.is_some() && task.told_at >= began)
                .map(|task| &task.to)
                .collect();
            let ending = match (open.is_empty() && !has_waiting, stalled.is_empty()) {
                (true, _) => Ending::Arrived,
                (false, false) => Ending::GaveUp {
                    cause: format!("the task of {} has stalled and is still open", list(stalled)),
                },
                // A foreground wait stops the caller's hooks, so a worker's question must end it.
                (false, true) => match asking_mail(hailer, watch.agent.id)? {
                    Some(from) => Ending::GaveUp {
                        cause: format!("{from} has a question; tasks are still open"),
                    },
                    None => return Ok(Turn::Sleep(None)),
                },
            };
            Ok(Turn::End(ending, Some(Selection::default())))
        })
    }
}

/// Who is blocked on an unread question to the agent, if anyone.
fn asking_mail(hailer: &mut Hailer, agent: AgentId) -> Result<Option<AgentName>> {
    let tx = hailer.store.read()?;
    let mail = tx.selected_mail(agent, Selection::default())?;
    let question = mail.iter().find(|mail| mail.kind == Kind::Question);
    Ok(question.map(|mail| tx.message(mail.seq)).transpose()?.map(|message| message.from))
}

/// A cursor is the seq of the last message that its wait has accounted for.
fn parse_cursor(text: &str, last: i64) -> Result<i64> {
    text.trim().parse().ok().filter(|seq| (0..=last).contains(seq)).ok_or_else(|| {
        refusal!(InvalidCursor, "{} is no cursor of this store", quoted(text))
            .hint("pass the cursor of an earlier wait, or none: unread mail is returned either way")
    })
}
