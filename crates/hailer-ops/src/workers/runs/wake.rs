//! Wake on message: settling how a name is run while nothing holds it.

use std::ffi::OsString;
use std::path::PathBuf;

use hailer_core::launch::{self, Breadth, Starter};
use hailer_core::session::Session;
use hailer_core::status::Liveness;
use hailer_core::{AgentName, Client, Config, refusal};
use hailer_host::environment::locating;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::home::worker::{Means, Method, Worker};
use hailer_host::identity::Caller;
use hailer_host::launch::own_environment;
use hailer_host::os::process;
use hailer_store::Agent;
use serde::Serialize;
use tracing::warn;

use crate::agents::identity::named;
use crate::agents::register::require_claimable;
use crate::base::work::Work;
use crate::{Hailer, Result};

/// What a caller says of how to run a name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choice {
    pub client: Option<Client>,
    /// A line for `sh`, in place of a client.
    pub command: Option<OsString>,
    pub model: Option<String>,
    /// By default the caller's.
    pub folder: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Waking {
    pub name: AgentName,
    pub on: bool,
    /// Absent for a command.
    pub client: Option<Client>,
    pub flags: Vec<String>,
    pub folder: Option<String>,
    /// Mail that waits for it now.
    pub waiting: usize,
}

/// Refuses means that can do more than the starter may.
fn within(starter: &Starter, method: &Method) -> Result<()> {
    match method {
        Method::Client { client, flags, .. } => starter
            .may_give(*client, flags)
            .map_err(|refusal| refusal.hint("ask your user to run this")),
        Method::Command(_) if starter.breadth == Breadth::Unchecked => Ok(()),
        Method::Command(_) => {
            let why =
                format!("a command runs with no permission check, which {} may not", starter.name);
            Err(refusal!(WiderPermissions, "{why}")
                .hint("use a client, or ask your user to run this"))
        }
    }
}

