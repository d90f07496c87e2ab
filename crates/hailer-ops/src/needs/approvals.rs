//! What needs the human's leave: the request, its card and the verdict.

use hailer_core::ladder::{Matter, Stop};
use hailer_core::session::Session;
use hailer_core::subscription::Allowed;
use hailer_core::text::{count, quoted};
use hailer_core::{AgentName, Message, Refusal, Timestamp, refusal};
use hailer_host::identity::{Caller, may_be_in_client};
use hailer_store::{Agent, AgentId, Approval, Job, NameChange, Subscription, Tx};
use serde::Serialize;
use tracing::warn;

use crate::agents::identity::{refuse_agents, require_human};
use crate::agents::name_requests;
use crate::base::work::Work;
use crate::mail::notice::Notice;
use crate::needs::grants;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct ApprovalView {
    pub id: String,
    pub agent: AgentName,
    pub asked_at: Timestamp,
    /// Who wants what: agents, events and options.
    pub request: String,
}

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
                if approved && !work.is_as_shown(&request)? {
                    return work.show_again(request).map(Err);
                }
                sessions = work.sessions_in(&request)?;
                return work.decide(&request, approved).map(Ok);
            }
            let granted = grants::in_force(work, work.home)?.into_iter().find(|it| is_it(&it.id));
            let Some(grant) = granted.filter(|_| !approved) else {
                let text = format!("no request with the id {} waits", quoted(id));
                return Err(refusal!(UnknownApproval, "{text}")
                    .hint("`hailer approvals` lists those that do"));
            };
            let agent = crate::agents::identity::named(work, &grant.agent)?;
            let ended = Some(work.revoke(&agent, &grant.id)?);
            let (id, request, asked_at) = (grant.id, grant.allows, work.now);
            let approval = ApprovalView { id, agent: agent.name, asked_at, request };
            Ok(Ok((agent.id, Verdict { approved, approval, ended })))
        })??;
        self.keep_daemon_if_needed();
        let parted = sessions.iter().try_for_each(|it| self.inject_exit_note(it));
        if let Err(error) = parted.and_then(|()| self.ring_now(agent)) {
            warn!(target: "approval", "{error}");
        }
        Ok(verdict)
    }
}

pub(crate) fn waiting(tx: &Tx) -> Result<Vec<ApprovalView>> {
    tx.approvals()?.iter().map(|request| view(tx, request)).collect()
}

/// The subscriptions that approving the request would give its agent.
fn at_stake(tx: &Tx, request: &Approval) -> Result<Vec<Subscription>> {
    let mut found = tx.subscriptions_of(request.take_over.unwrap_or(request.agent))?;
    found.retain(|it| if request.take_over.is_some() { !it.pending } else { it.id == request.id });
    Ok(found)
}

