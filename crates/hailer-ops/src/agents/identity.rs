//! Who a caller is: an agent, the human, or a script.

use hailer_core::{AgentName, Refusal, refusal, words};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Run, Tx};

use super::names::{meant, project_of};
use super::remote;
use crate::Result;

words! {
    /// What a caller's name rests on.
    pub enum Basis {
        /// `--as` or `HAILER_AS`.
        Override = "override",
        Session = "session",
        Terminal = "terminal",
        Nothing = "nothing",
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Me {
    pub name: AgentName,
    /// Its inbox; a script has none.
    pub agent: Option<Agent>,
    pub basis: Basis,
}

impl Me {
    /// Who the caller is, for acting. One agent cannot act as another.
    pub fn of(tx: &Tx, caller: &Caller) -> Result<Self> {
        let me = Self::claimed(tx, caller)?;
        match &me.agent {
            Some(agent) if me.basis == Basis::Override && is_anothers(tx, caller, agent)? => {
                let text = format!("'{}' is another agent, so you cannot act as it", me.name);
                Err(refusal!(NotYours, "{text}").hint(format!(
                    "act under your own name, or ask it: hailer send --to {} TEXT",
                    me.name
                )))
            }
            _ => Ok(me),
        }
    }

    /// Who the caller says that it is, which is enough for looking.
    pub fn claimed(tx: &Tx, caller: &Caller) -> Result<Self> {
        let known =
            |agent: Agent, basis| Self { name: agent.name.clone(), agent: Some(agent), basis };
        if let Some(name) = &caller.acting_as {
            if name.is_reserved() {
                return Err(refusal!(ReservedName, "nobody can act as '{name}'")
                    .hint("the human runs hailer in a terminal of their own, with no --as"));
            }
            if name.is_remote() && !caller.over_link {
                return Err(refusal!(RemoteName, "nobody here can act as '{name}'")
                    .hint("an agent acts on its own machine"));
            }
            let name = match name.is_looked_up() || caller.over_link {
                true => name.clone(),
                false => {
                    let project = project_of(tx, &Caller { acting_as: None, ..caller.clone() })?;
                    meant(tx, &project, &name.full())?
                }
            };
            return Ok(known(named(tx, &name)?, Basis::Override));
        }
        if caller.is_person {
            return Ok(known(named(tx, &AgentName::human())?, Basis::Terminal));
        }
        let holder =
            |key| tx.agent_of(key)?.map_or_else(|| tx.agent_run_in(key), |it| Ok(Some(it)));
        let bound = caller.session.as_ref().map(holder).transpose()?.flatten();
        let script = Self { name: AgentName::script(), agent: None, basis: Basis::Nothing };
        Ok(bound.map_or(script, |agent| known(agent, Basis::Session)))
    }

    /// The caller's inbox: an agent's or the human's.
    pub fn inbox(tx: &Tx, caller: &Caller) -> Result<Agent> {
        Self::of(tx, caller)?.agent.ok_or_else(|| nameless(caller))
    }

    /// The same, for a caller that will take mail out of it.
    pub fn inbox_to_take(tx: &Tx, caller: &Caller) -> Result<Agent> {
        let agent = Self::inbox(tx, caller)?;
        if caller.in_subagent && (caller.acting_as.is_none() || tx.binding(agent.id)?.is_some()) {
            return Err(refusal!(InSubagent, "a sub-agent cannot take its parent's mail").hint(
                "it reaches the parent by itself; `hailer log` shows messages without taking them",
            ));
        }
        Ok(agent)
    }

    /// The caller, who must be a registered agent.
    pub fn member(tx: &Tx, caller: &Caller) -> Result<Agent> {
        Self::of(tx, caller)?.into_member().ok_or_else(|| nameless(caller))
    }

    /// The agent, unless the caller is the human or a script, who are in no room.
    pub fn into_member(self) -> Option<Agent> {
        self.agent.filter(|agent| !agent.name.is_human())
    }
}

/// True if the caller is an agent, and the name belongs to another session or to a teammate.
/// A name for scripts is anyone's to use.
pub(crate) fn is_anothers(tx: &Tx, caller: &Caller, agent: &Agent) -> Result<bool> {
    if caller.session.is_none() && !caller.is_named_by_model {
        return Ok(false);
    }
    let is_held = match tx.binding(agent.id)? {
        Some(it) if caller.session.is_some() => Some(&it.session.key) != caller.session.as_ref(),
        Some(it) => it.ended_at.is_none(),
        None => tx.is_teammate(agent.id)?,
    };
    let is_its_run = |run: &Run| {
        Some(&run.id) == caller.run.as_ref()
            || caller.session.as_ref().is_some_and(|key| run.session.as_ref() == Some(&key.id))
    };
    Ok(is_held && !tx.open_runs(Some(agent.id))?.iter().any(is_its_run))
}

pub(crate) fn nameless(caller: &Caller) -> Refusal {
    match caller.session {
        Some(_) => {
            refusal!(NotRegistered, "this session has no name").hint("run `hailer register NAME`")
        }
        None => refusal!(NotRegistered, "this takes an agent, and none is named here").hint(
            "run it inside a registered session, or pass --as NAME after `hailer register NAME`",
        ),
    }
}

/// The registered agent of that name, or a refusal that offers the nearest.
pub(crate) fn named(tx: &Tx, name: &AgentName) -> Result<Agent> {
    match tx.agent_named(name)? {
        Some(agent) => Ok(agent),
        None if name.is_remote() => remote::named(tx, name),
        None => Err(unknown(&tx.agents()?, name)),
    }
}

pub(crate) fn unknown(agents: &[Agent], name: &AgentName) -> Refusal {
    let word = |agent: &Agent| {
        if name.is_looked_up() || name.project().is_none() {
            agent.name.to_string()
        } else {
            agent.name.full().to_string()
        }
    };
    let known: Vec<_> = agents.iter().map(word).chain(["human".to_owned()]).collect();
    refusal!(UnknownAgent, "no agent is named '{name}'").suggest(
        &name.to_string(),
        known.iter().map(String::as_str),
        "`hailer who` lists everyone",
    )
}

/// Refuses anyone but a person at a terminal.
pub(crate) fn require_human(caller: &Caller, deed: &str) -> Result<()> {
    if caller.is_person && caller.acting_as.is_none() {
        return Ok(());
    }
    let doubt = match caller.is_unproven && caller.session.is_none() {
        true => ", and this terminal cannot be proven to be outside every agent",
        false => "",
    };
    Err(refusal!(HumanOnly, "only the human can {deed}{doubt}")
        .hint("ask them to run this in a terminal of their own, outside any agent"))
}

/// Refuses whatever runs inside a client, or acts as an agent. The human and their scripts pass.
pub(crate) fn refuse_agents(caller: &Caller, deed: &str) -> Result<()> {
    if caller.is_in_client() || caller.acting_as.is_some() {
        require_human(caller, deed)
    } else {
        Ok(())
    }
}
