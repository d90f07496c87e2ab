//! `stop`: ends an agent's client. Its name, rooms and mail stay.

use hailer_core::agent::session::Session;
use hailer_core::agent::status::Source;
use hailer_core::{AgentName, refusal};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::launch::{LaunchSpec, Launched, Leftovers, Worktree};
use hailer_host::terminal::owned_process;
use tracing::{info, warn};

use super::deferred_action::{DeferredAction, send_deferred_action};
use super::holding::{Holder, Holding, prove_holding};
use super::launch::unnamed_launch;
use super::remote::stop_remote;
use super::request::Stopped;
use super::respawn::{is_own_session, untouched};
use super::{LOCK_WAIT, lock_name, refuse_in_sandbox};
use crate::agents::identity::{Me, named};
use crate::agents::observe::observe;
use crate::remote::requests::Stop;
use crate::workers::runs::stop::end_work;
use crate::{Hailer, Result};

impl Stopped {
    fn nothing(name: &AgentName) -> Self {
        Self {
            name: name.clone(),
            pid: None,
            scheduled: false,
            closed_pane: false,
            teammate_left: false,
            worktree: None,
            worktree_kept: None,
            leftovers: Leftovers::default(),
            unread: 0,
            warnings: Vec::new(),
        }
    }
}

impl Hailer {
    pub fn stop(&mut self, caller: &Caller, request: &Stop) -> Result<Stopped> {
        if let Some(stopped) = stop_remote(self, caller, request)? {
            return Ok(stopped);
        }
        let name = &request.name;
        refuse_in_sandbox(self).map_err(untouched)?;
        if name.is_reserved() {
            return Err(refusal!(ReservedName, "'{name}' cannot be stopped")
                .hint("name an agent; `hailer who` lists them"));
        }
        let tx = self.store.read()?;
        let by = Me::of(&tx, caller)?.name;
        // The worktree of a name that has been unregistered can still be removed.
        if self.home.worktree(name).is_none() {
            named(&tx, name)?;
        }
        drop(tx);
        let _lock = lock_name(&self.home, name, LOCK_WAIT).map_err(untouched)?;
        let work = end_work(self, caller, name, request.force_busy)?;
        if !is_own_session(self, caller, name)? {
            let mut stopped = stop_now(self, request, &by)?;
            stopped.teammate_left = work.teammate_left;
            stopped.warnings.extend(work.warnings);
            return Ok(stopped);
        }
        let process = prove_holding(self, name).map_err(untouched)?.process();
        send_deferred_action(self, &DeferredAction::Stop { request: request.clone(), process })?;
        Ok(Stopped { scheduled: true, ..Stopped::nothing(name) })
    }
}

/// The caller holds the name's lock.
pub(super) fn stop_now(hailer: &mut Hailer, request: &Stop, by: &AgentName) -> Result<Stopped> {
    let (name, mut stopped) = (&request.name, Stopped::nothing(&request.name));
    let known = hailer.store.read()?.agent_named(name)?;
    if let Some(agent) = known {
        let seen = observe(hailer, &agent)?;
        let holding = match prove_holding(hailer, name) {
            Err(_)
                if seen.observed.status.state.is_gone()
                    || seen.observed.status.source == Source::Run =>
            {
                None
            }
            held => Some(held.map_err(untouched)?),
        };
        let rests = holding.as_ref().map(|it| it.require_at_rest(&hailer.config));
        let may_close = match rests {
            Some(Err(_)) if request.force_busy => true,
            // A person may be using the shell that a dead agent left.
            Some(Err(_)) if seen.observed.status.state.is_gone() => false,
            rests => rests.transpose().map_err(untouched)?.is_some(),
        };
        hailer.home.forget_supervision(name)?;
        mark_stopped(&hailer.home, name, holding.as_ref())?;
        if let Some(holding) = &holding {
            stopped.pid = holding.process().map(|process| process.pid);
            stopped.warnings.extend(holding.end(&hailer.config, false)?);
            if let Holder::Pane(owned, launch_spec) = &holding.holder
                && may_close
                && launch_spec.launched.as_ref().is_some_and(|launched| launched.own_pane)
            {
                stopped.closed_pane = owned.close(hailer.config.respawn_kill_after)?;
            }
        }
        if let Some(launched) = unnamed_launch(hailer, name)?.filter(|_| holding.is_none()) {
            owned_process::close(&launched.wrapper, hailer.config.respawn_kill_after)?;
            stopped.pid = Some(launched.wrapper.pid);
        }
        let ended = seen.binding.map(|binding| binding.session.key);
        stopped.unread = hailer.write(|work| {
            let is_open = |it: &hailer_core::agent::session::Binding| {
                it.ended_at.is_none() && Some(&it.session.key) == ended.as_ref()
            };
            if work.binding(agent.id)?.as_ref().is_some_and(is_open) {
                work.end_session(agent.id, work.now)?;
            }
            work.changed(agent.id)?;
            work.wake_soon(agent.id)?;
            Ok(work.unread_mail(agent.id)?.len())
        })?;
        hailer.keep_daemon_if_needed();
        info!(about = %name, "stopped by {by}");
    }
    stopped.worktree = hailer.home.worktree(name);
    stopped.worktree_kept = match &stopped.worktree {
        Some(worktree) if request.clean => {
            let cleaned = clean_worktree(hailer, name, worktree);
            let kept = cleaned.map(|left| stopped.leftovers = left).err().map(|it| it.message);
            if kept.is_none() && worktree.own_branch && worktree.has_branch() {
                stopped.warnings.push(format!(
                    "the branch {} stays, as the main checkout lacks its commits; a new worktree for {name} starts from it",
                    worktree.branch
                ));
            }
            kept
        }
        Some(_) => Some("--clean removes it".to_owned()),
        None if request.clean => {
            stopped
                .warnings
                .push(format!("hailer made no worktree for {name}, so it removed none"));
            None
        }
        None => None,
    };
    Ok(stopped)
}

