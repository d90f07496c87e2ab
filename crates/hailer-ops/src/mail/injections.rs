//! What became of the injections that a client was handed. Their mail is delivered only once the client's record
//! shows a step of the model after them.

use hailer_core::refusal;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::injector::Fate;
use hailer_host::os::patience;
use hailer_store::{AgentId, Packed, Stage, Waiting};
use tracing::warn;

use crate::agents::identity::Me;
use crate::base::work::Work;
use crate::mail::notice::Silence;
use crate::{Hailer, Result};

/// The client's answer, or why it gave none.
type Asked<T> = Result<T>;

impl Hailer {
    /// Runs `act` under the agent's lock; `None` if another process keeps it.
    pub(crate) fn with_mail_lock<T>(
        &mut self,
        agent: AgentId,
        act: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let lock = self.home.lock_agent(agent.0, patience::limit(self.config.store_lock_wait))?;
        lock.map(|_lock| act(self)).transpose()
    }

    /// Brings the agent's receipts up to date with its client's record.
    pub(crate) fn follow_injections(&mut self, agent: AgentId) -> Result<()> {
        if self.world.in_sandbox() || self.store.read()?.injections(agent)?.is_empty() {
            return Ok(());
        }
        self.with_mail_lock(agent, |hailer| hailer.settle_injections(agent)).map(drop)
    }

    /// A sender's own receipts come first, since the step that sends may be the one that had its mail.
    pub(crate) fn follow_own_injections(&mut self, caller: &Caller) -> Result<()> {
        if caller.session.as_ref().is_none_or(|key| self.world.injector(key.client).is_none()) {
            return Ok(());
        }
        let me = Me::of(&self.store.read()?, caller)?;
        me.agent.map_or(Ok(()), |agent| self.follow_injections(agent.id))
    }

    /// Records each injection's fate, and returns the open one. The caller holds the agent's lock.
    pub(crate) fn settle_injections(
        &mut self,
        agent: AgentId,
    ) -> Result<Asked<Option<(Packed, Fate)>>> {
        let tx = self.store.read()?;
        let (injections, binding) = (tx.injections(agent)?, tx.binding(agent)?);
        drop(tx);
        let mut open = None;
        for injection in injections {
            let Some(binding) =
                binding.as_ref().filter(|it| it.session.key == injection.session.key)
            else {
                // What the earlier session's model has not had is owed to the name's next one.
                if let Err(why) = self.recall(agent, &injection)? {
                    warn!(target: "injection", "a parcel was not recalled: {why}");
                }
                self.write(|work| Ok(work.forget_injection(agent, &injection.id)?))?;
                continue;
            };
            // A resumed session is in another process.
            let injection = Packed { session: binding.session.clone(), ..injection };
            match self.fate(&injection) {
                Ok(fate @ (Fate::Waiting | Fate::Absent)) if injection.stage == Stage::Open => {
                    open = Some((injection, fate));
                }
                Ok(fate) => self.write(|work| work.record_fate(agent, &injection, &fate))?,
                Err(why) => return Ok(Err(why)),
            }
        }
        Ok(Ok(open))
    }

    /// Takes back the open injection, so that its mail can go another way or not at all. One that cannot be
    /// reached stays on record, to be recalled later. The caller holds the agent's lock.
    pub(crate) fn recall_injections(&mut self, agent: AgentId) -> Result<()> {
        if let Ok(Some((injection, _))) = self.settle_injections(agent)?
            && self.recall(agent, &injection)?.is_ok()
            && injection.wakes
        {
            // Its ring went with it, so whatever mail is left is rung afresh.
            self.write(|work| Ok(work.set_collected(agent, work.now)?))?;
        }
        Ok(())
    }

