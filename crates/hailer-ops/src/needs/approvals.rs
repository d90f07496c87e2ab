//! What needs the human's leave: the request, its card and the verdict.

use hailer_core::agent::session::Session;
use hailer_core::human::escalation::Stop;
use hailer_core::text::quoted;
use hailer_core::watch::subscription::Allowed;
use hailer_core::{Message, Refusal, refusal};
use hailer_host::identity::{Caller, may_be_in_client};
use hailer_store::{Agent, AgentId, Approval, Job, NameChange, Subscription, Tx};
use serde::Serialize;
use tracing::warn;

use crate::agents::identity::{named, refuse_agents, require_human};
use crate::human::raise::close_escalation;
use crate::human::requests::{
    ApprovalView, ask_human, at_stake, card_text, close_request, tell_asker, view, waiting,
};
use crate::mail::inject::inject_exit_note;
use crate::mail::wake::ring_now;
use crate::sessions::name_requests::change_name;
use crate::watch::subscribe::grants::{allow_watching, in_force, may_watch, revoke};
use crate::watch::subscribe::lifetime::take_over;
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub approved: bool,
    #[serde(flatten)]
    pub approval: ApprovalView,
    /// If an earlier approval was taken back, the subscriptions that ended with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Vec<String>>,
}

impl Hailer {
    /// The requests that wait, oldest first.
    pub fn approvals(&mut self, caller: &Caller) -> Result<Vec<ApprovalView>> {
        refuse_agents(caller, "list approvals")?;
        waiting(&self.store.read()?)
    }

    /// Approves or denies a request, and wakes its agent with the verdict. To deny one that was approved
    /// takes the approval back.
    pub fn decide(&mut self, caller: &Caller, id: &str, approved: bool) -> Result<Verdict> {
        let deed = if approved { "approve a request" } else { "deny a request" };
        refuse_agents(caller, deed)?;
        if !caller.is_person && may_be_in_client() {
            require_human(caller, deed)?;
        }
        let (is_it, mut sessions) = (|other: &str| other.eq_ignore_ascii_case(id.trim()), vec![]);
        // A card that replaces an outdated one is committed, though the request is not approved.
        let (agent, verdict) = self.write(|work| {
            if let Some(request) = work.approvals()?.into_iter().find(|it| is_it(&it.id)) {
                if approved && !is_as_shown(work, &request)? {
                    return show_again(work, request).map(Err);
                }
                sessions = sessions_in(work, &request)?;
                return decide(work, &request, approved).map(Ok);
            }
            let granted = in_force(work, work.home)?.into_iter().find(|it| is_it(&it.id));
            let Some(grant) = granted.filter(|_| !approved) else {
                let text = format!("no request with the id {} waits", quoted(id));
                return Err(refusal!(UnknownApproval, "{text}")
                    .hint("`hailer approvals` lists those that do"));
            };
            let agent = named(work, &grant.agent)?;
            let ended = Some(revoke(work, &agent, &grant.id)?);
            let (id, request, asked_at) = (grant.id, grant.allows, work.now);
            let approval = ApprovalView { id, agent: agent.name, asked_at, request };
            Ok(Ok((agent.id, Verdict { approved, approval, ended })))
        })??;
        self.keep_daemon_if_needed();
        let parted = sessions.iter().try_for_each(|it| inject_exit_note(self, it));
        if let Err(error) = parted.and_then(|()| ring_now(self, agent)) {
            warn!(target: "approval", "{error}");
        }
        Ok(verdict)
    }
}

fn decide(work: &Work, request: &Approval, approved: bool) -> Result<(AgentId, Verdict)> {
    close_escalation(work, request.card, Stop::Answered)?;
    let (approval, agent) = (view(work, request)?, work.agent(request.agent)?);
    close_request(work, &request.id)?;
    let outcome = match (approved, &request.name_request) {
        (true, Some(asked)) => format!("approved. {}", change_name(work, &agent, asked)?),
        (true, None) => format!("approved. {}", approve(work, &agent, request)?),
        (false, _) => {
            work.remove_subscription(&request.id)?;
            "denied. Do not ask again unless your user says so.".to_owned()
        }
    };
    let text = format!("Request {} was {outcome}", request.id);
    match &request.name_request {
        Some(asked) => tell_asker(work, asked, &text)?,
        None => work.tell(&agent, &text, false)?,
    }
    Ok((agent.id, Verdict { approved, approval, ended: None }))
}

/// The sessions that the verdict may leave with no name, and so with no mail to tell them.
fn sessions_in(tx: &Tx, request: &Approval) -> Result<Vec<Session>> {
    let Some(asked) = &request.name_request else {
        return Ok(Vec::new());
    };
    let rival = match &asked.change {
        NameChange::TakeOver { session, .. } => session.as_deref().cloned(),
        NameChange::Unregister => None,
    };
    Ok(tx.binding(request.agent)?.map(|it| it.session).into_iter().chain(rival).collect())
}

/// True if to approve the request now would grant what its card says.
fn is_as_shown(tx: &Tx, request: &Approval) -> Result<bool> {
    Ok(tx.message(request.card)?.text == card_text(&view(tx, request)?))
}

/// Replaces the card of a request that has changed, and returns what the human is to be told.
fn show_again(work: &Work, request: Approval) -> Result<Refusal> {
    let ApprovalView { id, request: now, .. } = view(work, &request)?;
    close_request(work, &id)?;
    ask_human(work, request)?;
    let text = format!("the request has changed since it was made, and now reads: {now}");
    Ok(refusal!(RequestChanged, "{text}").hint(format!("to grant that: hailer approve {id}")))
}

/// Decides the request of a card that the human was shown, if it is still what the card says.
/// Returns the sessions that may have a note of it.
pub(crate) fn decide_card(work: &Work, card: &Message, approved: bool) -> Result<Vec<Session>> {
    let Some(request) = work.approvals()?.into_iter().find(|it| it.card == card.seq) else {
        return Err(refusal!(UnknownApproval, "that request no longer waits"));
    };
    if approved && !is_as_shown(work, &request)? {
        return Err(refusal!(RequestChanged, "the request has changed since it was shown")
            .hint("`hailer approvals` shows it as it is now"));
    }
    let sessions = sessions_in(work, &request)?;
    decide(work, &request, approved).map(|_| sessions)
}

/// Does what was asked, starts whatever else the grant covers, and says so for the agent.
fn approve(work: &Work, agent: &Agent, request: &Approval) -> Result<String> {
    let stake = at_stake(work, request)?;
    let mut done = Vec::new();
    if let Some(old) = request.take_over {
        done.push(take_over(work, agent, &work.agent(old)?)?);
    }
    let shown = stake.iter().map(|it| Allowed::of(&it.id, &it.terms));
    allow_watching(work, agent, &request.id, shown.collect())?;
    for it in work.subscriptions_of(agent.id)? {
        if it.pending && may_watch(work, (work.home, work.config), agent, &it.id, &it.terms)? {
            done.push(format!("Subscription {} watches {}.", it.id, it.terms.whom()));
            close_request(work, &it.id)?;
            work.put_subscription(&Subscription { pending: false, ..it })?;
        }
    }
    work.soon(Job::Pace, agent.id.0)?;
    Ok(done.join(" "))
}
