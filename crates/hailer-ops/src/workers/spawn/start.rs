//! `spawn`: a new agent in a new place. All is checked before anything is made, and a spawn that fails
//! leaves nothing running.

use std::path::{Path, PathBuf};

use hailer_core::text::{list, quoted};
use hailer_core::worker::launch::kickoff::Cause;
use hailer_core::worker::launch::{Flags, Starter, grant, kickoff};
use hailer_core::{AgentName, Client, MessageId, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::launch::{
    Custom, Environment, LaunchFile, Launched, Order, Worktree, launcher, own_environment,
    require_program,
};
use hailer_host::os::process::Process;
use hailer_host::terminal::owned_process::OwnedProcess;
use hailer_host::terminal::place::{Place, Placement};
use hailer_host::terminal::{Pane, owned_process, seat_of, unlocated};
use tracing::{info, warn};

use super::arrival::{Arrival, Until, await_arrival};
use super::launch::{Launch, background, give_task, unnamed_launch, with_long_prompt};
use super::remote::spawn_remote;
use super::request::Spawned;
use super::stop::remove_worktree;
use super::{LOCK_WAIT, Progress, at_home, check_prompt, lock_name, require_leave_to_start};
use crate::agents::identity::named;
use crate::agents::lineage;
use crate::agents::lineage::own_launch_spec;
use crate::agents::observe::observe;
use crate::mail::history;
use crate::remote::requests::Spawn;
use crate::{Hailer, Result};

/// A spawn that nothing stands in the way of.
struct Plan {
    launch: Launch,
    starter: Starter,
    /// Absent for a background job.
    place: Option<Place>,
    worktree: Option<Worktree>,
    warnings: Vec<String>,
}

/// What a spawn has made so far, and must undo if it fails.
#[derive(Default)]
struct Made {
    worktree: bool,
    name: bool,
    task: Option<MessageId>,
    arrival: Option<Arrival>,
}

fn folder(caller: &Caller, dir: Option<&Path>) -> Result<PathBuf> {
    let asked = caller.cwd.join(dir.unwrap_or(Path::new(".")));
    let refuse = |why: &str| {
        refusal!(NoFolder, "{} {why}", quoted(&asked.to_string_lossy()))
            .hint("give --dir a folder that exists")
    };
    match asked.canonicalize() {
        Ok(found) if found.to_str().is_none() => Err(refuse("has a path that is not UTF-8")),
        Ok(found) if found.is_dir() => Ok(found),
        _ => Err(refuse("is no folder")),
    }
}

/// The pane that the caller provably runs in.
fn own_pane(caller: &Caller) -> Result<Pane> {
    match caller.locate() {
        Some(session) => OwnedProcess::of_live(&session).map(|owned| owned.pane),
        None if caller.is_in_client() => Err(unlocated("its session is not known")),
        None => {
            let me =
                Process::find(std::process::id()).ok_or_else(|| unlocated("it cannot be seen"))?;
            seat_of(me).map(|seat| seat.pane)
        }
    }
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
        let (origin, mut made) = (self.home.origin(name), Made::default());
        let mut spawned = start_planned(self, caller, request, &mut plan, &mut made, progress);
        match &mut spawned {
            Ok(it) => info!(about = %name, "spawned by {} in {}", plan.starter.name, it.place),
            Err(refusal) => {
                info!(about = %name, "spawn failed: {refusal}");
                let restored = match origin {
                    Some(origin) => self.home.set_origin(name, &origin),
                    None => self.home.forget_origin(name),
                };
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

fn require_free(hailer: &mut Hailer, name: &AgentName) -> Result<()> {
    if name.is_reserved() {
        return Err(refusal!(ReservedName, "the name '{name}' is reserved")
            .hint("pick a short name for the role, such as 'api' or 'reviewer'"));
    }
    if unnamed_launch(hailer, name)?.is_some() && !hailer.home.is_being_replaced(name) {
        return Err(refusal!(NameTaken, "a program that was started as '{name}' still runs")
            .hint(format!("pick another name, or end that one: hailer stop {name}")));
    }
    let known = hailer.store.read()?.agent_named(name)?;
    match known.map(|agent| observe(hailer, &agent)).transpose()?.map(|it| it.observed.status.state)
    {
        Some(state) if !state.is_gone() => {
            Err(refusal!(NameTaken, "'{name}' is held by a session that is {state}")
                .hint(format!("pick another name, or replace that session: hailer respawn {name}")))
        }
        _ => Ok(()),
    }
}

fn plan_spawn(hailer: &mut Hailer, caller: &Caller, request: &Spawn) -> Result<Plan> {
    require_leave_to_start(hailer, caller)?;
    require_free(hailer, &request.name)?;
    check_prompt(hailer, request.prompt.as_deref())?;
    let (starter, cwd) =
        (lineage::starter(hailer, caller)?, folder(caller, request.dir.as_deref())?);
    starter.origin(&hailer.config, hailer.now())?;
    // A client filters the environment of its commands, so its own is the one to pass on.
    let mut env = own_launch_spec(hailer, caller)?
        .map(|launch_spec| launch_spec.environment())
        .unwrap_or_default();
    if env.is_empty()
        || Client::all().any(|it| launcher(it).background().is_some_and(|it| it.is_own()))
    {
        env = own_environment();
    }
    let mut warnings = Vec::new();
    let launch = plan_launch(hailer, request, &starter, cwd, at_home(hailer, env), &mut warnings)?;
    let (launch, placement) = launch.keep_apart(request.placement, &mut warnings)?;
    let only_tmux = request.tmux || placement != request.placement;
    let place = match placement {
        Placement::Background => None,
        wanted => Some(Place::choose(wanted, only_tmux, own_pane(caller))?),
    };
    LaunchFile::command_for(&hailer.home, &request.name)?;
    let worktree =
        request.worktree.then(|| plan_worktree(&hailer.home, request, &launch.order.cwd));
    Ok(Plan { worktree: worktree.transpose()?, launch, starter, place, warnings })
}

fn plan_launch(
    hailer: &Hailer,
    request: &Spawn,
    starter: &Starter,
    cwd: PathBuf,
    env: Environment,
    warnings: &mut Vec<String>,
) -> Result<Launch> {
    let (in_background, model) =
        (request.placement == Placement::Background, request.model.as_deref());
    let with_background = Client::all().find(|&it| launcher(it).background().is_some());
    let chosen = request.client.or(with_background.filter(|_| in_background));
    let custom = request.cmd.as_ref().map(|cmd| Custom::parse(cmd, request.client, &cwd, &env));
    let (client, mut program, flags, wraps) = match custom.transpose()? {
        None => {
            let client = chosen.or(starter.client).unwrap_or(hailer.config.spawn_client);
            let granted = grant(client, starter, &hailer.config, model)?;
            if !granted.withheld.is_empty() {
                let withheld = list(&granted.withheld);
                warnings
                    .push(format!("it did not get {withheld}, which is more than you were given"));
            }
            (Some(client), vec![require_program(client.as_str(), &env)?], granted.flags, false)
        }
        Some(Custom { words, client: None, .. }) if model.is_none() => {
            (chosen, words, Flags::default(), true)
        }
        Some(Custom { client: None, .. }) => {
            return Err(refusal!(BadModel, "--model needs to know the client")
                .hint("add --client, or put the model in --cmd"));
        }
        Some(Custom { mut words, client: Some(client), flags, wraps }) => {
            starter.may_give(client, &flags)?;
            let reread = client.profile().rewrites_command && !wraps;
            words.truncate(if reread { 1 } else { usize::MAX });
            let flags = if reread { flags } else { Flags::default() };
            (Some(client), words, flags.with_model(model)?, wraps)
        }
    };
    if in_background {
        program.push(background(client)?.option().to_owned());
    }
    let order = Order { program, is_custom: request.cmd.is_some(), flags, resume: None, cwd, env };
    Launch::new(&request.name, client, order, wraps)
}

/// The name's worktree from an earlier spawn is used again.
fn plan_worktree(home: &Home, request: &Spawn, folder: &Path) -> Result<Worktree> {
    let planned = Worktree::plan(folder, &request.name, request.branch.as_deref())?;
    let earlier = home.worktree(&request.name).filter(|it| it.path.exists());
    let fits = |it: &Worktree| {
        it.path == planned.path && (request.branch.is_none() || it.branch == planned.branch)
    };
    let taken = match earlier {
        Some(earlier) if fits(&earlier) => return Ok(earlier),
        Some(earlier) => earlier.path,
        None if planned.path.exists() => planned.path,
        None => return Ok(planned),
    };
    Err(refusal!(WorktreeExists, "{} is there already", taken.display())
        .hint(format!("pick another name, or remove it: hailer stop {} --clean", request.name)))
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
            worktree.create(&order.cwd)?;
            made.worktree = true;
            hailer.home.set_worktree(name, worktree)?;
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
    let prompt = request.prompt.as_deref();
    made.task = give_task(hailer, caller, launch, prompt)?;
    let kickoff = kickoff::compose(name, &starter.name, Cause::Spawned, prompt.is_some());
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
        warnings: plan.warnings.clone(),
    })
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
