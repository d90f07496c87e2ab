//! Telling the senders of tasks that are left with no session to look at.

use hailer_core::agent::status::{Source, State, Status};
use hailer_core::text::excerpt;
use hailer_core::{AgentName, Message};
use hailer_store::{Agent, AgentId, Task};

use crate::agents::runs::VIA;
use crate::mail::notice::notify_sender;
use crate::{Result, Work};

/// Reports the tasks of a name that was unregistered, and those that a teammate's runs have left.
pub(crate) fn report_left_tasks(work: &Work, agent: &Agent) -> Result<()> {
    let tasks = work.tasks_for(agent.id)?;
    match agent.retired_at {
        _ if tasks.is_empty() => Ok(()),
        Some(_) => abandon_tasks(work, agent.id),
        None if work.is_teammate(agent.id)? => report_what_runs_left(work, agent, &tasks),
        None => Ok(()),
    }
}

/// A run closes the task that started it, but not one that it has only read.
fn report_what_runs_left(work: &Work, agent: &Agent, tasks: &[Task]) -> Result<()> {
    if !work.open_runs(Some(agent.id))?.is_empty() {
        return Ok(());
    }
    let status = Status::new(State::Offline, Source::Run, None)
        .because("the run that read the task has ended");
    for task in tasks.iter().filter(|task| task.delivered_at.is_some() && !task.told_gone) {
        let receipts = work.receipts(task.seq)?;
        if receipts.iter().any(|it| it.to == agent.name && it.via.as_deref() != Some(VIA)) {
            report_stall(work, task, &status)?;
        }
    }
    Ok(())
}

/// Marks an agent's part of the task stalled here too, as its own machine has told.
pub(crate) fn take_stall(work: &Work, task: &Message, name: &AgentName) -> Result<()> {
    let mut parts = work.tasks_from(&task.from)?;
    parts.retain(|part| part.seq == task.seq && part.to == *name);
    parts.iter().try_for_each(|part| Ok(work.mark_stalled(part, false, work.now)?))
}

/// Tells the senders of an agent's tasks that its session has let go of the name.
pub(crate) fn abandon_tasks(work: &Work, agent: AgentId) -> Result<()> {
    let status =
        Status::new(State::Offline, Source::Registry, None).because("its session gave up the name");
    let tasks = work.tasks_for(agent)?;
    tasks
        .iter()
        .filter(|task| task.delivered_at.is_some() && !task.told_gone)
        .try_for_each(|task| report_stall(work, task, &status))
}

fn report_stall(work: &Work, task: &Task, status: &Status) -> Result<()> {
    work.mark_stalled(task, true, work.now)?;
    let message = work.message(task.seq)?;

    let text = format!(
        "Stalled: {} has not closed {}'s task {id} ({:?}): it is {status}. It stays open; to drop it: hailer done {id} --failed REASON",
        task.to,
        task.from,
        excerpt(&message.text, 50),
        id = message.id,
    );
    notify_sender(work, task.agent, &message, message.priority, &text)
        .map(|seq| work.tell_of_stall(seq, &task.to))
}