/// Done before the signal, so that no watch takes the end for a crash.
fn mark_stopped(home: &Home, name: &AgentName, holding: Option<&Holding>) -> Result<()> {
    let launch_spec = match holding.map(|holding| &holding.holder) {
        Some(Holder::Pane(_, launch_spec)) => Some(LaunchSpec::clone(launch_spec)),
        _ => home.launch_spec(name),
    };
    home.forget_prompt(name)?;
    launch_spec.map_or(Ok(()), |it| home.set_launch_spec(name, &LaunchSpec { stopped: true, ..it }))
}

/// The error says why the worktree stays.
fn clean_worktree(hailer: &mut Hailer, name: &AgentName, worktree: &Worktree) -> Result<Leftovers> {
    let keep = |why: String| Err(refusal!(WorktreeKept, "{why}"));
    worktree.require_merged()?;
    let is_inside = |session: &Session| session.cwd.starts_with(&worktree.path);
    let bindings = hailer.store.read()?.open_bindings()?;
    for binding in bindings.iter().filter(|binding| is_inside(&binding.session)) {
        let user = hailer.store.read()?.agent_of(&binding.session.key)?;
        if let Some(user) = user
            && !observe(hailer, &user)?.observed.status.state.is_gone()
        {
            return keep(format!("{} is at work in it", user.name));
        }
    }
    let tx = hailer.store.read()?;
    for agent in tx.agents()? {
        let stands_by =
            tx.role(agent.id)?.and_then(|it| it.standby).is_some_and(|it| it.left_at.is_none());
        let holder = tx.binding(agent.id)?.map(|binding| binding.session.key);
        let means = hailer.home.means(&agent.name, holder.as_ref());
        if means.is_some_and(|it| it.folder().starts_with(&worktree.path))
            && (stands_by || !tx.open_runs(Some(agent.id))?.is_empty())
        {
            return keep(format!("{} is at work in it", agent.name));
        }
    }
    drop(tx);
    if hailer.store.read()?.agent_named(name)?.is_none()
        && Launched::read(&hailer.home, name).is_some_and(|it| it.is_running())
    {
        return keep(format!("the client that was started as {name} still runs in it"));
    }
    remove_worktree(hailer, name, worktree)
}

/// The log keeps the place of what was set aside, in case nobody reads the output.
pub(super) fn remove_worktree(
    hailer: &Hailer,
    name: &AgentName,
    worktree: &Worktree,
) -> Result<Leftovers> {
    let left = worktree.remove(hailer.now())?;
    let line = format!("removed its worktree.{left}").replace('\n', " ");
    info!(about = %name, "{line}");
    hailer.home.forget_worktree(name).unwrap_or_else(|fault| warn!(target: "stop", "{fault}"));
    Ok(left)
}
