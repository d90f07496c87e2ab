//! Wake on message: settling how a name is run while nothing holds it.

use std::ffi::OsString;
use std::path::PathBuf;

use hailer_core::agent::status::Liveness;
use hailer_core::worker::launch;
use hailer_core::worker::launch::{Breadth, Starter};
use hailer_core::{AgentName, Client, Config, refusal};
use hailer_host::clients::acp;
use hailer_host::environment::locating;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::home::worker::{Means, Method, Worker};
use hailer_host::identity::Caller;
use hailer_host::launch::own_environment;
use hailer_store::Agent;
use serde::Serialize;

use crate::agents::identity::named;
use crate::agents::lineage;
use crate::agents::lineage::method_as_left;
use crate::agents::runs::stands_by;
use crate::sessions::register::{register, require_claimable};
use crate::workers::spawn::refuse_in_sandbox;
use crate::{Hailer, Result, Work};

/// What a caller says of how to run a name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choice {
    pub client: Option<Client>,
    /// A line for `sh`, in place of a client. For the client `acp`, it starts the agent.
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
    /// Has directed mail start a run whenever nothing holds the name. With a `choice`, the name may be new.
    pub fn wake_on(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        choice: &Choice,
    ) -> Result<Waking> {
        refuse_in_sandbox(self)?;
        require_claimable(name)?;
        let (starter, chosen) = (lineage::starter(self, caller)?, *choice != Choice::default());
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
                chosen_means(self, caller, &starter, &choice)?.0
            }
        };
        let own = means.method.clone();
        within(&starter, &if chosen { own } else { method_as_left(&self.home, name, own) })?;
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
                register(work, name, None, means.folder())?;
            }
            let agent = named(work, name)?;
            if chosen && stands_by(work, &agent)? {
                return Err(refusal!(NameTaken, "'{name}' is held by a live teammate")
                    .hint(format!("to run it as that does once it has left: hailer wake {name}")));
            }
            let worker = Worker {
                wake: Some(true),
                means: Some(means),
                session: session.map(|session| session.key),
                chosen: chosen || known.chosen,
            };
            set_waking(work, &agent, &worker)
        });
        self.keep_daemon_if_needed();
        if let Ok(waking) = &mut waking
            && chosen
            && let Method::Client { client, flags, .. } = method_as_left(&self.home, name, method)
        {
            waking.flags = flags.headless_words(client);
        }
        waking
    }

    /// Has mail to the name wait, whatever the config says.
    pub fn wake_off(&mut self, name: &AgentName) -> Result<Waking> {
        refuse_in_sandbox(self)?;
        require_claimable(name)?;
        self.write(|work| {
            let (agent, known) = (named(work, name)?, work.home.worker(name).unwrap_or_default());
            // A teammate still needs its means, but not their environment.
            let is_teammate = work.role(agent.id)?.is_some_and(|role| role.standby.is_some());
            let means = known.means.filter(|_| is_teammate && !known.chosen);
            let means = means.map(|means| Means { env: Default::default(), lost: None, ..means });
            set_waking(work, &agent, &Worker { wake: Some(false), means, ..Worker::default() })
        })
    }
}

/// The means that a choice comes to, and the configured flags that were withheld from them.
pub(super) fn chosen_means(
    hailer: &Hailer,
    caller: &Caller,
    starter: &Starter,
    choice: &Choice,
) -> Result<(Means, Vec<String>)> {
    refuse_in_sandbox(hailer)?;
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
        Some(line) if choice.client == Some(acp::CLIENT) => {
            (acp::method(&line.to_string_lossy()), Vec::new())
        }
        Some(line) => (Method::Command(line.clone()), Vec::new()),
        None => {
            let client = choice.client.or(starter.client).unwrap_or(hailer.config.spawn_client);
            if client == acp::CLIENT {
                return Err(refusal!(NoClient, "an ACP agent needs its command")
                    .hint("give it with --acp COMMAND"));
            }
            let granted = launch::grant(client, starter, &hailer.config, choice.model.as_deref())?;
            let program = hailer.world.find_client(client).ok_or_else(|| {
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

/// Drops the keys of a name that no longer wakes on message, as after `stop` or a change of the config.
pub(crate) fn forget_unused_environment(hailer: &mut Hailer, name: &AgentName) -> Result<()> {
    let unused = |home: &Home, config: &Config| {
        let has_keys = |it: &Worker| it.means.as_ref().is_some_and(Means::has_environment);
        home.worker(name).filter(|it| has_keys(it) && !home.wakes(name, config))
    };
    if unused(&hailer.home, &hailer.config).is_none() {
        return Ok(());
    }
    hailer.write(|work| {
        let Some(worker) = unused(work.home, work.config) else {
            return Ok(());
        };
        let means = worker.means.map(|it| Means { env: locating(it.env), ..it });
        work.home.set_worker(name, &Worker { means, ..worker })
    })
}

fn set_waking(work: &Work, agent: &Agent, worker: &Worker) -> Result<Waking> {
    work.home.set_worker(&agent.name, worker)?;
    work.set_collected(agent.id, work.now)?;
    work.signal(Topic::Log);
    work.wake_soon(agent.id)?;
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
        waiting: work.waiting(agent.id, u32::MAX)?.len(),
    })
}
