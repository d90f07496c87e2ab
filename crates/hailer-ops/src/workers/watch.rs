//! `watch`: blocks until an agent needs attention, and reports each condition once a session.

use std::os::fd::AsFd;
use std::time::Duration;

use hailer_core::agent::status::Liveness;
use hailer_core::time::{between, rough};
use hailer_core::watch::event::{Event, EventKind};
use hailer_core::{AgentName, Config, Kind, Timestamp, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Tx};

use super::spawn::Revived;
use super::spawn::revive::{require_leave_to_revive, revive_all};
use crate::agents::identity::{Me, named};
use crate::base::notice::Notice;
use crate::remote::directory::learn;
use crate::watch::events::look::look;
use crate::watch::events::remote::conditions;
use crate::watch::events::want::{Want, listen_for};
use crate::{Hailer, Result};

/// Reported once for each run of a session, as is `idle`.
const ONCE_A_SESSION: &[EventKind] = &[
    EventKind::Dead,
    EventKind::Offline,
    EventKind::Unlocated,
    EventKind::Filter,
    EventKind::Limit,
    EventKind::Error,
    EventKind::Paste,
];

/// Each of these holds the agent up anew, so each is reported while it lasts.
const EACH_TIME: &[EventKind] = &[EventKind::QuestionAsked, EventKind::Stalled];

#[derive(Debug, Clone)]
pub struct Fleet {
    pub names: Vec<AgentName>,
    /// How often to look at screens.
    pub interval: Option<Duration>,
    pub idle_alert: Option<Duration>,
    pub report_to: Option<AgentName>,
    /// Replace those that are dead or tripped, before the report.
    pub respawn: bool,
}

/// A condition to report, and what it is reported once for.
struct Alert {
    agent: AgentId,
    event: Event,
    occasion: String,
}

/// A watch that is blocking.
struct BlockedWatch<'a> {
    fleet: &'a Fleet,
    watcher: AgentName,
    agents: Vec<Agent>,
    /// The last event that it has read.
    after: i64,
}

impl BlockedWatch<'_> {
    /// What has not been reported yet, and when the next agent will have been idle for too long.
    fn look(
        &mut self,
        tx: &Tx,
        config: &Config,
        now: Timestamp,
    ) -> Result<(Vec<Alert>, Option<Timestamp>)> {
        let logged = tx.events_after(self.after, u32::MAX)?;
        self.after = logged.last().map_or(self.after, |(_, event)| event.seq);
        let (mut alerts, mut next) = (Vec::<Alert>::new(), None);
        for agent in &self.agents {
            if agent.id.is_remote() {
                let idle = self.fleet.idle_alert;
                for (event, occasion) in conditions(tx, agent, idle, config, now)? {
                    if !tx.was_alerted(&self.watcher, agent.id, event.kind, &occasion)? {
                        alerts.push(Alert { agent: agent.id, event, occasion });
                    }
                }
                continue;
            }
            let detector = tx.detector(agent.id)?.of(tx.binding(agent.id)?.as_ref());
            let event = |kind, at, detail| Event {
                seq: self.after,
                agent: agent.name.clone(),
                kind,
                at,
                detail,
            };
            // What came and went while it slept, then what holds now.
            let passed = logged
                .iter()
                .filter(|(id, it)| *id == agent.id && ONCE_A_SESSION.contains(&it.kind));
            let mut found: Vec<_> = passed.map(|(_, event)| event.clone()).collect();
            found.extend(ONCE_A_SESSION.iter().chain(EACH_TIME).filter_map(|&kind| {
                detector.period(kind).map(|period| event(kind, period.since, period.detail.clone()))
            }));
            if let Some(at) = tx.agent(agent.id)?.retired_at {
                found = vec![event(EventKind::Offline, at, "it was unregistered".to_owned())];
            } else if let Some((since, limit)) = detector.idle_since.zip(self.fleet.idle_alert) {
                if since + limit <= now {
                    found.push(event(
                        EventKind::Idle,
                        now,
                        format!("for {}", rough(between(since, now))),
                    ));
                } else {
                    next = next.into_iter().chain([since + limit]).min();
                }
            }
            for event in found {
                let each_time = EACH_TIME.contains(&event.kind);
                let occasion = if each_time { event.at.to_string() } else { detector.run() };
                let listed =
                    alerts.iter().any(|it| it.agent == agent.id && it.event.kind == event.kind);
                if !listed && !tx.was_alerted(&self.watcher, agent.id, event.kind, &occasion)? {
                    alerts.push(Alert { agent: agent.id, event, occasion });
                }
            }
        }
        Ok((alerts, next))
    }
}

