//! Listing runs, reading their output, and cancelling them.

use std::path::PathBuf;
use std::time::Instant;

use hailer_core::agent::role::Profile;
use hailer_core::text::{excerpt, quoted};
use hailer_core::time::between;
use hailer_core::worker::run::{RunId, RunState};
use hailer_core::{AgentName, Client, ErrorCode, MessageId, Refusal, Timestamp, refusal};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Agent, Run, Tx};
use serde::Serialize;

use super::finish::reap_runs;
use crate::agents::identity::{Me, unknown};
use crate::agents::lineage;
use crate::{Hailer, Result};

#[derive(Debug, Clone)]
pub struct RunFilter {
    pub agent: Option<AgentName>,
    /// Only those that have not ended.
    pub running: bool,
    pub most: usize,
}

impl Default for RunFilter {
    fn default() -> Self {
        Self { agent: None, running: false, most: 20 }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct RunView {
    pub id: String,
    pub agent: AgentName,
    pub state: RunState,
    /// Absent for a command.
    pub client: Option<Client>,
    pub session: Option<String>,
    /// It carried on an earlier conversation.
    pub resumed: bool,
    pub depth: u32,
    /// The run whose mail started it, or else the one that it carries on from.
    pub parent: Option<String>,
    /// Who began the chain, and then `agent:run` for each run that led to this one.
    pub chain: Vec<String>,
    /// The first message that it was given.
    pub message: MessageId,
    pub from: AgentName,
    pub excerpt: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub seconds: f64,
    /// What went wrong.
    pub detail: Option<String>,
    pub log: PathBuf,
}

/// What `who` tells of an agent's work.
#[derive(Debug, Default, Serialize)]
pub struct WorkView {
    #[serde(flatten)]
    pub profile: Profile,
    pub wakes_on_message: bool,
    /// The client that its runs use, or `command`.
    pub runs_with: Option<&'static str>,
    /// Who started it, who started that one, and so on.
    pub lineage: Vec<AgentName>,
    /// Those under way.
    pub runs: Vec<RunView>,
}

fn describe(tx: &Tx, home: &Home, run: Run, now: Timestamp) -> Result<RunView> {
    let first = |run: &Run| -> Result<_> {
        Ok(home.vouched(tx.message(run.mail.first().copied().unwrap_or_default())?))
    };
    let message = first(&run)?;
    let (mut chain, mut origin, mut child) = (Vec::new(), message.from.clone(), run.clone());
    while let Some(parent) =
        child.parent.as_ref().map(|id| tx.run_with_id(id)).transpose()?.flatten()
    {
        chain.push(format!("{}:{}", tx.agent(parent.agent)?.name, parent.id));
        // A conversation may be carried on for ever, so of those runs only the last is named.
        if parent.depth >= child.depth {
            break;
        }
        (origin, child) = (first(&parent).map_or(origin, |message| message.from), parent);
    }
    chain.push(origin.to_string());
    chain.reverse();
    Ok(RunView {
        log: home.run_log(&run.id),
        id: run.id.to_string(),
        agent: tx.agent(run.agent)?.name,
        state: run.state,
        client: run.client,
        session: run.session,
        resumed: run.resumed,
        depth: run.depth,
        parent: run.parent.map(|id| id.to_string()),
        chain,
        excerpt: excerpt(&message.text, 60),
        message: message.id,
        from: message.from,
        started_at: run.started_at,
        ended_at: run.ended_at,
        seconds: between(run.started_at, run.ended_at.unwrap_or(now)).as_millis() as f64 / 1000.0,
        detail: run.detail,
    })
}

fn find(tx: &Tx, id: &str) -> Result<Run> {
    let start = id.parse::<RunId>().ok();
    let mut found = start.map(|start| tx.runs_by_id(&start)).transpose()?.unwrap_or_default();
    let (code, what) = match (found.pop(), found.is_empty()) {
        (Some(run), true) => return Ok(run),
        (Some(_), false) => (ErrorCode::AmbiguousId, "several runs have an id that starts with"),
        (None, _) => (ErrorCode::UnknownRun, "no run has the id"),
    };
    Err(Refusal::new(code, format!("{what} {}", quoted(id))).hint("`hailer runs` lists them"))
}

impl Hailer {
    /// Newest first.
    pub fn runs(&mut self, filter: &RunFilter) -> Result<Vec<RunView>> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let known = |name| match tx.agent_ever_named(name)? {
            Some(agent) => Ok(agent.id),
            None => Err(unknown(&tx.agents()?, name)),
        };
        let agent = filter.agent.as_ref().map(known).transpose()?;
        let runs = match filter.running {
            true => tx.open_runs(agent)?.into_iter().rev().take(filter.most).collect(),
            false => tx.latest_runs(agent, filter.most)?,
        };
        runs.into_iter().map(|run| describe(&tx, &self.home, run, now)).collect()
    }

    /// A run, and what it has printed.
    pub fn run_log(&mut self, id: &str) -> Result<(RunView, String)> {
        let run = run_view(self, id)?;
        let output = match std::fs::read(&run.log) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| hailer_host::home::fault("read", &run.log, &error))?,
        };
        Ok((run, String::from_utf8_lossy(&output).into_owned()))
    }

    /// Asks a run's runner to end it. As with `pause`, anyone may.
    pub fn ask_to_cancel(&mut self, caller: &Caller, id: &str) -> Result<Run> {
        self.write(|work| {
            let mut run = find(work, id)?;
            if run.ended_at.is_some() {
                return Err(refusal!(RunEnded, "run {} has ended already ({})", run.id, run.state)
                    .hint("`hailer runs --running` lists the others"));
            }
            run.cancelled_by = Some(Me::of(work, caller)?.name);
            work.put_run(&run)?;
            work.changed(run.agent)?;
            work.wake_soon(run.agent).map(|()| run)
        })
    }

    /// Returns once the run has ended.
    pub fn cancel_run(&mut self, caller: &Caller, id: &str) -> Result<RunView> {
        let (listener, start) = (self.home.listen(Topic::Log)?, Instant::now());
        let run = self.ask_to_cancel(caller, id)?;
        loop {
            reap_runs(self, run.agent)?;
            let view = run_view(self, run.id.as_str())?;
            if view.ended_at.is_some() {
                self.keep_daemon_if_needed();
                return Ok(view);
            }
            if start.elapsed() > self.config.runs_grace + self.config.wake_confirm {
                return Err(refusal!(TimedOut, "run {} has yet to end", run.id)
                    .hint("the cancel stands; `hailer runs` shows when it has"));
            }
            listener.wait(self.config.wake_recheck)?;
        }
    }
}

fn run_view(hailer: &mut Hailer, id: &str) -> Result<RunView> {
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    describe(&tx, &hailer.home, find(&tx, id)?, now)
}

pub(crate) fn work_view(hailer: &mut Hailer, agent: &Agent) -> Result<WorkView> {
    let mut lineage = lineage::lineage(&hailer.home, &agent.name);
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    tx.show_all(&mut lineage);
    let (wakes, binding) = (hailer.home.wakes(&agent.name, &hailer.config), tx.binding(agent.id)?);
    let runs = tx.open_runs(Some(agent.id))?.into_iter();
    let holder = binding.as_ref().map(|it| &it.session.key);
    let means =
        (wakes || holder.is_none()).then(|| hailer.home.means(&agent.name, holder)).flatten();
    Ok(WorkView {
        profile: tx.role(agent.id)?.map(|role| role.profile).unwrap_or_default(),
        wakes_on_message: wakes && means.is_some(),
        runs_with: means.map(|means| means.client().map_or("command", Client::as_str)),
        runs: runs.map(|run| describe(&tx, &hailer.home, run, now)).collect::<Result<_>>()?,
        lineage,
    })
}
