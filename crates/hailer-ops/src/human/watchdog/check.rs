//! One check of one watchdog, and the page that it may raise.

use hailer_core::ladder::{Matter, Page};
use hailer_core::status::{Source, State};
use hailer_core::text::excerpt;
use hailer_core::time::{between, rough};
use hailer_core::watchdog::{Alarm, CheckResult, Condition, Watchdog, judge_agent};
use hailer_core::{AgentName, refusal};
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Job};
use tracing::warn;

use super::{WatchdogView, name, own};
use crate::agents::rooms;
use crate::base::work::Work;
use crate::daemon::slow_jobs::woke_at;
use crate::mail::notice::Notice;
use crate::{Hailer, Result};

const DETAIL_CHARS: usize = 1000;

impl Hailer {
    pub(crate) fn check_watchdog(&mut self, id: i64) -> Result<()> {
        let (now, dog) = (self.now(), self.store.read()?.watchdog(id)?);
        let due = dog.filter(|dog| dog.next_check(now).is_some_and(|at| at <= now));
        let checked = due.as_ref().filter(|dog| !matches!(dog.condition, Condition::Prompt { .. }));
        let finding = checked.map(|dog| self.check_condition(dog)).transpose()?;
        self.forget_unused_checks();
        self.write(|work| match (work.watchdog(id)?, finding) {
            (None, _) => Ok(work.set_timer(Job::Watchdog, id, None, work.now)?),
            // It is not due, or was changed while it was being checked.
            (Some(dog), _) if Some(&dog) != due.as_ref() => {
                work.save_watchdog(Some(id), &dog).map(drop)
            }
            (Some(dog), Some(finding)) => work.take_finding(id, dog, finding),
            (Some(dog), None) => work.ask_for_judgement(id, dog),
        })
    }

    pub(super) fn check_condition(&mut self, dog: &Watchdog) -> Result<CheckResult> {
        match &dog.condition {
            Condition::Agent { name } => self.look_at_agent(name, dog),
            condition => Ok(self.world.check(&self.home, condition, &self.config)),
        }
    }

    /// Removes each command, with its environment, that no armed watchdog has. A sandbox that ends one
    /// cannot, and an arming that is cut short leaves one behind.
    pub(super) fn forget_unused_checks(&mut self) {
        if self.world.in_sandbox() || self.home.check_keys().is_empty() {
            return;
        }
        let forgotten = self.write(|work| {
            let dogs = work.watchdogs()?;
            let armed = dogs.iter().filter(|(_, dog)| dog.is_armed());
            let used: Vec<_> = armed.filter_map(|(_, dog)| dog.condition.key()).collect();
            let mut unused = work.home.check_keys();
            unused.retain(|key| !used.contains(&key.as_str()));
            unused.iter().try_for_each(|key| work.home.forget_check(key))
        });
        forgotten.unwrap_or_else(|fault| warn!(target: "watchdog", "{fault}"));
    }

    fn look_at_agent(&mut self, name: &AgentName, dog: &Watchdog) -> Result<CheckResult> {
        let Some(agent) = self.store.read()?.agent_ever_named(name)? else {
            return Ok(CheckResult::Broken(format!("no agent is named {name}")));
        };
        self.rounds.awake_since = woke_at(&self.home);
        let (activity, status) = (self.activity(&agent)?, self.observe(&agent)?.observed.status);
        let now = self.now();
        if status.source == Source::Link && status.state == State::Unknown {
            // A link takes a moment to come back, as after sleep.
            let since = status.since.max(self.rounds.awake_since).unwrap_or(dog.armed_at);
            if between(since, now) >= dog.every {
                return Ok(CheckResult::Broken(format!("{name} is {status}")));
            }
        }
        Ok(judge_agent(name, &status, &activity, dog.armed_at, &self.config, now))
    }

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
            work.take_finding(id, dog, finding).map(|()| id)
        })?;
        self.keep_daemon_if_needed();
        self.watchdog_view(id)
    }
}

impl Work<'_> {
    /// Wakes its agent, unless the last request is still unanswered.
    fn ask_for_judgement(&self, id: i64, mut dog: Watchdog) -> Result<()> {
        let owner = dog.owner.as_ref().map(|name| self.agent_named(name)).transpose()?.flatten();
        let (Some(owner), Condition::Prompt { text }) = (owner, &dog.condition) else {
            return self.take_finding(
                id,
                dog,
                CheckResult::Broken("its agent has been unregistered".to_owned()),
            );
        };
        let woke = woke_at(self.home).filter(|&woke| woke <= self.now);
        let waited = dog.asked_at.map(|at| between(at.max(woke.unwrap_or(at)), self.now));
        let overdue = waited.filter(|&waited| waited >= self.config.watchdog_judge);
        // Requests must not pile up for an agent that reads none.
        if waited.is_none() || (overdue.is_some() && self.waiting(owner.id, 1)?.is_empty()) {
            let text = format!(
                "Watchdog {0}: judge now whether this needs your user: {text}\nIf not: hailer \
                 watchdog report {0}\nIf so: hailer watchdog report {0} --needs-human 'WHY'",
                name(id)
            );
            self.tell_owner(&dog, &text, false)?;
            dog.asked_at = Some(self.now);
        }
        dog.checked_at = Some(self.now);
        match overdue
            .map(|waited| format!("{} has not judged it for {}", owner.name, rough(waited)))
        {
            Some(why) => self.take_finding(id, dog, CheckResult::Broken(why)),
            None => self.save_watchdog(Some(id), &dog).map(drop),
        }
    }

    pub(super) fn take_finding(
        &self,
        id: i64,
        mut dog: Watchdog,
        finding: CheckResult,
    ) -> Result<()> {
        let alarm = dog.take_in(finding, self.config, self.now);
        self.save_watchdog(Some(id), &dog)?;
        let Some(alarm) = alarm else {
            return Ok(());
        };
        self.settle_pages_of(id)?;
        let (own_name, task) = (name(id), &dog.task);
        // Its agent may be able to mend a fault, so for that it is woken.
        let (text, quiet) = match alarm {
            Alarm::Fire(detail) => {
                (format!("Watchdog {own_name} ({task}) has fired: {detail}"), true)
            }
            Alarm::Fault(why) => {
                let wakes = !matches!(dog.condition, Condition::Prompt { .. });
                (format!("Watchdog {own_name} ({task}) cannot be checked: {why}"), !wakes)
            }
            Alarm::Mended => return Ok(()),
        };
        let owner = dog.owner.as_ref().map(|name| self.agent_named(name)).transpose()?.flatten();
        let room = rooms::existing_or_new(self, &dog.room)?.0;
        let to = owner.map(|owner| owner.id).into_iter().chain([AgentId::HUMAN]);
        let seq = self.notice(&Notice { quiet, ..Notice::new(&room, &text) }, to)?.seq;
        let page = self.new_page(Matter::Watchdog, dog.priority, dog.owner.as_ref());
        self.raise(
            seq,
            &Page { title: Some(dog.task), watchdog: Some(id), forced: dog.forced, ..page },
        )
    }
}
