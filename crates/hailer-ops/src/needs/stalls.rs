//! Chasing tasks that stay open, and telling their senders.

use hailer_core::status::{Source, State, Status};
use hailer_core::task::{Chase, Open, chase};
use hailer_core::text::{excerpt, list};
use hailer_core::{AgentName, MachineName, Message, Timestamp};
use hailer_store::{Agent, AgentId, Task};

use crate::Result;
use crate::agents::{Seen, rooms};
use crate::base::work::Work;
use crate::mail::notice::Notice;
use crate::workers::runs;

/// How the notice of a stall begins; the agent's name follows. Linked machines go by it.
const STALLED: &str = "Stalled: ";

impl Work<'_> {
    /// Reminds an agent that is idle with open tasks, then tells their senders. Returns when to look again.
    pub(crate) fn chase_tasks(&self, agent: &Agent, seen: &Seen) -> Result<Option<Timestamp>> {
        let tasks = self.tasks_for(agent.id)?;
        if !tasks.is_empty() && self.is_teammate(agent.id)? {
            self.report_what_runs_left(agent, &tasks)?;
        }
        // Nothing can be known of a script's progress.
        if tasks.is_empty() || (seen.binding.is_none() && agent.retired_at.is_none()) {
            return Ok(None);
        }
        if seen.observed.status.state.is_gone() && self.home.is_being_replaced(&agent.name) {
            return Ok(Some(self.now + self.config.task_idle));
        }
        let occupied = self.waiting(agent.id, u32::MAX)?.iter().any(|mail| !mail.pending.reported)
            || self.follows_any(agent.id)?
            || self.waits_on_others(agent)?;
        let (mut remind, mut next) = (Vec::new(), None);
        for task in tasks.iter().filter(|task| !task.told_gone) {
            let Some(delivered_at) = task.delivered_at else { continue };
            // A stall that the agent has got over leaves it its reminder. After that, all has been said.
            let has_gone_on = |told_at: Timestamp| {
                task.reminded_at.is_none()
                    && seen.observed.status.since > Some(told_at + self.config.wake_turn_end)
            };
            let told = task.told_at.is_some_and(|at| !has_gone_on(at));
            let open = Open { delivered_at, reminded_at: task.reminded_at, told };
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

    /// A run closes the task that started it, but not one that it has only read.
    fn report_what_runs_left(&self, agent: &Agent, tasks: &[Task]) -> Result<()> {
        if !self.open_runs(Some(agent.id))?.is_empty() {
            return Ok(());
        }
        let status = Status::new(State::Offline, Source::Run, None)
            .because("the run that read the task has ended");
        for task in tasks.iter().filter(|task| task.delivered_at.is_some() && !task.told_gone) {
            let receipts = self.receipts(task.seq)?;
            if receipts.iter().any(|it| it.to == agent.name && it.via.as_deref() != Some(runs::VIA))
            {
                self.report_stall(task, &status)?;
            }
        }
        Ok(())
    }

    /// Marks the task stalled here too, if that is what the other machine's notice says of it.
    pub(crate) fn take_stall(
        &self,
        task: &Message,
        machine: &MachineName,
        notice: &str,
    ) -> Result<()> {
        let name = notice.strip_prefix(STALLED).and_then(|rest| rest.split(' ').next());
        let name = name.and_then(|name| name.parse::<AgentName>().ok()).map(|it| it.on(machine));
        let mut parts = self.tasks_from(&task.from)?;
        parts.retain(|part| part.seq == task.seq && Some(&part.to) == name.as_ref());
        parts.iter().try_for_each(|part| Ok(self.mark_stalled(part, false, self.now)?))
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
            "{STALLED}{} has not closed {}'s task {id} ({:?}): {why}. It stays open; to drop it: hailer done {id} --failed REASON",
            task.to,
            task.from,
            excerpt(&message.text, 50),
            id = message.id,
        );
        self.notify_sender(task.agent, &message, message.priority, &text)
    }
}
