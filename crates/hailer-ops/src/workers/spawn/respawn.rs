//! `respawn`: prove the place, refuse what is unwise, build the line, end the client, start its successor
//! there, and confirm that it has the name.

use hailer_core::time::rough;
use hailer_core::worker::launch::kickoff;
use hailer_core::worker::launch::kickoff::Cause;
use hailer_core::{AgentName, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::home::lock::Lock;
use hailer_host::identity::Caller;
use hailer_host::launch::{Issued, LaunchFile, LaunchSpec, launcher, shell_line};
use hailer_host::terminal::place::{Place, Placement};
use hailer_host::terminal::unlocated;
use serde::{Deserialize, Serialize};
use tracing::info;

use super::arrival::{Arrival, Until, await_arrival};
use super::deferred_action::{DeferredAction, send_deferred_action};
use super::handover::{hand_back, leave_brief};
use super::holding::{Holder, Holding, await_proof, prove_holding, without_holder};
use super::launch::{Launch, give_task, leave_note, with_long_prompt};
use super::plan::own_pane;
use super::relaunch::{Successor, relaunch};
use super::remote::respawn_remote;
use super::request::{Respawned, Stage};
use super::revive::report_about;
use super::{LOCK_WAIT, Progress, check_prompt, lock_name, require_leave_to_start};
use crate::agents::identity::{Me, named};
use crate::agents::usage::count_tokens;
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
    /// Where it starts, unless that is where it was.
    new_place: Option<Place>,
    /// What would be reported of it now.
    outline: Respawned,
}

impl Replacement {
    fn kickoff(&self, outline: &Respawned) -> String {
        let cause = match (outline.resumed, self.automatic) {
            _ if outline.handed_to.is_some() => Cause::HandedOver,
            (true, true) => Cause::Recovered,
            (true, false) => Cause::Resumed,
            (false, _) => Cause::Replaced,
        };
        kickoff::compose(&self.request.name, &self.by, cause, self.request.prompt.is_some())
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
        self.respawn_holding(caller, request, None, progress)
    }

    /// One after another. All count as being respawned from the start, so that nobody is told of those that are still down.
    pub fn respawn_each(
        &mut self,
        caller: &Caller,
        requests: &[Respawn],
        progress: Progress,
    ) -> Vec<Result<Respawned>> {
        let lock = |it: &Respawn| {
            (!it.dry_run && !it.name.is_remote())
                .then(|| lock_name(&self.home, &it.name, LOCK_WAIT).ok())
                .flatten()
        };
        let locks: Vec<_> = requests.iter().map(lock).collect();
        requests
            .iter()
            .zip(locks)
            .map(|(request, lock)| self.respawn_holding(caller, request, lock, progress))
            .collect()
    }