    /// After `Ok` the injection is no longer open: the client gave it back, or had taken it in.
    pub(crate) fn recall(&mut self, agent: AgentId, injection: &Packed) -> Result<Asked<()>> {
        let recalled = match self.world.injector(injection.session.key.client) {
            Some(injector) => injector.recall(&injection.session, &injection.id),
            None => Ok(()),
        };
        match recalled.and_then(|()| self.fate(injection)) {
            Ok(Fate::Waiting) => {
                Ok(Err(refusal!(Unreachable, "its client would not give earlier mail back")))
            }
            Ok(fate) => self.write(|work| work.record_fate(agent, injection, &fate)).map(Ok),
            Err(why) => Ok(Err(why)),
        }
    }

    fn fate(&self, injection: &Packed) -> Asked<Fate> {
        let injector = self.world.injector(injection.session.key.client);
        injector
            .map_or(Ok(Fate::Absent), |injector| injector.fate(&injection.session, &injection.id))
    }
}

impl Work<'_> {
    /// The messages that are in the conversation of the agent's session, though no step has followed.
    pub(crate) fn in_conversation(&self, agent: AgentId) -> Result<Vec<i64>> {
        let taken =
            self.injections(agent)?.into_iter().filter(|injection| injection.stage != Stage::Open);
        Ok(taken
            .flat_map(|injection| injection.directed.into_iter().chain(injection.posts))
            .collect())
    }

    /// Leaves out mail whose turn failed. Like a hook's, it waits for the next turn, and is not rung again.
    pub(crate) fn still_to_ring(
        &self,
        agent: AgentId,
        mut mail: Vec<Waiting>,
    ) -> Result<Vec<Waiting>> {
        for injection in
            self.injections(agent)?.iter().filter(|injection| injection.stage == Stage::Failed)
        {
            mail.retain(|mail| !injection.directed.contains(&mail.seq));
        }
        Ok(mail)
    }

    fn record_fate(&self, agent: AgentId, injection: &Packed, fate: &Fate) -> Result<()> {
        let move_to =
            |stage| Ok(self.put_injection(agent, &Packed { stage, ..injection.clone() })?);
        match (fate, injection.stage) {
            (Fate::Waiting | Fate::Taken | Fate::Failed(_), Stage::Failed)
            | (Fate::Waiting, _)
            | (Fate::Taken, Stage::Taken) => Ok(()),
            (Fate::Absent, _) => Ok(self.forget_injection(agent, &injection.id)?),
            (Fate::Taken, Stage::Open) => move_to(Stage::Taken),
            (Fate::Failed(why), _) => {
                let waiting = self.waiting(agent, u32::MAX)?.into_iter();
                let untold = waiting.filter(|mail| !mail.pending.reported).map(|mail| mail.seq);
                let seqs: Vec<i64> =
                    untold.filter(|seq| injection.directed.contains(seq)).collect();
                self.report(&self.agent(agent)?, &seqs, &Silence::TurnFailed(why))?;
                self.set_collected(agent, self.now)?;
                move_to(Stage::Failed)
            }
            (&Fate::Stepped { prolonged }, _) => {
                self.confirm_injection(agent, injection, prolonged)
            }
        }
    }

    fn confirm_injection(&self, agent: AgentId, injection: &Packed, prolonged: bool) -> Result<()> {
        let via = injection.session.key.client.as_str();
        // Another machine withdraws mail without knowing whether the injection can still be recalled.
        for &seq in &injection.directed {
            if self.receipt_link(seq, agent)?.is_some() {
                self.reinstate(seq, agent)?;
            }
        }
        for seq in
            self.unread_mail(agent)?.into_iter().filter(|seq| injection.directed.contains(seq))
        {
            self.mark_delivered(seq, agent, via, None, self.now)?;
            self.unfollow(seq, agent, Some(self.now))?;
        }
        for &seq in &injection.posts {
            self.pass_post(agent, &self.message(seq)?)?;
        }
        self.note_backlog(agent, injection.posts_left)?;
        // Like a Stop hook that keeps a turn going. A ring has been paid for.
        if prolonged && !injection.wakes {
            self.add_wake(agent, None, self.now)?;
        }
        if injection.wakes {
            self.set_deaf(agent, None)?;
        }
        self.set_collected(agent, self.now)?;
        self.signal(Topic::Agent(agent.0));
        Ok(self.forget_injection(agent, &injection.id)?)
    }
}
