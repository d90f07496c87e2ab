//! Tokens by agent, task and day.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::agent::usage::Used;
use hailer_core::text::excerpt;
use hailer_core::{AgentName, MessageId, Timestamp};
use hailer_host::os::zone;
use serde::Serialize;

use crate::agents::usage::count_tokens;
use crate::team::task_list::{closed_view, open_views};
use crate::{Hailer, Result};

const WEEK: Duration = Duration::from_secs(7 * 86_400);

#[derive(Debug, Serialize)]
pub struct TokenUse {
    pub from: Timestamp,
    pub to: Timestamp,
    pub total: Used,
    /// The largest first.
    pub agents: Vec<ByAgent>,
    /// The largest first, each with all that it has used.
    pub tasks: Vec<ByTask>,
    /// Oldest first, in local time.
    pub days: Vec<ByDay>,
}

#[derive(Debug, Serialize)]
pub struct ByAgent {
    pub name: AgentName,
    #[serde(flatten)]
    pub used: Used,
}

#[derive(Debug, Serialize)]
pub struct ByTask {
    pub id: MessageId,
    pub to: AgentName,
    pub text: String,
    #[serde(flatten)]
    pub used: Used,
}

#[derive(Debug, Serialize)]
pub struct ByDay {
    /// Such as `2026-01-31`.
    pub day: String,
    #[serde(flatten)]
    pub used: Used,
}

impl Hailer {
    /// Brings the counts up to date, as the daemon does on each of its rounds.
    pub fn count_tokens(&mut self) -> Result<()> {
        let agents = self.store.read()?.agents()?;
        agents.iter().try_for_each(|agent| count_tokens(self, agent.id))
    }

    /// The last `window`, or by default a week, as last counted.
    pub fn token_use(&mut self, window: Option<Duration>) -> Result<TokenUse> {
        let (to, (_, zone)) = (self.now(), zone::find(None)?);
        let from = to - window.unwrap_or(WEEK);
        let tx = self.store.read()?;
        let (mut total, mut by_agent, mut by_day) =
            (Used::default(), BTreeMap::new(), BTreeMap::new());
        for (agent, quarter, used) in tx.used_by_quarter(from)? {
            total += used;
            *by_agent.entry(agent.0).or_insert_with(Used::default) += used;
            *by_day.entry(zone.to_datetime(quarter).date()).or_insert_with(Used::default) += used;
        }
        let named =
            |(id, used)| Ok(ByAgent { name: tx.agent(hailer_store::AgentId(id))?.name, used });
        let mut agents: Vec<_> = by_agent.into_iter().map(named).collect::<Result<_>>()?;
        agents.sort_by_key(|it| std::cmp::Reverse(it.used.total));
        let mut views = open_views(&tx, &self.home, None)?;
        for task in tx.tasks_closed_since(from)? {
            views.push(closed_view(&tx, &self.home, &task)?);
        }
        let each = views.into_iter().filter_map(|it| {
            Some(ByTask { used: it.tokens?, text: excerpt(&it.text, 200), id: it.id, to: it.to })
        });
        let mut tasks: Vec<_> = each.collect();
        tasks.sort_by_key(|it| std::cmp::Reverse(it.used.total));
        let days =
            by_day.into_iter().map(|(day, used)| ByDay { day: day.to_string(), used }).collect();
        Ok(TokenUse { from, to, total, agents, tasks, days })
    }
}
