//! The daemon's rounds: everyone now and then, watched agents often, and their screens only on request.

use crate::agents::edits::{expire_saves, review_edits};
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::time::between;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, Job};
use tracing::warn;

use crate::agents::usage::count_tokens;
use crate::human::phone::open_chats;
use crate::needs::follow::{follow_need, needy_want};
use crate::sessions::made_up::retire_made_up_names;
use crate::watch::events::timeline::trim_timeline;
use crate::watch::events::want::Want;
use crate::watch::subscribe::pace::subscribed_wants;
use crate::workers::spawn::supervise::supervised_want;
use crate::{Hailer, Result};

const BETWEEN_TRIMS: Duration = Duration::from_secs(3600);

impl Hailer {
    /// Brings the next round forward if the daemon's reasons for one have changed. Rounds alone never
    /// keep it running: once nothing else does, it makes a last one.
    pub fn keep_rounds(&mut self) -> Result<()> {
        let (now, wants) = (self.world.now(), self::wants(self)?);
        let timers = self.store.read()?.timers(now)?;
        let due = timers.iter().find(|timer| timer.job == Job::Observe).map(|timer| timer.due_at);
        let hasten = match (due, self.daemon_is_needed()?) {
            (None, needed) => needed,
            (Some(due), true) => due > now + pace(self, &wants),
            (Some(due), false) => due > now,
        };
        if hasten {
            self.write(|work| Ok(work.hasten_timer(Job::Observe, 0, work.now, work.now)?))?;
        }
        Ok(())
    }
}

fn is_due(last: Option<Timestamp>, every: Duration, now: Timestamp) -> bool {
    last.is_none_or(|last| last > now || between(last, now) >= every)
}

/// True unless its client has been gone for several rounds. One that cannot be seen may be alive.
fn is_lately_alive(hailer: &Hailer, agent: &Agent) -> bool {
    let seen = hailer.home.last_alive(agent.id.0);
    seen.is_none() || !is_due(seen, hailer.config.events_round * 10, hailer.now())
}

fn wants(hailer: &mut Hailer) -> Result<Vec<Want>> {
    let mut wants = subscribed_wants(hailer)?;
    wants.extend(supervised_want(hailer)?);
    wants.extend(needy_want(hailer)?);
    wants.extend(hailer.home.tags(Topic::Events).iter().filter_map(|tag| Want::of_tag(tag)));
    Ok(wants)
}

fn pace(hailer: &Hailer, wants: &[Want]) -> Duration {
    let paces = wants.iter().flat_map(|want| [Some(hailer.config.events_poll), want.screens]);
    paces.flatten().fold(hailer.config.events_round, Duration::min)
}

pub(super) fn make_round(hailer: &mut Hailer) -> Result<()> {
    let (now, wants, needed) =
        (hailer.world.now(), self::wants(hailer)?, hailer.daemon_is_needed()?);
    hailer.rounds.first.get_or_insert(now);
    let gap = hailer.rounds.last.replace(now).map(|last| between(last, now));
    if gap.is_some_and(|gap| gap > hailer.config.events_round * 2 + Duration::from_secs(60)) {
        hailer.rounds.awake_since = Some(now);
    }
    // The clock may have been set back since.
    hailer.rounds.awake_since = hailer.rounds.awake_since.map(|at| at.min(now));
    let everyone = !needed || is_due(hailer.rounds.everyone, hailer.config.events_round, now);
    if everyone {
        hailer.rounds.everyone = Some(now);
    }
    let mut patterns = None;
    let agents = hailer.store.read()?.agents()?;
    for agent in agents {
        let wants: Vec<_> = wants.iter().filter(|want| want.covers(agent.id)).collect();
        if wants.is_empty() && !everyone {
            continue;
        }
        let every = wants.iter().filter_map(|want| want.screens).min();
        let last = hailer.rounds.screens.get(&agent.id).copied();
        let patterns = every.filter(|&every| is_due(last, every, now)).map(|_| {
            hailer.rounds.screens.insert(agent.id, now);
            &*patterns.get_or_insert_with(|| hailer.home.load_patterns())
        });
        let counted = if everyone && is_lately_alive(hailer, &agent) {
            count_tokens(hailer, agent.id)
        } else {
            Ok(())
        };
        if let Err(fault) = follow_need(hailer, &agent, patterns).and(counted) {
            warn!(target: "events", "{}: {fault}", agent.name);
        }
    }
    if everyone {
        retire_made_up_names(hailer)?;
        open_chats(hailer)?;
        review_edits(hailer);
    }
    if is_due(hailer.rounds.trimmed, BETWEEN_TRIMS, now) {
        hailer.rounds.trimmed = Some(now);
        hailer.write(trim_timeline)?;
        expire_saves(&hailer.home, now);
    }
    let pace = needed.then(|| self::pace(hailer, &wants));
    hailer.write(|work| {
        Ok(work.set_timer(Job::Observe, 0, pace.map(|pace| work.now + pace), work.now)?)
    })?;
    // Last, so that a bad row holds up nothing. The daemon then repairs the store.
    if everyone {
        hailer.store.read()?.check_rows()?;
    }
    Ok(())
}
