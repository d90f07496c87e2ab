//! What the human has allowed agents to watch, its proof, and taking it back.

use hailer_core::text::list;
use hailer_core::watch::subscription::{Allowed, Terms};
use hailer_core::{AgentName, Config, MachineName};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Grant, Subscription, Tx};
use serde::Serialize;

use super::lifetime::end_subscription;
use crate::agents::identity::refuse_agents;
use crate::agents::lineage::started_all;
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize)]
pub struct GrantView {
    /// That of the request which was approved.
    pub id: String,
    pub agent: AgentName,
    /// Who may watch what.
    pub allows: String,
}

impl Hailer {
    /// The approvals that are in force.
    pub fn grants(&mut self, caller: &Caller) -> Result<Vec<GrantView>> {
        refuse_agents(caller, "list approvals")?;
        in_force(&self.store.read()?, &self.home)
    }

    /// Those of one watcher, which anyone may see beside its subscriptions.
    pub fn grants_of(&mut self, watcher: &AgentName) -> Result<Vec<GrantView>> {
        let all = in_force(&self.store.read()?, &self.home)?;
        Ok(all.into_iter().filter(|it| it.agent == *watcher).collect())
    }
}

pub(crate) fn in_force(tx: &Tx, home: &Home) -> Result<Vec<GrantView>> {
    let mut views = Vec::new();
    for grant in tx.grants(None)?.into_iter().filter(|it| it.agent != AgentId::HUMAN) {
        let (agent, running) = (tx.agent(grant.agent)?.name, tx.subscriptions_of(grant.agent)?);
        let mut allowed = proven(home, &agent, &grant, &running);
        allowed.retain(|it| !it.once || running.iter().any(|running| running.id == it.id));
        if !allowed.is_empty() {
            let terms: Vec<_> = allowed.iter().map(|it| it.terms().to_string()).collect();
            let allows = format!("{agent} may watch {}", terms.join(" Also "));
            views.push(GrantView { id: grant.id, agent, allows });
        }
    }
    Ok(views)
}

fn proof(agent: &AgentName, grant: &Grant) -> String {
    format!("{} may watch {}, by {}", agent.key(), serde_json::json!(grant.allowed), grant.id)
}

/// The proof of a grant that does not say what it showed.
fn broad_proof(agent: &AgentName, grant: &Grant, all: bool, on: Option<&MachineName>) -> String {
    let on = on.map(|machine| format!(" on {machine}")).unwrap_or_default();
    format!(
        "{} may watch {}{on}, by {}",
        agent.key(),
        if all { "all" } else { "by name" },
        grant.id
    )
}

/// As much of the grant as has its proof, given the agent's subscriptions.
fn proven(home: &Home, agent: &AgentName, grant: &Grant, running: &[Subscription]) -> Vec<Allowed> {
    if home.is_granted(&proof(agent, grant)) {
        return grant.allowed.clone();
    }
    let is_kept = |it: &&Subscription| {
        let on = it.terms.machine.as_ref();
        let has = |all| home.is_granted(&broad_proof(agent, grant, all, on));
        grant.kept.contains(&it.id) && (has(true) || has(it.terms.all))
    };
    running.iter().filter(is_kept).map(|it| Allowed::of(&it.id, &it.terms)).collect()
}

/// True if the config allows it, or the agent spawned or was allowed to watch each one whom it names.
pub(crate) fn may_watch(
    tx: &Tx,
    (home, config): (&Home, &Config),
    agent: &Agent,
    id: &str,
    terms: &Terms,
) -> Result<bool> {
    if config.approve_subscribe_all || (!terms.all && config.approve_subscribe) {
        return Ok(true);
    }
    let (grants, running) = (tx.grants(Some(agent.id))?, tx.subscriptions_of(agent.id)?);
    let allowed: Vec<Allowed> =
        grants.iter().flat_map(|it| proven(home, &agent.name, it, &running)).collect();
    let covers = |whom| allowed.iter().any(|it| it.covers(id, terms, whom));
    let spawned = |name| started_all(home, &agent.name, std::slice::from_ref(name));
    Ok(match terms.all {
        true => covers(None),
        false => terms.agents.iter().all(|name| spawned(name) || covers(Some(name))),
    })
}

pub(crate) fn allow_watching(
    work: &Work,
    agent: &Agent,
    approval: &str,
    allowed: Vec<Allowed>,
) -> Result<()> {
    let grant = Grant { agent: agent.id, id: approval.to_owned(), allowed, kept: Vec::new() };
    work.home.prove_grant(&proof(&agent.name, &grant))?;
    Ok(work.add_grant(&grant)?)
}

/// Removes a grant with its proof, so that its row is worth nothing if it is written again.
pub(super) fn forget_grant(work: &Work, agent: &Agent, grant: &Grant) -> Result<()> {
    work.home.spend_grant(&proof(&agent.name, grant));
    let machines = work.subscriptions_of(agent.id)?.into_iter().map(|it| it.terms.machine);
    for on in machines.chain([None]) {
        for all in [true, false] {
            work.home.spend_grant(&broad_proof(&agent.name, grant, all, on.as_ref()));
        }
    }
    Ok(work.remove_grant(grant)?)
}

/// Takes an approval back, and returns the subscriptions that end with it.
pub(crate) fn revoke(work: &Work, agent: &Agent, id: &str) -> Result<Vec<String>> {
    for grant in work.grants(Some(agent.id))?.iter().filter(|it| it.id == id) {
        forget_grant(work, agent, grant)?;
    }
    let mut ended = Vec::new();
    for it in work.subscriptions_of(agent.id)? {
        if !it.pending && !may_watch(work, (work.home, work.config), agent, &it.id, &it.terms)? {
            end_subscription(work, &it)?;
            ended.push(it.id);
        }
    }
    let sequel = match ended.as_slice() {
        [] => String::new(),
        ids => format!(" Subscriptions that ended with it: {}.", list(ids)),
    };
    let text =
        format!("Your user took approval {id} back.{sequel} Do not ask again unless they say so.");
    // One that has lost a subscription may be idle, waiting for its events.
    work.tell(agent, &text, ended.is_empty())?;
    Ok(ended)
}
