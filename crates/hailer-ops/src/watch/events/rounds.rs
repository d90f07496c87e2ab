//! The daemon's rounds: everyone now and then, watched agents often, and their screens only on request.

use std::collections::HashMap;
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::time::between;
use hailer_host::home::signal::{Listener, Topic};
use hailer_store::{AgentId, Job};
use tracing::warn;

use crate::{Hailer, Result};

/// A FIFO's name has room for this many ids.
const IDS_IN_TAG: usize = 16;
const BETWEEN_TRIMS: Duration = Duration::from_secs(3600);

/// When this process last did each thing. Forgetting it only brings a look forward.
#[derive(Debug, Default, Clone)]
pub(crate) struct Rounds {
    last: Option<Timestamp>,
    everyone: Option<Timestamp>,
    trimmed: Option<Timestamp>,
    screens: HashMap<AgentId, Timestamp>,
    pub awake_since: Option<Timestamp>,
}

/// Somebody's interest in some agents.
#[derive(Debug)]
pub(crate) struct Want {
    /// With none, everyone.
    pub agents: Vec<AgentId>,
    /// How often to look at their screens, if at all.
    pub screens: Option<Duration>,
}

impl Want {
    fn of_tag(tag: &str) -> Option<Self> {
        let mut parts = tag.split('.');
        let millis: u64 = parts.next()?.parse().ok()?;
        Some(Self {
            screens: (millis > 0).then(|| Duration::from_millis(millis.max(100))),
            agents: parts.filter_map(|id| id.parse().ok().map(AgentId)).collect(),
        })
    }

    fn covers(&self, agent: AgentId) -> bool {
        self.agents.is_empty() || self.agents.contains(&agent)
    }
}

fn is_due(last: Option<Timestamp>, every: Duration, now: Timestamp) -> bool {
    last.is_none_or(|last| last > now || between(last, now) >= every)
}

impl Hailer {
    /// Listens to the log. The daemon reads the want off the FIFOs, so it lasts exactly as long as they do.
    pub(super) fn listen_for(&self, want: &Want) -> Result<(Listener, Vec<Listener>)> {
        let listen = |agents: &[AgentId]| {
            let ids: String = agents.iter().map(|agent| format!(".{}", agent.0)).collect();
            let millis = want.screens.unwrap_or_default().as_millis();
            self.home.listen_as(Topic::Events, &format!("{millis}{ids}"))
        };
        let mut groups = want.agents.chunks(IDS_IN_TAG);
        let first = listen(groups.next().unwrap_or_default())?;
        let others = groups.map(listen).collect::<Result<_>>()?;
        self.home.signal(Topic::Daemon);
        Ok((first, others))
    }

    fn wants(&mut self) -> Result<Vec<Want>> {
        let mut wants = self.subscribed_wants()?;
        wants.extend(self.supervised_want()?);
        wants.extend(self.home.tags(Topic::Events).iter().filter_map(|tag| Want::of_tag(tag)));
        Ok(wants)
    }

    fn pace(&self, wants: &[Want]) -> Duration {
        let paces = wants.iter().flat_map(|want| [Some(self.config.events_poll), want.screens]);
        paces.flatten().fold(self.config.events_round, Duration::min)
    }

    /// Brings the next round forward if the daemon's reasons for one have changed. Rounds alone never
    /// keep it running: once nothing else does, it makes a last one.
    pub fn keep_rounds(&mut self) -> Result<()> {
        let (now, wants) = (self.world.now(), self.wants()?);
        let timers = self.store.read()?.timers(now)?;
        let due = timers.iter().find(|timer| timer.job == Job::Observe).map(|timer| timer.due_at);
        let hasten = match (due, self.daemon_is_needed()?) {
            (None, needed) => needed,
            (Some(due), true) => due > now + self.pace(&wants),
            (Some(due), false) => due > now,
        };
        if hasten {
            self.write(|work| Ok(work.hasten_timer(Job::Observe, 0, work.now, work.now)?))?;
        }
        Ok(())
    }

    pub(crate) fn make_round(&mut self) -> Result<()> {
        let (now, wants, needed) = (self.world.now(), self.wants()?, self.daemon_is_needed()?);
        let gap = self.rounds.last.replace(now).map(|last| between(last, now));
        if gap.is_some_and(|gap| gap > self.config.events_round * 2 + Duration::from_secs(60)) {
            self.rounds.awake_since = Some(now);
        }
        // The clock may have been set back since.
        self.rounds.awake_since = self.rounds.awake_since.map(|at| at.min(now));
        let everyone = !needed || is_due(self.rounds.everyone, self.config.events_round, now);
        if everyone {
            self.rounds.everyone = Some(now);
        }
        let mut patterns = None;
        let agents = self.store.read()?.agents()?;
        for agent in agents {
            let wants: Vec<_> = wants.iter().filter(|want| want.covers(agent.id)).collect();
            if wants.is_empty() && !everyone {
                continue;
            }
            let every = wants.iter().filter_map(|want| want.screens).min();
            let last = self.rounds.screens.get(&agent.id).copied();
            let patterns = every.filter(|&every| is_due(last, every, now)).map(|_| {
                self.rounds.screens.insert(agent.id, now);
                &*patterns.get_or_insert_with(|| self.home.load_patterns())
            });
            if let Err(fault) =
                self.look_at(&agent, patterns).and_then(|_| self.page_if_stuck(&agent))
            {
                warn!(target: "events", "{}: {fault}", agent.name);
            }
        }
        if everyone {
            self.retire_made_up_names()?;
        }
        if is_due(self.rounds.trimmed, BETWEEN_TRIMS, now) {
            self.rounds.trimmed = Some(now);
            self.write(|work| work.trim_timeline())?;
        }
        let pace = needed.then(|| self.pace(&wants));
        self.write(|work| {
            Ok(work.set_timer(Job::Observe, 0, pace.map(|pace| work.now + pace), work.now)?)
        })?;
        // Last, so that a bad row holds up nothing. The daemon then repairs the store.
        if everyone {
            self.store.read()?.check_rows()?;
        }
        Ok(())
    }
}