    fn respawn_holding(
        &mut self,
        caller: &Caller,
        request: &Respawn,
        lock: Option<Lock>,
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
        let lock = (!request.dry_run)
            .then(|| lock.map_or_else(|| lock_name(&self.home, &request.name, LOCK_WAIT), Ok));
        let _lock = lock.transpose().map_err(untouched)?;
        let prepared = prepare_respawn(self, &order, Some(caller)).map_err(untouched)?;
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

/// Only a `caller` who asks for it has a new pane opened.
fn find_holding(hailer: &mut Hailer, name: &AgentName, caller: Option<&Caller>) -> Result<Holding> {
    prove_holding(hailer, name).or_else(|refusal| {
        caller
            .map(|caller| without_holder(hailer, caller, name))
            .transpose()?
            .flatten()
            .ok_or(refusal)
    })
}

/// Every proof and refusal, and the launch line. It changes nothing.
pub(super) fn prepare_respawn(
    hailer: &mut Hailer,
    order: &Replacement,
    caller: Option<&Caller>,
) -> Result<Prepared> {
    let (request, name) = (&order.request, &order.request.name);
    let cooldown =
        hailer.home.restarts(name).and_then(|it| it.cooldown(&hailer.config, hailer.now()));
    if let Some(left) = cooldown.filter(|_| !request.ignore_cooldown) {
        let ago = rough(hailer.config.respawn_cooldown - left);
        return Err(refusal!(Cooldown, "{name} was respawned {ago} ago")
            .hint(format!("wait {}, or add --ignore-cooldown", rough(left))));
    }
    let first = find_holding(hailer, name, caller)?;
    let handed_to = request.client.filter(|&client| client != first.session.key.client);
    // One that went down before its first prompt has no conversation to lose.
    let has_none = matches!(first.holder, Holder::Nothing { .. })
        && !launcher(first.session.key.client).can_resume(&first.session);
    let successor = match handed_to {
        Some(client) if request.resume => {
            return Err(refusal!(
                NoConversation,
                "{client} cannot resume another client's conversation"
            )
            .hint("leave out --resume; the new session gets a brief of the old one"));
        }
        Some(client) => Successor::Other(client),
        None if request.resume && !has_none => Successor::Resumed,
        None => Successor::Fresh,
    };
    let launch = relaunch(hailer, &first, successor)?;
    let needs_pane = match first.holder {
        Holder::Pane(..) => false,
        Holder::Job(_) => handed_to.is_some(),
        Holder::Nothing { .. } => true,
    };
    let beside = || caller.map_or_else(|| Err(unlocated("nobody asked for it")), own_pane);
    let new_place = needs_pane
        .then(|| Place::choose(Placement::Window, caller.is_none(), beside()))
        .transpose()?;
    // Asking a client for its version takes time, and the proof must be fresh.
    let holding = find_holding(hailer, name, caller)?;
    if holding.session.key != first.session.key || holding.process() != first.process() {
        return Err(
            refusal!(PaneChanged, "{name} changed as it was looked at").hint("run this again")
        );
    }
    if !request.force_busy {
        holding.require_at_rest(&hailer.config)?;
    }
    let mut outline = Respawned {
        name: name.clone(),
        stage: Stage::Planned,
        resumed: successor == Successor::Resumed,
        handed_to,
        place: holding.place(),
        old_pid: holding.process().map(|process| process.pid),
        shell_pid: match &holding.holder {
            Holder::Pane(owned, _) => owned.shell.as_ref().map(|shell| shell.pid),
            Holder::Job(_) | Holder::Nothing { .. } => None,
        },
        old_session: holding.session.key.clone(),
        session: None,
        cwd: launch.order.cwd.clone(),
        launch_line: String::new(),
        task: None,
        warnings: Vec::new(),
    };
    outline.launch_line = shell_line(&launch.line.with(&order.kickoff(&outline)))?;
    Ok(Prepared { holding, launch, new_place, outline })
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
    Prepared { holding, launch, new_place, mut outline }: Prepared,
    caller: Option<&Caller>,
    progress: Progress,
) -> Result<Respawned> {
    let (request, name) = (&order.request, &order.request.name);
    if !order.automatic {
        let mut restarts = hailer.home.restarts(name).unwrap_or_default();
        restarts.record(false, &hailer.config, hailer.now());
        hailer.home.set_restarts(name, &restarts)?;
    }
    if let Holder::Pane(_, launch_spec) | Holder::Nothing { launch_spec, .. } = &holding.holder {
        // If its successor fails to start, this is the proof for another try.
        launch_spec.note_mode(&hailer.home, name);
        let replaced_at = holding.process().map(|_| hailer.now());
        hailer
            .home
            .set_launch_spec(name, &LaunchSpec { replaced_at, ..LaunchSpec::clone(launch_spec) })?;
    }
    outline.old_pid.iter().for_each(|pid| progress(&format!("Ending {name} (pid {pid})")));
    outline.warnings.extend(holding.end(&hailer.config, true)?);
    count_tokens(hailer, holding.agent.id)?;
    let brief = outline.handed_to.map(|_| leave_brief(hailer, &holding, &launch)).transpose()?;
    if let Some(caller) = caller {
        outline.task = give_task(hailer, caller, &launch, request.prompt.as_deref(), &[])?;
    } else {
        leave_note(hailer, name, request.prompt.as_deref())?;
    }
    let kickoff =
        with_long_prompt(hailer, &launch, order.kickoff(&outline), request.prompt.as_deref())?;
    let trust = request.trust || hailer.home.assignment(name).is_some_and(|it| it.trusts_folder);
    let mut arrival = Arrival { trust, ..launch.arrival(kickoff, hailer.now()) };
    outline.launch_line = shell_line(&launch.line.with(&arrival.kickoff))?;
    progress(&format!("Starting {name} again"));
    let _issued =
        restart_in(&hailer.home, (&holding.holder, new_place.as_ref()), &launch, &mut arrival)
            .map_err(|refusal| {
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
    let session = await_arrival(hailer, &mut arrival, Until::Named, progress).map_err(
        |failure| match brief {
            Some(brief) => hand_back(hailer, name, brief, failure),
            None => failure,
        },
    )?;
    if new_place.is_some() {
        outline.place = arrival.place();
    }
    outline.warnings.extend(await_proof(hailer, name));
    report_ready(hailer, order, &arrival, true)?;
    Ok(Respawned { stage: Stage::Ready, session, ..outline })
}

fn restart_in(
    home: &Home,
    (holder, new_place): (&Holder, Option<&Place>),
    launch: &Launch,
    arrival: &mut Arrival,
) -> Result<Option<Issued>> {
    launch.line.prepare(&launch.order.cwd)?;
    if let Some(place) = new_place {
        let issued = launch.launch_file(&arrival.kickoff, true, true).issue(home, &launch.name)?;
        return place
            .open(&launch.name, &LaunchFile::command_for(home, &launch.name)?)
            .map(|_| Some(issued));
    }
    let Holder::Pane(owned, launch_spec) = holder else {
        return launch.start_job(arrival).map(|()| None);
    };
    // The old wrapper must have written its exit code before the new launch file clears that.
    launch_spec.exit_code(home, &launch.name);
    let own_pane = launch_spec.launched.as_ref().is_some_and(|launched| launched.own_pane);
    let launch_file = launch.launch_file(&arrival.kickoff, owned.shell.is_none(), own_pane);
    let with_shells = owned.client.is_none() || launch_spec.hides_environment;
    let launch_file = LaunchFile { with_shells, ..launch_file };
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
    let how = match request.client.filter(|_| !request.resume) {
        Some(client) => format!("a fresh {client} session"),
        None if request.resume => "its conversation".to_owned(),
        None => "a fresh session".to_owned(),
    };
    let why =
        if order.automatic && request.resume { " It had ended, so hailer resumed it." } else { "" };
    let text = format!("{} is ready in {}, with {how}.{why}", request.name, arrival.place());
    info!(about = %request.name, "{text}");
    let knows = *by == request.name
        || by.is_hailer()
        || request.prompt.is_some()
        || (waited && by.is_reserved());
    match &request.report_to {
        Some(to) => report_about(hailer, &request.name, to, &text, order.automatic),
        None if knows => Ok(()),
        None => report_about(hailer, &request.name, by, &text, waited),
    }
}
