//! Hand-offs, tracked until they are closed.

use hailer_core::status::{Source, State, Status};
use hailer_core::task::{Chase, Open, chase};
use hailer_core::text::{excerpt, list};
use hailer_core::{AgentName, Body, Kind, Message, MessageId, Refusal, Timestamp, words};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Task};
use serde::Serialize;

use crate::agents::Seen;
use crate::identity::Me;
use crate::notice::Notice;
use crate::send::{Draft, Sent};
use crate::work::Work;
use crate::{Hailer, Result, history, rooms};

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
        let me = Me::of(&tx, caller)?.into_member().filter(|_| !all);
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
                return Err(Refusal::new(
                    "not_yours",
                    format!("{} was not directed to {}", message.id, me.name),
                )
                .hint("only directed mail has a receipt; a post needs no acknowledgement"));
            }
            work.mark_answered(message.seq, me.id, work.now)?;
            if me.id == AgentId::HUMAN {
                work.acknowledge_page(message.seq)?;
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

impl Work<'_> {
    /// Closes the caller's part of the task, or all of its own task, and returns who is to hear of it.
    pub(crate) fn close(&self, task: &Message, me: &Me) -> Result<Vec<Agent>> {
        let mut open = self.tasks_from(&task.from)?;
        open.retain(|part| part.seq == task.seq);
        let own = open.iter().find(|part| part.to == me.name).cloned();
        let oversees = task.from == me.name || me.name.is_human();
        let refuse = |code, text: String| {
            Err(Refusal::new(code, text).hint("`hailer tasks` lists the open tasks"))
        };
        let closing = match own {
            Some(own) => vec![own],
            None if task.kind != Kind::Task => {
                let refusal = Refusal::new("not_a_task", format!("{} is no task", task.id));
                return Err(refusal
                    .hint(format!("answer it with: hailer send --reply-to {} TEXT", task.id)));
            }
            None if open.is_empty() || task.to.contains(&me.name) => {
                return refuse("task_closed", format!("{} is closed already", task.id));
            }
            None if oversees => open,
            None => {
                return refuse(
                    "not_yours",
                    format!("{} is a task for {}", task.id, list(&task.to)),
                );
            }
        };
        let sender =
            self.agent_named(&task.from)?.map_or_else(|| self.agent(AgentId::HUMAN), Ok)?;
        self.signal(Topic::Agent(sender.id.0));
        let mut told = vec![sender];
        for part in &closing {
            self.close_task(part.seq, part.agent)?;
            // Whoever never got it is spared both the task and its end.
            if part.to == me.name || !self.withdraw_mail(part.seq, part.agent, self.now)? {
                told.extend(self.agent_named(&part.to)?);
            }
        }
        told.retain(|agent| agent.name != me.name);
        Ok(told)
    }

    /// The tasks that the agent has been given and has not closed.
    pub(crate) fn given_tasks(&self, agent: AgentId) -> Result<Vec<Message>> {
        let given = self.tasks_for(agent)?.into_iter().filter(|task| task.delivered_at.is_some());
        given.map(|task| Ok(self.message(task.seq)?)).collect()
    }

    /// Reminds an agent that is idle with open tasks, then tells their senders. Returns when to look again.
    pub(crate) fn chase_tasks(&self, agent: &Agent, seen: &Seen) -> Result<Option<Timestamp>> {
        let tasks = self.tasks_for(agent.id)?;
        // Nothing can be known of a script's progress.
        if tasks.is_empty() || (seen.binding.is_none() && agent.retired_at.is_none()) {
            return Ok(None);
        }
        if seen.observed.status.state.is_gone() && self.home.is_being_replaced(&agent.name) {
            return Ok(Some(self.now + self.config.task_idle));
        }
        let occupied = self.waiting(agent.id, u32::MAX)?.iter().any(|mail| !mail.pending.reported)
            || !self.followed(agent.id)?.is_empty()
            || self.waits_on_others(agent)?;
        let (mut remind, mut next) = (Vec::new(), None);
        for task in tasks.iter().filter(|task| !task.told_gone) {
            let Some(delivered_at) = task.delivered_at else { continue };
            let open =
                Open { delivered_at, reminded_at: task.reminded_at, told: task.told_at.is_some() };
            let again = match chase(open, &seen.observed.status, occupied, self.config, self.now) {
                Chase::LookAgain(at) => Some(at),
                Chase::Rest => None,
                Chase::TellSender => {
                    self.report_stall(task, &seen.observed.status).map(|()| None)?
                }
                Chase::Remind => {
                    self.mark_reminded(task, self.now)?;
                    remind.push(self.message(task.seq)?);
                    Some(self.now)
                }
            };
            next = next.into_iter().chain(again).min();
        }
        if let Some(first) = remind.first() {
            let each = remind.iter().take(10).map(|task| {
                format!("{} from {} ({:?})", task.id, task.from, excerpt(&task.text, 60))
            });
            let text = format!(
                "You went idle with an open task: {}. Finish it, or close it now: hailer done ID [--failed] SUMMARY",
                list(each)
            );
            let room = rooms::existing(self, &first.room)?;
            self.notice(
                &Notice { caused_by: Some(&first.id), ..Notice::new(&room, &text) },
                [agent.id],
            )?;
        }
        Ok(next)
    }

    /// True if it has handed work on since it got its own, and that work has not stalled.
    fn waits_on_others(&self, agent: &Agent) -> Result<bool> {
        let newest_own = self.tasks_for(agent.id)?.iter().map(|task| task.seq).max();
        // Only later tasks count, so that agents who owe each other are not all excused.
        Ok(self.tasks_from(&agent.name)?.iter().any(|task| {
            task.told_at.is_none() && task.agent != agent.id && Some(task.seq) > newest_own
        }))
    }

    /// Tells the senders of an agent's tasks that its session has let go of the name.
    pub(crate) fn abandon_tasks(&self, agent: AgentId) -> Result<()> {
        let status = Status::new(State::Offline, Source::Registry, None)
            .because("its session gave up the name");
        let tasks = self.tasks_for(agent)?;
        tasks
            .iter()
            .filter(|task| task.delivered_at.is_some() && !task.told_gone)
            .try_for_each(|task| self.report_stall(task, &status))
    }

    fn report_stall(&self, task: &Task, status: &Status) -> Result<()> {
        self.mark_stalled(task, status.state.is_gone(), self.now)?;
        let message = self.message(task.seq)?;
        let why = if status.state != State::Idle {
            format!("it is {status}")
        } else {
            "it is idle, even after a reminder".to_owned()
        };
        let text = format!(
            "Stalled: {} has not closed {}'s task {id} ({:?}): {why}. It stays open; to drop it: hailer done {id} --failed REASON",
            task.to,
            task.from,
            excerpt(&message.text, 50),
            id = message.id,
        );
        self.notify_sender(task.agent, &message, message.priority, &text)
    }
}
