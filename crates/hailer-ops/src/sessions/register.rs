//! Giving a name to a session, and taking it away.

use std::path::Path;

use hailer_core::agent::session::{Binding, Session, SessionKey};
use hailer_core::agent::status::Liveness;
use hailer_core::{AgentName, RoomName, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Job, Room, Tx};
use serde::Serialize;

use super::rename::{Taking, merge, relabel};
use crate::agents::briefing::unread_count;
use crate::agents::identity::{Me, named};
use crate::agents::lineage::note_means;
use crate::agents::observe::observe;
use crate::agents::remote::remote_target;
use crate::agents::rooms::{Project, admit, refuse_escape};
use crate::agents::runs::end_standby;
use crate::agents::{briefing, rooms};
use crate::mail::confirm::reclaim_deliveries;
use crate::mail::inject::inject_exit_note;
use crate::mail::wake::wake_agent;
use crate::remote::calls::call;
use crate::remote::wire::Ask;
use crate::sessions::register::briefing::briefing;
use crate::team::stalls::abandon_tasks;
use crate::watch::subscribe::lifetime::leave_subscriptions;
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize)]
pub struct Registered {
    pub name: AgentName,
    pub full_name: String,
    pub project: RoomName,
    pub session: Option<SessionKey>,
    /// False if the name was known, and so kept its rooms and mail.
    pub new: bool,
    /// A live session held the name, and is told that it no longer does.
    pub took_over: bool,
    /// The name that this session had until now.
    pub former_name: Option<AgentName>,
    /// The mail and history of that name have followed.
    pub renamed: bool,
    pub unread: usize,
    /// What the model needs to know.
    pub briefing: String,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Unregistered {
    pub name: AgentName,
    /// Directed mail that is kept for the name's return; its senders are told.
    pub unread: usize,
}

impl Hailer {
    /// Binds `name` to the session, or with none makes it a name for scripts. A name that says nothing of
    /// its project gets `folder`'s. A session that has a name already is renamed, if `name` is new.
    pub fn register(
        &mut self,
        name: &AgentName,
        session: Option<&Session>,
        folder: &Path,
        takeover: bool,
    ) -> Result<Registered> {
        take_name(self, name, session, folder, if takeover { Taking::Over } else { Taking::IfFree })
    }

