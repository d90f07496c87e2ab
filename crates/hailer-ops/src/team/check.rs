//! Done means checked: the daemon runs an agent's check, and closes the task or gives it back.

use hailer_core::team::assignment::CHECK_TRIES;
use hailer_core::team::result::{Checked, TaskResult};
use hailer_core::text::{excerpt, prefix};
use hailer_core::{Body, Kind, MessageId};
use hailer_host::checks;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Job, Task, Tx};

use super::tasks::result_of;
use crate::agents::rooms;
use crate::base::notice::Notice;
use crate::mail::send::Draft;
use crate::mail::send::address::send;
use crate::{Hailer, Result, Work};

/// Takes the agent's word, and has the daemon test it. Returns the task's id.
pub(super) fn claim(work: &Work, task: &Task, summary: &Body) -> Result<MessageId> {
    work.refuse_token(summary.as_str())?;
    work.claim_task(task, summary.as_str(), work.now)?;
    work.mark_answered(task.seq, task.agent, work.now)?;
    work.soon(Job::Check, task.agent.0)?;
    work.soon(Job::Need, task.agent.0)?;
    Ok(work.message(task.seq)?.id)
}

fn next_claimed(tx: &Tx, agent: AgentId) -> Result<Option<Task>> {
    Ok(tx.tasks_for(agent)?.into_iter().find(|task| task.claimed_at.is_some()))
}

/// The daemon's job. If it is cut short, the check runs again.
pub(crate) fn run_checks(hailer: &mut Hailer, id: AgentId) -> Result<()> {
    let agent = hailer.store.read()?.agent(id)?;
    while let Some(task) = hailer.write(|work| {
        let next = next_claimed(work, id)?;
        next.is_none().then(|| work.set_timer(Job::Check, id.0, None, work.now)).transpose()?;
        Ok(next)
    })? {
        // The command and its folder come from files that no sandbox can write.
        let command = hailer.home.assignment(&agent.name).and_then(|it| it.check);
        let outcome =
            command.as_ref().map_or(Ok(()), |command| match hailer.home.launch_spec(&agent.name) {
                Some(launched) => {
                    checks::work::run(command, &launched.cwd, &launched.environment())
                }
                None => {
                    Err("It cannot start: hailer has no record of the agent's folder.".to_owned())
                }
            });
        let check = command.map(|command| Checked {
            command,
            passed: outcome.is_ok(),
            runs: task.failed_checks + 1,
        });
        let result = result_of(hailer, &agent, &task)?.map(|it| TaskResult { check, ..it });
        hailer.write(|work| {
            // Meanwhile it may have been closed, or called done once more.
            let is_current = |it: &Task| (it.seq, it.claimed_at) == (task.seq, task.claimed_at);
            match work.tasks_for(id)?.iter().any(is_current) {
                true => conclude(work, &agent, &task, outcome.err(), result),
                false => Ok(()),
            }
        })?;
    }
    Ok(())
}

fn conclude(
    work: &Work,
    agent: &Agent,
    task: &Task,
    failure: Option<String>,
    result: Option<TaskResult>,
) -> Result<()> {
    let (asked, summary) = (work.message(task.seq)?, work.claimed_summary(task)?);
    let (kind, text) = match failure.map(|it| work.masked(&it)).transpose()? {
        None => (Kind::Done, summary),
        Some(failure) => {
            let (id, runs) = (&asked.id, task.failed_checks + 1);
            let command =
                work.home.assignment(&agent.name).and_then(|it| it.check).unwrap_or_default();
            let (sequel, is_last) = match runs < CHECK_TRIES {
                true => (format!("Mend that, then again: hailer done {id} SUMMARY"), false),
                false => (format!("It has gone back to {} as failed.", asked.from), true),
            };
            let text = format!(
                "Task {id} is not done: its check `{}` failed (run {runs} of {CHECK_TRIES}). {sequel}\n{failure}",
                excerpt(&command, 200)
            );
            let room = rooms::existing(work, &asked.room)?;
            work.notice(
                &Notice { quiet: is_last, caused_by: Some(id), ..Notice::new(&room, &text) },
                [agent.id],
            )?;
            if !is_last {
                return Ok(work.fail_check(task)?);
            }
            let summary = prefix(&summary, Body::LIMIT / 2);
            (
                Kind::Failed,
                format!("The check failed {runs} times. {failure}\nThe last summary:\n{summary}"),
            )
        }
    };
    if agent.retired_at.is_some() {
        // Its sender has been told that the name has left.
        return Ok(work.fail_check(task)?);
    }
    let body = Body::new(work.masked(&text)?.as_bytes()).or_else(|_| Body::new(b"Done."))?;
    let draft = Draft { kind, reply_to: Some(asked.id), result, ..Draft::new(body) };
    send(work, &Caller { acting_as: Some(agent.name.clone()), ..Caller::default() }, &draft, &[])
        .map(drop)
}
