//! Closing a task, with what hailer saw of the work, and acknowledging mail.

use hailer_core::team::result::TaskResult;
use hailer_core::time::between;
use hailer_core::{Body, Kind, MessageId, Refusal, Timestamp, refusal};
use hailer_host::git;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Task, Tx};
use serde::Serialize;

use super::check::claim;
use crate::agents::identity::Me;
use crate::agents::usage::count_tokens;
use crate::human::respond::acknowledge_escalation;
use crate::mail::history;
use crate::mail::sandbox::hook_will_start_daemon;
use crate::mail::send::{Draft, Sent};
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Acknowledged {
    pub id: MessageId,
    /// It is a task, and only `done` closes it.
    pub still_open: bool,
}

/// What came of `done`.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Closing {
    Closed(Sent),
    /// It stays open until that command has passed.
    Checking {
        task: MessageId,
        check: String,
        warnings: Vec<Refusal>,
    },
}

impl Closing {
    pub fn warnings(&self) -> &[Refusal] {
        match self {
            Self::Closed(Sent { warnings, .. }) | Self::Checking { warnings, .. } => warnings,
        }
    }
}

/// The caller's own part in that task, if it has one that is open.
fn own_task(tx: &Tx, caller: &Caller, id: &MessageId) -> Result<Option<(Agent, Task)>> {
    let (seq, Some(me)) = (history::find(tx, id)?.seq, Me::of(tx, caller)?.into_member()) else {
        return Ok(None);
    };
    Ok(tx.tasks_for(me.id)?.into_iter().find(|task| task.seq == seq).map(|task| (me, task)))
}

/// What can be seen of the work of an agent that has a session. It runs git.
pub(super) fn result_of(
    hailer: &mut Hailer,
    agent: &Agent,
    task: &Task,
) -> Result<Option<TaskResult>> {
    count_tokens(hailer, agent.id)?;
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let Some((binding, began)) =
        tx.binding(agent.id)?.zip(tx.work_began(task.seq, agent.id, None)?)
    else {
        return Ok(None);
    };
    let tokens = Some(tx.used(agent.id, began..Timestamp::MAX)?).filter(|it| it.calls > 0);
    drop(tx);
    let launched =
        hailer.home.launch_spec(&agent.name).filter(|it| it.session == binding.session.key);
    let git = git::checkout(&launched.map_or(binding.session.cwd, |it| it.cwd), began);
    Ok(Some(TaskResult { git, check: None, seconds: between(began, now).as_secs(), tokens }))
}

impl Hailer {
    /// Closes a task and wakes its sender with the summary, or has its agent's check run first.
    /// Its sender, or the human, closes it for everyone.
    pub fn done(
        &mut self,
        caller: &Caller,
        id: &MessageId,
        failed: bool,
        summary: Body,
    ) -> Result<Closing> {
        // Sending refuses what is wrong with the caller or the id.
        let own = own_task(&self.store.read()?, caller, id).unwrap_or_default();
        let check = own
            .as_ref()
            .filter(|_| !failed)
            .and_then(|(me, _)| self.home.assignment(&me.name)?.check);
        if let Some(((_, task), check)) = own.as_ref().zip(check) {
            let task = self.write(|work| claim(work, task, &summary))?;
            let unkept = self.keep_daemon().err().filter(|_| !hook_will_start_daemon(self, caller));
            let warnings = unkept.map(|why| {
                refusal!(NoDaemon, "nobody is running the check yet: {why}")
                    .hint("start `hailer daemon run` outside any sandbox")
            });
            return Ok(Closing::Checking { task, check, warnings: warnings.into_iter().collect() });
        }
        let result = own.map(|(me, task)| result_of(self, &me, &task)).transpose()?.flatten();
        let kind = if failed { Kind::Failed } else { Kind::Done };
        let sent = self.send(
            caller,
            &Draft { kind, reply_to: Some(id.clone()), result, ..Draft::new(summary) },
        )?;
        // A task that waited for this one has a deadline now.
        self.keep_daemon_if_needed();
        Ok(Closing::Closed(sent))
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
