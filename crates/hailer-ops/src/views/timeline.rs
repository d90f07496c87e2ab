//! The figures that the page and `stats` show.

use std::collections::HashMap;
use std::time::Duration;

use hailer_core::time::{between, exact};
use hailer_core::watch::timeline::{Doing, Span, StateChange, TimeToHear, spans, time_spent};
use hailer_core::{AgentName, Timestamp, refusal};
pub use hailer_store::Passage;
use serde::Serialize;

use super::agents::AgentView;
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
