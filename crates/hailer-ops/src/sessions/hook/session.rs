//! The hooks that keep a name with its conversation: start, resume, `/clear`, compaction and end.

use hailer_core::Refusal;
use hailer_core::agent::hook::{Moment, Reply, Start};
use hailer_core::agent::session::{Binding, Session};
use hailer_core::agent::status::Liveness;
use hailer_host::registry::adapter;
use hailer_store::Agent;
use tracing::warn;

use super::HookCall;
use crate::agents::briefing;
use crate::agents::observe::observe;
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
    brief(hailer, call, agent, None)
}

/// No mail is handed over here, because a session that has only started calls no model. It is rung instead.
fn brief(
    hailer: &mut Hailer,
    call: &mut HookCall,
    agent: &Agent,
    refused: Option<&Refusal>,
) -> Result<()> {
    hailer.world.note_desk(&hailer.home);
    let (event, now) = (call.event, hailer.world.now());
    let (briefing, binding) = hailer.write(|work| {
        let marker = work.home.ensure_marker(&event.key)?;
        marker.set_stamp(event.stamp(marker.stamp(), now))?;
        if !adapter(event.key.client).hears_start_hook() {
            briefing::brief_by_mail(work, agent)?;
        }
        Ok((briefing::briefing(work, agent)?, work.binding(agent.id)?))
    })?;
    let preflight = binding
        .map(|binding| gate::preflight(hailer, agent, &binding.session))
        .transpose()?
        .flatten();
    let context = &[briefing].into_iter().chain(preflight).collect::<Vec<_>>().join("\n");
    if event.moment == Moment::Start(Start::Compacted) {
        return call.say(Reply::Context(context));
    }
    let why = refused.map(|why| format!(" HAILER_NAME was not used: {why}.")).unwrap_or_default();
    let notice = &format!(
        "hailer: this session is '{}' in {}.{why}",
        agent.name.plain(),
        agent.project.name
    );
    call.say(Reply::Start { context, notice })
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

/// Gives a starting session the name of its window, the one that it was started with, or one that is made up.
/// False if there is none of those.
fn name_new_session(hailer: &mut Hailer, call: &mut HookCall, start: Start) -> Result<bool> {
    if start == Start::Compacted {
        return Ok(false);
    }
    let session = call.session();
    if let Some(agent) = agent_of_window(hailer, call, &session, start)? {
        let earlier = hailer.write(|work| {
            let earlier = work.binding(agent.id)?;
            attach(work, &agent, &session).map(|()| earlier)
        })?;
        earlier.iter().try_for_each(|earlier| forget_session(hailer, &earlier.session.key))?;
        return brief(hailer, call, &agent, None).map(|()| true);
    }
    let refused = call.given_name.and_then(|given| {
        let name = given.parse().and_then(|given| hailer.name_to_give(&session.cwd, &given));
        name.and_then(|name| hailer.register(&name, Some(&session), &session.cwd, false)).err()
    });
    refused.iter().for_each(|refusal| warn!(target: "HAILER_NAME", "{refusal}"));
    if (call.given_name.is_none() || refused.is_some()) && (call.makes_up_name)() {
        make_up_name(hailer, &session)?;
    }
    let agent = hailer.store.read()?.agent_of(&session.key)?;
    match (agent, refused) {
        (Some(agent), refused) => brief(hailer, call, &agent, refused.as_ref())?,
        (None, None) => return Ok(false),
        (None, Some(refusal)) => {
            let why = format!("HAILER_NAME was not used, so this session has no name: {refusal}.");
            let notice = &format!("hailer: {why} Tell it to run `hailer register NAME`.");
            call.say(Reply::Start { context: &format!("[hailer] {why}"), notice })?;
        }
    }
    Ok(true)
}

/// The agent whose window has gone on to this conversation, as it does on `/clear` or `/new`.
fn agent_of_window(
    hailer: &mut Hailer,
    call: &HookCall,
    session: &Session,
    start: Start,
) -> Result<Option<Agent>> {
    let process = session.process.as_ref().map(|it| hailer.store.read()?.agent_in_process(it));
    let Some(agent) = process.transpose()?.flatten() else { return Ok(None) };
    if start == Start::Cleared {
        return Ok(Some(agent));
    }
    let seen = observe(hailer, &agent)?;
    let has_left = seen.observed.status.state.is_gone()
        || seen.binding.is_some_and(|it| session.continues(&it.session));
    Ok((has_left && (call.given_name.is_some() || (call.makes_up_name)())).then_some(agent))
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
