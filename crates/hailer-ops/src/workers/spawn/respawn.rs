//! `respawn`: prove the place, refuse what is unwise, build the line, end the client, start its successor
//! there, and confirm that it has the name.

use hailer_core::time::rough;
use hailer_core::worker::launch::kickoff::Cause;
use hailer_core::worker::launch::{Flags, kickoff};
use hailer_core::{AgentName, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::launch::{
    Issued, LaunchFile, LaunchSpec, Order, launcher, require_program, shell_line,
};
use serde::{Deserialize, Serialize};
use tracing::info;

use super::arrival::{Arrival, Until, await_arrival};
use super::deferred_action::{DeferredAction, send_deferred_action};
use super::holding::{Holder, Holding, prove_holding};
use super::launch::{Launch, give_task, leave_note, with_long_prompt};
use super::remote::respawn_remote;
use super::request::{Respawned, Stage};
use super::revive::report_about;
use super::{LOCK_WAIT, Progress, at_home, check_prompt, lock_name, require_leave_to_start};
use crate::agents::identity::{Me, named};
use crate::remote::requests::Respawn;
use crate::{Hailer, Result};

/// A respawn, and on whose word.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Replacement {
    pub request: Respawn,
    pub by: AgentName,
    /// Nobody asked for this one, and it has been counted already.
    pub automatic: bool,
}

/// A respawn that may go ahead.
pub(super) struct Prepared {
    holding: Holding,
    launch: Launch,
    /// What would be reported of it now.
    outline: Respawned,
}

impl Replacement {
    fn cause(&self) -> Cause {
        match (self.request.resume, self.automatic) {
            (true, true) => Cause::Recovered,
            (true, false) => Cause::Resumed,
            (false, _) => Cause::Replaced,
        }
    }

    fn kickoff(&self) -> String {
        kickoff::compose(&self.request.name, &self.by, self.cause(), self.request.prompt.is_some())
    }
}

pub(super) fn untouched(refusal: Refusal) -> Refusal {
    refusal.so("nothing was changed")
}

impl Hailer {
    /// Returns once the new session has the name, unless the request or [`Stage`] says otherwise.
    pub fn respawn(
        &mut self,
        caller: &Caller,
        request: &Respawn,
        progress: Progress,
    ) -> Result<Respawned> {
        if let Some(respawned) = respawn_remote(self, caller, request)? {
            return Ok(respawned);
        }
        require_leave_to_start(self, caller).map_err(untouched)?;
        check_prompt(self, request.prompt.as_deref()).map_err(untouched)?;
        let tx = self.store.read()?;
        named(&tx, &request.name)?;
        request.report_to.iter().try_for_each(|to| named(&tx, to).map(drop)).map_err(untouched)?;
        let by = Me::of(&tx, caller)?.name;
        drop(tx);
        let is_own = is_own_session(self, caller, &request.name)?;
        let mut order = Replacement { request: request.clone(), by, automatic: false };
        if is_own {
            order.by = request.name.clone();
            order.request.force_busy = true;
        }
        let lock = (!request.dry_run).then(|| lock_name(&self.home, &request.name, LOCK_WAIT));
        let _lock = lock.transpose().map_err(untouched)?;
        let prepared = prepare_respawn(self, &order).map_err(untouched)?;
        if request.dry_run {
            Ok(prepared.outline)
        } else if is_own {
            (order.request.no_wait, order.request.force_busy) = (false, request.force_busy);
            let process = prepared.holding.process();
            send_deferred_action(self, &DeferredAction::Replace { order, process })?;
            Ok(Respawned { stage: Stage::Scheduled, ..prepared.outline })
        } else {
            replace(self, &order, prepared, Some(caller), progress)
        }
    }
}

/// True if the caller runs inside the session that holds the name, and so would end with it.
pub(super) fn is_own_session(
    hailer: &mut Hailer,
    caller: &Caller,
    name: &AgentName,
) -> Result<bool> {
    let holder = caller.session.as_ref().map(|key| hailer.store.read()?.agent_of(key));
    Ok(holder.transpose()?.flatten().is_some_and(|agent| agent.name == *name))
}

