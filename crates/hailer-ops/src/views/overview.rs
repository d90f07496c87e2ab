//! Everything at a glance: what needs the human, then each agent.

use hailer_core::human::escalation;
use hailer_core::human::push::Card;
use hailer_core::text::{count, excerpt, list};
use hailer_core::time::ago;
use hailer_core::{AgentName, Timestamp, words};
use hailer_store::{About, AgentId, Task, Tx};
use serde::Serialize;

use super::agents::AgentView;
use crate::base::fault::{Fault, Part};
use crate::human::EscalationView;
use crate::human::requests::waiting;
use crate::mail::history::find;
use crate::mail::stale::is_stale;
use crate::team::roster::roster_of;
use crate::workers::spawn::stranded::offered;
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
    /// For an agent that is stuck, why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<hailer_core::need::Kind>,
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
            Need { matter, agent, what: cause, next: fix, part: Some(part), kind: None }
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
    let stranded = offered(hailer, agents.iter().map(|it| (it.name.clone(), it.status.state)))?;
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let mut escalations = human::waiting(&tx, &hailer.home)?;
    let (mut stalled, mut needs): (Vec<_>, Vec<_>) =
        stuck(&agents, &escalations).into_iter().partition(|it| it.matter == Matter::Stalled);
    escalations.retain(|it| !it.is_need);
    let mut need = |matter, agent: &AgentName, what: String, next: String| {
        needs.push(Need { matter, agent: agent.clone(), what, next, part: None, kind: None });
    };
    if let Some((since, by)) = tx.paused()? {
        let what = format!("{by} paused hailer {}: nobody is woken", ago(since, now));
        need(Matter::Paused, &by, what, "hailer resume".to_owned());
    }
    if !stranded.is_empty() {
        let what = format!(
            "{} went down with the terminal, as in a reboot: {}",
            count(stranded.len(), "agent"),
            list(&stranded)
        );
        need(
            Matter::Stalled,
            &AgentName::hailer(),
            what,
            "hailer respawn --all --resume".to_owned(),
        );
    }
    for it in waiting(&tx)? {
        let next = format!("hailer approve {0}, or: hailer deny {0}", it.id);
        need(Matter::Approval, &it.agent, it.request, next);
    }
    let (mut inbox, requests) = (tx.unread_mail(AgentId::HUMAN)?, tx.approvals()?);
    inbox.retain(|&seq| requests.iter().all(|request| request.card != seq));
    for escalation in escalations {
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
    let inbox = unseen(&tx, inbox, now)?;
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
    // These have no session here to look at.
    let is_left = |task: &&Task| task.told_gone || task.agent.is_remote();
    for task in tx
        .tasks()?
        .iter()
        .filter(is_left)
        .filter(|task| task.told_at.is_some() && task.delivered_at.is_some())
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
    needs.append(&mut stalled);
    Ok(Overview { needs_human: needs, agents })
}

/// The agents' own needs, less those of which the human has taken note and about which they need do no more.
fn stuck(agents: &[AgentView], open: &[EscalationView]) -> Vec<Need> {
    let is_noted = |id: &hailer_core::MessageId| {
        open.iter()
            .all(|it| it.card.id != *id || it.stopped == Some(escalation::Stop::Acknowledged))
    };
    let each = agents.iter().filter_map(|agent| {
        let it = agent
            .need
            .as_ref()
            .filter(|it| it.need.kind.is_dialog() || !it.id.as_ref().is_some_and(is_noted))?;
        let matter = match it.need.kind {
            kind if kind.is_dialog() => Matter::Dialog,
            hailer_core::need::Kind::Question => Matter::Question,
            _ => Matter::Stalled,
        };
        // What an Allow would permit is never shortened.
        let cause = if matter == Matter::Dialog {
            it.need.cause.clone()
        } else {
            excerpt(&it.need.cause, 300)
        };
        let cause = if cause.is_empty() { cause } else { format!(": {cause}") };
        let obstacle = it.need.obstacle().map(|why| format!("\n{why}")).unwrap_or_default();
        let what = format!("{} {}{cause}{obstacle}", agent.name, it.headline);
        Some(Need {
            matter,
            agent: agent.name.clone(),
            what,
            next: it.next.clone(),
            part: None,
            kind: Some(it.need.kind),
        })
    });
    each.collect()
}

/// The human's mail less what they have answered from the phone, what a need shows, and what has lost its cause.
pub(super) fn unseen(tx: &Tx, inbox: Vec<i64>, now: Timestamp) -> Result<Vec<i64>> {
    let (notices, mut unseen) = (tx.notices(None)?, Vec::new());
    for seq in inbox {
        let notice =
            notices.binary_search_by_key(&seq, |it| it.seq).ok().map(|place| &notices[place]);
        let is_moot = notice
            .map(|it| Ok::<_, crate::Refusal>(it.about == About::Need || is_stale(tx, it, now)?))
            .transpose()?;
        unseen.extend((is_moot != Some(true) && tx.is_unread(seq, AgentId::HUMAN)?).then_some(seq));
    }
    Ok(unseen)
}

/// The overview for a phone. With `push.text` off it holds nothing that anybody wrote.
pub(crate) fn brief(hailer: &mut Hailer) -> Result<String> {
    let (overview, with_text) = (hailer.overview()?, hailer.config.push_text);
    let need = |it: &Need| {
        if with_text { excerpt(&it.what, 200) } else { format!("{}: {}", it.agent, it.matter) }
    };
    let mut lines: Vec<_> =
        overview.needs_human.iter().map(|it| format!("! {}", need(it))).collect();
    lines.extend(lines.is_empty().then(|| "Nothing needs you.".to_owned()));
    let (gone, live): (Vec<_>, Vec<_>) =
        overview.agents.iter().partition(|it| it.status.state.is_gone());
    for agent in live {
        let task = agent
            .task
            .as_ref()
            .filter(|_| with_text)
            .map(|task| format!(", on: {}", excerpt(&task.text, 60)));
        lines.push(format!(
            "{}: {}{}",
            agent.full_name,
            agent.status.state,
            task.unwrap_or_default()
        ));
    }
    lines.extend((!gone.is_empty()).then(|| format!("{} not running", count(gone.len(), "agent"))));
    Ok(lines.join("\n"))
}
