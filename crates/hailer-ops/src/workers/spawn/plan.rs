//! Working out a spawn, and refusing one that could not work. Nothing is changed here.

use std::path::{Path, PathBuf};

use hailer_core::text::{list, quoted};
use hailer_core::worker::launch::{Flags, Starter, grant};
use hailer_core::{AgentName, Client, MessageId, refusal};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::launch::{
    Custom, Environment, LaunchFile, Order, Worktree, launcher, require_program,
};
use hailer_host::os::process::Process;
use hailer_host::terminal::owned_process::OwnedProcess;
use hailer_host::terminal::place::{Place, Placement};
use hailer_host::terminal::{Pane, seat_of, unlocated};

use super::holding::{Holder, Holding, without_holder};
use super::launch::{Launch, background, unnamed_launch};
use super::relaunch::{Successor, relaunch};
use super::{callers_environment, check_prompt, require_leave_to_start};
use crate::agents::lineage;
use crate::agents::observe::observe;
use crate::mail::later::{Standing, tasks_to_await};
use crate::remote::requests::Spawn;
use crate::{Hailer, Result};

/// A spawn that nothing stands in the way of.
pub(super) struct Plan {
    pub launch: Launch,
    pub starter: Starter,
    /// Absent for a background job.
    pub place: Option<Place>,
    pub worktree: Option<Worktree>,
    /// The tasks for which its own has to wait.
    pub after: Vec<MessageId>,
    /// The name is known, and goes back to its own folder.
    pub returns: bool,
    pub has_open_task: bool,
    pub warnings: Vec<String>,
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
pub(super) fn own_pane(caller: &Caller) -> Result<Pane> {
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

pub(super) fn require_free(hailer: &mut Hailer, name: &AgentName) -> Result<()> {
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

/// Those of the tasks that are not done yet.
pub(super) fn still_awaited(hailer: &mut Hailer, after: &[MessageId]) -> Result<Vec<MessageId>> {
    Ok(match tasks_to_await(&hailer.store.read()?, after)?.1 {
        Standing::Open(ids) => ids,
        _ => Vec::new(),
    })
}

/// How a known agent was started before, if the request asks for nothing else and its starter may give that.
fn as_before(
    hailer: &Hailer,
    request: &Spawn,
    starter: &Starter,
    earlier: &Holding,
    resume: bool,
    warnings: &mut Vec<String>,
) -> Option<Launch> {
    let client = earlier.session.key.client;
    let is_plain = request.cmd.is_none()
        && request.model.is_none()
        && request.placement != Placement::Background;
    if !is_plain || request.client.is_some_and(|asked| asked != client) {
        return None;
    }
    let resume = resume && launcher(client).can_resume(&earlier.session);
    let launch =
        relaunch(hailer, earlier, if resume { Successor::Resumed } else { Successor::Fresh });
    let allowed = launch.and_then(|launch| match &earlier.holder {
        Holder::Nothing { launch_spec, .. } if launch.wraps => {
            starter.may_give(client, &launch_spec.flags).map(|()| launch)
        }
        _ => starter.may_give(client, &launch.order.flags).map(|()| launch),
    });
    allowed.map_err(|why| warnings.push(format!("it did not get its earlier flags: {why}"))).ok()
}

pub(super) fn plan_spawn(hailer: &mut Hailer, caller: &Caller, request: &Spawn) -> Result<Plan> {
    let name = &request.name;
    require_leave_to_start(hailer, caller)?;
    require_free(hailer, name)?;
    check_prompt(hailer, request.prompt.as_deref())?;
    if !request.after.is_empty() && request.prompt.is_none() {
        return Err(refusal!(BadArgument, "only a task can wait for others").hint("add a prompt"));
    }
    let (after, starter) =
        (still_awaited(hailer, &request.after)?, lineage::starter(hailer, caller)?);
    starter.origin(&hailer.config, hailer.now())?;
    let tx = hailer.store.read()?;
    let known = tx.agent_named(name)?;
    let has_open_task =
        known.as_ref().map(|it| tx.tasks_for(it.id)).transpose()?.is_some_and(|it| !it.is_empty());
    drop(tx);
    let own_folder = known.and_then(|_| hailer.home.launch_spec(name)).map(|it| it.cwd);
    let own_folder =
        own_folder.filter(|it| request.dir.is_none() && !request.worktree && it.is_dir());
    let (returns, mut warnings) = (own_folder.is_some(), Vec::new());
    let earlier = if returns { without_holder(hailer, caller, name)? } else { None };
    let resume = has_open_task && request.prompt.is_none();
    let launch = match earlier
        .and_then(|it| as_before(hailer, request, &starter, &it, resume, &mut warnings))
    {
        Some(launch) => launch,
        None => {
            let cwd = folder(caller, own_folder.as_deref().or(request.dir.as_deref()))?;
            let env = callers_environment(hailer, caller)?;
            plan_launch(hailer, request, &starter, cwd, env, &mut warnings)?
        }
    };
    if launch.client.is_none() && (request.check.is_some() || request.budget.is_some()) {
        return Err(refusal!(BadArgument, "--check and --budget need a client that hailer knows")
            .hint("add --client, or leave them out"));
    }
    let (launch, placement) = launch.keep_apart(request.placement, &mut warnings)?;
    let only_tmux = request.tmux || placement != request.placement;
    let place = match placement {
        Placement::Background => None,
        wanted => Some(Place::choose(wanted, only_tmux, own_pane(caller))?),
    };
    LaunchFile::command_for(&hailer.home, name)?;
    let worktree = request
        .worktree
        .then(|| plan_worktree(&hailer.home, request, &launch.order.cwd))
        .transpose()?;
    Ok(Plan { launch, starter, place, worktree, after, returns, has_open_task, warnings })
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
