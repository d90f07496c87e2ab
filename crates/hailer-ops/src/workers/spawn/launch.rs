//! The steps that a spawn and a respawn share: the task, the kickoff, and getting the command going.

use hailer_core::mail::frame;
use hailer_core::text::list;
use hailer_core::worker::launch::Flags;
use hailer_core::{AgentName, Body, Client, Kind, MessageId, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::launch;
use hailer_host::launch::{
    Background, LaunchFile, Launched, Line, Naming, Order, Prompting, Sought, launcher,
};
use hailer_host::os::process::Process;
use hailer_host::terminal::place::Placement;

use super::arrival::Arrival;
use crate::agents::identity::named;
use crate::mail::send::Draft;
use crate::{Hailer, Result};

/// A command line that has been checked, and whom it is for.
pub(super) struct Launch {
    pub name: AgentName,
    /// Absent for a program that is no client.
    pub client: Option<Client>,
    pub order: Order,
    pub line: Line,
    /// The order's program starts the client in its turn.
    pub wraps: bool,
}

/// The client's background sessions, or the refusal for one that has none.
pub(super) fn background(client: Option<Client>) -> Result<&'static dyn Background> {
    client.and_then(|client| launcher(client).background()).ok_or_else(|| {
        let able = Client::all().filter(|&it| launcher(it).background().is_some());
        refusal!(
            NoBackground,
            "only {} has background sessions",
            list(able.map(|it| it.profile().title))
        )
        .hint("use --tmux for a session that is out of sight")
    })
}

impl Launch {
    pub fn new(
        name: &AgentName,
        client: Option<Client>,
        order: Order,
        wraps: bool,
    ) -> Result<Self> {
        let line = match client {
            Some(client) => launcher(client).line(&order)?,
            None => Line {
                prompting: Prompting::Typed,
                naming: Naming::Sessionless,
                ..Line::plain(&order, &[])
            },
        };
        Ok(Self { name: name.clone(), client, order, line, wraps })
    }

    /// Keeps a new agent out of a shared server that would give it somebody else's variables.
    pub fn keep_apart(
        self,
        wanted: Placement,
        warnings: &mut Vec<String>,
    ) -> Result<(Self, Placement)> {
        let Some(client) = self.client else {
            return Ok((self, wanted));
        };
        let server = launcher(client).shared_server(&self.order);
        let names = server.as_ref().map(|it| it.differences(&self.order.env)).unwrap_or_default();
        let Some(server) = server.filter(|_| !names.is_empty()) else {
            return Ok((self, wanted));
        };
        let mut order = self.order;
        let (placement, place) = match server.way_out {
            // As a flag, it lasts through a respawn.
            Some(option) => {
                order.flags =
                    Flags::of(client, &[order.flags.words(), vec![option.to_owned()]].concat());
                (wanted, format!("with {option}"))
            }
            None => {
                order.program.pop();
                (Placement::Window, "in tmux".to_owned())
            }
        };
        let more = if names.len() > 5 { " and more" } else { "" };
        let why = format!(
            "the running {client} server has other variables than you ({}{more})",
            list(names.iter().take(5))
        );
        let launch = Self::new(&self.name, self.client, order, self.wraps).map_err(|refusal| {
            Refusal { message: format!("{why}, and {place} {}", refusal.message), ..refusal }
        })?;
        warnings.push(format!("{why}, so {} runs apart from it, {place}", self.name));
        Ok((launch, placement))
    }

    /// `is_first` if it will be its pane's first command.
    pub fn launch_file(&self, kickoff: &str, is_first: bool, own_pane: bool) -> LaunchFile {
        let mut env = self.line.env.clone();
        // A session may start in a folder of another project.
        let name = if self.client.is_some() {
            self.name.full().to_string()
        } else {
            self.name.to_string()
        };
        let variables: &[&str] = match self.line.naming {
            Naming::ByHook => &["HAILER_NAME"],
            Naming::Sessionless => &["HAILER_NAME", "HAILER_AS"],
            Naming::Known(_) | Naming::Job(_) => &[],
        };
        env.extend(variables.iter().map(|&variable| (variable.to_owned(), name.clone())));
        LaunchFile {
            words: self.line.with(kickoff),
            cwd: self.order.cwd.clone(),
            env,
            with_shells: false,
            is_first,
            flags: (!self.order.is_custom).then(|| self.order.flags.clone()),
            command: if self.wraps { self.order.program.clone() } else { Vec::new() },
            added: if self.wraps { self.order.flags.clone() } else { Flags::default() },
            own_pane,
        }
    }

