//! The end of a run. Its state and its replies are one write, so no run ends untold.

use hailer_core::event::EventKind;
use hailer_core::run::{self, Ending, HOUR, RunId, RunState};
use hailer_core::{Kind, Priority};
use hailer_host::headless;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, NewMessage, Run};
use tracing::warn;

use super::VIA;
use super::claim::{Claim, runner_tag};
use crate::agents::rooms;
use crate::base::work::Work;
use crate::mail::notice::Notice;
use crate::{Hailer, Result};

impl Hailer {
    /// Records how the run ended, and in which conversation if its client opened one.
    pub fn finish_run(
        &mut self,
        claim: &Claim,
        ending: &Ending,
        session: Option<&str>,
    ) -> Result<()> {
        let told = self.write(|work| {
            let Some(mut run) = work.open_run(&claim.run_spec.run)? else {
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
            work.end_run(run, ending)
        })?;
        self.home.forget_run_process(&claim.run_spec.run);
        // The daemon would ring them too, a moment later.
        told.into_iter().try_for_each(|agent| self.ring_now(agent).map(drop))
    }

    /// Reports the agent's runs whose runners have died, once nothing of them is left running.
    pub(crate) fn reap_runs(&mut self, agent: AgentId) -> Result<()> {
        // Read first: a runner listens from before its run is on record until after its end is.
        let mut runs = self.store.read()?.open_runs(Some(agent))?;
        if runs.is_empty() || self.world.in_sandbox() {
            return Ok(());
        }
        let runners = self.home.tags(Topic::Agent(agent.0));
        runs.retain(|run| !runners.contains(&runner_tag(&run.id)));
        runs.iter().try_for_each(|run| {
            headless::end_orphan(&self.home, &run.id);
            self.write(|work| {
                work.open_run(&run.id)?
                    .map(|run| work.end_run(run, &Ending::Interrupted))
                    .transpose()
            })
            .map(drop)
        })
    }
}

impl Work<'_> {
    pub(super) fn open_run(&self, id: &RunId) -> Result<Option<Run>> {
        Ok(self.run_with_id(id)?.filter(|run| run.ended_at.is_none()))
    }

    /// Returns those who were sent a reply.
    fn end_run(&self, mut run: Run, ending: &Ending) -> Result<Vec<AgentId>> {
        let agent = self.agent(run.agent)?;
        let cancelled =
            run.cancelled_by.as_ref().map(|by| Ending::Cancelled { by: by.to_string() });
        let ending =
            cancelled.as_ref().filter(|_| !matches!(ending, Ending::Answered(_))).unwrap_or(ending);
        let tries = self.false_starts(agent.id, run.mail.first().copied().unwrap_or_default())?;
        (run.state, run.detail) = ending.judge(tries.len() as u32 + 1, self.config);
        run.detail = run.detail.map(|why| self.without_token(why));
        run.ended_at = Some(self.now);
        self.put_run(&run)?;
        self.signal(Topic::Log);
        self.changed(agent.id)?;
        self.wake_soon(agent.id)?;

        let text = match (ending, &run.detail) {
            (Ending::Answered(answer), _) => self.without_token(run::result_text(answer)),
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
            run.mail.iter().try_for_each(|&seq| self.requeue(seq, agent.id))?;
        } else {
            for &seq in &run.answers {
                told.extend(self.reply(&agent, &run, seq, &text)?);
            }
            let kind = if run.detail.is_none() { EventKind::TurnEnd } else { EventKind::Error };
            self.record_event(agent.id, kind, run.detail.as_ref().unwrap_or(&text))?;
            for &seq in &run.mail {
                match &run.detail {
                    None => self.unfollow(seq, agent.id, Some(self.now))?,
                    Some(why) => self.mark_reported(seq, agent.id, why, self.now)?,
                }
            }
            if run.answers.is_empty() && run.detail.is_some() {
                self.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?;
            }
        }
        for old in self.prune_runs(self.config.runs_keep, self.now - HOUR)? {
            self.home.forget_run(&old).unwrap_or_else(|fault| warn!(target: "runs", "{fault}"));
        }
        self.forget_old_traces(self.last_seq()?)?;
        Ok(told)
    }

    fn without_token(&self, text: String) -> String {
        let withheld = "(The output holds a coordinator's token, so it is only in the run's log.)";
        self.refuse_token(&text).map_or(withheld.to_owned(), |()| text)
    }

    /// Answers one message for the agent, and closes it if it is a task. Names in the text tag nobody.
    fn reply(&self, agent: &Agent, run: &Run, seq: i64, text: &str) -> Result<Option<AgentId>> {
        let receipts = self.receipts(seq)?;
        if receipts.is_empty() {
            // What an earlier run was asked may have been pruned since.
            return Ok(None);
        }
        let (asked, is_done) = (self.message(seq)?, run.state == RunState::Done);
        let is_open_task = self.tasks_for(agent.id)?.iter().any(|task| task.seq == seq);
        let answered = receipts.iter().any(|it| it.to == agent.name && it.answered_at.is_some());
        if is_done && answered && !is_open_task && run.mail.contains(&seq) {
            return Ok(None);
        }
        let reply = self.store(&NewMessage {
            room: &rooms::existing(self, &asked.room)?,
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
        self.trace(reply.seq, &run.cue(true), None)?;
        self.close_task(seq, agent.id)?;
        if is_done {
            self.mark_answered(seq, agent.id, self.now)?;
        }
        // A script and a schedule have no inbox.
        let sender = self.agent_named(&asked.from)?.map_or(AgentId::HUMAN, |sender| sender.id);
        let sender = if sender == agent.id { AgentId::HUMAN } else { sender };
        if reply.priority != Priority::Normal && sender != AgentId::HUMAN {
            self.address(reply.seq, AgentId::HUMAN, None)?;
        }
        let deadline = self.address(reply.seq, sender, Some(self.config.mail_deadline))?;
        Ok(deadline.map(|_| sender))
    }
}
