//! An agent needs the human's leave to unregister another, or to take a name that is in use.

use hailer_core::session::{Session, SessionKey};
use hailer_core::status::Liveness;
use hailer_core::text::{excerpt, prefix};
use hailer_core::{AgentName, ErrorCode, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Approval, NameChange, NameRequest, Tx};

use crate::agents::identity::{Me, is_anothers, named, require_human};
use crate::agents::register::{Registered, Unregistered, refuse_subagent};
use crate::base::work::Work;
use crate::mail::wait::waiter::scopes;
use crate::{Hailer, Result};

fn is_agent(caller: &Caller) -> bool {
    caller.over_mcp || caller.run.is_some() || caller.is_in_client()
}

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
        let registered = match session.is_some() && self.is_script_waiting(name)? {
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
                Err(self.ask_for_name(caller, name, change)?)
            }
            registered => registered,
        }
    }

    /// A name with no session is in use for as long as a wait is blocked on it.
    fn is_script_waiting(&mut self, name: &AgentName) -> Result<bool> {
        let tx = self.store.read()?;
        let Some(agent) = tx.agent_named(name)? else {
            return Ok(false);
        };
        Ok(tx.binding(agent.id)?.is_none() && !scopes(&self.home, agent.id, true).is_empty())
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
        if name.map(|name| self.remote_target(name)).transpose()?.flatten().is_some() {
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
            return Err(self.ask_for_name(caller, &agent.name, NameChange::Unregister)?);
        }
        self.unregister(caller, Some(&agent.name))
    }

    /// Opens the request unless it is open, and returns what the caller is to be told.
    fn ask_for_name(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        change: NameChange,
    ) -> Result<Refusal> {
        let deed = match change {
            NameChange::Unregister => "unregistering",
            NameChange::TakeOver { .. } => "taking over",
        };
        let id = self.write(|work| {
            let agent = named(work, name)?;
            if change == NameChange::Unregister {
                work.refuse_escape(&agent, None)?;
            }
            let (asker, session) = (own_name(work, caller)?, caller.session.clone());
            let asked = Some(NameRequest { asker, session, change });
            let is_same = |it: &Approval| it.agent == agent.id && it.name_request == asked;
            if let Some(open) = work.approvals()?.into_iter().find(is_same) {
                return Ok(open.id);
            }
            let id = work.short_id();
            work.ask_human(Approval { name_request: asked, ..work.request(&agent, &id) })?;
            Ok(id)
        })?;
        self.keep_daemon_if_needed();
        let text = format!(
            "{deed} '{name}' takes your user's leave; they have been asked to run `hailer approve \
             {id}`"
        );
        Ok(refusal!(NeedsApproval, "{text}")
            .hint("it is done as soon as they approve, and you are told; do not poll"))
    }
}

fn own_name(tx: &Tx, caller: &Caller) -> Result<Option<AgentName>> {
    let me = Me::of(tx, &Caller { acting_as: None, ..caller.clone() })?;
    Ok(me.into_member().map(|me| me.name))
}

/// The request as the human is shown it. It names the holder, so it changes if that does.
pub(crate) fn describe(tx: &Tx, agent: &Agent, request: &NameRequest) -> Result<String> {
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

impl Work<'_> {
    /// Does what was approved, and says so for the asker.
    pub(crate) fn change_name(&self, agent: &Agent, request: &NameRequest) -> Result<String> {
        let name = &agent.name;
        let NameChange::TakeOver { session, folder } = &request.change else {
            self.unregister(agent, None)?;
            return Ok(format!("{name} is unregistered."));
        };
        if session.as_ref().is_some_and(|it| self.world.liveness(it) == Liveness::Gone) {
            return Err(refusal!(SessionGone, "the session that asked for the name is gone")
                .hint("deny the request"));
        }
        let holder = self.binding(agent.id)?.map(|it| it.session.key);
        if let Some(holder) = holder.filter(|it| Some(it) != request.session.as_ref()) {
            self.tell_of_takeover(&holder, name)?;
        }
        self.register(name, session.as_deref(), folder)?;
        self.brief_by_mail(agent)?;
        Ok(format!("You are now {name}."))
    }

    /// A session with no name has no mail, so its next hook tells it.
    pub(crate) fn tell_asker(&self, request: &NameRequest, text: &str) -> Result<()> {
        let by_session = request.session.as_ref().map(|key| self.agent_of(key)).transpose()?;
        let by_name = request.asker.as_ref().map(|name| self.agent_named(name)).transpose()?;
        match (by_session.flatten().or(by_name.flatten()), &request.session) {
            (Some(asker), _) => self.tell(&asker, text, false),
            (None, Some(key)) => {
                self.leave_exit_note(key, &format!("[hailer] {text}"))?;
                self.home.ensure_marker(key)?.set_unclear()
            }
            (None, None) => Ok(()),
        }
    }
}
