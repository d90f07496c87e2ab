//! One check of one watchdog, and the escalation that it may raise.

use hailer_core::agent::status::{Source, State};
use hailer_core::human::escalation::{Escalation, Matter};
use hailer_core::human::watchdog::{Alarm, CheckResult, Condition, Watchdog, judge_agent};
use hailer_core::text::excerpt;
use hailer_core::time::{between, rough};
use hailer_core::{AgentName, refusal};
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Job};
use tracing::warn;

use super::{
    WatchdogView, name, own, save_watchdog, settle_escalations_of, tell_owner, watchdog_view,
};
use crate::agents::observe::observe;
use crate::agents::rooms;
use crate::base::Wiring;
use crate::base::daemon::woke_at;
use crate::base::notice::Notice;
use crate::human::Above;
use crate::human::raise::{new_escalation, raise};
use crate::{Hailer, Result, Work};

const DETAIL_CHARS: usize = 1000;

impl Hailer {
    /// Takes its owner's word on whether the human is needed, and why.
    pub fn report_watchdog(
        &mut self,
        caller: &Caller,
        id: &str,
        needs_human: Option<&str>,
    ) -> Result<WatchdogView> {
        let id = self.write(|work| {
            let (id, mut dog) = own(work, caller, id)?;
            let finding = match needs_human.map(|why| excerpt(why, DETAIL_CHARS)) {
                Some(why) if why.is_empty() => {
                    return Err(refusal!(EmptyText, "the reason is empty")
                        .hint("say in a line what the human should know"));
                }
                Some(why) => {
                    // A judgement that was asked for is about the old condition, however it is worded.
                    if dog.asked_at.is_none() && dog.detail.as_ref() != Some(&why) {
                        dog.reset();
                    }
                    CheckResult::NeedsHuman(why)
                }
                None if matches!(dog.condition, Condition::Prompt { .. }) => CheckResult::NotYet,
                None => {
                    return Err(refusal!(NotJudged, "{} is checked by hailer itself", name(id))
                        .hint("to fire it all the same, add --needs-human TEXT"));
                }
            };
            take_finding(work, id, dog, finding).map(|()| id)
        })?;
        self.keep_daemon_if_needed();
        watchdog_view(self, id)
    }
}

pub(crate) fn check_watchdog(hailer: &mut Hailer, id: i64) -> Result<()> {
    let (now, dog) = (hailer.now(), hailer.store.read()?.watchdog(id)?);
    let due = dog.filter(|dog| dog.next_check(now).is_some_and(|at| at <= now));
    let checked = due.as_ref().filter(|dog| !matches!(dog.condition, Condition::Prompt { .. }));
    let finding = checked.map(|dog| check_condition(hailer, dog)).transpose()?;
    forget_unused_checks(hailer);
    hailer.write(|work| match (work.watchdog(id)?, finding) {
        (None, _) => Ok(work.set_timer(Job::Watchdog, id, None, work.now)?),
        // It is not due, or was changed while it was being checked.
        (Some(dog), _) if Some(&dog) != due.as_ref() => {
            save_watchdog(work, Some(id), &dog).map(drop)
        }
        (Some(dog), Some(finding)) => take_finding(work, id, dog, finding),
        (Some(dog), None) => ask_for_judgement(work, id, dog),
    })
}

pub(super) fn check_condition(hailer: &mut Hailer, dog: &Watchdog) -> Result<CheckResult> {
    match &dog.condition {
        Condition::Agent { name } => look_at_agent(hailer, name, dog),
        condition => Ok(hailer.world.check(&hailer.home, condition, &hailer.config)),
    }
}

/// Removes each command, with its environment, that no armed watchdog has. A sandbox that ends one
/// cannot, and an arming that is cut short leaves one behind.
fn forget_unused_checks(hailer: &mut Hailer) {
    if hailer.world.in_sandbox() || hailer.home.check_keys().is_empty() {
        return;
    }
    let forgotten = hailer.write(|work| {
        let dogs = work.watchdogs()?;
        let armed = dogs.iter().filter(|(_, dog)| dog.is_armed());
        let used: Vec<_> = armed.filter_map(|(_, dog)| dog.condition.key()).collect();
        let mut unused = work.home.check_keys();
        unused.retain(|key| !used.contains(&key.as_str()));
        unused.iter().try_for_each(|key| work.home.forget_check(key))
    });
    forgotten.unwrap_or_else(|fault| warn!(target: "watchdog", "{fault}"));
}

