//! An agent's conversation, in one form for every client.

use hailer_core::agent::conversation::{Entry, last_turns};
use hailer_core::agent::session::SessionKey;
use hailer_core::watch::subscription::Terms;
use hailer_core::{AgentName, refusal};
use hailer_host::identity::Caller;
use serde::Serialize;

use crate::agents::identity::{Me, named, nameless};
use crate::watch::subscribe::grants::may_watch;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Transcript {
    pub name: AgentName,
    pub session: SessionKey,
    /// How many turns before these are left out.
    pub earlier_turns: usize,
    pub entries: Vec<Entry>,
}

impl Hailer {
    /// The last `turns` turns of the session that holds the name, or held it last.
    pub fn transcript(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        turns: usize,
    ) -> Result<Transcript> {
        let tx = self.store.read()?;
        let agent = named(&tx, name)?;
        if let Some(machine) = agent.name.machine() {
            return Err(refusal!(RemoteName, "a conversation stays on its own machine")
                .hint(format!("run this on {machine}, or see its replies: hailer events {name}")));
        }
        let terms = Terms { agents: vec![agent.name.clone()], ..Terms::default() };
        // `--as` takes no permission, so only the session's own name counts.
        let own = Caller { acting_as: None, ..caller.clone() };
        if caller.is_in_client() || caller.acting_as.is_some() {
            let reader = Me::of(&tx, if caller.is_in_client() { &own } else { caller })?;
            let reader = reader.agent.ok_or_else(|| nameless(caller))?;
            if reader.id != agent.id
                && !may_watch(&tx, (&self.home, &self.config), &reader, "", &terms)?
            {
                return Err(refusal!(
                    NotApproved,
                    "you did not spawn {name}, so your user must let you watch it"
                )
                .hint(format!("`hailer subscribe {name}` asks them")));
            }
        }
        let session = tx.binding(agent.id)?.map(|binding| binding.session).ok_or_else(|| {
            refusal!(NoSession, "no session holds the name '{name}'")
                .hint("`hailer log` shows its mail, and `hailer runs` its runs")
        })?;
        drop(tx);
        let whole = self.world.conversation(&session)?;
        let ((last, earlier_turns), tx) = (last_turns(&whole, turns), self.store.read()?);
        let masked = |entry: &Entry| Ok(Entry { text: tx.masked(&entry.text)?, ..entry.clone() });
        let entries = last.iter().map(masked).collect::<Result<_>>()?;
        Ok(Transcript { name: agent.name, session: session.key, earlier_turns, entries })
    }
}
