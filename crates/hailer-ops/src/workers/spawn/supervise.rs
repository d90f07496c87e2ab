//! `supervise`: the daemon keeps one agent going through crashes, filters and usage limits.

use hailer_core::agent::status::State;
use hailer_core::text::count;
use hailer_core::time::{between, rough};
use hailer_core::worker::supervision::{Condition, Step, Supervision, Trouble};
use hailer_core::{AgentName, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::launch::launcher;
use hailer_host::os::zone;
use hailer_host::terminal::owned_process::OwnedProcess;
use hailer_store::{Agent, AgentId, Job};
use tracing::info;

use super::deferred_action::{DeferredAction, send_deferred_action};
use super::holding::{Holder, prove_holding};
use super::request::{Supervise, Supervised};
use super::respawn::{Replacement, relaunch};
use super::revive::{crash_loop, give_up_on, tell_about};
use super::{require_leave_to_start, revive};
use crate::agents::identity::{Me, named};
use crate::agents::lineage::note_mode;
use crate::agents::observe::{Seen, observe};
use crate::needs::assess::failure_of;
use crate::remote::requests::Respawn;
use crate::watch::events::want::Want;
use crate::{Hailer, Result, Work};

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
        relaunch(self, &holding, false).map_err(unsupervised)?;
        match &holding.holder {
            Holder::Pane(OwnedProcess { shell: None, .. }, _) => {
                let why =
                    format!("{name} is its pane's only program, so a crash would close the pane");
                return Err(unsupervised(refusal!(NoShell, "{why}"))
                    .hint(format!("give it a shell first: hailer respawn {name} --resume")));
            }
            Holder::Pane(_, launch_spec) => self.home.set_launch_spec(name, launch_spec)?,
            Holder::Job(_) => {}
        }
        let supervision = self.write(|work| {
            let supervision = Supervision {
                by: Me::of(work, caller)?.name,
                since: now,
                until,
                max_restarts: request.max_restarts.unwrap_or(work.config.supervise_max_restarts),
                zone: zone_name,
                restarts: 0,
                limit: work.home.supervision(name).and_then(|earlier| earlier.limit),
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
            let supervision = work.home.supervision(name).ok_or_else(|| {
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
            let it = self.home.supervision(&name)?;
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

/// The daemon's job. A restart is counted before it is made, and is left to a deferred action.
pub(crate) fn look_after(hailer: &mut Hailer, id: AgentId) -> Result<()> {
    let agent = hailer.store.read()?.agent(id)?;
    let name = &agent.name;
    let seen = observe(hailer, &agent)?;
    note_mode(hailer, name, &seen);
    let condition = match (revive::condition(hailer, &agent, &seen)?, hailer.home.supervision(name))
    {
        (Condition::Fine, Some(order)) => limited(hailer, &agent, &seen, &order.zone)?,
        (condition, _) => condition,
    };
    let decided = hailer.write(|work| {
        let Some(before) = work.home.supervision(name) else {
            return stop_supervising(work, &agent).map(|()| None);
        };
        work.set_timer(Job::Supervise, id.0, Some(work.now + work.config.events_poll), work.now)?;
        // What was seen in the middle of a respawn or stop is over by now.
        if work.home.is_being_replaced(name) || work.binding(id)? != seen.binding {
            return Ok(None);
        }
        // It ends for good only when the clock is believed.
        if work.now >= before.until && work.surely_now() < before.until {
            return Ok(None);
        }
        let (mut order, restarts) = (before.clone(), work.home.restarts(name).unwrap_or_default());
        let step = order.step(condition, &restarts, work.config, work.now);
        tell_of_step(work, &agent, &order, step, &seen)?;
        Ok((step != Step::Nothing || order != before).then_some((before, order, step)))
    })?;
    let Some((before, order, step)) = decided else {
        return Ok(());
    };
    // The order is a file, so it is changed only once the mail is committed. A crash between repeats that.
    let restart = hailer.write(|work| {
        if work.home.supervision(name) != Some(before) || work.home.is_being_replaced(name) {
            return Ok(None);
        }
        record_step(work, &agent, &order, step, &seen)
    })?;
    let Some((order, binding)) = restart.zip(seen.binding) else {
        return Ok(());
    };
    let process = binding.session.process;
    send_deferred_action(hailer, &DeferredAction::Replace { order, process })
}

/// A limit holds from the turn that failed on it until the next one starts.
fn limited(hailer: &mut Hailer, agent: &Agent, seen: &Seen, zone: &str) -> Result<Condition> {
    let detector = hailer.store.read()?.detector(agent.id)?.of(seen.binding.as_ref());
    let is_at_rest = matches!(seen.observed.status.state, State::Idle | State::Waiting);
    let limit =
        failure_of(hailer, seen, &detector, Some(zone))?.filter(|it| it.is_limit && is_at_rest);
    Ok(limit.map_or(Condition::Fine, |it| Condition::Limited {
        hit_at: it.period.since,
        resets_at: it.resets_at,
    }))
}

fn stop_supervising(work: &Work, agent: &Agent) -> Result<()> {
    work.home.forget_supervision(&agent.name)?;
    work.set_timer(Job::Supervise, agent.id.0, None, work.now)?;
    // Its rings may have been held.
    work.wake_soon(agent.id)
}

/// Returns the respawn to make, if the step is one.
fn record_step(
    work: &Work,
    agent: &Agent,
    order: &Supervision,
    step: Step,
    seen: &Seen,
) -> Result<Option<Replacement>> {
    if matches!(step, Step::Expire | Step::Leave | Step::OutOfRestarts | Step::CrashLoop(_)) {
        return stop_supervising(work, agent).map(|()| None);
    }
    work.home.set_supervision(&agent.name, order)?;
    work.wake_soon(agent.id)?;
    match step {
        Step::Restart(trouble) => {
            count_restart(work, &agent.name, &order.by, trouble, seen).map(Some)
        }
        _ => Ok(None),
    }
}

fn tell_of_step(
    work: &Work,
    agent: &Agent,
    order: &Supervision,
    step: Step,
    seen: &Seen,
) -> Result<()> {
    let (name, by, restarts) = (&agent.name, &order.by, count(order.restarts as usize, "restart"));
    let tell = |text: String, quiet| {
        info!(about = %name, "{text}");
        tell_about(work, agent, by, &text, quiet)
    };
    match step {
        Step::Nothing | Step::Restart(_) => {}
        Step::HoldRings(at) => {
            let wait = rough(between(work.now, at));
            tell(
                format!("{name} has hit its usage limit. It is woken in {wait}; its mail waits."),
                true,
            )?;
        }
        Step::Wake => {
            info!(about = %name, "woken after its usage limit");
            work.tell(
                agent,
                "Your usage limit should have reset. Carry on where you stopped.",
                false,
            )?;
        }
        Step::Expire => {
            tell(format!("The supervision of {name} is over, after {restarts}."), true)?
        }
        Step::Leave => {
            let status = &seen.observed.status;
            tell(
                format!("{name} is no longer supervised: it is {status}, and did not crash."),
                false,
            )?;
        }
        Step::OutOfRestarts => {
            give_up_on(work, agent, by, &format!("it is down after its {restarts}"))?
        }
        Step::CrashLoop(tries) => give_up_on(work, agent, by, &crash_loop(work, tries))?,
    }
    Ok(())
}

fn count_restart(
    work: &Work,
    name: &AgentName,
    by: &AgentName,
    trouble: Trouble,
    seen: &Seen,
) -> Result<Replacement> {
    let mut restarts = work.home.restarts(name).unwrap_or_default();
    restarts.record(true, work.config, work.now);
    work.home.set_restarts(name, &restarts)?;
    info!(about = %name, "its supervisor found a {trouble}");
    let session = seen.binding.as_ref().map(|binding| &binding.session);
    let request = Respawn {
        resume: trouble == Trouble::Crash
            && session.is_some_and(|it| launcher(it.key.client).can_resume(it)),
        report_to: Some(by.clone()),
        ignore_cooldown: true,
        ..Respawn::new(name.clone())
    };
    Ok(Replacement { request, by: AgentName::hailer(), automatic: true })
}