fn look_at_agent(hailer: &mut Hailer, name: &AgentName, dog: &Watchdog) -> Result<CheckResult> {
    let Some(agent) = hailer.store.read()?.agent_ever_named(name)? else {
        return Ok(CheckResult::Broken(format!("no agent is named {name}")));
    };
    hailer.rounds.awake_since = woke_at(&hailer.home);
    let (activity, status) =
        (Wiring::activity_of(hailer, &agent)?, observe(hailer, &agent)?.observed.status);
    let now = hailer.now();
    if status.source == Source::Link && status.state == State::Unknown {
        // A link takes a moment to come back, as after sleep.
        let since = status.since.max(hailer.rounds.awake_since).unwrap_or(dog.armed_at);
        if between(since, now) >= dog.every {
            return Ok(CheckResult::Broken(format!("{name} is {status}")));
        }
    }
    Ok(judge_agent(name, &status, &activity, dog.armed_at, &hailer.config, now))
}

/// Wakes its agent, unless the last request is still unanswered.
fn ask_for_judgement(work: &Work, id: i64, mut dog: Watchdog) -> Result<()> {
    let owner = dog.owner.as_ref().map(|name| work.agent_named(name)).transpose()?.flatten();
    let (Some(owner), Condition::Prompt { text }) = (owner, &dog.condition) else {
        return take_finding(
            work,
            id,
            dog,
            CheckResult::Broken("its agent has been unregistered".to_owned()),
        );
    };
    let woke = woke_at(work.home).filter(|&woke| woke <= work.now);
    let waited = dog.asked_at.map(|at| between(at.max(woke.unwrap_or(at)), work.now));
    let overdue = waited.filter(|&waited| waited >= work.config.watchdog_judge);
    // Requests must not pile up for an agent that reads none.
    if waited.is_none() || (overdue.is_some() && work.waiting(owner.id, 1)?.is_empty()) {
        let text = format!(
            "Watchdog {0}: judge now whether this needs your user: {text}\nIf not: hailer \
             watchdog report {0}\nIf so: hailer watchdog report {0} --needs-human 'WHY'",
            name(id)
        );
        tell_owner(work, &dog, &text, false)?;
        dog.asked_at = Some(work.now);
    }
    dog.checked_at = Some(work.now);
    match overdue.map(|waited| format!("{} has not judged it for {}", owner.name, rough(waited))) {
        Some(why) => take_finding(work, id, dog, CheckResult::Broken(why)),
        None => save_watchdog(work, Some(id), &dog).map(drop),
    }
}

pub(super) fn take_finding(
    work: &Work,
    id: i64,
    mut dog: Watchdog,
    finding: CheckResult,
) -> Result<()> {
    let alarm = dog.take_in(finding, work.config, work.now);
    save_watchdog(work, Some(id), &dog)?;
    let Some(alarm) = alarm else {
        return Ok(());
    };
    settle_escalations_of(work, id)?;
    let (own_name, task) = (name(id), &dog.task);
    // Its agent may be able to mend a fault, so for that it is woken.
    let (text, quiet) = match alarm {
        Alarm::Fire(detail) => (format!("Watchdog {own_name} ({task}) has fired: {detail}"), true),
        Alarm::Fault(why) => {
            let wakes = !matches!(dog.condition, Condition::Prompt { .. });
            (format!("Watchdog {own_name} ({task}) cannot be checked: {why}"), !wakes)
        }
        Alarm::Mended => return Ok(()),
    };
    let owner = dog.owner.as_ref().map(|name| work.agent_named(name)).transpose()?.flatten();
    let room = rooms::existing_or_new(work, &dog.room)?.0;
    let to = owner.map(|owner| owner.id).into_iter().chain([AgentId::HUMAN]);
    let seq = work.notice(&Notice { quiet, ..Notice::new(&room, &text) }, to)?.seq;
    let escalation = new_escalation(work, Matter::Watchdog, dog.priority, dog.owner.as_ref());
    raise(
        work,
        seq,
        &Escalation { title: Some(dog.task), watchdog: Some(id), forced: dog.forced, ..escalation },
    )
}
