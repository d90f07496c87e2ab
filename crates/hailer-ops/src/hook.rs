//! What hailer does when a client runs one of its hooks.

use std::io;
use std::time::Duration;

use hailer_core::deadline::Outcome;
use hailer_core::hook::{HookEvent, Moment, Prompt, Reply, Start};
use hailer_core::session::{Binding, Phase, Session, Stamp, TurnRecord};
use hailer_core::status::Liveness;
use hailer_core::time::between;
use hailer_core::{AgentName, Refusal, Timestamp, frame};
use hailer_host::home::Home;
use hailer_store::Agent;

use crate::deliver::{Fetch, Occasion};
use crate::{Hailer, Result};

/// How long a hook waits for the store, or for another hook of the same agent.
pub const PATIENCE: Duration = Duration::from_millis(1500);

/// What the marker files say of a hook's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Glance {
    /// The session holds no name, or this is a sub-agent.
    NotOurs,
    NothingNew,
    Look,
}

/// The hot path: stamps the session, and says whether the store must be opened.
pub fn glance(home: &Home, event: &HookEvent, now: Timestamp) -> Result<Glance> {
    if event.in_subagent && event.moment != Moment::Dialog {
        return Ok(Glance::NotOurs);
    }
    let starts = matches!(event.moment, Moment::Start(_));
    let Some(marker) = home.marker(&event.key)? else {
        return Ok(if starts { Glance::Look } else { Glance::NotOurs });
    };
    // The stamp comes first. A sender that still saw this session working has marked its change by now.
    marker.set_stamp(event.stamp(marker.stamp(), now))?;
    let clear = match event.moment {
        Moment::Start(_) | Moment::End | Moment::Prompt(Prompt::Doorbell) => false,
        Moment::Dialog | Moment::Interrupted => true,
        Moment::Prompt(_) | Moment::ToolDone => marker.is_clear(home, false),
        Moment::Stop { .. } | Moment::Failed(_) => marker.is_clear(home, true),
    };
    Ok(if clear { Glance::NothingNew } else { Glance::Look })
}

/// A hook that has to look.
pub struct HookCall<'a> {
    pub event: &'a HookEvent,
    /// Finds the session's whereabouts, which takes I/O that most hooks can spare.
    pub locate: &'a dyn Fn() -> Session,
    /// The name that a starting session was given.
    pub given_name: Option<&'a str>,
    /// Writes and flushes the hook's one reply.
    pub reply: &'a mut dyn FnMut(Reply) -> io::Result<()>,
}

impl HookCall<'_> {
    fn session(&self) -> Session {
        Session { transcript: self.event.transcript.clone(), ..(self.locate)() }
    }

    fn say(&mut self, reply: Reply) -> Result<()> {
        (self.reply)(reply)
            .map_err(|error| Refusal::new("not_handed_over", format!("cannot reply: {error}")))
    }
}

impl Hailer {
    pub fn hook(&mut self, call: &mut HookCall) -> Result<()> {
        let event = call.event;
        let tx = self.store.read()?;
        let agent = tx.agent_of(&event.key)?;
        let binding = agent.as_ref().map(|agent| tx.binding(agent.id)).transpose()?.flatten();
        drop(tx);
        let Some((agent, binding)) = agent.zip(binding) else {
            return self.hook_without_name(call);
        };
        let occasion = match &event.moment {
            Moment::Start(start) => return self.resume(call, &agent, &binding, *start),
            Moment::End => return self.end(call, &agent, &binding),
            Moment::Failed(why) => return self.turn_failed(&agent, &binding.session, why),
            Moment::Dialog | Moment::Interrupted => return Ok(()),
            Moment::Prompt(Prompt::Doorbell) => Occasion::Doorbell,
            Moment::Prompt(Prompt::Other) => Occasion::Prompt,
            Moment::Prompt(_) | Moment::ToolDone => Occasion::Ride,
            Moment::Stop { again } => {
                self.turn_finished(&agent)?;
                Occasion::Stop { again: *again }
            }
        };
        let session = self.refreshed(call, &agent, binding)?;
        // A turn runs on after its window has closed. It gets no mail, and is not kept going.
        if event.outlives_its_window() && self.world.liveness(&session) == Liveness::Gone {
            return Ok(());
        }
        self.hand_over(call, &agent, &session, occasion)
    }