    /// Takes `name`, or the caller's own, out of the chat.
    pub fn unregister(
        &mut self,
        caller: &Caller,
        name: Option<&AgentName>,
    ) -> Result<Unregistered> {
        if let Some((machine, there)) =
            name.map(|name| remote_target(self, name)).transpose()?.flatten()
        {
            let unread = call(self, &machine, Some(caller), Ask::Unregister(there.clone()))?;
            return Ok(Unregistered { name: there.on(&machine), unread });
        }
        let mut ousted = None;
        let gone = self.write(|work| {
            let agent = name.map_or_else(|| Me::member(work, caller), |name| named(work, name))?;
            if agent.name.is_human() {
                return Err(refusal!(ReservedName, "the human cannot be unregistered")
                    .hint("name an agent"));
            }
            ousted = unregister(work, &agent, caller.session.as_ref())?;
            Ok((
                agent.id,
                Unregistered { unread: work.unread_mail(agent.id)?.len(), name: agent.name },
            ))
        })?;
        wake_agent(self, gone.0)?;
        if self.world.in_sandbox() {
            self.write(|work| work.wake_soon(gone.0))?;
        }
        ousted.iter().try_for_each(|session| inject_exit_note(self, session))?;
        self.keep_daemon_if_needed();
        Ok(gone.1)
    }
}

/// Refuses a name that nothing on this machine may hold.
pub(crate) fn require_claimable(name: &AgentName) -> Result<()> {
    if name.is_remote() {
        return Err(refusal!(BadName, "'{name}' names an agent on another machine")
            .hint("use a plain name; linked machines add this one's by themselves"));
    }
    if name.is_reserved() {
        return Err(refusal!(ReservedName, "the name '{name}' is reserved")
            .hint("pick a short name for the role, such as 'api' or 'reviewer'"));
    }
    Ok(())
}

/// Refuses a sub-agent, whose session is its parent's, before it gives that session a name or takes one away.
pub fn refuse_subagent(caller: &Caller) -> Result<()> {
    if caller.is_subagent() {
        return Err(refusal!(InSubagent, "a sub-agent cannot change its parent's name")
            .hint("it writes under the parent's name, and needs none of its own"));
    }
    Ok(())
}

/// Spares the hooks of a session that holds no name. The write lock keeps it from being given one meanwhile.
pub(super) fn forget_session(hailer: &mut Hailer, key: &SessionKey) -> Result<()> {
    hailer.write(|work| {
        work.forget_exit_note(key)?;
        if work.agent_of(key)?.is_none() { work.home.remove_marker(key) } else { Ok(()) }
    })
}

pub(super) fn tell_of_takeover(tx: &Tx, holder: &SessionKey, name: &AgentName) -> Result<()> {
    let text = format!(
        "[hailer] Another session has taken over the name '{name}'. You get no more of its mail."
    );
    Ok(tx.leave_exit_note(holder, &text)?)
}

/// Returns the session that held the name and is told, unless that is the one `by` which it is done.
pub(crate) fn unregister(
    work: &Work,
    agent: &Agent,
    by: Option<&SessionKey>,
) -> Result<Option<Session>> {
    refuse_escape(work, agent, None)?;
    let ousted = work.binding(agent.id)?.map(|it| it.session).filter(|it| Some(&it.key) != by);
    if let Some(ousted) = &ousted {
        let name = &agent.name;
        let text = format!("[hailer] The name '{name}' was unregistered. You get no more mail.");
        work.leave_exit_note(&ousted.key, &text)?;
    }
    release(work, agent)?;
    leave_subscriptions(work, agent)?;
    // Those notes are out of a sandbox's reach, so there the daemon removes them.
    if !work.world.in_sandbox() {
        work.home.forget_starts(&agent.name)?;
    }
    work.remove_role(agent.id)?;
    work.retire(agent.id, work.now)?;
    Ok(ousted)
}

pub(crate) fn register(
    work: &Work,
    name: &AgentName,
    session: Option<&Session>,
    folder: &Path,
) -> Result<Registered> {
    register_as(work, name, session, folder, Taking::IfFree)
}

fn register_as(
    work: &Work,
    name: &AgentName,
    session: Option<&Session>,
    folder: &Path,
    taking: Taking,
) -> Result<Registered> {
    let known = work.agent_ever_named(name)?;
    let former = session.map(|session| work.agent_of(&session.key)).transpose()?.flatten();
    let former = former.filter(|former| former.name != *name);
    let here = Project::of(work, folder)?;
    let project = match (&known, name.project().filter(|it| it != here.name())) {
        (Some(known), _) => known.project.clone(),
        (None, Some(other)) => rooms::existing(work, &other)?,
        (None, None) => here.create(work)?,
    };
    if known.is_none()
        && work
            .agents_called(name.plain())?
            .iter()
            .any(|it| it.project == project && it.name.plain() == name.plain())
    {
        return Err(refusal!(NameTaken, "'{name}' has just been taken").hint("run this again"));
    }
    let agent = match former.as_ref().filter(|former| known.is_none() && former.project == project)
    {
        Some(former) => relabel(work, former, name)?,
        None => work.enrol(name, project.id, work.now)?,
    };
    end_standby(work, agent.id)?;
    for room in [&Room::general(), &project] {
        admit(work, agent.id, room)?;
    }
    let left = former.as_ref().filter(|former| former.id != agent.id);
    let merged = left.filter(|former| former.is_made_up || taking == Taking::Merge);
    match left {
        Some(former) if merged.is_some() => work.unbind(former.id)?,
        Some(former) => release(work, former)?,
        None => {}
    }
    match session {
        Some(session) => attach(work, &agent, session)?,
        None => release(work, &agent)?,
    }
    merged.map(|former| merge(work, former, &agent)).transpose()?;
    Ok(Registered {
        briefing: briefing(work, &agent)?,
        unread: unread_count(work, &agent)?,
        full_name: agent.name.full().to_string(),
        name: agent.name,
        project: project.name,
        session: session.map(|session| session.key.clone()),
        new: known.is_none(),
        took_over: false,
        renamed: former.is_some() && (left.is_none() || merged.is_some()),
        former_name: former.map(|former| former.name),
        warnings: Vec::new(),
    })
}

/// Binds the agent to the session, keeping whatever was known of that session and cannot be seen from here.
pub(super) fn attach(work: &Work, agent: &Agent, session: &Session) -> Result<()> {
    let mut session = session.clone();
    let earlier = work.binding(agent.id)?;
    let is_same = |earlier: &Binding| {
        earlier.session.key == session.key
            && earlier.ended_at.is_none()
            && (session.process.is_none() || session.process == earlier.session.process)
    };
    if !earlier.as_ref().is_some_and(is_same) {
        work.restart_tasks(agent.id)?;
        work.set_deaf(agent.id, None)?;
    }
    for (room, _) in work.duties(agent.id)? {
        work.soon(Job::Roster, room.id.0)?;
    }
    match earlier {
        Some(earlier) if earlier.session.key == session.key => {
            let runs_on = earlier.ended_at.is_none()
                && work.world.liveness(&earlier.session) != Liveness::Gone;
            session.process = session.process.or(earlier.session.process.filter(|_| runs_on));
            session.transcript = session.transcript.or(earlier.session.transcript);
        }
        Some(earlier) => reclaim_deliveries(work, agent, &earlier.session)?,
        None => {}
    }
    work.bind(agent.id, &session, work.now)?;
    work.world.note_launch(work.home, &agent.name, &session);
    note_means(work, agent, &session);
    work.set_backlog_told(agent.id, 0)?;
    work.home.ensure_marker(&session.key)?.set_unclear()?;
    work.changed(agent.id)?;
    work.wake_soon(agent.id)
}

/// Takes the name from its session. What that was handed is settled first, while its record can be found.
pub(super) fn release(work: &Work, agent: &Agent) -> Result<()> {
    if let Some(binding) = work.binding(agent.id)? {
        reclaim_deliveries(work, agent, &binding.session)?;
        work.unbind(agent.id)?;
        abandon_tasks(work, agent.id)?;
    }
    work.changed(agent.id)?;
    work.wake_soon(agent.id)
}

pub(super) fn take_name(
    hailer: &mut Hailer,
    name: &AgentName,
    session: Option<&Session>,
    folder: &Path,
    taking: Taking,
) -> Result<Registered> {
    require_claimable(name)?;
    let takeover = taking == Taking::Over;
    // Judging the holder takes I/O, so it is done outside the write lock and checked inside it.
    let (mut registered, released) = loop {
        let known = hailer.store.read()?.agent_named(name)?;
        let seen = known.map(|agent| observe(hailer, &agent)).transpose()?;
        let holder = seen.as_ref().and_then(|seen| seen.binding.as_ref());
        let rival =
            holder.filter(|holder| session.is_none_or(|session| session.key != holder.session.key));
        let is_live = seen.as_ref().is_some_and(|seen| !seen.observed.status.state.is_gone());
        let ousted =
            rival.filter(|rival| is_live && !session.is_some_and(|s| s.continues(&rival.session)));
        if let (Some(_), Some(seen), false) = (ousted, &seen, takeover) {
            let state = seen.observed.status.state;
            return Err(refusal!(
                NameTaken,
                "'{name}' is held by another session, which is {state}"
            )
            .hint("pick another name, or add --takeover to replace that session"));
        }
        if !takeover && seen.as_ref().and_then(|seen| seen.run_terms).is_some_and(|it| it.standby) {
            return Err(refusal!(NameTaken, "'{name}' is held by a live teammate")
                .hint("pick another name, or add --takeover to have that teammate leave"));
        }
        let done = hailer.write(|work| {
            let current =
                work.agent_named(name)?.map(|agent| work.binding(agent.id)).transpose()?.flatten();
            if current.as_ref() != holder {
                return Ok(None);
            }
            if let Some(ousted) = ousted {
                tell_of_takeover(work, &ousted.session.key, name)?;
            }
            let registered = register_as(work, name, session, folder, taking)?;
            Ok(Some(Registered { took_over: ousted.is_some(), ..registered }))
        })?;
        if let Some(registered) = done {
            ousted.iter().try_for_each(|ousted| inject_exit_note(hailer, &ousted.session))?;
            break (
                registered,
                rival.filter(|_| ousted.is_none()).map(|rival| rival.session.key.clone()),
            );
        }
    };
    released.iter().try_for_each(|key| forget_session(hailer, key))?;
    // In a sandbox, the hook that follows this command starts the daemon.
    if session.is_some() && !hailer.world.in_sandbox() {
        registered.warnings.extend(hailer.keep_daemon().err().map(|it| it.message));
    }
    Ok(registered)
}
