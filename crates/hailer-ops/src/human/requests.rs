//! Asking for the human's leave: a request, and its card in their mail.

use hailer_core::agent::session::SessionKey;
use hailer_core::human::escalation::Matter;
use hailer_core::text::{count, excerpt, prefix};
use hailer_core::{AgentName, Timestamp};
use hailer_store::{Agent, AgentId, Approval, NameChange, NameRequest, Subscription, Tx};
use serde::Serialize;

use super::raise::{new_escalation, raise, settle_escalation};
use crate::base::notice::Notice;
use crate::{Result, Work};

#[derive(Debug, Serialize)]
pub struct ApprovalView {
    pub id: String,
    pub agent: AgentName,
    pub asked_at: Timestamp,
    /// Who wants what: agents, events and options.
    pub request: String,
}

/// The request as the human is shown it. It names the holder, so it changes if that does.
fn describe(tx: &Tx, agent: &Agent, request: &NameRequest) -> Result<String> {
    let session = |key: &SessionKey| format!("{} session {}", key.client, prefix(&key.id, 13));
    let place = |folder: &std::path::Path| excerpt(&folder.to_string_lossy(), 200);
    let asker = match (&request.asker, &request.session) {
        (Some(name), _) => name.to_string(),
        (None, Some(key)) => format!("The {}, which has no name,", session(key)),
        (None, None) => "A command with no name".to_owned(),
    };
    let holder = match tx.binding(agent.id)? {
        Some(it) => format!("the {} in {}", session(&it.session.key), place(&it.session.cwd)),
        None if tx.is_teammate(agent.id)? => "a teammate".to_owned(),
        None => "no session".to_owned(),
    };
    let name = &agent.name;
    Ok(match &request.change {
        NameChange::Unregister => format!(
            "{asker} wants to unregister {name}, which {holder} holds. {name} then gets no more \
             mail, and loses its subscriptions and role."
        ),
        NameChange::TakeOver { folder, .. } => format!(
            "{asker} wants to take the name {name} from {holder}, and get its mail and tasks in {}.",
            place(folder)
        ),
    })
}

/// A session with no name has no mail, so its next hook tells it.
pub(crate) fn tell_asker(work: &Work, request: &NameRequest, text: &str) -> Result<()> {
    let by_session = request.session.as_ref().map(|key| work.agent_of(key)).transpose()?;
    let by_name = request.asker.as_ref().map(|name| work.agent_named(name)).transpose()?;
    match (by_session.flatten().or(by_name.flatten()), &request.session) {
        (Some(asker), _) => work.tell(&asker, text, false),
        (None, Some(key)) => {
            work.leave_exit_note(key, &format!("[hailer] {text}"))?;
            work.home.ensure_marker(key)?.set_unclear()
        }
        (None, None) => Ok(()),
    }
}

pub(crate) fn waiting(tx: &Tx) -> Result<Vec<ApprovalView>> {
    tx.approvals()?.iter().map(|request| view(tx, request)).collect()
}

/// The subscriptions that approving the request would give its agent.
pub(crate) fn at_stake(tx: &Tx, request: &Approval) -> Result<Vec<Subscription>> {
    let mut found = tx.subscriptions_of(request.take_over.unwrap_or(request.agent))?;
    found.retain(|it| if request.take_over.is_some() { !it.pending } else { it.id == request.id });
    Ok(found)
}

pub(crate) fn view(tx: &Tx, request: &Approval) -> Result<ApprovalView> {
    let (id, agent, asked_at) = (request.id.clone(), tx.agent(request.agent)?, request.asked_at);
    if let Some(asked) = &request.name_request {
        let request = describe(tx, &agent, asked)?;
        let agent = asked.asker.clone().unwrap_or(agent.name);
        return Ok(ApprovalView { id, agent, asked_at, request });
    }
    let (agent, stake) = (agent.name, at_stake(tx, request)?);
    let terms = stake.iter().map(|it| it.terms.to_string());
    let text = match request.take_over {
        None => format!("{agent} wants to be woken by the events of {}", terms.collect::<String>()),
        Some(old) => format!(
            "{agent} wants to take over {} from {}, which then gets no more events:{}",
            count(stake.len(), "subscription"),
            tx.agent(old)?.name,
            terms.map(|terms| format!("\n- {terms}")).collect::<String>(),
        ),
    };
    Ok(ApprovalView { id, agent, asked_at, request: text })
}

pub(crate) fn card_text(ApprovalView { id, request, .. }: &ApprovalView) -> String {
    format!("Approval needed: {request}\nhailer approve {id}, or: hailer deny {id}")
}

/// The agent's request for the subscription of that id.
pub(crate) fn request(work: &Work, agent: &Agent, id: &str) -> Approval {
    let (id, agent, asked_at) = (id.to_owned(), agent.id, work.now);
    Approval { id, agent, take_over: None, name_request: None, card: 0, asked_at }
}

/// Opens a request, and puts its card in the human's mail.
pub(crate) fn ask_human(work: &Work, request: Approval) -> Result<()> {
    let (agent, text) = (work.agent(request.agent)?, card_text(&view(work, &request)?));
    let card = work.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?.seq;
    let asker = request.name_request.as_ref().map_or(Some(&agent.name), |it| it.asker.as_ref());
    raise(work, card, &new_escalation(work, Matter::Approval, work.config.ladder_approval, asker))?;
    Ok(work.add_approval(&Approval { card, ..request })?)
}

/// Forgets a request, if there is one, and takes its card back if that is unread.
pub(crate) fn close_request(work: &Work, id: &str) -> Result<()> {
    if let Some(card) = work.remove_approval(id)? {
        work.withdraw_mail(card, AgentId::HUMAN, work.now)?;
        settle_escalation(work, card)?;
    }
    Ok(())
}
