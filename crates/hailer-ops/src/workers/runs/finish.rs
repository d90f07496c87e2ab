//! The end of a run. Its state and its replies are one write, so no run ends untold.

use hailer_core::watch::event::EventKind;
use hailer_core::worker::run;
use hailer_core::worker::run::{Ending, HOUR, RunId, RunState};
use hailer_core::{Kind, Priority};
use hailer_host::headless;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, NewMessage, Run, Tx};
use tracing::warn;

use super::claim::{Claim, runner_tag};
use crate::agents::rooms;
use crate::agents::runs::VIA;
use crate::base::notice::Notice;
use crate::mail::pick::forget_old_traces;
use crate::mail::wake::ring_now;
use crate::watch::events::record_event;
use crate::{Hailer, Result, Work};

impl Hailer {
    /// Records how the run ended, and in which conversation if its client opened one.
    pub fn finish_run(
        &mut self,
        claim: &Claim,
        ending: &Ending,
        session: Option<&str>,
    ) -> Result<()> {
        let told = self.write(|work| {
            let Some(mut run) = open_run(work, &claim.run_spec.run)? else {
                return Ok(Vec::new());
            };
            let died_at_start = matches!(ending, Ending::DiedAtStart(_));
            run.session = session.map(str::to_owned).or(run.session.filter(|_| !died_at_start));
            if matches!(ending, Ending::Answered(_) | Ending::Failed(_)) {
                for &seq in &claim.riders.directed {
                    work.mark_delivered(seq, run.agent, VIA, None, work.now)?;
                }
                claim.riders.posts.iter().try_for_each(|post| work.pass_post(run.agent, post))?;
            }
            end_run(work, run, ending)
        })?;
        self.home.forget_run_process(&claim.run_spec.run);
        // The daemon would ring them too, a moment later.
        told.into_iter().try_for_each(|agent| ring_now(self, agent).map(drop))
    }
}

/// Reports the agent's runs whose runners have died, once nothing of them is left running.
pub(crate) fn reap_runs(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
    // Read first: a runner listens from before its run is on record until after its end is.
    let mut runs = hailer.store.read()?.open_runs(Some(agent))?;
    if runs.is_empty() || hailer.world.in_sandbox() {
        return Ok(());
    }
    let runners = hailer.home.tags(Topic::Agent(agent.0));
    runs.retain(|run| !runners.contains(&runner_tag(&run.id)));
    runs.iter().try_for_each(|run| {
        headless::end_orphan(&hailer.home, &run.id);
        hailer
            .write(|work| {
                open_run(work, &run.id)?
                    .map(|run| end_run(work, run, &Ending::Interrupted))
                    .transpose()
            })
            .map(drop)
    })
}

pub(super) fn open_run(tx: &Tx, id: &RunId) -> Result<Option<Run>> {
    Ok(tx.run_with_id(id)?.filter(|run| run.ended_at.is_none()))
}

/// Returns those who were sent a reply.
fn end_run(work: &Work, mut run: Run, ending: &Ending) -> Result<Vec<AgentId>> {
    let agent = work.agent(run.agent)?;
    super::dialog::close_dialog(work, agent.id)?;
    let cancelled = run.cancelled_by.as_ref().map(|by| Ending::Cancelled { by: by.to_string() });
    let ending =
        cancelled.as_ref().filter(|_| !matches!(ending, Ending::Answered(_))).unwrap_or(ending);
    let tries = work.false_starts(agent.id, run.mail.first().copied().unwrap_or_default())?;
    (run.state, run.detail) = ending.judge(tries.len() as u32 + 1, work.config);
    run.detail = run.detail.map(|why| without_token(work, why));
    run.ended_at = Some(work.now);
    work.put_run(&run)?;
    work.signal(Topic::Log);
    work.changed(agent.id)?;
    work.wake_soon(agent.id)?;

    let text = match (ending, &run.detail) {
        (Ending::Answered(answer), _) => without_token(work, run::result_text(answer)),
        (_, why) => {
            let (id, why) = (&run.id, why.as_deref().unwrap_or_default());
            format!(
                "Run {id} of {} gave no answer: {why}\nIts output: hailer runs log {id}",
                agent.name
            )
        }
    };
    let mut told = Vec::new();
    if run.state == RunState::Retried {
        run.mail.iter().try_for_each(|&seq| work.requeue(seq, agent.id))?;
    } else {
        for &seq in &run.answers {
            told.extend(reply(work, &agent, &run, seq, &text)?);
        }
        let kind = if run.detail.is_none() { EventKind::TurnEnd } else { EventKind::Error };
        record_event(work, agent.id, kind, run.detail.as_ref().unwrap_or(&text))?;
        for &seq in &run.mail {
            match &run.detail {
                None => work.unfollow(seq, agent.id, Some(work.now))?,
                Some(why) => work.mark_reported(seq, agent.id, why, work.now)?,
            }
        }
        if run.answers.is_empty() && run.detail.is_some() {
            work.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?;
        }
    }
    for old in work.prune_runs(work.config.runs_keep, work.now - HOUR)? {
        work.home.forget_run(&old).unwrap_or_else(|fault| warn!(target: "runs", "{fault}"));
    }
    forget_old_traces(work, work.last_seq()?)?;
    Ok(told)
}

fn without_token(work: &Work, text: String) -> String {
    let withheld = "(The output holds a coordinator's token, so it is only in the run's log.)";
    work.refuse_token(&text).map_or(withheld.to_owned(), |()| text)
}

/// Answers one message for the agent, and closes it if it is a task. Names in the text tag nobody.
fn reply(work: &Work, agent: &Agent, run: &Run, seq: i64, text: &str) -> Result<Option<AgentId>> {
    let receipts = work.receipts(seq)?;
    if receipts.is_empty() {
        // What an earlier run was asked may have been pruned since.
        return Ok(None);
    }
    let (asked, is_done) = (work.message(seq)?, run.state == RunState::Done);
    let is_open_task = work.tasks_for(agent.id)?.iter().any(|task| task.seq == seq);
    let answered = receipts.iter().any(|it| it.to == agent.name && it.answered_at.is_some());
    if is_done && answered && !is_open_task && run.mail.contains(&seq) {
        return Ok(None);
    }
    let reply = work.store(&NewMessage {
        room: &rooms::existing(work, &asked.room)?,
        from: &agent.name,
        post: false,
        kind: match (is_done, is_open_task) {
            (true, true) => Kind::Done,
            (true, false) => Kind::Chat,
            (false, _) => Kind::Failed,
        },
        priority: if is_done { Priority::Normal } else { asked.priority },
        text,
        reply_to: Some(&asked.id),
        caused_by: None,
    })?;
    work.trace(reply.seq, &run.cue(true), None)?;
    work.close_task(seq, agent.id)?;
    if is_done {
        work.mark_answered(seq, agent.id, work.now)?;
    }
    // A script and a schedule have no inbox.
    let sender = work.agent_named(&asked.from)?.map_or(AgentId::HUMAN, |sender| sender.id);
    let sender = if sender == agent.id { AgentId::HUMAN } else { sender };
    if reply.priority != Priority::Normal && sender != AgentId::HUMAN {
        work.address(reply.seq, AgentId::HUMAN, None)?;
    }
    let deadline = work.address(reply.seq, sender, Some(work.config.mail_deadline))?;
    Ok(deadline.map(|_| sender))
}
