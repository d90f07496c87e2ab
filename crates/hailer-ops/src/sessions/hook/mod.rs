//! What hailer does when a client runs one of its hooks.

mod session;
mod turn;

use std::io;
use std::time::Duration;

use hailer_core::agent::hook::{HookEvent, Moment, Prompt, Reply};
use hailer_core::agent::session::{Phase, Session, Stamp};
use hailer_core::agent::status::Liveness;
use hailer_core::time::between;
use hailer_core::{ErrorCode, Refusal, Timestamp, refusal};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, Job};
use session::{end, hook_without_name, refreshed, restart};
use tracing::warn;
use turn::{turn_failed, turn_finished};

use super::gate;
use super::gate::{Verdict, spend_on_gate};
use crate::mail::deliver::{Fetch, Occasion, deliver};
use crate::watch::events::look::log_hook;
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

/// A hook that has to look.
pub struct HookCall<'a> {
    pub event: &'a HookEvent,
    /// Finds the session's whereabouts, which takes I/O that most hooks can spare.
    pub locate: &'a dyn Fn() -> Session,
    /// The name that a starting session was given.
    pub given_name: Option<&'a str>,
    /// Whether it gets one that is made up, if it cannot have that.
    pub makes_up_name: &'a dyn Fn() -> bool,
    /// Writes and flushes the hook's one reply.
    pub reply: &'a mut dyn FnMut(Reply) -> io::Result<()>,
}

impl HookCall<'_> {
    fn session(&self) -> Session {
        Session { transcript: self.event.transcript.clone(), ..(self.locate)() }
    }

    fn say(&mut self, reply: Reply) -> Result<()> {
        (self.reply)(reply).map_err(|error| refusal!(NotHandedOver, "cannot reply: {error}"))
    }
}

impl Hailer {
    pub fn hook(&mut self, call: &mut HookCall) -> Result<()> {
        let (event, mut kept_going) = (call.event, false);
        let reply = &mut |reply: Reply| {
            (call.reply)(reply).inspect(|()| kept_going |= matches!(reply, Reply::Continue(_)))
        };
        let served = serve_hook(self, &mut HookCall { reply, ..*call });
        // Mail comes first, and a fault in the log is no reason to tell the person that it failed.
        if !event.told.is_empty()
            && !served.as_ref().is_err_and(|fault| fault.code == ErrorCode::StoreLocked)
            && let Err(fault) = log_hook(self, event, kept_going)
        {
            warn!(target: "events", "{fault}");
        }
        served
    }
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
    let before = marker.stamp();
    let stamp = event.stamp(before, now);
    marker.set_stamp(stamp)?;
    // From one tool call to the next the phase stays, so those pay nothing for this.
    if before.is_none_or(|before| before.phase != stamp.phase) {
        home.signal(Topic::Web);
    }
    let clear = match event.moment {
        // If this hook fails, the next one must make up for it.
        Moment::Start(_) => marker.set_unclear().map(|()| false)?,
        Moment::End | Moment::Changed | Moment::Prompt(Prompt::Doorbell) => false,
        Moment::ToolStarting(_) | Moment::Dialog | Moment::Interrupted => true,
        Moment::Prompt(_) | Moment::ToolDone => marker.is_clear(home, false),
        Moment::Stop { .. } | Moment::Failed(_) => marker.is_clear(home, true),
    };
    Ok(if clear && event.told.is_empty() { Glance::NothingNew } else { Glance::Look })
}

/// What to tell the person when the Stop hook of an agent on a roster has failed: "could not check" is not "fine".
pub fn unchecked(home: &Home, event: &HookEvent, fault: &Refusal) -> Option<String> {
    let gated =
        matches!(event.moment, Moment::Stop { .. }) && home.marker(&event.key).ok()??.is_gated();
    gated.then(|| {
        format!(
            "hailer could not check that this agent is listening: {fault}. Run `hailer doctor`."
        )
    })
}

