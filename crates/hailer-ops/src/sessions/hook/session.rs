//! The hooks that keep a name with its conversation: start, resume, `/clear`, compaction and end.

use hailer_core::AgentName;
use hailer_core::agent::hook::{Moment, Reply, Start};
use hailer_core::agent::session::{Binding, Session};
use hailer_core::agent::status::Liveness;
use hailer_store::Agent;
use tracing::warn;

use super::HookCall;
use crate::agents::briefing;
use crate::mail::wake::wake_agent;
use crate::sessions::gate;
use crate::sessions::made_up::make_up_name;
use crate::sessions::register::{attach, forget_session};
use crate::{Hailer, Result};

/// Completes what `register` could not see, and revives a session that is plainly at work.
pub(super) fn refreshed(
    hailer: &mut Hailer,
    call: &HookCall,
    agent: &Agent,
    binding: Binding,
) -> Result<Session> {
    let moved =
        call.event.transcript.is_some() && call.event.transcript != binding.session.transcript;
    // A resumed session whose start hook failed is still on record with its old process.
    let may_have_moved =
        call.event.outlives_its_window() || matches!(call.event.moment, Moment::Prompt(_));
    let rehoused = may_have_moved && hailer.world.liveness(&binding.session) == Liveness::Gone;
    if !moved && !rehoused && binding.ended_at.is_none() {
        return Ok(binding.session);
    }
    let found = call.session();
    if rehoused && found.process.is_none() {
        return Ok(binding.session);
    }
    let session = Session { cwd: binding.session.cwd, ..found };
    hailer.write(|work| match work.agent_of(&session.key)? {
        Some(holder) if holder.id == agent.id => attach(work, agent, &session),
        _ => Ok(()),
    })?;
    Ok(session)
}

/// A session that holds a name starts again: resumed, or compacted.
pub(super) fn restart(
    hailer: &mut Hailer,
    call: &mut HookCall,
    agent: &Agent,
    binding: &Binding,
    start: Start,
) -> Result<()> {
    // A second process may open a conversation that the first still runs; the name stays with the first.
    let running = !call.event.outlives_its_window()
        && binding.ended_at.is_none()
        && hailer.world.liveness(&binding.session) == Liveness::Alive;
    if start != Start::Compacted && !running {
        // What the earlier process was handed is settled while it is still the one on record.
        wake_agent(hailer, agent.id)?;
        let session = call.session();
        hailer.write(|work| attach(work, agent, &session))?;
    }
    brief(hailer, call, agent)
}

/// No mail is handed over here, because a session that has only started calls no model. It is rung instead.
fn brief(hailer: &mut Hailer, call: &mut HookCall, agent: &Agent) -> Result<()> {
    hailer.world.note_desk(&hailer.home);
    let (event, now) = (call.event, hailer.world.now());
    let (briefing, binding) = hailer.write(|work| {
        let marker = work.home.ensure_marker(&event.key)?;
        marker.set_stamp(event.stamp(marker.stamp(), now))?;
        Ok((briefing::briefing(work, agent)?, work.binding(agent.id)?))
    })?;
    let preflight = binding
        .map(|binding| gate::preflight(hailer, agent, &binding.session))
        .transpose()?
        .flatten();
    call.say(Reply::Context(
        &[briefing].into_iter().chain(preflight).collect::<Vec<_>>().join("\n"),
    ))
}

pub(super) fn hook_without_name(hailer: &mut Hailer, call: &mut HookCall) -> Result<()> {
    let key = &call.event.key;
    if let Moment::Start(start) = call.event.moment
        && name_new_session(hailer, call, start)?
    {
        return Ok(());
    }
    let exit_note = hailer.store.read()?.exit_note(key)?;
    if let Some(exit_note) = exit_note {
        if !matches!(call.event.moment, Moment::Start(_) | Moment::Prompt(_) | Moment::ToolDone) {
            return Ok(());
        }
        call.say(Reply::Context(&exit_note))?;
    }
    if hailer.home.marker(key)?.is_none() {
        return Ok(());
    }
    forget_session(hailer, key)
}

/// Carries a name over `/clear`, or binds the one that the session was given. False if there is neither.
fn name_new_session(hailer: &mut Hailer, call: &mut HookCall, start: Start) -> Result<bool> {
    let session = call.session();
    let process = session.process.as_ref().filter(|_| start == Start::Cleared);
    let injected = process
        .map(|process| hailer.store.read()?.agent_in_process(process))
        .transpose()?
        .flatten();
    if let Some(agent) = injected {
        let earlier = hailer.write(|work| {
            let earlier = work.binding(agent.id)?;
            attach(work, &agent, &session).map(|()| earlier)
        })?;
        earlier.iter().try_for_each(|earlier| forget_session(hailer, &earlier.session.key))?;
        return brief(hailer, call, &agent).map(|()| true);
    }
    let given = match call.given_name {
        _ if start == Start::Compacted => return Ok(false),
        Some(given) => given.to_owned(),
        None if call.makes_up_name => make_up_name(hailer, &session)?.to_string(),
        None => return Ok(false),
    };
    let registered = given
        .parse::<AgentName>()
        .and_then(|name| hailer.register(&name, Some(&session), &session.cwd, false));
    let agent = hailer.store.read()?.agent_of(&session.key)?;
    match (registered, agent) {
        (Ok(_), Some(agent)) => brief(hailer, call, &agent)?,
        (Ok(_), None) => {}
        (Err(refusal), _) => {
            warn!(target: "HAILER_NAME", "{refusal}");
            let text = format!(
                "[hailer] HAILER_NAME was not used, so this session has no name: {refusal}. Tell your user."
            );
            call.say(Reply::Context(&text))?;
        }
    }
    Ok(true)
}

pub(super) fn end(
    hailer: &mut Hailer,
    call: &HookCall,
    agent: &Agent,
    binding: &Binding,
) -> Result<()> {
    // Such a client also ends a session as it resumes it, and starts it only at the next prompt. Whether
    // it is open is left to observation.
    if call.event.outlives_its_window() {
        return hailer.write(|work| work.changed(agent.id).and_then(|()| work.wake_soon(agent.id)));
    }
    let (ending, bound) = (call.session().process, &binding.session.process);
    if ending.is_some() && bound.is_some() && ending != *bound {
        return Ok(());
    }
    hailer.write(|work| {
        if work.binding(agent.id)?.as_ref() == Some(binding) {
            work.end_session(agent.id, work.now)?;
        }
        work.changed(agent.id)?;
        work.wake_soon(agent.id)
    })
}
