//! Watchdogs: arming, listing and ending them. The daemon checks them, for no tokens.

pub(crate) mod check;
mod target;
mod trial;

use std::time::Duration;

use check::take_finding;
use hailer_core::human::escalation::Stop;
use hailer_core::human::watchdog::{CheckResult, Condition, Stage, Watchdog};
use hailer_core::text::{excerpt, quoted};
use hailer_core::time::exact;
use hailer_core::{AgentName, ErrorCode, Priority, Refusal, Timestamp, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Job, Tx};
use serde::Serialize;
pub use target::Target;
use trial::try_watchdog;

use super::notifiers::Ladder;
use super::raise::{close_escalation, settle_escalation};
use crate::agents::identity::{Me, nameless, refuse_agents};
use crate::agents::rooms;
use crate::base::notice::Notice;
use crate::mail::sandbox::hook_will_start_daemon;
use crate::{Hailer, Result, Work};

const TASK_CHARS: usize = 200;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// What to arm. In a `retarget`, what is left out stays as it is.
#[derive(Debug, Clone, Default)]
pub struct Orders {
    pub task: Option<String>,
    pub priority: Option<Priority>,
    pub every: Option<Duration>,
    pub target: Target,
}

#[derive(Debug, Serialize)]
pub struct WatchdogView {
    pub id: String,
    pub task: String,
    pub priority: Priority,
    pub stage: Stage,
    /// Follows "fires when".
    pub condition: String,
    pub every: String,
    pub owner: Option<AgentName>,
    /// Only an explicit stop ends it.
    pub standing: bool,
    /// Its condition has been escalated, and must cease before it can be escalated again.
    pub latched: bool,
    pub armed_at: Timestamp,
    pub checked_at: Option<Timestamp>,
    pub next_check: Option<Timestamp>,
    /// What made it fire.
    pub detail: Option<String>,
    /// Why it cannot be checked.
    pub fault: Option<String>,
    /// What its latest check found, if that worked.
    pub result: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Armed {
    #[serde(flatten)]
    pub watchdog: WatchdogView,
    #[serde(flatten)]
    pub ladder: Ladder,
    pub warnings: Vec<Refusal>,
}

pub(crate) fn name(id: i64) -> String {
    format!("w{id}")
}

fn view(id: i64, dog: Watchdog, now: Timestamp) -> WatchdogView {
    let (condition, every, next_check) =
        (dog.condition.to_string(), exact(dog.every), dog.next_check(now));
    let Watchdog {
        task,
        priority,
        stage,
        owner,
        standing,
        latched,
        armed_at,
        checked_at,
        detail,
        fault,
        result,
        ..
    } = dog;
    WatchdogView {
        id: name(id),
        task,
        priority,
        stage,
        condition,
        every,
        owner,
        standing,
        latched,
        armed_at,
        checked_at,
        next_check,
        detail,
        fault,
        result,
    }
}

/// An armed watchdog that the caller may change: its own, or for the human and their scripts any.
fn own(tx: &Tx, caller: &Caller, id: &str) -> Result<(i64, Watchdog)> {
    let number = id.trim().trim_start_matches(['w', 'W']).parse::<i64>().ok();
    let found = number.map(|number| tx.watchdog(number)).transpose()?.flatten();
    let refuse = |code, text: String| {
        Refusal::new(code, text).hint("`hailer watchdog list` shows those that are armed")
    };
    let (number, dog) = number.zip(found).ok_or_else(|| {
        refuse(ErrorCode::UnknownWatchdog, format!("no watchdog has the id {}", quoted(id)))
    })?;
    if !dog.is_armed() {
        return Err(refuse(
            ErrorCode::WatchdogEnded,
            format!("{} is {} already", name(number), dog.stage),
        ));
    }
    if dog.owner != Some(Me::of(tx, caller)?.name) {
        refuse_agents(caller, "change another's watchdog")?;
    }
    Ok((number, dog))
}

impl Orders {
    fn apply(&self, dog: &mut Watchdog) -> Result<()> {
        dog.task = self.task.as_ref().map_or(dog.task.clone(), |task| excerpt(task, TASK_CHARS));
        dog.priority = self.priority.unwrap_or(dog.priority);
        dog.every = self.every.unwrap_or(dog.every);
        if dog.task.is_empty() {
            Err(refusal!(EmptyText, "the task is empty").hint("say in a few words what is watched"))
        } else if dog.priority == Priority::Normal {
            Err(refusal!(NoPriority, "a watchdog needs a priority, and it is never guessed").hint(
                "ask the user: low stays in chat, medium may push to their phone, critical \
                     may call it",
            ))
        } else if dog.every < SHORTEST_PAUSE {
            Err(refusal!(BadDuration, "checks must be at least 100ms apart")
                .hint("the default is 3m"))
        } else {
            Ok(())
        }
    }
}

impl Hailer {
    /// Checks it once, which never escalates. It can fire after a whole pause.
    pub fn arm(&mut self, caller: &Caller, orders: &Orders) -> Result<Armed> {
        let id = self.write(|work| {
            let me = Me::of(work, caller)?;
            let owner = me.clone().into_member().map(|agent| agent.name);
            // Its checks run as their owner, and an agent's must not pass for the human's script.
            if owner.is_none() && caller.is_in_client() {
                return Err(nameless(caller));
            }
            work.forget_watchdogs(work.surely_now() - work.config.ladder_keep)?;
            let limit = work.config.watchdog_limit as usize;
            if work.watchdogs()?.iter().filter(|(_, dog)| dog.is_armed()).count() >= limit {
                return Err(refusal!(TooMany, "{limit} watchdogs are armed already")
                    .hint("disarm some, or raise watchdog.limit"));
            }
            let unset = Condition::Prompt { text: String::new() };
            let mut dog = Watchdog {
                every: work.config.watchdog_every,
                room: rooms::own_project(work, me, caller)?.create(work)?.name,
                forced: work.world.presence_override(),
                owner,
                ..Watchdog::new(String::new(), Priority::Normal, unset, work.now)
            };
            orders.apply(&mut dog)?;
            let condition = target::condition(work, &orders.target, caller, dog.owner.as_ref())?;
            dog.condition = condition.ok_or_else(target::one_condition)?;
            save_watchdog(work, None, &dog)
        });
        armed(self, caller, id.map_err(|refusal| refusal.so("nothing was armed"))?, true)
    }

