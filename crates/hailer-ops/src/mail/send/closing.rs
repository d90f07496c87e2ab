//! Closing a task: who may, and who hears of it.

use hailer_core::agent::status::Liveness;
use hailer_core::text::list;
use hailer_core::{AgentName, ErrorCode, Kind, Message, Refusal, refusal};
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId};

use crate::agents::identity::Me;
use crate::base::Wiring;
use crate::mail::Above;
use crate::{Result, Work};

/// Closes the caller's part of the task, or all of its own task, and returns who is to hear of it.
pub(super) fn close(work: &Work, task: &Message, me: &Me) -> Result<Vec<Agent>> {
    let oversees = task.from == me.name || me.name.is_human();
    if oversees {
        work.stop_waiting(task.seq, work.now)?;
    } else if work.waiting_tasks()?.iter().any(|it| it.seq == task.seq) {
        return Err(refusal!(
            NotYours,
            "{} waits for other tasks, and has not been handed over",
            task.id
        )
        .hint("until then only its sender or the human can close it"));
    }
    let mut open = work.tasks_from(&task.from)?;
    open.retain(|part| part.seq == task.seq);
    let own = open.iter().find(|part| part.to == me.name).cloned();

    let refuse = |code, text: String| {
        Err(Refusal::new(code, text).hint("`hailer tasks` lists the open tasks"))
    };
    let closing = match own {
        Some(own) => vec![own],
        None if task.kind != Kind::Task => {
            let refusal = refusal!(NotATask, "{} is no task", task.id);
            return Err(
                refusal.hint(format!("answer it with: hailer send --reply-to {} TEXT", task.id))
            );
        }
        None if open.is_empty() || task.to.contains(&me.name) => {
            return refuse(ErrorCode::TaskClosed, format!("{} is closed already", task.id));
        }
        None if oversees => open,
        None => {
            return refuse(
                ErrorCode::NotYours,
                format!("{} is a task for {}", task.id, list(&task.to)),
            );
        }
    };
    let their_human = task.from.machine().map(|machine| AgentName::human().on(&machine));
    let sender = match work.agent_named(&task.from)? {
        None => their_human.map(|name| work.agent_named(&name)).transpose()?.flatten(),
        sender => sender,
    };
    let sender = sender.map_or_else(|| work.agent(AgentId::HUMAN), Ok)?;
    work.signal(Topic::Agent(sender.id.0));
    let mut told = vec![sender];
    for part in &closing {
        work.close_task(part.seq, part.agent)?;
        Wiring::stirred(work, &work.agent(part.agent)?)?;
        // Whoever never got it is spared both the task and its end.
        if part.to == me.name || !work.withdraw_mail(part.seq, part.agent, work.now)? {
            told.extend(work.agent_named(&part.to)?);
        }
    }
    told.retain(|agent| agent.name != me.name);
    Ok(told)
}

pub(super) fn is_gone(work: &Work, agent: &Agent) -> Result<bool> {
    Ok(match work.binding(agent.id)? {
        Some(it) => it.ended_at.is_some() || work.world.liveness(&it.session) == Liveness::Gone,
        None => !agent.id.is_remote(),
    })
}
