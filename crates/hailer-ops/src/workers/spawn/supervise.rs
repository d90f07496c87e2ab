//! `supervise`: the daemon keeps one agent going through crashes, filters, failed turns and usage limits.

use hailer_core::worker::supervision::Supervision;
use hailer_core::{AgentName, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::os::zone;
use hailer_host::terminal::owned_process::OwnedProcess;
use hailer_store::{Agent, AgentId, Job};

use super::holding::{Holder, prove_holding};
use super::relaunch::{Successor, relaunch};
use super::request::{Supervise, Supervised};
use super::require_leave_to_start;
use super::supervise_steps::stop_supervising;
use crate::agents::identity::{Me, named};
use crate::watch::events::want::Want;
use crate::{Hailer, Result};

impl Hailer {
    /// Refuses now, while someone is there to read it, an agent that could not be restarted later.
    pub fn supervise(&mut self, caller: &Caller, request: &Supervise) -> Result<Supervised> {
        let unsupervised = |refusal: Refusal| refusal.so("it is not supervised");
        require_leave_to_start(self, caller).map_err(unsupervised)?;
        let (name, now, (zone_name, zone)) = (&request.name, self.now(), zone::find(None)?);
        let until = match request.until.as_deref() {
            None => now + self.config.supervise_lasts,
            Some(text) => zone::reader(&zone, now).end(text).map_err(unsupervised)?,
        };
        let holding = prove_holding(self, name).map_err(unsupervised)?;
        relaunch(self, &holding, Successor::Fresh).map_err(unsupervised)?;
        if let Some(client) = request.fallback {
            if client == holding.session.key.client {
                return Err(unsupervised(refusal!(BadArgument, "{name} runs {client} already"))
                    .hint("give --fallback another client"));
            }
            relaunch(self, &holding, Successor::Other(client)).map_err(unsupervised)?;
        }
        match &holding.holder {
            Holder::Pane(OwnedProcess { shell: None, .. }, _) => {
                let why =
                    format!("{name} is its pane's only program, so a crash would close the pane");
                return Err(unsupervised(refusal!(NoShell, "{why}"))
                    .hint(format!("give it a shell first: hailer respawn {name} --resume")));
            }
            Holder::Pane(_, launch_spec) => self.home.set_launch_spec(name, launch_spec)?,
            Holder::Job(_) | Holder::Nothing { .. } => {}
        }
        let supervision = self.write(|work| {
            let earlier = work.home.supervision(name);
            let supervision = Supervision {
                until,
                max_restarts: request.max_restarts.unwrap_or(work.config.supervise_max_restarts),
                // A limit that holds already is a reason to hand over too.
                limit: earlier
                    .as_ref()
                    .and_then(|it| it.limit)
                    .filter(|_| request.fallback.is_none()),
                failures: earlier.and_then(|it| it.failures),
                fallback: request.fallback,
                ..Supervision::new(Me::of(work, caller)?.name, zone_name, work.config, now)
            };
            work.soon(Job::Supervise, holding.agent.id.0)?;
            work.home.set_supervision(name, &supervision).map(|()| supervision)
        })?;
        self.keep_daemon().map_err(|why| {
            refusal!(NoDaemon, "nobody is looking after {name} yet: {why}")
                .hint("the supervision begins once `hailer daemon run` is started")
        })?;
        Ok(Supervised { name: name.clone(), supervision })
    }

    pub fn end_supervision(&mut self, name: &AgentName) -> Result<Supervised> {
        self.write(|work| {
            let agent = named(work, name)?;
            let supervision =
                work.home.supervision(name).filter(|it| !it.for_tasks).ok_or_else(|| {
                    refusal!(NotSupervised, "{name} is not supervised")
                        .hint("`hailer supervise` lists those that are")
                })?;
            stop_supervising(work, &agent)?;
            Ok(Supervised {
                name: name.clone(),
                supervision: Supervision { by: work.shown(supervision.by), ..supervision },
            })
        })
    }

    pub fn supervisions(&mut self) -> Result<Vec<Supervised>> {
        let tx = self.store.read()?;
        let agents = tx.agents()?;
        let find = |Agent { name, .. }| {
            let it = self.home.supervision(&name).filter(|it| !it.for_tasks)?;
            Some(Supervised { supervision: Supervision { by: tx.shown(it.by), ..it }, name })
        };
        Ok(agents.into_iter().filter_map(find).collect())
    }
}

/// The daemon's rounds look at a supervised agent as they do at a watched one.
pub(crate) fn supervised_want(hailer: &mut Hailer) -> Result<Option<Want>> {
    let timers = hailer.store.read()?.timers(hailer.world.now())?;
    let supervised = timers.iter().filter(|timer| timer.job == Job::Supervise);
    let agents: Vec<_> = supervised.map(|timer| AgentId(timer.subject)).collect();
    Ok((!agents.is_empty()).then_some(Want { agents, screens: Some(hailer.config.events_screens) }))
}
