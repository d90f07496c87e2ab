//! The steps that a spawn and a respawn share: the task, the kickoff, and getting the command going.

use hailer_core::launch::kickoff::{self, Cause, Work as Brief};
use hailer_core::session::{Client, Session};
use hailer_core::{AgentName, Body, Kind, MessageId};
use hailer_host::identity::Caller;
use hailer_host::launch::{
    self, Launched, Line, Naming, Order, Prompting, Sought, Ticket, launcher,
};
use hailer_host::process::Process;
use hailer_store::Agent;

use super::arrival::Arrival;
use crate::identity::named;
use crate::send::Draft;
use crate::work::Work;
use crate::{Hailer, Result, history};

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

    /// True if the prompt can be part of the kickoff.
    fn carries(&self, prompt: &str) -> bool {
        let by_line = matches!(self.line.prompting, Prompting::LastWord | Prompting::PromptOption);
        by_line && kickoff::fits(prompt)
    }

    /// A prompt with no `task` is the agent's own note.
    pub fn kickoff(
        &self,
        by: &AgentName,
        cause: Cause,
        prompt: Option<&str>,
        task: Option<&MessageId>,
    ) -> String {
        let brief = match (prompt, task) {
            (None, _) => Brief::None,
            (Some(text), Some(id)) if self.carries(text) => Brief::Task(id, text),
            (Some(_), Some(_)) => Brief::Mailed,
            (Some(text), None) => Brief::Note(text),
        };
        kickoff::compose(&self.name, by, cause, brief)
    }

    /// `is_first` if it will be its pane's first command.
    pub fn ticket(&self, kickoff: &str, is_first: bool, own_pane: bool) -> Ticket {
        let mut env = self.line.env.clone();
        let variables: &[&str] = match self.line.naming {
            Naming::ByHook => &["HAILER_NAME"],
            Naming::Sessionless => &["HAILER_NAME", "HAILER_AS"],
            Naming::Known(_) | Naming::Job(_) => &[],
        };
        env.extend(variables.iter().map(|&variable| (variable.to_owned(), self.name.to_string())));
        Ticket {
            words: self.line.with(kickoff),
            cwd: self.order.cwd.clone(),
            env,
            is_first,
            flags: (!self.order.is_custom).then(|| self.order.flags.clone()),
            command: if self.wraps { self.order.program.clone() } else { Vec::new() },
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

    /// Starts it as a background job. It gets no `HAILER_NAME`, which Claude Code's background service
    /// would pass on to every later job.
    pub fn start_job(&self, arrival: &mut Arrival) -> Result<()> {
        let words = self.line.with(&arrival.kickoff);
        arrival.sought.naming = launch::start_job(&words, &self.order.cwd, &self.line.env)?;
        Ok(())
    }
}

impl Hailer {
    /// Makes the prompt a task from the caller. No session may hold the name, or that one would get it.
    pub(super) fn give_task(
        &mut self,
        caller: &Caller,
        launch: &Launch,
        prompt: Option<&str>,
    ) -> Result<Option<MessageId>> {
        self.forget_kickoff(&launch.name)?;
        let Some(prompt) = prompt else {
            return Ok(None);
        };
        let (body, to) = (Body::new(prompt.as_bytes())?, vec![launch.name.clone()]);
        let deadline = Some(self.config.spawn_timeout + self.config.mail_deadline);
        let id =
            self.send(caller, &Draft { kind: Kind::Task, to, deadline, ..Draft::new(body) })?.id;
        if launch.carries(prompt) {
            self.write(|work| {
                let (task, agent) = (history::find(work, &id)?, named(work, &launch.name)?);
                Ok(work.put_in_kickoff(task.seq, agent.id)?)
            })?;
        }
        Ok(Some(id))
    }

    /// A command that hailer launched for the name and that has no session: a client that is stuck at its
    /// start, or a program that is no client.
    pub(super) fn unnamed_launch(&mut self, name: &AgentName) -> Result<Option<Launched>> {
        let named = self.home.recipe(name).and_then(|recipe| recipe.launched);
        let launched = Launched::read(&self.home, name);
        let Some(launched) = launched.filter(|it| it.is_running() && named.as_ref() != Some(it))
        else {
            return Ok(None);
        };
        // Its session may have taken another name since.
        let bindings = self.store.read()?.open_bindings()?;
        let mut clients =
            bindings.iter().filter_map(|it| Process::find(it.session.process.as_ref()?.pid));
        Ok((!clients.any(|client| launched.started(&client))).then_some(launched))
    }

    /// After a launch that failed, its task is mail like any other.
    pub(super) fn forget_kickoff(&mut self, name: &AgentName) -> Result<()> {
        self.write(|work| Ok(work.clear_kickoff(named(work, name)?.id)?))
    }
}

impl Work<'_> {
    /// A session that gets the name has had the task on its command line. That delivery is followed like
    /// any other, so the task is queued again if the client's record never shows it.
    pub(crate) fn take_kickoff(
        &self,
        agent: &Agent,
        session: &Session,
        resumed: bool,
    ) -> Result<()> {
        let from = || if resumed { self.world.record_end(session) } else { 0 };
        Ok(self.deliver_kickoff(agent.id, from, self.now)?)
    }
}
