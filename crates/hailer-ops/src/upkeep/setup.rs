//! Planning the set-up of every installed client.

use std::path::{Path, PathBuf};

use hailer_core::{Client, ErrorCode, Refusal, refusal};
use hailer_host::adapter::Adapter;
use hailer_host::home::{Home, user_home};
use hailer_host::os::program::find as on_path;
use hailer_host::registry::{ADAPTERS, adapter};
use hailer_host::setup::agent_chat::Alias;
use hailer_host::setup::owned::MARK;
use hailer_host::setup::service::Service;
use hailer_host::setup::{
    Backups, Change, Plan, Request, Scope, SetupError, Variables, agent_chat, read_text,
};
use serde::Serialize;

use crate::Result;

#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// Set up this project alone, instead of the user.
    pub project: Option<PathBuf>,
    /// Only this client, even if it does not seem to be installed.
    pub client: Option<Client>,
    pub remove: bool,
    pub accept_inbound: bool,
    pub experimental: bool,
    pub auto_register: Option<bool>,
    /// Answer to the name `agent-chat` too.
    pub alias: bool,
    pub replace_agent_chat: bool,
}

#[derive(Debug, Serialize)]
pub struct ClientSetup {
    pub client: Client,
    pub title: &'static str,
    #[serde(flatten)]
    pub plan: Plan,
    /// Its running sessions, which started without these changes.
    pub restart: Vec<RunningSession>,
}

#[derive(Debug, Serialize)]
pub struct RunningSession {
    pub pid: u32,
    pub cwd: String,
}

impl ClientSetup {
    pub fn apply(&self) -> Result<()> {
        self.plan.apply().map_err(refusal)
    }
}

pub fn refusal(error: SetupError) -> Refusal {
    Refusal::new(ErrorCode::SetupFailed, error.to_string()).hint(error.hint())
}

/// The clients that are on the PATH or have left settings, each with its folder.
pub(crate) fn installed() -> impl Iterator<Item = (&'static dyn Adapter, PathBuf)> {
    let with_folders =
        ADAPTERS.iter().map(|&adapter| (adapter, adapter.config_dir(&Variables::own())));
    with_folders
        .filter(|(adapter, folder)| folder.is_dir() || on_path(adapter.client().as_str()).is_some())
}

/// The path for hooks to call. The one on the PATH is preferred, as a package manager's link survives upgrades.
fn program() -> Result<PathBuf> {
    let own =
        hailer_host::os::program::own().and_then(|path| path.canonicalize()).map_err(|error| {
            refusal!(SetupFailed, "hailer cannot find its own program: {error}")
                .hint("install it again")
        })?;
    let linked = on_path("hailer").filter(|path| path.canonicalize().is_ok_and(|path| path == own));
    Ok(linked.unwrap_or(own))
}

/// A warning if agents could not run `hailer` by that name.
pub fn path_warning() -> Option<Refusal> {
    let folder = program().ok()?.parent()?.display().to_string();
    on_path("hailer").is_none().then(|| {
        refusal!(NotOnPath, "hailer is not on the PATH, so agents can get mail but cannot send it")
            .hint(format!("add {folder} to the PATH, then restart them"))
    })
}

/// Works out the changes for each client. Nothing is written.
pub fn plan(home: &Home, choices: &Choices) -> Result<Vec<ClientSetup>> {
    let user = user_home()?;
    let clients: Vec<_> = match choices.client {
        Some(client) => vec![(adapter(client), adapter(client).config_dir(&Variables::own()))],
        None => installed().collect(),
    };
    if clients.is_empty() && !choices.remove {
        let known = hailer_core::text::list(ADAPTERS.iter().map(|adapter| adapter.profile().title));
        return Err(refusal!(NoClient, "no client was found (looked for: {known})")
            .hint("install one, or name it with --client; `hailer demo` needs none"));
    }
    let project = choices.project.as_deref().map(hailer_host::project::checkout);
    let program = program()?;
    let plan_one = |(adapter, config_dir): (&dyn Adapter, PathBuf)| {
        let request = Request {
            client: adapter.client(),
            home: user.clone(),
            scope: project.clone().map_or(Scope::User, Scope::Project),
            program: program.clone(),
            hailer_home: home.chosen().map(Path::to_owned),
            mail_dir: home.mail_dir(),
            remove: choices.remove,
            accept_inbound: choices.accept_inbound,
            experimental: choices.experimental,
            auto_register: choices.auto_register,
            alias: choices.alias,
            replace_agent_chat: choices.replace_agent_chat,
            config_dir,
        };
        let plan = adapter.plan_setup(&request).map_err(refusal)?;
        let affected = adapter.running(&request.config_dir).into_iter().filter(|(_, cwd, _)| {
            !plan.changes.is_empty()
                && project.as_ref().is_none_or(|project| cwd.starts_with(project))
        });
        let restart = affected
            .map(|(_, cwd, process)| RunningSession { pid: process.pid, cwd: request.show(&cwd) })
            .collect();
        Ok(ClientSetup { client: adapter.client(), title: adapter.profile().title, plan, restart })
    };
    clients.into_iter().map(plan_one).collect()
}

/// The link named `agent-chat` that is to be made, or to go with the whole set-up.
pub fn plan_alias(choices: &Choices) -> Result<Option<Alias>> {
    let goes = choices.remove && choices.client.is_none() && choices.project.is_none();
    if !choices.alias && !goes {
        return Ok(None);
    }
    Ok(Alias::plan(&program()?, on_path(agent_chat::NAME), choices.remove))
}

/// Writes or removes the unit that starts the daemon at each login.
pub fn install_service(home: &Home, remove: bool) -> Result<Service> {
    let variables = hailer_host::environment::of_new_daemon(home).into_iter();
    let variables: Vec<_> =
        variables.map(|(name, value)| (name, value.to_string_lossy().into_owned())).collect();
    let service = Service::new(std::env::consts::OS, &user_home()?, &program()?, &variables)
        .map_err(refusal)?;
    let before = read_text(&service.path).map_err(refusal)?;
    if before.as_ref().is_some_and(|text| !text.contains(MARK)) {
        let what =
            format!("{} was not written by hailer, so it is left alone", service.path.display());
        return Err(refusal!(SetupFailed, "{what}").hint("move it away first"));
    }
    // The user may have edited it.
    let backups = Backups::new(home.root().join("setup-backups"));
    let differs = before.as_ref() != Some(&service.text);
    let change = Change::new(&service.path, before, (!remove).then(|| service.text.clone()), "");
    let change = change.map(|it| if differs { it.backed_up(&backups) } else { it });
    Plan { changes: Vec::from_iter(change), ..Plan::default() }.apply().map_err(refusal)?;
    if remove {
        service.disable().map_err(|error| {
            refusal!(SetupFailed, "the unit is deleted, but not its link: {error}")
                .hint("delete hailer.service in the folder default.target.wants beside it")
        })?;
    }
    Ok(service)
}

/// Why `--accept-inbound` is worth asking about, if it is.
pub fn inbound_question(setups: &[ClientSetup]) -> Option<&'static str> {
    let mut adapters = setups.iter().map(|setup| adapter(setup.client));
    adapters.find_map(|it| it.inbound_question(&it.config_dir(&Variables::own())))
}

/// The first client whose sessions hailer would hear of, if they were started in `folder`.
pub fn ready_client(folder: &Path) -> Option<Client> {
    let is_ready = |(adapter, config_dir): &(&dyn Adapter, PathBuf)| {
        hailer_host::setup::what_stops_start(*adapter, config_dir, folder).is_none()
    };
    installed().find(is_ready).map(|(adapter, _)| adapter.client())
}