    fn hand_over(
        &mut self,
        call: &mut HookCall,
        agent: &Agent,
        session: &Session,
        occasion: Occasion,
    ) -> Result<()> {
        let at_stop = matches!(occasion, Occasion::Stop { .. });
        let fetch = Fetch {
            agent: agent.id,
            session: Some(session),
            occasion,
            via: &format!("{} hook", call.event.name),
            limit: self.config.delivery_hook_bytes as usize,
            // Of the hooks of tool calls that end together, one is enough.
            lock_wait: if call.event.moment == Moment::ToolDone {
                Duration::ZERO
            } else {
                PATIENCE
            },
        };
        let reply = &mut *call.reply;
        let delivered = self.deliver(&fetch, &mut |delivery| {
            reply(if at_stop {
                Reply::Continue(&delivery.text)
            } else {
                Reply::Context(&delivery.text)
            })
        })?;
        match (delivered.map(|delivery| !delivery.text.is_empty()), occasion) {
            (Some(true), Occasion::Stop { .. }) => self.restamp(session, Phase::Working),
            (Some(false), Occasion::Doorbell) if !self.just_delivered(agent)? => {
                call.say(Reply::DropPrompt("hailer: that mail has been read or withdrawn already."))
            }
            _ => Ok(()),
        }
    }

    /// True if mail was handed over a moment ago: perhaps with this very prompt, by a hook that is set up twice.
    fn just_delivered(&mut self, agent: &Agent) -> Result<bool> {
        let (now, followed) = (self.world.now(), self.store.read()?.followed(agent.id)?);
        Ok(followed.iter().any(|mail| between(mail.delivered_at, now) < self.config.wake_turn_end))
    }

    fn restamp(&self, session: &Session, phase: Phase) -> Result<()> {
        let Some(marker) = self.home.marker(&session.key)? else {
            return Ok(());
        };
        marker.stamp().map_or(Ok(()), |stamp| marker.set_stamp(Stamp { phase, ..stamp }))
    }

    /// Completes what `register` could not see, and revives a session that is plainly at work.
    fn refreshed(&mut self, call: &HookCall, agent: &Agent, binding: Binding) -> Result<Session> {
        let moved =
            call.event.transcript.is_some() && call.event.transcript != binding.session.transcript;
        let rehoused = call.event.outlives_its_window()
            && self.world.liveness(&binding.session) == Liveness::Gone;
        if !moved && !rehoused && binding.ended_at.is_none() {
            return Ok(binding.session);
        }
        let found = call.session();
        if rehoused && found.process.is_none() {
            return Ok(binding.session);
        }
        let session = Session { cwd: binding.session.cwd, ..found };
        self.write(|work| match work.agent_of(&session.key)? {
            Some(holder) if holder.id == agent.id => work.attach(agent, &session),
            _ => Ok(()),
        })?;
        Ok(session)
    }

    /// A session that holds a name starts again: resumed, or compacted.
    fn resume(
        &mut self,
        call: &mut HookCall,
        agent: &Agent,
        binding: &Binding,
        start: Start,
    ) -> Result<()> {
        // A second process may open a conversation that the first still runs; the name stays with the first.
        let running = !call.event.outlives_its_window()
            && binding.ended_at.is_none()
            && self.world.liveness(&binding.session) == Liveness::Alive;
        if start != Start::Compacted && !running {
            // What the earlier process was handed is settled while it is still the one on record.
            self.tend(agent.id)?;
            let session = call.session();
            self.write(|work| work.attach(agent, &session))?;
        }
        self.brief(call, agent)
    }

    /// No mail is handed over here, because a session that has only started calls no model. It is rung instead.
    fn brief(&mut self, call: &mut HookCall, agent: &Agent) -> Result<()> {
        let (event, now) = (call.event, self.world.now());
        let unread = self.write(|work| {
            let marker = work.home.ensure_marker(&event.key)?;
            marker.set_stamp(event.stamp(marker.stamp(), now))?;
            work.unread_count(agent)
        })?;
        call.say(Reply::Context(&frame::briefing(&agent.name, &agent.project.name, unread)))
    }