fn view(tx: &Tx, request: &Approval) -> Result<ApprovalView> {
    let (id, agent, asked_at) = (request.id.clone(), tx.agent(request.agent)?, request.asked_at);
    if let Some(asked) = &request.name_request {
        let request = name_requests::describe(tx, &agent, asked)?;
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

fn card_text(ApprovalView { id, request, .. }: &ApprovalView) -> String {
    format!("Approval needed: {request}\nhailer approve {id}, or: hailer deny {id}")
}

impl Work<'_> {
    fn decide(&self, request: &Approval, approved: bool) -> Result<(AgentId, Verdict)> {
        self.close_page(request.card, Stop::Answered)?;
        let (approval, agent) = (view(self, request)?, self.agent(request.agent)?);
        self.close_request(&request.id)?;
        let outcome = match (approved, &request.name_request) {
            (true, Some(asked)) => format!("approved. {}", self.change_name(&agent, asked)?),
            (true, None) => format!("approved. {}", self.approve(&agent, request)?),
            (false, _) => {
                self.remove_subscription(&request.id)?;
                "denied. Do not ask again unless your user says so.".to_owned()
            }
        };
        let text = format!("Request {} was {outcome}", request.id);
        match &request.name_request {
            Some(asked) => self.tell_asker(asked, &text)?,
            None => self.tell(&agent, &text, false)?,
        }
        Ok((agent.id, Verdict { approved, approval, ended: None }))
    }

    /// The sessions that the verdict may leave with no name, and so with no mail to tell them.
    fn sessions_in(&self, request: &Approval) -> Result<Vec<Session>> {
        let Some(asked) = &request.name_request else {
            return Ok(Vec::new());
        };
        let rival = match &asked.change {
            NameChange::TakeOver { session, .. } => session.as_deref().cloned(),
            NameChange::Unregister => None,
        };
        Ok(self.binding(request.agent)?.map(|it| it.session).into_iter().chain(rival).collect())
    }

    /// True if to approve the request now would grant what its card says.
    fn is_as_shown(&self, request: &Approval) -> Result<bool> {
        Ok(self.message(request.card)?.text == card_text(&view(self, request)?))
    }

    /// Replaces the card of a request that has changed, and returns what the human is to be told.
    fn show_again(&self, request: Approval) -> Result<Refusal> {
        let ApprovalView { id, request: now, .. } = view(self, &request)?;
        self.close_request(&id)?;
        self.ask_human(request)?;
        let text = format!("the request has changed since it was made, and now reads: {now}");
        Ok(refusal!(RequestChanged, "{text}").hint(format!("to grant that: hailer approve {id}")))
    }

    /// Decides the request of a card that the human was shown, if it is still what the card says.
    /// Returns the sessions that may have a note of it.
    pub(crate) fn decide_card(&self, card: &Message, approved: bool) -> Result<Vec<Session>> {
        let Some(request) = self.approvals()?.into_iter().find(|it| it.card == card.seq) else {
            return Err(refusal!(UnknownApproval, "that request no longer waits"));
        };
        if approved && !self.is_as_shown(&request)? {
            return Err(refusal!(RequestChanged, "the request has changed since it was shown")
                .hint("`hailer approvals` shows it as it is now"));
        }
        let sessions = self.sessions_in(&request)?;
        self.decide(&request, approved).map(|_| sessions)
    }

    /// The agent's request for the subscription of that id.
    pub(crate) fn request(&self, agent: &Agent, id: &str) -> Approval {
        let (id, agent, asked_at) = (id.to_owned(), agent.id, self.now);
        Approval { id, agent, take_over: None, name_request: None, card: 0, asked_at }
    }

    /// Opens a request, and puts its card in the human's mail.
    pub(crate) fn ask_human(&self, request: Approval) -> Result<()> {
        let (agent, text) = (self.agent(request.agent)?, card_text(&view(self, &request)?));
        let card = self.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?.seq;
        let asker = request.name_request.as_ref().map_or(Some(&agent.name), |it| it.asker.as_ref());
        self.raise(card, &self.new_page(Matter::Approval, self.config.ladder_approval, asker))?;
        Ok(self.add_approval(&Approval { card, ..request })?)
    }

    /// Forgets a request, if there is one, and takes its card back if that is unread.
    pub(crate) fn close_request(&self, id: &str) -> Result<()> {
        if let Some(card) = self.remove_approval(id)? {
            self.withdraw_mail(card, AgentId::HUMAN, self.now)?;
            self.settle_page(card)?;
        }
        Ok(())
    }

    /// Does what was asked, starts whatever else the grant covers, and says so for the agent.
    fn approve(&self, agent: &Agent, request: &Approval) -> Result<String> {
        let stake = at_stake(self, request)?;
        let mut done = Vec::new();
        if let Some(old) = request.take_over {
            done.push(self.take_over(agent, &self.agent(old)?)?);
        }
        let shown = stake.iter().map(|it| Allowed::of(&it.id, &it.terms));
        self.allow_watching(agent, &request.id, shown.collect())?;
        for it in self.subscriptions_of(agent.id)? {
            if it.pending && self.may_watch(agent, &it.id, &it.terms)? {
                done.push(format!("Subscription {} watches {}.", it.id, it.terms.whom()));
                self.close_request(&it.id)?;
                self.put_subscription(&Subscription { pending: false, ..it })?;
            }
        }
        self.soon(Job::Pace, agent.id.0)?;
        Ok(done.join(" "))
    }
}
