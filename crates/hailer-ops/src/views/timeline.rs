//! Recording what agents do over time, and the figures that the page and `stats` show.

use std::collections::HashMap;
use std::time::Duration;

use hailer_core::detector::Logged;
use hailer_core::event::EventKind;
use hailer_core::session::Stamp;
use hailer_core::time::{between, exact};
use hailer_core::timeline::{Doing, Span, StateChange, TimeToHear, spans, time_spent};
use hailer_core::{AgentName, Timestamp, refusal};
pub use hailer_store::Passage;
use hailer_store::{AgentId, Tx};
use serde::Serialize;

use crate::agents::AgentView;
use crate::base::work::Work;
use crate::{Hailer, Result};

/// The window's wakes are counted in this many equal parts.
const PARTS: usize = 24;

#[derive(Debug, Serialize)]
pub struct Stats {
    pub from: Timestamp,
    pub to: Timestamp,
    #[serde(flatten)]
    pub total: Figures,
    /// The wakes in each equal part of the window, oldest first.
    pub wakes_over_time: [usize; PARTS],
    pub agents: Vec<Lane>,
    /// The directed mail of the window, oldest first.
    #[serde(skip)]
    pub passages: Vec<Passage>,
}

/// They cover the mail that was meant to wake an agent.
#[derive(Debug, Serialize)]
pub struct Figures {
    pub heard: usize,
    /// Not heard yet, and not overdue.
    pub pending: usize,
    pub unheard: usize,
    pub time_to_hear: Option<TimeToHear>,
    pub wakes: usize,
    pub wakes_an_hour: f64,
}

#[derive(Debug, Serialize)]
pub struct Lane {
    pub name: AgentName,
    #[serde(flatten)]
    pub figures: Figures,
    pub spans: Vec<Span>,
}

impl Lane {
    pub fn spent(&self, doing: Doing) -> Duration {
        time_spent(&self.spans, doing)
    }
}

impl Figures {
    fn of(mail: &[&Passage], wakes: usize, window: Duration) -> Self {
        let times: Vec<_> =
            mail.iter().filter_map(|it| Some(between(it.queued_at, it.heard_at?))).collect();
        let unheard = mail.iter().filter(|it| it.heard_at.is_none() && it.reported).count();
        Self {
            heard: times.len(),
            pending: mail.len() - times.len() - unheard,
            unheard,
            time_to_hear: TimeToHear::of(times),
            wakes,
            wakes_an_hour: (wakes as f64 * 36_000.0 / window.as_secs_f64()).round() / 10.0,
        }
    }
}

impl Hailer {
    /// The last `window`, or by default `timeline.window`.
    pub fn stats(&mut self, window: Option<Duration>) -> Result<Stats> {
        let agents = self.everyone()?;
        self.stats_of(&agents, window)
    }

    /// The same, for a caller that has just looked at the agents.
    pub fn stats_of(&mut self, agents: &[AgentView], window: Option<Duration>) -> Result<Stats> {
        let keep = self.config.timeline_keep;
        let window = window.unwrap_or(self.config.timeline_window.min(keep));
        if window.is_zero() || window > keep {
            let why = format!("the window must be above zero and at most {}", exact(keep));
            return Err(refusal!(BadWindow, "{why}")
                .hint("choose another, such as 3h; timeline.keep sets how much is kept"));
        }
        let (to, tx) = (self.world.now(), self.store.read()?);
        let from = to - window;
        let passages = tx.passages(from)?;
        let waking: Vec<_> = passages.iter().filter(|it| !it.quiet).collect();
        let mut by_recipient: HashMap<&AgentName, Vec<&Passage>> = HashMap::new();
        waking.iter().for_each(|it| by_recipient.entry(&it.to).or_default().push(it));

        let (mut lanes, mut wakes_over_time) = (Vec::new(), [0; PARTS]);
        for view in agents {
            let Some(agent) = tx.agent_named(&view.name)? else { continue };
            let mut state_changes = tx.state_changes(agent.id, from)?;
            // The daemon may not have looked since the last change.
            let last = state_changes.last().copied();
            state_changes
                .extend(StateChange::seen(&view.status, last, &self.config, to).after(last, None));
            let wakes = tx.wakes_since(agent.id, from)?;
            for &at in &wakes {
                let part = between(from, at).div_duration_f64(window) * PARTS as f64;
                wakes_over_time[(part as usize).min(PARTS - 1)] += 1;
            }
            let mail = by_recipient.remove(&agent.name).unwrap_or_default();
            let figures = Figures::of(&mail, wakes.len(), window);
            lanes.push(Lane { name: agent.name, figures, spans: spans(&state_changes, from, to) });
        }
        let total = Figures::of(&waking, wakes_over_time.iter().sum(), window);
        Ok(Stats { from, to, total, wakes_over_time, agents: lanes, passages })
    }
}

/// What the last of these events shows the agent to be doing.
pub(crate) fn doing_after(logged: &Logged) -> Option<Doing> {
    logged.iter().rev().find_map(|(kind, _)| match kind {
        EventKind::TurnEnd | EventKind::Error => Some(Doing::Idle),
        EventKind::QuestionAsked => Some(Doing::Waiting),
        EventKind::Dead | EventKind::Offline => Some(Doing::Gone),
        _ => None,
    })
}

/// A turn starts with a prompt or a ring, and neither is given to an agent that is in one.
fn turn_began(
    tx: &Tx,
    agent: AgentId,
    stamp: Option<Stamp>,
    after: Timestamp,
) -> Result<Option<Timestamp>> {
    let rung = tx.rings(agent, after)?.into_iter().rfind(|ring| ring.error.is_none());
    Ok(rung.map(|ring| ring.at).max(stamp.and_then(|stamp| stamp.prompted_at)))
}

impl Work<'_> {
    /// Records the state change and, if the events prove that there was a turn before it, that turn.
    pub(crate) fn keep_state_change(
        &self,
        agent: AgentId,
        state_change: StateChange,
        logged: &Logged,
        stamp: Option<Stamp>,
    ) -> Result<()> {
        let (last, horizon) =
            (self.last_state_change(agent)?, self.now - self.config.timeline_keep);
        let began = match doing_after(logged) {
            Some(Doing::Idle | Doing::Waiting) => {
                turn_began(self, agent, stamp, last.map_or(horizon, |last| last.at))?
            }
            _ => None,
        };
        Ok(state_change
            .after(last, began)
            .into_iter()
            .try_for_each(|it| self.add_state_change(agent, it))?)
    }

    /// Forgets the state changes and wakes that have passed out of the timeline.
    pub(crate) fn trim_timeline(&self) -> Result<()> {
        let horizon = self.surely_now() - self.config.timeline_keep;
        for agent in self.agents_with_state_changes()? {
            self.trim_state_changes(agent, horizon)?;
        }
        self.forget_wakes(horizon)
    }

    /// Those that a budget still counts stay.
    pub(crate) fn forget_wakes(&self, before: Timestamp) -> Result<()> {
        let counted = self.config.budget_long_window.max(self.config.budget_short_window);
        Ok(self.prune_wakes(before.min(self.now - counted))?)
    }
}
