//! Hand-offs, tracked until they are closed.

use hailer_core::{AgentName, Body, Kind, MessageId, Timestamp, refusal, words};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Task};
use serde::Serialize;

use crate::agents::identity::Me;
use crate::human::respond::acknowledge_escalation;
use crate::mail::history;
use crate::mail::send::{Draft, Sent};
use crate::{Hailer, Result};

words! {
    pub enum Progress {
        Unread = "unread",
        Open = "open",
        /// Its agent went idle with it, and has had its reminder.
        Reminded = "reminded",
        /// Its sender has been told that nothing is happening.
        Stalled = "stalled",
    }
}

#[derive(Debug, Serialize)]
pub struct TaskView {
    pub id: MessageId,
    pub from: AgentName,
    pub to: AgentName,
    pub progress: Progress,
    pub sent_at: Timestamp,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Acknowledged {
    pub id: MessageId,
    /// It is a task, and only `done` closes it.
    pub still_open: bool,
}

impl Hailer {
    /// The open tasks to and from the caller; with `all`, or for the human and scripts, everyone's.
    pub fn tasks(&mut self, caller: &Caller, all: bool) -> Result<Vec<TaskView>> {
        let tx = self.store.read()?;
        let me = Me::claimed(&tx, caller)?.into_member().filter(|_| !all);
        let mut tasks = tx.tasks()?;
        tasks
            .retain(|task| me.as_ref().is_none_or(|me| task.to == me.name || task.from == me.name));
        let view = |task: Task| {
            let message = self.home.vouched(tx.message(task.seq)?);
            let progress = match (task.told_at, task.reminded_at, task.delivered_at) {
                (Some(_), ..) => Progress::Stalled,
                (None, Some(_), _) => Progress::Reminded,
                (None, None, Some(_)) => Progress::Open,
                (None, None, None) => Progress::Unread,
            };
            Ok(TaskView {
                id: message.id,
                from: message.from,
                to: task.to,
                progress,
                sent_at: message.sent_at,
                text: message.text,
            })
        };
        tasks.into_iter().map(view).collect()
    }

    /// Closes a task and wakes its sender with the summary. Its sender, or the human, closes it for everyone.
    pub fn done(
        &mut self,
        caller: &Caller,
        id: &MessageId,
        failed: bool,
        summary: Body,
    ) -> Result<Sent> {
        let kind = if failed { Kind::Failed } else { Kind::Done };
        self.send(caller, &Draft { kind, reply_to: Some(id.clone()), ..Draft::new(summary) })
    }

    /// Marks mail answered, and wakes nobody.
    pub fn ack(&mut self, caller: &Caller, id: &MessageId) -> Result<Acknowledged> {
        let acknowledged = self.write(|work| {
            let (me, message) = (Me::inbox(work, caller)?, history::find(work, id)?);
            if !message.to.contains(&me.name) {
                return Err(refusal!(NotYours, "{} was not directed to {}", message.id, me.name)
                    .hint("only directed mail has a receipt; a post needs no acknowledgement"));
            }
            // A run answers its mail when it ends, unless that is answered already.
            if work.open_runs(Some(me.id))?.iter().all(|run| !run.mail.contains(&message.seq)) {
                work.mark_answered(message.seq, me.id, work.now)?;
            }
            if me.id == AgentId::HUMAN {
                acknowledge_escalation(work, message.seq)?;
            }
            work.signal(Topic::Agent(me.id.0));
            let still_open = work.tasks_for(me.id)?.iter().any(|task| task.seq == message.seq);
            Ok(Acknowledged { id: message.id, still_open })
        })?;
        // A watchdog that the human has acknowledged may go back to watching.
        if caller.is_person {
            self.keep_daemon_if_needed();
        }
        Ok(acknowledged)
    }
}
