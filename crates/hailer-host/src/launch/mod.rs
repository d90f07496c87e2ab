//! Starting a client: its command line and environment, and the record that lets it be started again.

mod background;
mod choices;
mod command;
mod launch_file;
mod launch_spec;
mod shared;
#[cfg(test)]
mod tests;
mod worktree;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use background::{Background, BackgroundJob};
pub use choices::Traces;
pub(crate) use choices::{started_at, written_at};
pub use command::{Custom, require_program};
use hailer_core::agent::session::Session;
use hailer_core::wake::typing::Key;
use hailer_core::worker::launch::Flags;
use hailer_core::{Client, ErrorCode, Refusal, Timestamp, refusal};
pub use launch_file::{Issued, LaunchFile, Launched};
pub(crate) use launch_file::{RESET, is_wrapper};
pub use launch_spec::LaunchSpec;
use serde::{Deserialize, Serialize};
pub use shared::SharedServer;
pub(crate) use shared::recorded_in;
pub use worktree::{Leftovers, Worktree};

use crate::environment::For;
pub use crate::environment::{Environment, find_program, own_environment, passed_on};
use crate::home::Home;
use crate::os::process::Process;
use crate::registry::adapter;
use crate::terminal::{Screen, program};

/// For a client's or git's own commands, which may have a service to start or a tree to check out.
const SLOW: Duration = Duration::from_secs(120);

/// What to start.
#[derive(Debug, Clone)]
pub struct Order {
    /// The program, and any words that come before the flags.
    pub program: Vec<String>,
    /// The user wrote those words, and they may bring hooks or settings of their own.
    pub is_custom: bool,
    pub flags: Flags,
    /// The session to go on with.
    pub resume: Option<String>,
    pub cwd: PathBuf,
    pub env: Environment,
}

/// How a client is given its first prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prompting {
    LastWord,
    PromptOption,
    /// It takes none on this command line, so the prompt comes as mail.
    Mail,
    /// It is no client that hailer knows.
    Typed,
}

/// How a new session gets its name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Naming {
    /// Its start hook reads `HAILER_NAME`.
    ByHook,
    /// It runs no hook, so hailer chose its id and looks for it.
    Known(String),
    /// It is the session of this background job.
    Job(String),
    /// The name stays one with no session, which the program uses through `HAILER_AS`.
    Sessionless,
}

/// An order in its client's words.
#[derive(Debug, Clone)]
pub struct Line {
    pub words: Vec<String>,
    pub prompting: Prompting,
    pub naming: Naming,
    /// A command that must run first.
    pub preparation: Vec<String>,
    pub env: Environment,
}

impl Line {
    /// The order's program, `words` and its flags, for a client that names itself.
    pub fn plain(order: &Order, words: &[String]) -> Self {
        Self {
            words: [&order.program[..], words, &order.flags.words()].concat(),
            prompting: Prompting::LastWord,
            naming: Naming::ByHook,
            preparation: Vec::new(),
            env: order.env.clone(),
        }
    }

    /// The whole command line.
    pub fn with(&self, kickoff: &str) -> Vec<String> {
        let prompt = match self.prompting {
            Prompting::LastWord => vec![kickoff.to_owned()],
            Prompting::PromptOption => vec![format!("--prompt={kickoff}")],
            Prompting::Mail | Prompting::Typed => Vec::new(),
        };
        [self.words.clone(), prompt].concat()
    }

    pub fn prepare(&self, cwd: &Path) -> Result<(), Refusal> {
        if self.preparation.is_empty() {
            return Ok(());
        }
        run(&self.preparation, cwd, &self.env).map(drop)
    }
}

/// What it takes to start and end one client.
pub trait Launcher: Sync {
    /// Changes nothing, and refuses what could not work.
    fn line(&self, order: &Order) -> Result<Line, Refusal>;

    /// The running server in which the order's session would work, if it would work in one.
    fn shared_server(&self, order: &Order) -> Option<SharedServer>;