impl Hailer {
    /// The means that a choice comes to, and the configured flags that were withheld from them.
    pub(super) fn chosen_means(
        &self,
        caller: &Caller,
        starter: &Starter,
        choice: &Choice,
    ) -> Result<(Means, Vec<String>)> {
        self.refuse_in_sandbox()?;
        let folder = caller.cwd.join(choice.folder.as_deref().unwrap_or(".".as_ref()));
        let folder = folder.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
            refusal!(NoFolder, "there is no folder {}", folder.display())
                .hint("create it, or give another with --dir")
        })?;
        let (method, withheld) = match &choice.command {
            Some(line) if line.as_encoded_bytes().trim_ascii().is_empty() => {
                return Err(refusal!(BadArgument, "the command is empty")
                    .hint("give a line for the shell, as in --cmd 'wc -w'"));
            }
            Some(line) => (Method::Command(line.clone()), Vec::new()),
            None => {
                let client = choice.client.or(starter.client).unwrap_or(self.config.spawn_client);
                let granted =
                    launch::grant(client, starter, &self.config, choice.model.as_deref())?;
                let program = self.world.find_client(client).ok_or_else(|| {
                    refusal!(NoClient, "`{client}` is not on the PATH")
                        .hint("install it, or choose another with --client")
                })?;
                (Method::Client { client, program, flags: granted.flags }, granted.withheld)
            }
        };
        within(starter, &method)?;
        let env = own_environment();
        Ok((Means { method, folder: folder.into(), env, lost: None }, withheld))
    }

    /// Has directed mail start a run whenever nothing holds the name. With a `choice`, the name may be new.
    pub fn wake_on(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        choice: &Choice,
    ) -> Result<Waking> {
        self.refuse_in_sandbox()?;
        require_claimable(name)?;
        let (starter, chosen) = (self.starter(caller)?, *choice != Choice::default());
        starter.origin(&self.config, self.world.now())?;
        let tx = self.store.read()?;
        let agent = if chosen { tx.agent_named(name)? } else { Some(named(&tx, name)?) };
        let binding = agent.as_ref().map(|agent| tx.binding(agent.id)).transpose()?.flatten();
        drop(tx);
        let session = binding.map(|binding| binding.session);
        let known = self.home.worker(name).unwrap_or_default();
        let holder = session.as_ref().map(|session| &session.key);
        let mut means = match (self.home.means(name, holder), &session) {
            (Some(means), _) if !chosen => means,
            (None, None) if !chosen => {
                let why = format!("{name} has no session, so hailer does not know how to run it");
                return Err(refusal!(NoMeans, "{why}").hint("say how with --client or --cmd"));
            }
            _ => {
                let launch_spec =
                    self.home.launch_spec(name).filter(|it| Some(&it.session) == holder);
                let launched_in = launch_spec.map(|launch_spec| launch_spec.cwd);
                let choice = Choice {
                    client: choice.client.or(session.as_ref().map(|session| session.key.client)),
                    folder: choice
                        .folder
                        .clone()
                        .or(launched_in)
                        .or(session.as_ref().map(|it| it.cwd.clone())),
                    ..choice.clone()
                };
                self.chosen_means(caller, &starter, &choice)?.0
            }
        };
        let own = means.method.clone();
        within(&starter, &if chosen { own } else { self.method_as_left(name, own) })?;
        // The caller's keys are used only where none were kept, so that two owners' are never mixed.
        let is_live = session.as_ref().is_some_and(|it| self.world.liveness(it) == Liveness::Alive);
        if (!is_live || known.chosen) && !means.has_environment() {
            means.env = own_environment().into_iter().chain(means.env).collect();
            means.lost = None;
        } else if let Some(launch_spec) = self
            .home
            .launch_spec(name)
            .filter(|it| !chosen && !known.chosen && is_live && Some(&it.session) == holder)
        {
            (means.env, means.lost) = (launch_spec.environment(), None);
        }
        let method = means.method.clone();
        let mut waking = self.write(|work| {
            if agent.is_none() {
                work.register(name, None, means.folder())?;
            }
            let agent = named(work, name)?;
            if chosen && work.stands_by(&agent)? {
                return Err(refusal!(NameTaken, "'{name}' is held by a live teammate")
                    .hint(format!("to run it as that does once it has left: hailer wake {name}")));
            }
            let worker = Worker {
                wake: Some(true),
                means: Some(means),
                session: session.map(|session| session.key),
                chosen: chosen || known.chosen,
            };
            work.set_waking(&agent, &worker)
        });
        self.keep_daemon_if_needed();
        if let Ok(waking) = &mut waking
            && chosen
            && let Method::Client { client, flags, .. } = self.method_as_left(name, method)
        {
            waking.flags = flags.headless_words(client);
        }
        waking
    }

    /// Drops the keys of a name that no longer wakes on message, as after `stop` or a change of the config.
    pub(super) fn forget_unused_environment(&mut self, name: &AgentName) -> Result<()> {
        let unused = |home: &Home, config: &Config| {
            let has_keys = |it: &Worker| it.means.as_ref().is_some_and(Means::has_environment);
            home.worker(name).filter(|it| has_keys(it) && !home.wakes(name, config))
        };
        if unused(&self.home, &self.config).is_none() {
            return Ok(());
        }
        self.write(|work| {
            let Some(worker) = unused(work.home, work.config) else {
                return Ok(());
            };
            let means = worker.means.map(|it| Means { env: locating(it.env), ..it });
            work.home.set_worker(name, &Worker { means, ..worker })
        })
    }

    /// Has mail to the name wait, whatever the config says.
    pub fn wake_off(&mut self, name: &AgentName) -> Result<Waking> {
        self.refuse_in_sandbox()?;
        require_claimable(name)?;
        self.write(|work| {
            let (agent, known) = (named(work, name)?, work.home.worker(name).unwrap_or_default());
            // A teammate still needs its means, but not their environment.
            let is_teammate = work.role(agent.id)?.is_some_and(|role| role.standby.is_some());
            let means = known.means.filter(|_| is_teammate && !known.chosen);
            let means = means.map(|means| Means { env: Default::default(), lost: None, ..means });
            work.set_waking(&agent, &Worker { wake: Some(false), means, ..Worker::default() })
        })
    }
}

impl Work<'_> {
    fn set_waking(&self, agent: &Agent, worker: &Worker) -> Result<Waking> {
        self.home.set_worker(&agent.name, worker)?;
        self.set_collected(agent.id, self.now)?;
        self.signal(Topic::Log);
        self.wake_soon(agent.id)?;
        let means = worker.means.as_ref().filter(|_| worker.wake == Some(true));
        Ok(Waking {
            name: agent.name.clone(),
            on: means.is_some(),
            client: means.and_then(Means::client),
            flags: match means.map(|means| &means.method) {
                Some(Method::Client { client, flags, .. }) => flags.headless_words(*client),
                _ => Vec::new(),
            },
            folder: means.map(|means| means.folder().display().to_string()),
            waiting: self.waiting(agent.id, u32::MAX)?.len(),
        })
    }

    /// Keeps the environment of a session whose name wakes on message, while its process can still tell it.
    pub(crate) fn note_means(&self, agent: &Agent, session: &Session) {
        let known = self.home.worker(&agent.name).unwrap_or_default();
        if known.chosen || !self.home.wakes(&agent.name, self.config) || self.world.in_sandbox() {
            return;
        }
        let launch_spec = self.home.launch_spec(&agent.name).filter(|launch_spec| {
            launch_spec.session == session.key
                && process::liveness(&launch_spec.process) == Liveness::Alive
        });
        let Some(means) = launch_spec.map(Means::from) else {
            return;
        };
        let worker = Worker { means: Some(means), session: Some(session.key.clone()), ..known };
        self.home
            .set_worker(&agent.name, &worker)
            .unwrap_or_else(|fault| warn!(target: "runs", "{fault}"));
    }
}