/// Every proof and refusal, and the launch line. It changes nothing.
pub(super) fn prepare_respawn(hailer: &mut Hailer, order: &Replacement) -> Result<Prepared> {
    let (request, name) = (&order.request, &order.request.name);
    let cooldown =
        hailer.home.restarts(name).and_then(|it| it.cooldown(&hailer.config, hailer.now()));
    if let Some(left) = cooldown.filter(|_| !request.ignore_cooldown) {
        let ago = rough(hailer.config.respawn_cooldown - left);
        return Err(refusal!(Cooldown, "{name} was respawned {ago} ago")
            .hint(format!("wait {}, or add --ignore-cooldown", rough(left))));
    }
    let first = prove_holding(hailer, name)?;
    let launch = relaunch(hailer, &first, request.resume)?;
    // Asking a client for its version takes time, and the proof must be fresh.
    let holding = prove_holding(hailer, name)?;
    if holding.session.key != first.session.key || holding.process() != first.process() {
        return Err(
            refusal!(PaneChanged, "{name} changed as it was looked at").hint("run this again")
        );
    }
    if !request.force_busy {
        holding.require_at_rest(&hailer.config)?;
    }
    let outline = Respawned {
        name: name.clone(),
        stage: Stage::Planned,
        resumed: request.resume,
        place: holding.place(),
        old_pid: holding.process().map(|process| process.pid),
        shell_pid: match &holding.holder {
            Holder::Pane(owned, _) => owned.shell.as_ref().map(|shell| shell.pid),
            Holder::Job(_) => None,
        },
        old_session: holding.session.key.clone(),
        session: None,
        cwd: launch.order.cwd.clone(),
        launch_line: shell_line(&launch.line.with(&order.kickoff()))?,
        task: None,
        warnings: Vec::new(),
    };
    Ok(Prepared { holding, launch, outline })
}

/// The command that starts it as it was started before, with what its user has chosen since.
pub(super) fn relaunch(hailer: &Hailer, holding: &Holding, resume: bool) -> Result<Launch> {
    let (name, session) = (&holding.agent.name, &holding.session);
    let (client, env) = (session.key.client, at_home(hailer, holding.environment()));
    if resume && !launcher(client).can_resume(session) {
        return Err(refusal!(NoConversation, "{name} has no conversation to resume")
            .hint("leave out --resume"));
    }
    let (program, flags, cwd, wraps) = match &holding.holder {
        Holder::Pane(owned, launch_spec) => {
            owned.require_restartable().map_err(|why| match why.hint {
                Some(_) => why,
                None => why.hint(format!("use: hailer stop {name}, then: hailer spawn {name}")),
            })?;
            LaunchFile::command_for(&hailer.home, name)?;
            let left = launch_spec.as_left(&hailer.home, name, launch_spec.flags.clone(), resume);
            match launch_spec.launched.as_ref().filter(|launched| !launched.command.is_empty()) {
                Some(launched) => {
                    let own = launch_spec.flags.without(&launched.added);
                    let added = launcher(client).after_own(&own, &left).ok_or_else(|| {
                        let why = format!(
                            "{name}'s command gives it wider permissions than its user left it with"
                        );
                        refusal!(WiderPermissions, "{why}")
                            .hint(format!("use: hailer stop {name}, then: hailer spawn {name}"))
                    })?;
                    (launched.command.clone(), added, &launch_spec.cwd, true)
                }
                None => {
                    let program = require_program(&launch_spec.program.to_string_lossy(), &env)
                        .or_else(|_| require_program(client.as_str(), &env))?;
                    (vec![program], left, &launch_spec.cwd, false)
                }
            }
        }
        // With flags, `--resume` starts a copy of a job and not the job itself (2.1.358).
        Holder::Job(job) => {
            let flags = match hailer.home.launch_spec(name).filter(|it| it.session == session.key) {
                _ if resume => Flags::default(),
                Some(launch_spec) => {
                    launch_spec.as_left(&hailer.home, name, job.flags.clone(), false)
                }
                None => job.flags.clone(),
            };
            (
                vec![require_program(client.as_str(), &env)?, job.kind.option().to_owned()],
                flags,
                &job.cwd,
                false,
            )
        }
    };
    if !cwd.is_dir() || cwd.to_str().is_none() {
        return Err(refusal!(NoFolder, "its folder {cwd:?} is gone, or is not UTF-8")
            .hint(format!("stop it, and start it elsewhere: hailer spawn {name} --dir DIR")));
    }
    let resume = resume.then(|| session.key.id.clone());
    let order = Order { program, is_custom: wraps, flags, resume, cwd: cwd.clone(), env };
    Launch::new(name, Some(client), order, wraps)
}

/// The caller holds the name's lock. With no `caller`, a prompt is the agent's own note.
pub(super) fn replace(
    hailer: &mut Hailer,
    order: &Replacement,
    prepared: Prepared,
    caller: Option<&Caller>,
    progress: Progress,
) -> Result<Respawned> {
    let name = &order.request.name;
    let Respawned { place, old_pid, old_session, .. } = &prepared.outline;
    let was = old_pid.map_or_else(|| "it is dead".to_owned(), |pid| format!("ending pid {pid}"));
    let line = format!("respawn by {} in {place}: {was}, session {}", order.by, old_session.id);
    info!(about = %name, "{line}");
    let replaced = take_place(hailer, order, prepared, caller, progress);
    if let Err(refusal) = &replaced {
        info!(about = %name, "respawn failed: {refusal}");
    }
    replaced
}

