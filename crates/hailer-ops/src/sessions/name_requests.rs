//! An agent needs the human's leave to unregister another, or to take a name that is in use.

use hailer_core::agent::session::Session;
use hailer_core::agent::status::Liveness;
use hailer_core::{AgentName, ErrorCode, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Approval, NameChange, NameRequest, Tx};

use super::register::{
    Registered, Unregistered, refuse_subagent, register, tell_of_takeover, unregister,
};
use crate::agents::briefing::brief_by_mail;
use crate::agents::identity::{Me, is_anothers, named, require_human};
use crate::agents::remote::remote_target;
use crate::agents::rooms::refuse_escape;
use crate::agents::waits::scopes;
use crate::human::requests::{ask_human, request};
use crate::{Hailer, Result, Work};

impl Hailer {
    /// Registers the caller's `session`. An agent's takeover is put to the human, and refused for now.
    pub fn register_or_ask(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        session: Option<Session>,
        takeover: bool,
    ) -> Result<Registered> {
        refuse_subagent(caller)?;
        let must_ask = takeover && is_agent(caller);
        let registered = match session.is_some() && is_script_waiting(self, name)? {
            true => Err(refusal!(NameTaken, "a script is waiting as '{name}'")
                .hint("pick another name, or add --takeover to get its mail instead")),
            false => self.register(name, session.as_ref(), &caller.cwd, takeover && !must_ask),
        };
        match registered {
            Err(refusal) if must_ask && refusal.code == ErrorCode::NameTaken => {
                let change = NameChange::TakeOver {
                    session: session.map(Box::new),
                    folder: caller.cwd.clone(),
                };
                Err(ask_for_name(self, caller, name, change)?)
            }
            registered => registered,
        }
    }

    /// Unregisters `name`, or the caller. An agent that names another is put to the human, and refused for now.
    pub fn unregister_or_ask(
        &mut self,
        caller: &Caller,
        name: Option<&AgentName>,
    ) -> Result<Unregistered> {
        if !is_agent(caller) {
            return self.unregister(caller, name);
        }
        if name.map(|name| remote_target(self, name)).transpose()?.flatten().is_some() {
            require_human(caller, "unregister an agent on another machine")?;
        }
        let tx = self.store.read()?;
        let me = Me::claimed(&tx, caller)?.into_member();
        let agent = match (name, &me) {
            (Some(name), _) => named(&tx, &name.local())?,
            (None, Some(me)) => me.clone(),
            (None, None) => Me::member(&tx, caller)?,
        };
        // `--as` counts only for a caller that has no name of its own.
        let is_own = match own_name(&tx, caller)? {
            Some(own) => own == agent.name,
            None => me.is_some_and(|me| me.id == agent.id) && !is_anothers(&tx, caller, &agent)?,
        };
        drop(tx);
        if is_own {
            refuse_subagent(caller)?;
        } else if !agent.name.is_human() {
            return Err(ask_for_name(self, caller, &agent.name, NameChange::Unregister)?);
        }
        self.unregister(caller, Some(&agent.name))
    }
}

fn is_agent(caller: &Caller) -> bool {
    caller.over_mcp || caller.run.is_some() || caller.is_in_client()
}

/// A name with no session is in use for as long as a wait is blocked on it.
fn is_script_waiting(hailer: &mut Hailer, name: &AgentName) -> Result<bool> {
    let tx = hailer.store.read()?;
    let Some(agent) = tx.agent_named(name)? else {
        return Ok(false);
    };
    Ok(tx.binding(agent.id)?.is_none() && !scopes(&hailer.home, agent.id, true).is_empty())
}

/// Opens the request unless it is open, and returns what the caller is to be told.
fn ask_for_name(
    hailer: &mut Hailer,
    caller: &Caller,
    name: &AgentName,
    change: NameChange,
) -> Result<Refusal> {
    let deed = match change {
        NameChange::Unregister => "unregistering",
        NameChange::TakeOver { .. } => "taking over",
    };
    let id = hailer.write(|work| {
        let agent = named(work, name)?;
        if change == NameChange::Unregister {
            refuse_escape(work, &agent, None)?;
        }
        let (asker, session) = (own_name(work, caller)?, caller.session.clone());
        let asked = Some(NameRequest { asker, session, change });
        let is_same = |it: &Approval| it.agent == agent.id && it.name_request == asked;
        if let Some(open) = work.approvals()?.into_iter().find(is_same) {
            return Ok(open.id);
        }
        let id = work.short_id();
        ask_human(work, Approval { name_request: asked, ..request(work, &agent, &id) })?;
        Ok(id)
    })?;
    hailer.keep_daemon_if_needed();
    let text = format!(
        "{deed} '{name}' takes your user's leave; they have been asked to run `hailer approve \
         {id}`"
    );
    Ok(refusal!(NeedsApproval, "{text}")
        .hint("it is done as soon as they approve, and you are told; do not poll"))
}

fn own_name(tx: &Tx, caller: &Caller) -> Result<Option<AgentName>> {
    let me = Me::of(tx, &Caller { acting_as: None, ..caller.clone() })?;
    Ok(me.into_member().map(|me| me.name))
}

/// Does what was approved, and says so for the asker.
pub(crate) fn change_name(work: &Work, agent: &Agent, request: &NameRequest) -> Result<String> {
    let name = &agent.name;
    let NameChange::TakeOver { session, folder } = &request.change else {
        unregister(work, agent, None)?;
        return Ok(format!("{name} is unregistered."));
    };
    if session.as_ref().is_some_and(|it| work.world.liveness(it) == Liveness::Gone) {
        return Err(refusal!(SessionGone, "the session that asked for the name is gone")
            .hint("deny the request"));
    }
    let holder = work.binding(agent.id)?.map(|it| it.session.key);
    if let Some(holder) = holder.filter(|it| Some(it) != request.session.as_ref()) {
        tell_of_takeover(work, &holder, name)?;
    }
    register(work, name, session.as_deref(), folder)?;
    brief_by_mail(work, agent)?;
    Ok(format!("You are now {name}."))
}
