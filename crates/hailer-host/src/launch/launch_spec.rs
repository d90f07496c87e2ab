//! How a session was launched, taken down while its process lives so that it can be launched again.

use std::path::{Path, PathBuf};

use hailer_core::agent::session::{ProcessId, Session, SessionKey};
use hailer_core::agent::status::Liveness;
use hailer_core::worker::launch::Flags;
use hailer_core::{AgentName, Refusal, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Environment, Launched, find_program, launcher, passed_on};
use crate::environment::{locating, own_environment};
use crate::home::Home;
use crate::identity::is_client;
use crate::os::process::{Process, liveness};
use crate::registry::adapter;
use crate::terminal::Host;
use crate::terminal::owned_process::shell_of;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LaunchSpec {
    pub session: SessionKey,
    pub process: ProcessId,
    pub program: PathBuf,
    pub flags: Flags,
    pub cwd: PathBuf,
    /// Only the variables that locate files.
    pub env: Environment,
    /// The shell that has the pane once the client has ended.
    pub shell: Option<ProcessId>,
    /// Present if hailer launched it.
    pub launched: Option<Launched>,
    /// It was ended on purpose, so nothing brings it back unasked.
    pub stopped: bool,
    /// When it was ended to make way for a successor.
    pub replaced_at: Option<Timestamp>,
    /// When its process started.
    pub started_at: Option<Timestamp>,
    /// The conversations that this process had before this one, oldest first.
    #[serde(default)]
    pub earlier_sessions: Vec<String>,
    /// It had a window in a terminal.
    #[serde(default)]
    pub in_terminal: bool,
    /// That terminal. Once the client has died, its shell may not show which it is.
    #[serde(default)]
    pub terminal: Option<Host>,
    /// Its own variables could not be read, so its successor needs those of its shell.
    #[serde(default)]
    pub hides_environment: bool,
}

impl LaunchSpec {
    /// The launch spec of a live session, in the process that its record names.
    pub fn of(home: &Home, name: &AgentName, session: &Session) -> Option<Self> {
        let id = session.process.as_ref()?;
        Self::of_process(home, name, session, &Process::find(id.pid).filter(|it| it.id() == *id)?)
    }

    /// `None` unless the process is the session's client.
    pub fn of_process(
        home: &Home,
        name: &AgentName,
        session: &Session,
        process: &Process,
    ) -> Option<Self> {
        let client = session.key.client;
        if process.zombie || !is_client(process, client) {
            return None;
        }
        let earlier = home.launch_spec(name).filter(|earlier| earlier.process == process.id());
        let given = process.environment().map(passed_on);
        let hides_environment = given.is_none();
        // The first to note a session is its hook, which has the client's variables.
        let env = given.or_else(|| earlier.as_ref().map(|it| it.env.clone()));
        let env = locating(env.unwrap_or_else(own_environment));
        let had = earlier.iter().flat_map(|it| it.earlier_sessions.iter().chain([&it.session.id]));
        let earlier_sessions = had.filter(|&id| *id != session.key.id).cloned().collect();
        // The store's word for the folder is the last resort, since a sandboxed command can write it.
        let cwd = launcher(client).folder(session, process).or(earlier.map(|earlier| earlier.cwd));
        let cwd = cwd.unwrap_or_else(|| session.cwd.clone());
        let launched = Launched::read(home, name).filter(|launched| launched.started(process));
        let flags = launched.as_ref().and_then(|it| it.flags.clone()).unwrap_or_else(|| {
            let started_in = process.given("PWD").map_or_else(|| cwd.clone(), PathBuf::from);
            let root = |value: &str| {
                Some(started_in.join(value)).filter(|path| path.exists())?.to_str().map(Into::into)
            };
            Flags::of(client, &launcher(client).arguments(session, process)).rooted(client, root)
        });
        // npm's launcher for Codex is a Node.js script, and the program that it starts needs it.
        let script = Process::find(process.parent).and_then(|it| it.arguments().into_iter().nth(1));
        let by_node =
            script.is_some_and(|it| Path::new(&it).file_stem() == Some(client.as_str().as_ref()));
        let first = process.arguments().into_iter().next().map(PathBuf::from);
        let own = first.filter(|path| path.is_absolute() && path.ends_with(client.as_str()));
        let program = own.filter(|_| !by_node).or_else(|| find_program(client.as_str(), &env));
        Some(Self {
            session: session.key.clone(),
            process: process.id(),
            program: program.unwrap_or_else(|| Path::new(client.as_str()).to_owned()),
            flags,
            cwd,
            env,
            shell: shell_of(process).map(|shell| shell.id()),
            launched,
            stopped: false,
            replaced_at: None,
            started_at: super::choices::started_at(process),
            earlier_sessions,
            in_terminal: process.tty.is_some() && !adapter(client).is_one_shot(process),
            terminal: Host::of(process).ok(),
            hides_environment,
        })
    }

    /// Keeps it as the name's launch spec. A session that a person started at a shell has no starter.
    pub fn note(&self, home: &Home, name: &AgentName) -> Result<(), Refusal> {
        let earlier = home.launch_spec(name);
        let is_other =
            |earlier: &Self| earlier.session != self.session && earlier.process != self.process;
        if self.launched.is_none() && self.shell.is_some() && earlier.as_ref().is_some_and(is_other)
        {
            home.forget_origin(name)?;
        }
        // A hook may still run in a client that is being ended.
        let ending =
            earlier.filter(|it| it.process == self.process && home.is_being_replaced(name));
        let (stopped, replaced_at) =
            ending.map_or((false, None), |it| (it.stopped, it.replaced_at));
        home.set_launch_spec(name, &Self { stopped, replaced_at, ..self.clone() })
    }

    /// Its process's whole environment while that lives, and else the part that was kept.
    pub fn environment(&self) -> Environment {
        let live =
            Process::find(self.process.pid).filter(|it| it.id() == self.process && !it.zombie);
        live.and_then(|it| it.environment()).map_or_else(|| self.env.clone(), passed_on)
    }

    /// True if its client and the shell that ran it are both gone for certain.
    pub fn has_lost_its_pane(&self) -> bool {
        [&self.process].into_iter().chain(&self.shell).all(|it| liveness(it) == Liveness::Gone)
    }

    /// When the machine started, if that was after its client did.
    pub fn machine_restarted_at(&self) -> Option<Timestamp> {
        super::started_at(&Process::find(1)?)
            .filter(|&boot| self.started_at.is_some_and(|own| own < boot))
    }

    /// The exit code of a client that has ended, if hailer launched it.
    pub fn exit_code(&self, home: &Home, name: &AgentName) -> Option<i32> {
        let launched = self.launched.as_ref()?;
        // The wrapper writes it a moment after the client has gone.
        for _ in 0..50 {
            if !launched.is_running() || launched.exit_code(home, name).is_some() {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        launched.exit_code(home, name)
    }
}