    /// Gives it a new condition, task, priority or pause. With a new condition, one that is firing goes
    /// back to watching; with only a new priority, it is escalated again at that.
    pub fn retarget(&mut self, caller: &Caller, id: &str, orders: &Orders) -> Result<Armed> {
        let id = self.write(|work| {
            let (id, mut dog) = own(work, caller, id)?;
            let priority = dog.priority;
            orders.apply(&mut dog)?;
            if let Some(condition) =
                target::condition(work, &orders.target, caller, dog.owner.as_ref())?
            {
                let_go(work, id, &dog.condition)?;
                dog.retarget(condition, work.now);
            } else if orders.task.is_none() && orders.priority.is_none() && orders.every.is_none() {
                return Err(target::one_condition());
            } else if dog.stage == Stage::Firing && dog.priority != priority {
                dog.reset();
                let finding = CheckResult::NeedsHuman(dog.detail.clone().unwrap_or_default());
                return take_finding(work, id, dog, finding).map(|()| id);
            }
            save_watchdog(work, Some(id), &dog)
        });
        let is_new = orders.target != Target::default();
        armed(self, caller, id.map_err(|refusal| refusal.so("nothing was changed"))?, is_new)
    }

    /// Those that are armed, or `all` that are still on record.
    pub fn watchdogs(&mut self, all: bool) -> Result<Vec<WatchdogView>> {
        let (now, dogs) = (self.now(), self.store.read()?.watchdogs()?);
        Ok(dogs
            .into_iter()
            .filter(|(_, dog)| all || dog.is_armed())
            .map(|(id, dog)| view(id, dog, now))
            .collect())
    }

    /// Resolves one that is firing, unless the human has given it an instruction.
    pub fn acknowledge_watchdog(&mut self, caller: &Caller, id: &str) -> Result<WatchdogView> {
        let id = self.write(|work| {
            let (id, dog) = own(work, caller, id)?;
            if dog.stage != Stage::Firing && dog.fault.is_none() {
                return Err(refusal!(NotFiring, "{} has not fired", name(id))
                    .hint(format!("to end it: hailer watchdog disarm {}", name(id))));
            }
            for seq in escalations_of_watchdog(work, id)? {
                close_escalation(work, seq, Stop::Acknowledged)?;
                work.mark_answered(seq, AgentId::HUMAN, work.now)?;
            }
            change_watchdog(work, id, |dog| dog.acknowledge(work.now)).map(|()| id)
        })?;
        self.keep_daemon_if_needed();
        watchdog_view(self, id)
    }