    fn hook_without_name(&mut self, call: &mut HookCall) -> Result<()> {
        let key = &call.event.key;
        if let Moment::Start(start) = call.event.moment
            && self.name_new_session(call, start)?
        {
            return Ok(());
        }
        let parting = self.store.read()?.parting(key)?;
        if let Some(parting) = parting {
            if !matches!(call.event.moment, Moment::Start(_) | Moment::Prompt(_) | Moment::ToolDone)
            {
                return Ok(());
            }
            call.say(Reply::Context(&parting))?;
        }
        if self.home.marker(key)?.is_none() {
            return Ok(());
        }
        self.write(|work| {
            work.forget_parting(key)?;
            if work.agent_of(key)?.is_none() { work.home.remove_marker(key) } else { Ok(()) }
        })
    }

    /// Carries a name over `/clear`, or binds the one that the session was given. False if there is neither.
    fn name_new_session(&mut self, call: &mut HookCall, start: Start) -> Result<bool> {
        let session = call.session();
        let process = session.process.as_ref().filter(|_| start == Start::Cleared);
        let carried = process
            .map(|process| self.store.read()?.agent_in_process(process))
            .transpose()?
            .flatten();
        if let Some(agent) = carried {
            let earlier = self.write(|work| {
                let earlier = work.binding(agent.id)?;
                work.attach(&agent, &session).map(|()| earlier)
            })?;
            earlier.iter().try_for_each(|earlier| self.home.remove_marker(&earlier.session.key))?;
            return self.brief(call, &agent).map(|()| true);
        }
        let Some(given) = call.given_name.filter(|_| start != Start::Compacted) else {
            return Ok(false);
        };
        let registered = given
            .parse::<AgentName>()
            .and_then(|name| self.register(&name, Some(&session), &session.cwd, false));
        let agent = self.store.read()?.agent_of(&session.key)?;
        match (registered, agent) {
            (Ok(_), Some(agent)) => self.brief(call, &agent)?,
            (Ok(_), None) => {}
            (Err(refusal), _) => {
                self.home.log("HAILER_NAME", &refusal);
                let text = format!(
                    "[hailer] HAILER_NAME was not used, so this session has no name: {refusal}. Tell your user."
                );
                call.say(Reply::Context(&text))?;
            }
        }
        Ok(true)
    }

    fn end(&mut self, call: &HookCall, agent: &Agent, binding: &Binding) -> Result<()> {
        // Codex also ends a session as it resumes it, and starts it only at the next prompt. Whether
        // it is open is left to observation.
        if call.event.outlives_its_window() {
            return self
                .write(|work| work.changed(agent.id).and_then(|()| work.tend_soon(agent.id)));
        }
        let (ending, bound) = (call.session().process, &binding.session.process);
        if ending.is_some() && bound.is_some() && ending != *bound {
            return Ok(());
        }
        self.write(|work| {
            if work.binding(agent.id)?.as_ref() == Some(binding) {
                work.end_session(agent.id, work.now)?;
            }
            work.changed(agent.id)?;
            work.tend_soon(agent.id)
        })
    }

    /// A turn that ends well has had all that the conversation holds.
    fn turn_finished(&mut self, agent: &Agent) -> Result<()> {
        let records = self.turn_records(agent.id)?;
        if records.is_empty() {
            return Ok(());
        }
        self.write(|work| {
            work.settle(agent, &records, |_, record| {
                if record == TurnRecord::Dropped { Outcome::Dropped } else { Outcome::Heard }
            })
        })
    }

    fn turn_failed(&mut self, agent: &Agent, session: &Session, why: &str) -> Result<()> {
        // The client's record lags by up to 100 ms, and may yet show a step before the failure.
        let mut records = self.turn_records(agent.id)?;
        if self.world.record_end(session) > 0
            && records.iter().any(|(_, record)| *record == TurnRecord::Silent)
        {
            std::thread::sleep(Duration::from_millis(200));
            records = self.turn_records(agent.id)?;
        }
        self.write(|work| {
            work.settle(agent, &records, |_, record| match record {
                TurnRecord::Stepped => Outcome::Heard,
                TurnRecord::Dropped => Outcome::Dropped,
                TurnRecord::Failed(_) | TurnRecord::Silent => Outcome::TurnFailed(why.to_owned()),
            })
        })
    }
}
