//! `spawn`: a new agent in a new place. All is checked before anything is made, and a spawn that fails
//! leaves nothing running.

use hailer_core::team::assignment::{Assignment, TokenBudget};
use hailer_core::worker::launch::kickoff;
use hailer_core::worker::launch::kickoff::Cause;
use hailer_core::{MessageId, Refusal};
use hailer_host::identity::Caller;
use hailer_host::launch::{LaunchFile, Launched, Order};
use hailer_host::terminal::owned_process;
use tracing::{info, warn};

use super::arrival::{Arrival, Until, await_arrival};
use super::holding::await_proof;
use super::launch::{Launch, give_task, with_long_prompt};
use super::plan::{Plan, plan_spawn, require_free};
use super::remote::spawn_remote;
use super::request::Spawned;
use super::stop::remove_worktree;
use super::{LOCK_WAIT, Progress, lock_name};
use crate::agents::identity::named;
use crate::mail::history;
use crate::remote::requests::Spawn;
use crate::{Hailer, Result};

/// What a spawn has made so far, and must undo if it fails.
#[derive(Default)]
struct Made {
    worktree: bool,
    name: bool,
    task: Option<MessageId>,
    arrival: Option<Arrival>,
}

impl Hailer {
    /// Returns once the new agent has its name.
    pub fn spawn(
        &mut self,
        caller: &Caller,
        request: &Spawn,
        progress: Progress,
    ) -> Result<Spawned> {
        if let Some(spawned) = spawn_remote(self, caller, request)? {
            return Ok(spawned);
        }
        let name = &request.name;
        let unstarted = |refusal: Refusal| refusal.so("nothing was started");
        let mut plan = plan_spawn(self, caller, request).map_err(unstarted)?;
        let _lock = lock_name(&self.home, name, LOCK_WAIT).map_err(unstarted)?;
        require_free(self, name).map_err(unstarted)?;
        let (origin, assignment, mut made) =
            (self.home.origin(name), self.home.assignment(name), Made::default());
        let mut spawned = start_planned(self, caller, request, &mut plan, &mut made, progress);
        match &mut spawned {
            Ok(it) => info!(about = %name, "spawned by {} in {}", plan.starter.name, it.place),
            Err(refusal) => {
                info!(about = %name, "spawn failed: {refusal}");
                let restored = match origin {
                    Some(origin) => self.home.set_origin(name, &origin),
                    None => self.home.forget_origin(name),
                };
                let restored = restored.and(match assignment {
                    Some(assignment) => self.home.set_assignment(name, &assignment),
                    None => self.home.forget_assignment(name),
                });
                if let Err(fault) = undo_spawn(self, caller, &plan, &made).and(restored) {
                    warn!(target: "spawn", "{fault}");
                }
                if let Some(worktree) = plan.worktree.as_ref().filter(|_| made.worktree) {
                    let path = worktree.path.display();
                    refusal.message += &match remove_worktree(self, name, worktree) {
                        Ok(left) => left.to_string(),
                        Err(why) => format!("\nKept its worktree {path}: {}.", why.message),
                    };
                }
            }
        }
        spawned
    }
}

