//! Everything at a glance: what needs the human, then each agent.

use hailer_core::status::State;
use hailer_core::text::{count, excerpt};
use hailer_core::time::ago;
use hailer_core::{AgentName, words};
use hailer_store::AgentId;
use serde::Serialize;

use crate::agents::AgentView;
use crate::{Hailer, Result};

words! {
    pub enum Matter {
        /// The human's own inbox.
        Mail = "mail",
        Dialog = "dialog",
        Hold = "hold",
        Unheard = "unheard",
    }
}

#[derive(Debug, Serialize)]
pub struct Need {
    pub matter: Matter,
    pub agent: AgentName,
    pub what: String,
    /// What to do about it.
    pub next: String,
}

#[derive(Debug, Serialize)]
pub struct Overview {
    pub needs_human: Vec<Need>,
    pub agents: Vec<AgentView>,
}

impl Hailer {
    pub fn overview(&mut self) -> Result<Overview> {
        let agents = self.who()?;
        let (now, tx) = (self.world.now(), self.store.read()?);
        let mut needs = Vec::new();
        let mut need = |matter, agent: &AgentName, what: String, next: String| {
            needs.push(Need { matter, agent: agent.clone(), what, next });
        };
        let inbox = tx.unread_mail(AgentId::HUMAN)?;
        if let Some(&newest) = inbox.last() {
            let newest = tx.message(newest)?;
            let (total, start) = (count(inbox.len(), "unread message"), excerpt(&newest.text, 60));
            let what = format!(
                "{total} for you; the latest, from {} {}: {start}",
                newest.from,
                ago(newest.sent_at, now)
            );
            need(Matter::Mail, &newest.from, what, "hailer read".to_owned());
        }
        for agent in &agents {
            let name = &agent.name;
            if agent.status.state == State::Waiting {
                need(
                    Matter::Dialog,
                    name,
                    format!("{name} is {}", agent.status),
                    "answer it in its terminal".to_owned(),
                );
            }
            if agent.hold.is_some() {
                need(
                    Matter::Hold,
                    name,
                    format!("{name}'s wakes are held: it used up its budget"),
                    format!("hailer lift {name}"),
                );
            }
        }
        for (name, total, oldest) in tx.unheard()? {
            let receipt = tx.receipts(oldest)?.into_iter().find(|receipt| receipt.to == name);
            let (cause, oldest) = (
                receipt.and_then(|receipt| receipt.cause).unwrap_or_default(),
                tx.message(oldest)?,
            );
            let what = format!(
                "{name} has not heard {}, the first sent {}: {cause}",
                count(total, "message"),
                ago(oldest.sent_at, now)
            );
            need(Matter::Unheard, &name, what, format!("hailer show {}", oldest.id));
        }
        Ok(Overview { needs_human: needs, agents })
    }
}