impl Hailer {
    /// Blocks until there is something to `report`, which counts as reported only once that has succeeded.
    pub fn watch_fleet(
        &mut self,
        caller: &Caller,
        fleet: &Fleet,
        report: impl FnOnce(&[Event], &[Revived]) -> Result<()>,
    ) -> Result<()> {
        learn(self, &fleet.names, true);
        let tx = self.store.read()?;
        let (me, mut names) = (Me::of(&tx, caller)?, fleet.names.clone());
        names.sort();
        names.dedup();
        let agents = names.iter().map(|name| watchable(&tx, &me, name)).collect::<Result<_>>()?;
        let recipient = fleet.report_to.as_ref().map(|name| named(&tx, name)).transpose()?;
        let own = me.agent.as_ref().map(|agent| tx.binding(agent.id)).transpose()?.flatten();
        let own = own.map(|it| it.session).filter(|it| Some(&it.key) == caller.session.as_ref());
        let mut blocked_watch =
            BlockedWatch { fleet, watcher: me.name, agents, after: tx.last_event()? };
        refuse_if_paused(&tx)?;
        drop(tx);
        if fleet.respawn {
            require_leave_to_revive(self, caller, &names)?;
        }

        let want = Want {
            agents: blocked_watch.agents.iter().map(|agent| agent.id).collect(),
            screens: Some(fleet.interval.unwrap_or(self.config.events_screens)),
        };
        let (mut listener, _others) = listen_for(&self.home, &want)?;
        for agent in &want.agents {
            self.home.listen_also(&mut listener, Topic::Agent(agent.0))?;
        }
        let death =
            own.as_ref().and_then(|own| hailer_host::os::process::death(own.process.as_ref()?));
        // What was seen before this watch began may be over.
        let patterns = self.home.load_patterns();
        patterns.faults.first().cloned().map_or(Ok(()), Err)?;
        for agent in &blocked_watch.agents {
            look(self, agent, Some(&patterns))?;
        }
        let alerts = loop {
            let orphaned = own.as_ref().is_some_and(|it| self.world.liveness(it) == Liveness::Gone);
            if orphaned || !listener.is_in_place() {
                return Err(refusal!(SessionGone, "this watch's session or home is gone")
                    .hint("start a new watch; nothing was taken as reported"));
            }
            let (now, tx) = (self.world.now(), self.store.read()?);
            refuse_if_paused(&tx)?;
            let (alerts, next) = blocked_watch.look(&tx, &self.config, now)?;
            drop(tx);
            if !alerts.is_empty() {
                break alerts;
            }
            self.keep_daemon().map_err(|why| {
                refusal!(NoDaemon, "nobody is looking at the agents: {why}")
                    .hint("run `hailer daemon run` outside any sandbox, then watch again")
            })?;
            let pause = next.map_or(Duration::MAX, |next| between(now, next));
            let deaths: Vec<_> = death.iter().map(AsFd::as_fd).collect();
            listener.wait_or(&deaths, pause.min(self.config.daemon_safety_net))?;
        };
        let events: Vec<_> = alerts.iter().map(|alert| alert.event.clone()).collect();
        let revived = if fleet.respawn {
            revive_all(self, &events, &blocked_watch.watcher)
        } else {
            Vec::new()
        };
        report(&events, &revived)?;
        self.write(|work| {
            if let Some(to) = &recipient {
                let lines = events.iter().map(|event| format!("\n{event}"));
                let lines: String =
                    lines.chain(revived.iter().map(|it| format!("\n{it}"))).collect();
                let text = format!("{}'s watch reports (automated):{lines}", blocked_watch.watcher);
                work.notice(
                    &Notice { kind: Kind::Event, ..Notice::new(&to.project, &text) },
                    [to.id],
                )?;
            }
            alerts.iter().try_for_each(|Alert { agent, event, occasion }| {
                Ok(work.set_alerted(&blocked_watch.watcher, *agent, event.kind, occasion)?)
            })
        })?;
        self.keep_daemon_if_needed();
        Ok(())
    }
}

/// A name that has left may be watched, so that the command to re-arm always runs.
fn watchable(tx: &Tx, me: &Me, name: &AgentName) -> Result<Agent> {
    if name.is_human() || *name == me.name {
        return Err(refusal!(NotWatchable, "'{name}' cannot be watched from here")
            .hint("name other agents; `hailer who` lists them"));
    }
    tx.agent_ever_named(name)?.map_or_else(|| named(tx, name), Ok)
}

fn refuse_if_paused(tx: &Tx) -> Result<()> {
    tx.paused()?.map_or(Ok(()), |(_, by)| {
        Err(refusal!(Paused, "hailer was paused by {by}, so nothing is watched")
            .hint("do not watch again until the human has run `hailer resume`"))
    })
}
