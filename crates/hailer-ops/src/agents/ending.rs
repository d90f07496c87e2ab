//! How a session's end is named and dated. An end that hailer caused is no death: it is put on record
//! before the signal, and every status reads that.

use hailer_core::agent::session::Session;
use hailer_core::agent::status::{Liveness, State, Status};
use hailer_core::time::between;
use hailer_core::{AgentName, Timestamp};
use hailer_host::home::Home;
use hailer_host::launch::{LaunchSpec, Launched};
use hailer_host::os::process;
use hailer_store::AgentId;

use crate::Hailer;

/// Takes down that the client is alive, or dates its end no earlier than the last look that saw it so.
pub(super) fn dated(
    home: &Home,
    agent: AgentId,
    process: Liveness,
    status: Status,
    now: Timestamp,
) -> Status {
    if status.state.is_gone() {
        let seen = home.last_alive(agent.0).filter(|&at| at <= now);
        return Status { since: status.since.max(seen), ..status };
    }
    if process == Liveness::Alive {
        home.note_alive(agent.0, now);
    }
    status
}

/// The status, with `offline` for `dead` if a stop or a respawn ended the session.
pub(super) fn unless_meant(
    hailer: &Hailer,
    name: &AgentName,
    session: &Session,
    status: Status,
) -> Status {
    match (status.state == State::Dead).then(|| why_ended(hailer, name, session)).flatten() {
        Some(why) => Status { state: State::Offline, ..status }.because(why),
        None => status,
    }
}

/// A respawn explains it only while a successor may come. One that has failed leaves a dead agent.
fn why_ended(hailer: &Hailer, name: &AgentName, session: &Session) -> Option<&'static str> {
    const RESPAWN: &str = "it is being respawned";
    let launch_spec = hailer.home.launch_spec(name)?;
    // A successor's launch spec is written a moment before it has the name.
    if process::liveness(&launch_spec.process) == Liveness::Alive {
        return hailer.home.is_being_replaced(name).then_some(RESPAWN);
    }
    if launch_spec.session != session.key {
        return None;
    }
    if launch_spec.stopped {
        return Some("it was stopped");
    }
    let is_under_way = launch_spec.replaced_at.is_some() && hailer.home.is_being_replaced(name);
    (is_under_way || successor_starts(hailer, name, &launch_spec)).then_some(RESPAWN)
}

/// True while its successor runs and still has time to get the name, whether or not anyone waits for that.
pub(crate) fn successor_starts(
    hailer: &Hailer,
    name: &AgentName,
    launch_spec: &LaunchSpec,
) -> bool {
    let time = hailer.config.respawn_kill_after + hailer.config.spawn_timeout;
    launch_spec.replaced_at.is_some_and(|at| between(at, hailer.now()) < time)
        && Launched::read(&hailer.home, name).is_some_and(|it| it.is_running())
}

/// How a session was launched, if it has gone together with its terminal and nobody is known to have meant that.
pub(crate) fn stranded(home: &Home, name: &AgentName, session: &Session) -> Option<LaunchSpec> {
    home.launch_spec(name).filter(|it| {
        it.session == session.key
            && it.in_terminal
            && !it.stopped
            && it.has_lost_its_pane()
            && home.left_by(name).as_ref() != Some(&it.process)
            && it.exit_code(home, name) != Some(0)
    })
}