    pub fn disarm(&mut self, caller: &Caller, id: &str) -> Result<WatchdogView> {
        let id = self.write(|work| {
            let (id, _) = own(work, caller, id)?;
            change_watchdog(work, id, |dog| dog.end(Stage::Disarmed, work.now)).map(|()| id)
        })?;
        watchdog_view(self, id)
    }
}

/// `is_new` if its condition is.
fn armed(hailer: &mut Hailer, caller: &Caller, id: i64, is_new: bool) -> Result<Armed> {
    let mut warnings = Vec::new();
    // The rungs that are said to work must work for the daemon.
    hailer.world.note_desk(&hailer.home);
    if let Some(why) =
        hailer.keep_daemon().err().filter(|_| !hook_will_start_daemon(hailer, caller))
    {
        let text = format!("nobody is checking this watchdog: {why}");
        warnings.push(
            refusal!(NoDaemon, "{text}").hint("start `hailer daemon run` outside any sandbox"),
        );
    }
    if let Some(by) = hailer.switch()?.by {
        let text = format!("{by} has paused hailer, so nothing is checked");
        warnings.push(refusal!(Paused, "{text}").hint("the human ends that with `hailer resume`"));
    }
    if is_new {
        warnings.extend(try_watchdog(hailer, id)?);
    }
    let watchdog = watchdog_view(hailer, id)?;
    Ok(Armed { ladder: hailer.ladder(watchdog.priority), watchdog, warnings })
}

fn watchdog_view(hailer: &mut Hailer, id: i64) -> Result<WatchdogView> {
    let dog = hailer.store.read()?.watchdog(id)?;
    Ok(view(id, dog.ok_or_else(|| refusal!(StoreFailed, "the watchdog is gone"))?, hailer.now()))
}

/// Stores it, and sets its timer.
fn save_watchdog(work: &Work, id: Option<i64>, dog: &Watchdog) -> Result<i64> {
    let id = work.put_watchdog(id, dog)?;
    work.signal(Topic::Daemon);
    work.set_timer(Job::Watchdog, id, dog.next_check(work.now), work.now)?;
    Ok(id)
}

pub(super) fn change_watchdog(
    work: &Work,
    id: i64,
    change: impl FnOnce(&mut Watchdog),
) -> Result<()> {
    let Some(mut dog) = work.watchdog(id)?.filter(Watchdog::is_armed) else {
        return Ok(());
    };
    change(&mut dog);
    if !dog.is_armed() {
        let_go(work, id, &dog.condition)?;
    }
    save_watchdog(work, Some(id), &dog)?;
    if !dog.is_armed() && work.world.in_sandbox() {
        // The daemon removes its command.
        work.soon(Job::Watchdog, id)?;
    }
    Ok(())
}

/// The human has answered it with words of their own, which are on their way to its agent.
pub(super) fn instruct_watchdog(work: &Work, id: i64) -> Result<()> {
    change_watchdog(work, id, |dog| dog.instruct(work.now))?;
    let text = format!(
        "Watchdog {0} goes on until your user stops it. Once you have done as they say, point \
         it at what they now want watched: hailer watchdog retarget {0} --help",
        name(id)
    );
    work.watchdog(id)?.map_or(Ok(()), |dog| tell_owner(work, &dog, &text, true))
}

fn tell_owner(work: &Work, dog: &Watchdog, text: &str, quiet: bool) -> Result<()> {
    let Some(owner) = dog.owner.as_ref().map(|name| work.agent_named(name)).transpose()?.flatten()
    else {
        return Ok(());
    };
    work.notice(&Notice { quiet, ..Notice::new(&owner.project, text) }, [owner.id]).map(drop)
}

fn escalations_of_watchdog(tx: &Tx, id: i64) -> Result<Vec<i64>> {
    let escalations = tx.open_escalations()?.into_iter();
    Ok(escalations
        .filter(|(_, escalation)| escalation.watchdog == Some(id))
        .map(|(seq, _)| seq)
        .collect())
}

fn settle_escalations_of(work: &Work, id: i64) -> Result<()> {
    escalations_of_watchdog(work, id)?.into_iter().try_for_each(|seq| settle_escalation(work, seq))
}

/// Leaves nothing of a condition that is no longer watched.
fn let_go(work: &Work, id: i64, condition: &Condition) -> Result<()> {
    if let Condition::Check { key, .. } = condition {
        match work.home.forget_check(key) {
            // Nothing names the file any more, and the daemon removes it.
            Err(_) if work.world.in_sandbox() => {}
            forgotten => forgotten?,
        }
    }
    settle_escalations_of(work, id)
}
