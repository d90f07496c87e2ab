//! Chasing tasks that stay open, and telling their senders.

use hailer_core::agent::status::{Source, State, Status};
use hailer_core::team::task::{Chase, Open, chase};
use hailer_core::text::{excerpt, list};
use hailer_core::{Address, AgentName, MachineName, Message, Timestamp};
use hailer_store::{Agent, AgentId, Task, Tx};

use crate::agents::observe::Seen;
use crate::agents::rooms;
use crate::agents::runs::VIA;
use crate::base::notice::Notice;
use crate::mail::notice::notify_sender;
use crate::{Result, Work};

/// How the notice of a stall begins; the agent's name follows. Linked machines go by it.
const STALLED: &str = "Stalled: ";

/// Reminds an agent that is idle with open tasks, then tells their senders. Returns when to look again.
pub(crate) fn chase_tasks(work: &Work, agent: &Agent, seen: &Seen) -> Result<Option<Timestamp>> {
    let tasks = work.tasks_for(agent.id)?;
    if !tasks.is_empty() && work.is_teammate(agent.id)? {
        report_what_runs_left(work, agent, &tasks)?;
    }
    // Nothing can be known of a script's progress.
    if tasks.is_empty() || (seen.binding.is_none() && agent.retired_at.is_none()) {
        return Ok(None);
    }
    if seen.observed.status.state.is_gone() && work.home.is_being_replaced(&agent.name) {
        return Ok(Some(work.now + work.config.task_idle));
    }
    let occupied = work.waiting(agent.id, u32::MAX)?.iter().any(|mail| !mail.pending.reported)
        || work.follows_any(agent.id)?
        || waits_on_others(work, agent)?;
    let (mut remind, mut next) = (Vec::new(), None);
    for task in tasks.iter().filter(|task| !task.told_gone) {
        let Some(delivered_at) = task.delivered_at else { continue };
        // A stall that the agent has got over leaves it its reminder. After that, all has been said.
        let has_gone_on = |told_at: Timestamp| {
            task.reminded_at.is_none()
                && seen.observed.status.since > Some(told_at + work.config.wake_turn_end)
        };
        let told = task.told_at.is_some_and(|at| !has_gone_on(at));
        let open = Open { delivered_at, reminded_at: task.reminded_at, told };
        let again = match chase(open, &seen.observed.status, occupied, work.config, work.now) {
            Chase::LookAgain(at) => Some(at),
            Chase::Rest => None,
            Chase::TellSender => report_stall(work, task, &seen.observed.status).map(|()| None)?,
            Chase::Remind => {
                work.mark_reminded(task, work.now)?;
                remind.push(work.message(task.seq)?);
                Some(work.now)
            }
        };
        next = next.into_iter().chain(again).min();
    }
    if let Some(first) = remind.first() {
        let each = remind
            .iter()
            .take(10)
            .map(|task| format!("{} from {} ({:?})", task.id, task.from, excerpt(&task.text, 60)));
        let text = format!(
            "You went idle with an open task: {}. Finish it, or close it now: hailer done ID [--failed] SUMMARY",
            list(each)
        );
        let room = rooms::existing(work, &first.room)?;
        work.notice(
            &Notice { caused_by: Some(&first.id), ..Notice::new(&room, &text) },
            [agent.id],
        )?;
    }
    Ok(next)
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

/// Marks the task stalled here too, if that is what the other machine's notice says of it.
pub(crate) fn take_stall(
    work: &Work,
    task: &Message,
    machine: &MachineName,
    notice: &str,
) -> Result<()> {
    let name = notice.strip_prefix(STALLED).and_then(|rest| rest.split(' ').next());
    let name = name.and_then(|name| name.parse::<Address>().ok()).map(|it| it.on(Some(machine)));
    let is_meant = |to: &AgentName| {
        name.as_ref().is_some_and(|it| *it == to.full() || it.to_string() == to.plain())
    };
    let mut parts = work.tasks_from(&task.from)?;
    parts.retain(|part| part.seq == task.seq && is_meant(&part.to));
    parts.iter().try_for_each(|part| Ok(work.mark_stalled(part, false, work.now)?))
}

/// True if it has handed work on since it got its own, and that work has not stalled.
fn waits_on_others(tx: &Tx, agent: &Agent) -> Result<bool> {
    let newest_own = tx.tasks_for(agent.id)?.iter().map(|task| task.seq).max();
    // Only later tasks count, so that agents who owe each other are not all excused.
    Ok(tx.tasks_from(&agent.name)?.iter().any(|task| {
        task.told_at.is_none() && task.agent != agent.id && Some(task.seq) > newest_own
    }))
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
    work.mark_stalled(task, status.state.is_gone(), work.now)?;
    let message = work.message(task.seq)?;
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
    notify_sender(work, task.agent, &message, message.priority, &text)
}
