//! Watching needs the human's leave: the request, its card, the verdict, and the proof of a grant.

use hailer_core::ladder::{Matter, Stop};
use hailer_core::subscription::Terms;
use hailer_core::text::{count, quoted};
use hailer_core::{AgentName, MachineName, Message, Refusal, Timestamp};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Approval, Job, Subscription, Tx};
use serde::Serialize;

use crate::identity::refuse_agents;
use crate::notice::Notice;
use crate::work::Work;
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
}

impl Hailer {
    /// The requests that wait, oldest first.
    pub fn approvals(&mut self, caller: &Caller) -> Result<Vec<ApprovalView>> {
        refuse_agents(caller, "list approvals")?;
        waiting(&self.store.read()?)
    }

    /// Approves or denies a request, and wakes its agent with the verdict.
    pub fn decide(&mut self, caller: &Caller, id: &str, approved: bool) -> Result<Verdict> {
        refuse_agents(caller, if approved { "approve a request" } else { "deny a request" })?;
        let verdict = self.write(|work| {
            let mut requests = work.approvals()?.into_iter();
            let request =
                requests.find(|it| it.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
                    Refusal::new(
                        "unknown_approval",
                        format!("no request with the id {} waits", quoted(id)),
                    )
                    .hint("`hailer approvals` lists those that do")
                })?;
            work.decide(&request, approved)
        })?;
        self.keep_daemon_if_needed();
        if let Err(error) = self.ring_now(verdict.0) {
            self.home.log("approval", &error);
        }
        Ok(verdict.1)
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
    let (agent, stake) = (tx.agent(request.agent)?.name, at_stake(tx, request)?);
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
    Ok(ApprovalView { id: request.id.clone(), agent, asked_at: request.asked_at, request: text })
}

fn card_text(ApprovalView { id, request, .. }: &ApprovalView) -> String {
    format!("Approval needed: {request}\nhailer approve {id}, or: hailer deny {id}")
}

fn grant(agent: &Agent, approval: &str, all: bool, machine: Option<&MachineName>) -> String {
    let on = machine.map(|machine| format!(" on {machine}")).unwrap_or_default();
    format!("{} may watch {}{on}, by {approval}", agent.name, if all { "all" } else { "by name" })
}

impl Work<'_> {
    fn decide(&self, request: &Approval, approved: bool) -> Result<(AgentId, Verdict)> {
        self.close_page(request.card, Stop::Answered)?;
        let (approval, agent) = (view(self, request)?, self.agent(request.agent)?);
        self.close_request(&request.id)?;
        let text = match approved {
            true => {
                format!("Request {} was approved. {}", request.id, self.approve(&agent, request)?)
            }
            false => {
                self.remove_subscription(&request.id)?;
                format!(
                    "Request {} was denied. Do not ask again unless your user says so.",
                    request.id
                )
            }
        };
        self.tell(&agent, &text, false)?;
        Ok((agent.id, Verdict { approved, approval }))
    }

    /// Decides the request of a card that the human was shown, if it is still what the card says.
    pub(crate) fn decide_card(&self, card: &Message, approved: bool) -> Result<()> {
        let Some(request) = self.approvals()?.into_iter().find(|it| it.card == card.seq) else {
            return Err(Refusal::new("unknown_approval", "that request no longer waits"));
        };
        if approved && card.text != card_text(&view(self, &request)?) {
            return Err(Refusal::new(
                "request_changed",
                "the request has changed since it was shown",
            )
            .hint("`hailer approvals` shows it as it is now"));
        }
        self.decide(&request, approved).map(drop)
    }

    /// True if the config or the human has allowed it, or the agent spawned all whom it names. Leave to
    /// watch all covers watching by name, and each machine takes its own.
    pub(crate) fn may_watch(&self, agent: &Agent, terms: &Terms) -> Result<bool> {
        let (all, machine) = (terms.all, terms.machine.as_ref());
        let by_name =
            || self.config.approve_subscribe || self.started_all(&agent.name, &terms.agents);
        if self.config.approve_subscribe_all || (!all && by_name()) {
            return Ok(true);
        }
        let proven = |id: &str, all| self.home.is_granted(&grant(agent, id, all, machine));
        Ok(self.grants(agent.id)?.iter().any(|id| proven(id, true) || (!all && proven(id, false))))
    }

    pub(crate) fn allow_watching(
        &self,
        agent: &Agent,
        approval: &str,
        all: bool,
        machine: Option<&MachineName>,
    ) -> Result<()> {
        self.home.prove_grant(&grant(agent, approval, all, machine))?;
        Ok(self.add_grant(agent.id, approval)?)
    }

    /// Opens a request, and puts its card in the human's mail.
    pub(crate) fn ask_human(
        &self,
        agent: &Agent,
        id: &str,
        take_over: Option<AgentId>,
    ) -> Result<()> {
        let request =
            Approval { id: id.to_owned(), agent: agent.id, take_over, card: 0, asked_at: self.now };
        let text = card_text(&view(self, &request)?);
        let card = self.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?.seq;
        let priority = self.config.ladder_approval;
        self.raise(card, &self.new_page(Matter::Approval, priority, Some(&agent.name)))?;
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
        for it in &stake {
            self.allow_watching(agent, &request.id, it.terms.all, it.terms.machine.as_ref())?;
        }
        for it in self.subscriptions_of(agent.id)? {
            if it.pending && self.may_watch(agent, &it.terms)? {
                done.push(format!("Subscription {} watches {}.", it.id, it.terms.whom()));
                self.close_request(&it.id)?;
                self.put_subscription(&Subscription { pending: false, ..it })?;
            }
        }
        self.soon(Job::Pace, agent.id.0)?;
        Ok(done.join(" "))
    }
}