fn start_planned(
    hailer: &mut Hailer,
    caller: &Caller,
    request: &Spawn,
    plan: &mut Plan,
    made: &mut Made,
    progress: Progress,
) -> Result<Spawned> {
    let name = &request.name;
    if let Some(worktree) = &plan.worktree {
        let Launch { client, order, wraps, .. } = &plan.launch;
        if !worktree.path.exists() {
            progress(&format!("Making a worktree on the branch {}", worktree.branch));
            let warnings = worktree.create(&order.cwd, request.branch.is_some())?;
            made.worktree = true;
            hailer.home.set_worktree(name, worktree)?;
            plan.warnings.extend(warnings.into_iter().chain(worktree.furnish(&order.cwd)));
        }
        let order = Order { cwd: worktree.place_of(&order.cwd), ..order.clone() };
        plan.launch = Launch::new(name, *client, order, *wraps)?;
    }
    let Plan { launch, starter, .. } = &*plan;
    made.name = hailer.store.read()?.agent_named(name)?.is_none();
    if made.name || launch.client.is_none() {
        hailer.register(name, None, &launch.order.cwd, false)?;
    }
    hailer.home.set_origin(name, &starter.origin(&hailer.config, hailer.now())?)?;
    assign(hailer, request, plan.returns)?;
    made.task = give_task(hailer, caller, launch, request.prompt.as_deref(), &request.after)?;
    let (prompt, resumed) = (
        request.prompt.as_deref().filter(|_| plan.after.is_empty()),
        launch.order.resume.is_some(),
    );
    let cause = match (resumed, plan.has_open_task) {
        (true, _) => Cause::Resumed,
        (false, true) => Cause::Replaced,
        (false, false) => Cause::Spawned,
    };
    let kickoff = kickoff::compose(name, &starter.name, cause, prompt.is_some());
    let kickoff = with_long_prompt(hailer, launch, kickoff, prompt)?;
    let arrival = Arrival { trust: request.trust, ..launch.arrival(kickoff, hailer.now()) };
    let arrival = made.arrival.insert(arrival);

    progress(&format!("Starting {name}"));
    LaunchFile::clear(&hailer.home, name)?;
    launch.line.prepare(&launch.order.cwd)?;
    let launch_file = plan.place.as_ref().map(|_| launch.launch_file(&arrival.kickoff, true, true));
    let _issued = launch_file.map(|it| it.issue(&hailer.home, name)).transpose()?;
    let attach = match &plan.place {
        Some(place) => place.open(name, &LaunchFile::command_for(&hailer.home, name)?)?,
        None => {
            launch.start_job(arrival)?;
            arrival.job().map(|(kind, job)| kind.attach_command(job))
        }
    };
    let session = await_arrival(hailer, arrival, Until::Named, progress)?;
    let unproven = session.as_ref().and_then(|_| await_proof(hailer, name));
    let mut command = launch.line.words.clone();
    command.pop_if(|last| last == "--");
    Ok(Spawned {
        name: name.clone(),
        session,
        place: arrival.place(),
        attach,
        cwd: launch.order.cwd.clone(),
        command,
        worktree: plan.worktree.clone(),
        task: made.task.clone(),
        after: plan.after.clone(),
        returned: plan.returns,
        resumed,
        warnings: plan.warnings.iter().cloned().chain(unproven).collect(),
    })
}

/// An agent that `returns` to its folder keeps what the request does not change.
fn assign(hailer: &Hailer, request: &Spawn, returns: bool) -> Result<()> {
    let earlier = hailer.home.assignment(&request.name).filter(|_| returns).unwrap_or_default();
    let assignment = Assignment {
        check: request.check.clone().or(earlier.check).filter(|command| !command.trim().is_empty()),
        budget: request
            .budget
            .map(|tokens| TokenBudget { tokens, since: hailer.now() })
            .or(earlier.budget),
        trusts_folder: request.trust || earlier.trusts_folder,
    };
    match assignment == Assignment::default() {
        true => hailer.home.forget_assignment(&request.name),
        false => hailer.home.set_assignment(&request.name, &assignment),
    }
}

fn undo_spawn(hailer: &mut Hailer, caller: &Caller, plan: &Plan, made: &Made) -> Result<()> {
    let Launch { name, order, .. } = &plan.launch;
    if let Some(arrival) = &made.arrival {
        match (arrival.job(), Launched::read(&hailer.home, name)) {
            (Some((kind, job)), _) => kind.stop(job, &order.env, None)?,
            (None, Some(launched)) => {
                owned_process::close(&launched.wrapper, hailer.config.respawn_kill_after)?
            }
            (None, None) => {}
        }
    }
    if let Some(id) = &made.task {
        hailer.write(|work| {
            let (task, agent) = (history::find(work, id)?.seq, named(work, name)?.id);
            work.stop_waiting(task, work.now)?;
            work.withdraw_mail(task, agent, work.now)?;
            work.close_task(task, agent)?;
            work.wake_soon(agent)
        })?;
    }
    if made.name {
        hailer.unregister(caller, Some(name))?;
    }
    Ok(())
}
