//! Everything at a glance: what needs the human, then each agent.

use hailer_core::agent::status::State;
use hailer_core::human::escalation;
use hailer_core::human::push::Card;
use hailer_core::text::{count, excerpt};
use hailer_core::time::ago;
use hailer_core::{AgentName, words};
use hailer_store::AgentId;
use serde::Serialize;

use super::agents::AgentView;
use crate::base::fault::{Fault, Part};
use crate::human::requests::waiting;
use crate::mail::history::find;
use crate::team::roster::roster_of;
use crate::{Hailer, Result, human};

words! {
    pub enum Matter {
        /// hailer itself cannot work.
        Fault = "fault",
        /// The human's own inbox.
        Mail = "mail",
        Question = "question",
        Watchdog = "watchdog",
        Approval = "approval",
        Dialog = "dialog",
        Hold = "hold",
        Unheard = "unheard",
        Paused = "paused",
        Absent = "absent",
        Stalled = "stalled",
    }
}

#[derive(Debug, Serialize)]
pub struct Need {
    pub matter: Matter,
    pub agent: AgentName,
    pub what: String,
    /// What to do about it.
    pub next: String,
    /// For a fault, where it lies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
}

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    pub needs_human: Vec<Need>,
    pub agents: Vec<AgentView>,
}

impl Overview {
    /// They come first, since with any of them the rest may be wrong.
    pub fn add_faults(&mut self, faults: Vec<Fault>) {
        let need = |Fault { part, cause, fix }| {
            let (matter, agent) = (Matter::Fault, AgentName::hailer());
            Need { matter, agent, what: cause, next: fix, part: Some(part) }
        };
        self.needs_human.splice(..0, faults.into_iter().map(need));
    }
}

impl Hailer {
    pub fn overview(&mut self) -> Result<Overview> {
        let agents = self.everyone()?;
        overview_of(self, agents)
    }

    /// The overview, with the agents of linked machines as last heard.
    pub fn overview_of_all(&mut self) -> Result<Overview> {
        let mut overview = self.overview()?;
        overview.agents.extend(self.links()?.links.into_iter().flat_map(|link| link.agents));
        Ok(overview)
    }
}

pub(super) fn overview_of(hailer: &mut Hailer, agents: Vec<AgentView>) -> Result<Overview> {
    let rooms = hailer.store.read()?.rostered_rooms()?;
    let rosters: Vec<_> =
        rooms.into_iter().map(|room| roster_of(hailer, room)).collect::<Result<_>>()?;
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let mut needs = Vec::new();
    let mut need = |matter, agent: &AgentName, what: String, next: String| {
        needs.push(Need { matter, agent: agent.clone(), what, next, part: None });
    };
    if let Some((since, by)) = tx.paused()? {
        let what = format!("{by} paused hailer {}: nobody is woken", ago(since, now));
        need(Matter::Paused, &by, what, "hailer resume".to_owned());
    }
    for it in waiting(&tx)? {
        let next = format!("hailer approve {0}, or: hailer deny {0}", it.id);
        need(Matter::Approval, &it.agent, it.request, next);
    }
    let (mut inbox, requests) = (tx.unread_mail(AgentId::HUMAN)?, tx.approvals()?);
    inbox.retain(|&seq| requests.iter().all(|request| request.card != seq));
    for escalation in human::waiting(&tx)? {
        let Card { id, matter, agent, title, text, choices, .. } = escalation.card;
        let choices =
            if choices.is_empty() { String::new() } else { format!(" [{}]", choices.join(" | ")) };
        let (matter, what, next) = match (matter, escalation.watchdog) {
            (_, Some(dog)) => {
                (Matter::Watchdog, excerpt(&text, 160), format!("hailer watchdog ack {dog}"))
            }
            (escalation::Matter::Question, _) => {
                let what = format!("{title}: {}{choices}", excerpt(&text, 160));
                (Matter::Question, what, format!("hailer answer {id} TEXT"))
            }
            _ => continue,
        };
        let seq = find(&tx, &id)?.seq;
        inbox.retain(|&unread| unread != seq);
        need(matter, &agent.unwrap_or_else(AgentName::hailer), what, next);
    }
    // What was answered from the phone has been seen.
    let mut unseen = Vec::new();
    for seq in inbox {
        unseen.extend(tx.is_unread(seq, AgentId::HUMAN)?.then_some(seq));
    }
    let inbox = unseen;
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
        let (cause, oldest) =
            (receipt.and_then(|receipt| receipt.cause).unwrap_or_default(), tx.message(oldest)?);
        let what = format!(
            "{name} has not heard {}, the first sent {}: {cause}",
            count(total, "message"),
            ago(oldest.sent_at, now)
        );
        need(Matter::Unheard, &name, what, format!("hailer show {}", oldest.id));
    }
    for roster in &rosters {
        for row in roster.agents.iter().filter(|row| row.status.is_deaf()) {
            need(
                Matter::Absent,
                &row.name,
                format!("#{}: {}", roster.room, row.absence(now)),
                row.remedy(),
            );
        }
    }
    for task in
        tx.tasks()?.iter().filter(|task| task.told_at.is_some() && task.delivered_at.is_some())
    {
        let message = tx.message(task.seq)?;
        let what = format!(
            "{} has stalled on {}'s task: {}",
            task.to,
            task.from,
            excerpt(&message.text, 60)
        );
        need(Matter::Stalled, &task.to, what, format!("hailer show {}", message.id));
    }
    Ok(Overview { needs_human: needs, agents })
}
