//! Starting, replacing and ending agents, by hand or for the night.
//!
//! These operations block while a client starts or ends, so the daemon hands them to a [`DeferredAction`].

pub mod arrival;
mod deferred_action;
mod handover;
mod holding;
mod launch;
mod plan;
pub(crate) mod recover;
mod relaunch;
mod remote;
mod request;
pub mod respawn;
pub(crate) mod revive;
mod start;
mod stop;
pub(crate) mod stranded;
pub(crate) mod supervise;
pub(crate) mod supervise_steps;

use std::time::Duration;

pub use deferred_action::DeferredAction;
use hailer_core::{AgentName, Body, Client, refusal};
use hailer_host::home::Home;
use hailer_host::home::lock::Lock;
use hailer_host::identity::Caller;
use hailer_host::launch::{Environment, launcher, own_environment};
pub use hailer_host::terminal::place::Placement;
pub use request::{Respawned, Spawned, Stage, Stopped, Supervise, Supervised};
pub use revive::Revived;

use crate::agents::lineage::own_launch_spec;
use crate::{Hailer, Result};

/// Takes a line on what is happening meanwhile.
pub type Progress<'a> = &'a mut dyn FnMut(&str);

/// Outlasts another process's look at whether the lock is held.
const LOCK_WAIT: Duration = Duration::from_millis(200);

pub(super) fn refuse_in_sandbox(hailer: &Hailer) -> Result<()> {
    if !hailer.world.in_sandbox() {
        return Ok(());
    }
    Err(refusal!(InSandbox, "no agent can be started or ended from inside a sandbox")
        .hint("run this outside it, which your user may have to allow"))
}

/// While hailer is paused, only the human starts anything.
fn require_leave_to_start(hailer: &mut Hailer, caller: &Caller) -> Result<()> {
    refuse_in_sandbox(hailer)?;
    match hailer.store.read()?.paused()? {
        Some((_, by)) if !caller.is_person => Err(refusal!(Paused, "hailer was paused by {by}")
            .hint("the human ends that with `hailer resume`")),
        _ => Ok(()),
    }
}

fn lock_name(home: &Home, name: &AgentName, wait: Duration) -> Result<Lock> {
    home.lock_launch(name, wait)?.ok_or_else(|| {
        refusal!(BeingReplaced, "{name} is being started or stopped already")
            .hint(format!("`hailer status {name}` shows how that ends"))
    })
}

/// Refuses a prompt that could not be sent.
fn check_prompt(hailer: &mut Hailer, prompt: Option<&str>) -> Result<()> {
    let Some(prompt) = prompt else {
        return Ok(());
    };
    Body::new(prompt.as_bytes())?;
    hailer.write(|work| work.refuse_token(prompt))
}

/// `env`, pointed at this home.
fn at_home(hailer: &Hailer, mut env: Environment) -> Environment {
    let home = hailer.home.chosen().map(|root| root.to_string_lossy().into_owned());
    env.extend(home.map(|home| ("HAILER_HOME".to_owned(), home)));
    env
}

/// The variables that the caller passes on to an agent that it starts.
fn callers_environment(hailer: &mut Hailer, caller: &Caller) -> Result<Environment> {
    // A client filters the environment of its commands, so its own is the one to pass on.
    let clients = own_launch_spec(hailer, caller)?.map(|it| it.environment()).unwrap_or_default();
    let is_job = Client::all().any(|it| launcher(it).background().is_some_and(|it| it.is_own()));
    Ok(at_home(hailer, if clients.is_empty() || is_job { own_environment() } else { clients }))
}