fn serve_hook(hailer: &mut Hailer, call: &mut HookCall) -> Result<()> {
    let event = call.event;
    let tx = hailer.store.read()?;
    let agent = tx.agent_of(&event.key)?;
    let binding = agent.as_ref().map(|agent| tx.binding(agent.id)).transpose()?.flatten();
    let told = agent.as_ref().map(|agent| tx.told(agent.id)).transpose()?;
    drop(tx);
    let Some((agent, binding)) = agent.zip(binding) else {
        return hook_without_name(hailer, call);
    };
    if event.moment == Moment::Changed || told.is_some_and(|told| told.open.is_some()) {
        hailer.write(|work| work.soon(Job::Need, agent.id.0))?;
    }
    let occasion = match &event.moment {
        Moment::Start(start) => return restart(hailer, call, &agent, &binding, *start),
        Moment::End => return end(hailer, call, &agent, &binding),
        Moment::Failed(why) => return turn_failed(hailer, &agent, &binding.session, why),
        Moment::ToolStarting(_) | Moment::Dialog | Moment::Changed | Moment::Interrupted => {
            return Ok(());
        }
        Moment::Prompt(Prompt::Doorbell) => Occasion::Doorbell,
        Moment::Prompt(Prompt::Other) => Occasion::Prompt,
        Moment::Prompt(_) | Moment::ToolDone => Occasion::Ride,
        Moment::Stop { again } => {
            turn_finished(hailer, &agent, &binding.session)?;
            Occasion::Stop { again: *again }
        }
    };
    let session = refreshed(hailer, call, &agent, binding)?;
    // A turn runs on after its window has closed. It gets no mail, and is not kept going.
    if event.outlives_its_window() && hailer.world.liveness(&session) == Liveness::Gone {
        return match event.moment {
            Moment::Prompt(Prompt::Doorbell) => {
                call.say(Reply::DropPrompt("hailer: the window has closed."))
            }
            _ => Ok(()),
        };
    }
    hand_over(hailer, call, &agent, &session, occasion)
}

fn hand_over(
    hailer: &mut Hailer,
    call: &mut HookCall,
    agent: &Agent,
    session: &Session,
    occasion: Occasion,
) -> Result<()> {
    let at_stop = matches!(occasion, Occasion::Stop { .. });
    let verdict = if at_stop { gate::gate(hailer, agent)? } else { None };
    // The gate holds a turn at most once, so its words go with any mail that holds it first.
    let gate = match &verdict {
        Some(Verdict::Deaf(text)) if occasion == (Occasion::Stop { again: false }) => {
            format!("\n{text}")
        }
        _ => String::new(),
    };
    let fetch = Fetch {
        agent: agent.id,
        session: Some(session),
        occasion,
        via: &format!("{} hook", call.event.name),
        limit: (hailer.config.delivery_hook_bytes as usize).saturating_sub(gate.len()),
        // Of the hooks of tool calls that end together, one is enough.
        lock_wait: if call.event.moment == Moment::ToolDone { Duration::ZERO } else { PATIENCE },
    };
    let reply = &mut *call.reply;
    let delivered = deliver(hailer, &fetch, &mut |delivery| {
        let text = format!("{}{gate}", delivery.text);
        reply(if at_stop { Reply::Continue(&text) } else { Reply::Context(&text) })
    })?;
    match (delivered.map(|delivery| !delivery.text.is_empty()), occasion) {
        (Some(true), Occasion::Stop { .. }) => restamp(&hailer.home, session, Phase::Working),
        (Some(false), Occasion::Stop { .. })
            if !gate.is_empty() && spend_on_gate(hailer, agent)? =>
        {
            call.say(Reply::Continue(gate.trim_start()))?;
            restamp(&hailer.home, session, Phase::Working)
        }
        (_, Occasion::Stop { .. }) => verdict
            .map_or(Ok(()), |verdict| call.say(Reply::Notice(&verdict.for_person(&agent.name)))),
        (Some(false), Occasion::Doorbell) if !just_delivered(hailer, agent)? => {
            call.say(Reply::DropPrompt("hailer: that mail has been read or withdrawn already."))
        }
        _ => Ok(()),
    }
}

/// True if mail was handed over a moment ago: perhaps with this very prompt, by a hook that is set up twice.
fn just_delivered(hailer: &mut Hailer, agent: &Agent) -> Result<bool> {
    let (now, followed) = (hailer.world.now(), hailer.store.read()?.followed(agent.id)?);
    Ok(followed.iter().any(|mail| between(mail.delivered_at, now) < hailer.config.wake_turn_end))
}

fn restamp(home: &Home, session: &Session, phase: Phase) -> Result<()> {
    let Some(marker) = home.marker(&session.key)? else {
        return Ok(());
    };
    marker.stamp().map_or(Ok(()), |stamp| marker.set_stamp(Stamp { phase, ..stamp }))
}