    /// Its background sessions, if it has any.
    fn background(&self) -> Option<&'static dyn Background> {
        None
    }

    /// The words in a first prompt that have the client put that file before its model.
    fn attachment(&self, _file: &Path) -> Option<String> {
        None
    }

    /// The words that a live session was started with, after the program.
    fn arguments(&self, _session: &Session, process: &Process) -> Vec<String> {
        process.arguments().into_iter().skip(1).collect()
    }

    /// The folder in which it was started, where that may differ from the one in which it registered.
    fn folder(&self, _session: &Session, _process: &Process) -> Option<PathBuf> {
        None
    }

    fn can_resume(&self, _session: &Session) -> bool {
        true
    }

    /// Those flags, with what its user has chosen inside the session since.
    fn as_left(&self, flags: Flags, traces: &Traces) -> Flags;

    /// What to add to a command that gives the client its `own` flags, to get those that were
    /// `left`. `None` if nothing that is added can take its wider permissions back.
    fn after_own(&self, own: &Flags, left: &Flags) -> Option<Flags>;

    /// The permission mode that a screen shows, for a client that does not record a change at once.
    fn shown_mode(&self, _screen: &Screen) -> Option<&'static str> {
        None
    }

    /// True if the screen shows that a person quit the session, for a client that tells of that in no other way.
    fn shows_farewell(&self, _screen: &Screen, _session: &str) -> bool {
        false
    }

    /// True for a process of the client's that serves sessions in any folder.
    fn is_shared(&self, process: &Process) -> bool;

    /// The process that shows the session now, by the client's own word, where no title proves that.
    fn window(&self, _session: &Session) -> Option<Process> {
        None
    }

    /// Ends a turn that would run on in the client's server, now that its window has gone.
    fn interrupt(&self, _session: &Session) -> Result<(), Refusal> {
        Ok(())
    }

    /// The next key toward trusting the folder, if the screen shows that very dialog.
    fn trust_key(&self, _screen: &Screen) -> Option<Key> {
        None
    }

    /// The session of a [`Naming`] that no hook completes, once it is up.
    fn find(&self, _sought: &Sought) -> Option<Session> {
        None
    }
}

/// A session that was launched and has yet to get its name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sought {
    pub naming: Naming,
    pub prompting: Prompting,
    pub cwd: PathBuf,
    pub client_dir: PathBuf,
    pub since: Timestamp,
    /// Absent for a background job.
    pub launched: Option<Launched>,
}

pub fn launcher(client: Client) -> &'static dyn Launcher {
    adapter(client).launcher()
}

/// Where a client keeps its settings, if it is started in `cwd` with that environment.
pub fn client_dir(client: Client, env: &Environment, cwd: &Path) -> PathBuf {
    let variables = crate::setup::Variables::of(env, cwd);
    adapter(client).config_dir(&variables)
}

/// Refuses a client that would never get its name, or its mail.
pub(crate) fn require_set_up(client: Client, order: &Order) -> Result<(), Refusal> {
    let config_dir = client_dir(client, &order.env, &order.cwd);
    let fatal = crate::setup::what_stops_start(adapter(client), &config_dir, &order.cwd);
    fatal.filter(|_| !order.is_custom && !order.flags.bring_hooks(client)).map_or(
        Ok(()),
        |finding| {
            let fix = finding.fix.unwrap_or_else(|| "run `hailer setup`".to_owned());
            Err(Refusal::new(ErrorCode::NotSetUp, finding.what).hint(fix))
        },
    )
}

/// The words as a shell would read them.
pub fn shell_line(words: &[String]) -> Result<String, Refusal> {
    shlex::try_join(words.iter().map(String::as_str))
        .map_err(|_| refusal!(BadCommand, "its command line holds a NUL byte"))
}

/// What a command prints.
pub(crate) fn run(words: &[String], cwd: &Path, env: &Environment) -> Result<String, Refusal> {
    let program = words.first().map_or("", String::as_str);
    let mut command = For::Owner(env).command(program);
    command.args(words.iter().skip(1)).current_dir(cwd);
    let failed = |why: &dyn std::fmt::Display| {
        let name = program.rsplit('/').next().unwrap_or_default();
        refusal!(CommandFailed, "{name} failed: {}", why.to_string().trim())
    };
    program::finish(&mut command, &[], SLOW).map_err(|it| failed(&it))?.map_err(|it| failed(&it))
}

/// Has a detached hailer do what would outlast this process, or hold it up.
pub fn send_deferred_action(home: &Home, deferred_action: &impl Serialize) -> Result<(), Refusal> {
    let start = || -> std::io::Result<()> {
        let mut input = tempfile::tempfile()?;
        serde_json::to_writer(&mut input, deferred_action)?;
        std::io::Seek::rewind(&mut input)?;
        let mut child = For::Caller.hailer(home)?.arg("launch").stdin(input).spawn()?;
        // Until it leads a session of its own, a client that ends this command would end it too.
        while crate::os::process::leads_session(child.id()) == Some(false)
            && child.try_wait()?.is_none()
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::Builder::new().spawn(move || child.wait()).map(drop)
    };
    start().map_err(|error| refusal!(NoErrand, "hailer cannot start itself: {error}"))
}