    /// What to wait for, once it has been started.
    pub fn arrival(&self, kickoff: String, since: hailer_core::Timestamp) -> Arrival {
        let client_dir =
            self.client.map(|client| launch::client_dir(client, &self.order.env, &self.order.cwd));
        let sought = Sought {
            naming: self.line.naming.clone(),
            prompting: self.line.prompting,
            cwd: self.order.cwd.clone(),
            client_dir: client_dir.unwrap_or_default(),
            since,
            launched: None,
        };
        let (name, client) = (self.name.clone(), self.client);
        Arrival { name, client, sought, shell: None, kickoff, trust: false }
    }

    /// Starts it as a background job. It gets no `HAILER_NAME`, which the client's background service
    /// would pass on to every later job.
    pub fn start_job(&self, arrival: &mut Arrival) -> Result<()> {
        let words = self.line.with(&arrival.kickoff);
        arrival.sought.naming =
            Naming::Job(background(self.client)?.start(&words, &self.order.cwd, &self.line.env)?);
        Ok(())
    }
}

/// Makes the prompt a task from the caller. No session may hold the name, or that one would get it.
pub(super) fn give_task(
    hailer: &mut Hailer,
    caller: &Caller,
    launch: &Launch,
    prompt: Option<&str>,
    after: &[MessageId],
) -> Result<Option<MessageId>> {
    let Some(prompt) = prompt else {
        return Ok(None);
    };
    let (body, to) = (Body::new(prompt.as_bytes())?, vec![launch.name.clone()]);
    let deadline = Some(hailer.config.spawn_timeout + hailer.config.mail_deadline);
    let draft = Draft { kind: Kind::Task, to, deadline, after: after.to_vec(), ..Draft::new(body) };
    Ok(Some(hailer.send(caller, &draft)?.id))
}

/// A hook's output is too small for a long prompt, so the kickoff names a private file that has all of it.
pub(super) fn with_long_prompt(
    hailer: &Hailer,
    launch: &Launch,
    kickoff: String,
    prompt: Option<&str>,
) -> Result<String> {
    let (name, limit) = (&launch.name, hailer.config.delivery_hook_bytes as usize);
    let whole = prompt.and_then(|text| frame::whole_if_long(text, limit));
    let file = hailer.home.prompt_file(name);
    let attachment = launch.client.and_then(|client| launcher(client).attachment(&file));
    let Some((whole, attachment)) = whole.zip(attachment) else {
        return hailer.home.forget_prompt(name).map(|()| kickoff);
    };
    hailer.home.set_prompt(name, &whole)?;
    Ok(format!("{kickoff}. Where the mail is cut short, this quotes all of it: {attachment}"))
}

/// Leaves what an agent that restarts itself has written for its next session.
pub(super) fn leave_note(hailer: &mut Hailer, name: &AgentName, note: Option<&str>) -> Result<()> {
    let Some(note) = note else {
        return Ok(());
    };
    let text = format!("This is your own note:\n{note}");
    hailer.write(|work| work.tell(&named(work, name)?, &text, false))
}

/// A command that hailer launched for the name and that has no session: a client that is stuck at its
/// start, or a program that is no client.
pub(super) fn unnamed_launch(hailer: &mut Hailer, name: &AgentName) -> Result<Option<Launched>> {
    let named = hailer.home.launch_spec(name).and_then(|launch_spec| launch_spec.launched);
    let launched = Launched::read(&hailer.home, name);
    let Some(launched) = launched.filter(|it| it.is_running() && named.as_ref() != Some(it)) else {
        return Ok(None);
    };
    // Its session may have taken another name since.
    let bindings = hailer.store.read()?.open_bindings()?;
    let mut clients =
        bindings.iter().filter_map(|it| Process::find(it.session.process.as_ref()?.pid));
    Ok((!clients.any(|client| launched.started(&client))).then_some(launched))
}
