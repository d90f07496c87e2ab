//! Who is running this command, by its environment and ancestry.

use std::io::IsTerminal;
use std::path::PathBuf;

use hailer_core::agent::session::{ProcessId, Session, SessionKey};
use hailer_core::text::list;
use hailer_core::worker::run::RunId;
use hailer_core::{Address, AgentName, Client, Refusal, Timestamp, refusal};

use crate::home::Home;
use crate::launch::launcher;
use crate::os::process;
use crate::os::process::{Process, all_ancestors, ancestors};
use crate::registry::{ADAPTERS, adapter};
use crate::terminal::is_attended;
use crate::variable;

const NAME: &str = "HAILER_NAME";

/// The client that a process is, if any.
pub fn client_of(process: &Process) -> Option<Client> {
    let program = process.name.trim_start_matches('.').split(['.', '-']).next()?;
    let is_named = |name| variable(name).is_some_and(|pid| pid == process.pid.to_string());
    let by_pid = || ADAPTERS.iter().find(|it| it.profile().variables.pid.is_some_and(is_named));
    program.parse().ok().or_else(|| by_script(process)).or_else(|| by_pid().map(|it| it.client()))
}

/// The command line from its script on, if Node.js runs the process. Its later versions rename the main thread.
pub(crate) fn script_line(process: &Process) -> Option<Vec<String>> {
    let is_node = |name: &str| name.starts_with("node") || name == "bun";
    let mut words =
        (is_node(&process.name) || process.name == "MainThread").then(|| process.arguments())?;
    // A program may have Node.js built in.
    if is_node(words.first()?.rsplit('/').next()?) {
        let script = words.iter().skip(1).position(|word| !word.starts_with('-'))?;
        words.drain(..=script);
    }
    Some(words)
}

fn by_script(process: &Process) -> Option<Client> {
    let script = script_line(process)?.into_iter().next()?;
    let is_its = |client: Client, package| {
        script.contains(&format!("/{package}/"))
            || script.rsplit('/').next() == Some(client.as_str())
    };
    Client::all().find(|&client| client.profile().package.is_some_and(|it| is_its(client, it)))
}

/// True if the process runs that client, whose program may be named after its version.
pub fn is_client(process: &Process, client: Client) -> bool {
    let names_it = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        name.split(['.', '-']).next() == Some(client.as_str())
    };
    names_it(&process.name)
        || process.arguments().first().is_some_and(|first| names_it(first))
        || by_script(process) == Some(client)
}

fn client_ancestors() -> impl Iterator<Item = (Client, Process)> {
    ancestors().filter_map(|process| Some((client_of(&process)?, process)))
}

/// False only if every ancestor can be seen, none is a client, and nothing shows that one has left the chain.
pub fn may_be_in_client() -> bool {
    let Some(all) = all_ancestors() else {
        return true;
    };
    if all.iter().any(|it| client_of(it).is_some()) || ADAPTERS.iter().any(|it| it.in_sandbox()) {
        return true;
    }
    // A command that detaches from its client still has the client's variables. A login over ssh starts afresh.
    let marks = || ADAPTERS.iter().filter_map(|it| it.mark_of_commands());
    let names = || Client::all().map(|client| client.profile().variables.session).chain(marks());
    let is_marked =
        |it: &Process| names().any(|name| it.given(name).is_some_and(|id| !id.is_empty()));
    let mut since_login = all.iter().take_while(|it| !it.name.starts_with("sshd"));
    let has_trace = names().any(|name| variable(name).is_some()) || since_login.any(is_marked);
    // So does a person's shell, if an agent started its tmux server.
    let is_inherited = |server: &Process| server.name.starts_with("tmux") && is_marked(server);
    has_trace && !(all.iter().any(is_inherited) && all.first().is_some_and(is_attended))
}

/// The circumstances of a command.
#[derive(Debug, Clone, Default)]
pub struct Caller {
    /// The name that it asked to act as.
    pub acting_as: Option<AgentName>,
    /// The session that it runs inside.
    pub session: Option<SessionKey>,
    /// It is known to run for a sub-agent of that session, whose model would never see its output.
    pub in_subagent: bool,
    /// The run that it was told it is in.
    pub run: Option<RunId>,
    /// It has a terminal, and is proven to be outside every client.
    pub is_person: bool,
    /// It has a terminal, but no such proof.
    pub is_unproven: bool,
    /// It is on another machine, and `acting_as` is its name here. Only the link sets this.
    pub over_link: bool,
    /// It calls a tool of the MCP server, so a model gets the reply.
    pub over_mcp: bool,
    /// That model chose `acting_as`, rather than whoever set the server up.
    pub is_named_by_model: bool,
    pub cwd: PathBuf,
}

impl Caller {
    /// The caller of this process, given its `--as`.
    pub fn detect(acting_as: Option<AgentName>) -> Result<Self, Refusal> {
        let terminal = std::io::stdin().is_terminal()
            || std::io::stdout().is_terminal()
            || std::io::stderr().is_terminal();
        let is_person = terminal && !may_be_in_client();
        let acting_as = match acting_as {
            Some(name) => Some(name),
            None => own_variable("HAILER_AS").map(|name| name.parse()).transpose()?,
        };
        let session = match session() {
            _ if is_person => None,
            Err(_) if acting_as.is_some() => None,
            found => found?,
        };
        let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let parent = session.as_ref().and_then(|it| adapter(it.client).parent_of(it));
        let in_subagent = parent.is_some() || session.as_ref().is_some_and(is_in_other_thread);
        let session = parent.or(session);
        Ok(Self {
            acting_as,
            session,
            in_subagent,
            run: crate::headless::told_run(),
            is_person,
            is_unproven: terminal && !is_person,
            over_link: false,
            over_mcp: false,
            is_named_by_model: false,
            cwd,
        })
    }

