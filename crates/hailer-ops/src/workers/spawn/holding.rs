//! Proving what holds an agent, and ending it. `respawn` and `stop` go through the same proofs.

use std::time::{Duration, Instant};

use hailer_core::agent::session::{ProcessId, Session};
use hailer_core::agent::status::{Liveness, State, Status};
use hailer_core::wake::typing::at_keyboard;
use hailer_core::{AgentName, Config, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::launch::{BackgroundJob, Environment, LaunchSpec, launcher};
use hailer_host::os::process::liveness;
use hailer_host::registry::adapter;
use hailer_host::terminal::owned_process::OwnedProcess;
use hailer_store::Agent;

use super::callers_environment;
use super::launch::unnamed_launch;
use crate::agents::identity::named;
use crate::agents::observe::observe;
use crate::{Hailer, Result};

const PROOF_WAIT: Duration = Duration::from_secs(15);

pub(super) enum Holder {
    Pane(OwnedProcess, Box<LaunchSpec>),
    Job(BackgroundJob),
    /// Its client has gone, and so has its pane or the proof of it. `env` is what its next session gets.
    Nothing {
        launch_spec: Box<LaunchSpec>,
        env: Environment,
    },
}

/// An agent, with fresh proof of where it runs or ran.
pub(super) struct Holding {
    pub agent: Agent,
    pub session: Session,
    pub status: Status,
    pub holder: Holder,
}

impl Holding {
    /// Its client, if that is alive.
    pub fn process(&self) -> Option<ProcessId> {
        match &self.holder {
            Holder::Pane(owned, _) => owned.client.as_ref().map(|client| client.id()),
            Holder::Job(job) => job.worker.as_ref().map(|worker| worker.id()),
            Holder::Nothing { .. } => None,
        }
    }

    pub fn place(&self) -> String {
        match &self.holder {
            Holder::Pane(owned, _) => owned.pane.label(),
            Holder::Job(job) => format!("background job {}", job.id),
            Holder::Nothing { .. } => "a new pane".to_owned(),
        }
    }

    /// What its next session gets.
    pub fn environment(&self) -> Environment {
        match &self.holder {
            Holder::Pane(_, launch_spec) => launch_spec.environment(),
            Holder::Job(BackgroundJob { env, .. }) | Holder::Nothing { env, .. } => env.clone(),
        }
    }

    /// Refuses to cut a turn short, or to take a pane from under a person.
    pub fn require_at_rest(&self, config: &Config) -> Result<()> {
        let (name, mut works) = (&self.agent.name, self.status.state == State::Busy);
        if let Holder::Pane(owned, _) = &self.holder {
            let view = owned.view()?;
            if at_keyboard(view.last_key, config) {
                return Err(refusal!(AtKeyboard, "someone is typing in {name}'s pane")
                    .hint("wait for them, or add --force-busy"));
            }
            let tui = adapter(self.session.key.client).tui();
            works |=
                owned.client.is_some() && tui.is_some_and(|tui| tui.read(&view.screen).spinner);
        }
        if works {
            return Err(refusal!(Busy, "{name} is busy")
                .hint("wait for its turn to end, or add --force-busy to cut that short"));
        }
        Ok(())
    }

    /// Ends its client, and returns a warning if a turn may run on unseen.
    pub fn end(&self, config: &Config, keep_pane: bool) -> Result<Option<String>> {
        match &self.holder {
            Holder::Pane(owned, _) => owned.end_client(config.respawn_kill_after, keep_pane)?,
            Holder::Job(job) => job.end()?,
            Holder::Nothing { .. } => return Ok(None),
        }
        let interrupted = launcher(self.session.key.client).interrupt(&self.session);
        Ok(interrupted.err().map(|why| format!("its last turn may still be running: {why}")))
    }
}

/// There is no way round this proof.
pub(super) fn prove_holding(hailer: &mut Hailer, name: &AgentName) -> Result<Holding> {
    let agent = named(&hailer.store.read()?, name)?;
    let seen = observe(hailer, &agent)?;
    let (status, anew) = (seen.observed.status, format!("`hailer spawn {name}` starts it anew"));
    let Some(session) = seen.binding.map(|binding| binding.session) else {
        return Err(refusal!(NoSession, "no session holds the name '{name}'").hint(anew));
    };
    if status.source == hailer_core::agent::status::Source::Run {
        return Err(refusal!(InRun, "{name} is {status}, which has its conversation")
            .hint("wait for it, or end it with `hailer runs cancel ID`"));
    }
    let unseen = || refusal!(NoShell, "hailer never saw how it was started");
    let noted =
        hailer.home.launch_spec(name).filter(|launch_spec| launch_spec.session == session.key);
    // A job that was later resumed in a terminal still has its record.
    let job = BackgroundJob::of(&hailer.home, &session)
        .filter(|job| job.worker.is_some() || noted.as_ref().is_none_or(|it| it.shell.is_none()));
    let in_pane = || {
        if status.state.is_gone() {
            let launch_spec = noted.clone().ok_or_else(unseen)?;
            return Ok(Holder::Pane(OwnedProcess::of_dead(&launch_spec)?, launch_spec.into()));
        }
        let owned = OwnedProcess::of_live(&session)?;
        let read = |client| LaunchSpec::of_process(&hailer.home, name, &session, client);
        let launch_spec = owned.client.as_ref().and_then(read).ok_or_else(unseen)?;
        Ok(Holder::Pane(owned, launch_spec.into()))
    };
    let holder = job.map(Holder::Job).map_or_else(in_pane, Ok).map_err(|why: Refusal| {
        let message =
            format!("{name} is {}, and its terminal cannot be found: {why}", status.state);
        let hint = if status.state.is_gone() { Some(anew) } else { why.hint };
        Refusal { code: why.code, message, hint }
    })?;
    Ok(Holding { agent, session, status, holder })
}

/// The agent, if its client ran in a terminal and has gone for certain. No key of its own was kept, so it gets the caller's.
pub(super) fn without_holder(
    hailer: &mut Hailer,
    caller: &Caller,
    name: &AgentName,
) -> Result<Option<Holding>> {
    let Some(agent) = hailer.store.read()?.agent_named(name)? else { return Ok(None) };
    let seen = observe(hailer, &agent)?;
    let (status, session) = (seen.observed.status, seen.binding.map(|it| it.session));
    let Some((session, launch_spec)) =
        session.zip(hailer.home.launch_spec(name)).filter(|(session, it)| {
            it.session == session.key
                && (it.in_terminal || it.shell.is_some())
                && liveness(&it.process) == Liveness::Gone
        })
    else {
        return Ok(None);
    };
    if !status.state.is_gone() || unnamed_launch(hailer, name)?.is_some() {
        return Ok(None);
    }
    let mut env = callers_environment(hailer, caller)?;
    env.extend(launch_spec.env.clone());
    Ok(Some(Holding {
        agent,
        session,
        status,
        holder: Holder::Nothing { launch_spec: launch_spec.into(), env },
    }))
}

/// Waits until a new session's pane can be proven, which may take its client's title. Returns a warning if it cannot.
pub(super) fn await_proof(hailer: &mut Hailer, name: &AgentName) -> Option<String> {
    let start = Instant::now();
    loop {
        let why = prove_holding(hailer, name).err()?;
        if start.elapsed() >= PROOF_WAIT.min(hailer.config.spawn_timeout) {
            return Some(format!(
                "until this changes, it cannot be supervised, respawned or stopped: {why}"
            ));
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