fn take_place(
    hailer: &mut Hailer,
    order: &Replacement,
    Prepared { holding, launch, mut outline }: Prepared,
    caller: Option<&Caller>,
    progress: Progress,
) -> Result<Respawned> {
    let (request, name) = (&order.request, &order.request.name);
    if !order.automatic {
        let mut restarts = hailer.home.restarts(name).unwrap_or_default();
        restarts.record(false, &hailer.config, hailer.now());
        hailer.home.set_restarts(name, &restarts)?;
    }
    if let Holder::Pane(_, launch_spec) = &holding.holder {
        // If its successor fails to start, this is the proof for another try.
        launch_spec.note_mode(&hailer.home, name);
        let replaced_at = holding.process().map(|_| hailer.now());
        hailer
            .home
            .set_launch_spec(name, &LaunchSpec { replaced_at, ..LaunchSpec::clone(launch_spec) })?;
    }
    outline.old_pid.iter().for_each(|pid| progress(&format!("Ending {name} (pid {pid})")));
    outline.warnings.extend(holding.end(&hailer.config, true)?);
    if let Some(caller) = caller {
        outline.task = give_task(hailer, caller, &launch, request.prompt.as_deref())?;
    } else {
        leave_note(hailer, name, request.prompt.as_deref())?;
    }
    let kickoff = with_long_prompt(hailer, &launch, order.kickoff(), request.prompt.as_deref())?;
    let mut arrival = launch.arrival(kickoff, hailer.now());
    outline.launch_line = shell_line(&launch.line.with(&arrival.kickoff))?;
    progress(&format!("Starting {name} again"));
    let _issued =
        restart_in(&hailer.home, &holding.holder, &launch, &mut arrival).map_err(|refusal| {
            let message = format!("{name} has ended, and was not started again: {refusal}");
            Refusal { message, ..refusal }
        })?;
    outline.place = arrival.job().map_or(outline.place, |_| arrival.place());
    if request.no_wait {
        await_arrival(hailer, &mut arrival, Until::Running, progress)?;
        send_deferred_action(
            hailer,
            &DeferredAction::Await { order: order.clone(), arrival: arrival.into() },
        )?;
        return Ok(Respawned { stage: Stage::Started, ..outline });
    }
    let session = await_arrival(hailer, &mut arrival, Until::Named, progress)?;
    report_ready(hailer, order, &arrival, true)?;
    Ok(Respawned { stage: Stage::Ready, session, ..outline })
}

fn restart_in(
    home: &Home,
    holder: &Holder,
    launch: &Launch,
    arrival: &mut Arrival,
) -> Result<Option<Issued>> {
    launch.line.prepare(&launch.order.cwd)?;
    let Holder::Pane(owned, launch_spec) = holder else {
        return launch.start_job(arrival).map(|()| None);
    };
    // The old wrapper must have written its exit code before the new launch file clears that.
    launch_spec.exit_code(home, &launch.name);
    let own_pane = launch_spec.launched.as_ref().is_some_and(|launched| launched.own_pane);
    let launch_file = launch.launch_file(&arrival.kickoff, owned.shell.is_none(), own_pane);
    let launch_file = LaunchFile { with_shells: owned.client.is_none(), ..launch_file };
    let issued = launch_file.issue(home, &launch.name)?;
    arrival.shell.clone_from(&owned.shell);
    owned.start(&LaunchFile::command_for(home, &launch.name)?).map(|()| Some(issued))
}

/// Tells `--report-to`; or else, unless a task will, the caller, who is not woken if it has `waited`.
pub(super) fn report_ready(
    hailer: &mut Hailer,
    order: &Replacement,
    arrival: &Arrival,
    waited: bool,
) -> Result<()> {
    let Replacement { request, by, .. } = order;
    let how = if request.resume { "its conversation" } else { "a fresh session" };
    let text = format!("{} is ready in {}, with {how}.", request.name, arrival.place());
    info!(about = %request.name, "{text}");
    let knows = *by == request.name || request.prompt.is_some() || (waited && by.is_reserved());
    match &request.report_to {
        Some(to) => report_about(hailer, &request.name, to, &text, order.automatic),
        None if knows => Ok(()),
        None => report_about(hailer, &request.name, by, &text, waited),
    }
}