    /// True inside any client, even with its variables cleared, and in a terminal that may be a client's.
    pub fn is_in_client(&self) -> bool {
        self.session.is_some()
            || self.is_unproven
            || (!self.is_person && client_ancestors().next().is_some())
    }

    /// True if it runs for a sub-agent. Where only the client's record tells, this takes a moment.
    pub fn is_subagent(&self) -> bool {
        let by_record =
            |session: Session| adapter(session.key.client).is_subagent_calling(&session);
        self.in_subagent || self.locate().is_some_and(by_record)
    }

    /// The whereabouts of the session that it runs inside.
    pub fn locate(&self) -> Option<Session> {
        self.session.clone().map(|key| adapter(key.client).locate(key, &self.cwd))
    }
}

/// True for a sub-agent that has its parent's session, and a thread of its own.
fn is_in_other_thread(session: &SessionKey) -> bool {
    let thread = session.client.profile().variables.thread.and_then(variable);
    thread.and_then(|id| SessionKey::new(session.client, &id)).is_some_and(|it| it != *session)
}

/// A client started inside another inherits the other's variable, so the nearest client decides.
fn session() -> Result<Option<SessionKey>, Refusal> {
    let is_marked = |client| adapter(client).mark_of_commands().and_then(variable).is_some();
    // With no ancestor left, a command cannot be told from one of a client that is further out.
    if let Some(marked) = Client::all().find(|&it| is_marked(it))
        && client_ancestors().next().is_none_or(|(nearest, _)| nearest == marked)
    {
        return Ok(adapter(marked).session_by_ancestry());
    }
    let named = |client: Client| {
        // In a sub-agent the thread is its own, so that is only for a client that names no session.
        let thread = || client.profile().variables.thread.and_then(variable);
        SessionKey::new(client, &variable(client.profile().variables.session).or_else(thread)?)
    };
    let mut keys: Vec<SessionKey> = Client::all().filter_map(named).collect();
    if keys.len() < 2 {
        return Ok(keys.pop());
    }
    let nearest = client_ancestors().next().map(|(client, _)| client);
    let variables = list(keys.iter().map(|key| key.client.profile().variables.session));
    keys.into_iter().find(|key| Some(key.client) == nearest).map(Some).ok_or_else(|| {
        refusal!(AmbiguousSession, "cannot tell which session this is: {variables} are all set")
            .hint("unset those that belong to an outer client, or pass --as NAME")
    })
}

/// A variable of hailer's, unless the nearest client may have inherited it from another session.
pub fn own_variable(name: &str) -> Option<String> {
    let value = variable(name)?;
    let mut clients =
        client_ancestors().filter(|(client, it)| !adapter(*client).is_private_server(it));
    let Some((client, nearest)) = clients.next() else {
        return Some(value);
    };
    let set_inside = nearest.was_given(name, &value) == Some(false);
    let shared = adapter(client).may_be_shared(&nearest);
    let inherited =
        shared || clients.any(|(_, outer)| outer.was_given(name, &value) != Some(false));
    (set_inside || !inherited).then_some(value)
}

/// The name that a starting session was given, as its hook can prove it.
pub fn given_name(client: Client, locate: impl FnOnce() -> Session) -> Option<String> {
    let is_shared = |(own, it): (Client, Process)| own == client && launcher(client).is_shared(&it);
    if !client.profile().hooks_run_in_server && !client_ancestors().next().is_some_and(is_shared) {
        return own_variable(NAME);
    }
    // The hook has the environment of whichever window started the shared server, so its own window is asked.
    name_of_window(&Process::find(locate().process?.pid)?)
}

fn name_of_window(window: &Process) -> Option<String> {
    let value = window.given(NAME).filter(|value| !value.is_empty())?;
    let mut outer = window.lineage().skip(1);
    let inherited =
        outer.any(|it| client_of(&it).is_some() && it.was_given(NAME, &value) != Some(false));
    (!inherited).then_some(value)
}

/// A window that was started with a name, of a client that runs no hook before its first prompt.
pub struct NamedWindow {
    pub name: Address,
    pub folder: PathBuf,
    pub process: ProcessId,
    pub started_at: Option<Timestamp>,
    client: Client,
}

impl NamedWindow {
    /// False if its first prompt would run no hook of hailer's.
    pub fn will_get_name(&self) -> bool {
        let adapter = adapter(self.client);
        crate::setup::what_stops_start(adapter, &adapter.own_config_dir(&self.folder), &self.folder)
            .is_none()
    }
}

/// Those that would use this home.
pub fn named_windows(home: &Home) -> Vec<NamedWindow> {
    let describe = |process: Process| {
        let client = client_of(&process).filter(|it| !it.profile().named_at_start)?;
        let is_window = process.tty.is_some()
            && !adapter(client).is_one_shot(&process)
            && !adapter(client).is_private_server(&process);
        let is_ours = match process.given("HAILER_HOME").filter(|it| !it.is_empty()) {
            Some(root) => Home::at(root.as_ref()).root() == home.root(),
            None => home.chosen().is_none() && process.given("HOME") == variable("HOME"),
        };
        // A launcher stands for the process that it starts, until that has a session.
        let has_session = || {
            let running = adapter(client)
                .running(&adapter(client).own_config_dir(&process.folder().unwrap_or_default()));
            running.iter().any(|(.., it)| it.parent == process.pid)
        };
        Some(NamedWindow {
            name: name_of_window(&process)
                .filter(|_| is_window && is_ours && !has_session())?
                .parse()
                .ok()?,
            folder: process.folder()?,
            client,
            process: process.id(),
            started_at: crate::launch::started_at(&process),
        })
    };
    process::own().into_iter().filter_map(describe).collect()
}
