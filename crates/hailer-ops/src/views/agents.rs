//! Listing the agents.

use hailer_host::os::survey::Survey;
use hailer_store::Subscription;
use std::path::PathBuf;

use hailer_core::agent::session::{ProcessId, SessionKey};
use hailer_core::agent::status::{Source, Status};
use hailer_core::need::Verdict;
use hailer_core::text::excerpt;
use hailer_core::wake::Offer;
use hailer_core::wake::budget::Hold;
use hailer_core::{AgentName, MessageId, RoomName};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::os::patience::Patience;
use hailer_host::registry::adapter;
use hailer_host::terminal::Pane;
use hailer_store::{Agent, AgentId, Tx};
use serde::Serialize;

use crate::agents::identity::{Basis, Me, named};
use crate::agents::observe::{Seen, observe};
use crate::agents::remote::listed;
use crate::agents::rooms::own_project;
use crate::needs::assess::{assess, dialog_of};
use crate::needs::tell::headline;
use crate::remote::directory::{learn, remote_agents};
use crate::sessions::finding::register_named_windows;
use crate::sessions::terminal::{pane_of, session_holder};
use crate::watch::subscribe::Watching;
use crate::workers::runs::WorkView;
use crate::workers::runs::view::work_view;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Whereabouts {
    pub name: AgentName,
    pub basis: Basis,
    pub session: Option<SessionKey>,
    pub process: Option<ProcessId>,
    pub terminal: Option<Pane>,
    /// Why the session has no terminal.
    pub no_terminal: Option<String>,
    pub project: RoomName,
    pub cwd: String,
    pub home: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct AgentView {
    pub name: AgentName,
    pub full_name: String,
    pub session: Option<SessionKey>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    /// The start of its oldest open task.
    pub task: Option<OpenTask>,
    /// What it said at the end of its latest turn.
    pub last_words: Option<String>,
    pub project: RoomName,
    pub rooms: Vec<RoomName>,
    pub status: Status,
    /// Why it is stuck, if it is.
    pub need: Option<NeedView>,
    /// Best first.
    pub routes: Vec<Offer>,
    pub unread_directed: usize,
    pub unread_posts: usize,
    /// The hold on its wakes, if one is in force.
    pub hold: Option<Hold>,
    /// For one that is gone: the command that brings its conversation back, when run in `cwd`.
    pub resume_with: Option<String>,
    #[serde(flatten)]
    pub work: WorkView,
    #[serde(flatten)]
    pub watching: Watching,
}

#[derive(Debug, Serialize)]
pub struct Located {
    #[serde(flatten)]
    pub agent: AgentView,
    pub pane: Option<Pane>,
    /// Why it has no pane.
    pub no_pane: Option<String>,
    /// The files in which it has uncommitted edits. Only asked for when one agent is named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_files: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NeedView {
    #[serde(flatten)]
    pub need: hailer_core::need::Need,
    /// Words that follow the agent's name.
    pub headline: String,
    /// What `hailer answer` takes, once the human has been told.
    pub id: Option<MessageId>,
    pub choices: Vec<String>,
    /// What settles it.
    pub next: String,
}

#[derive(Debug, Serialize)]
pub struct OpenTask {
    pub id: MessageId,
    pub text: String,
}

impl Hailer {
    pub fn whereami(&mut self, caller: &Caller) -> Result<Whereabouts> {
        let located = caller.locate();
        let pane = located.as_ref().map(|session| pane_of(self, session));
        let tx = self.store.read()?;
        let me = Me::claimed(&tx, caller)?;
        Ok(Whereabouts {
            name: me.name.clone(),
            basis: me.basis,
            session: caller.session.clone(),
            process: located.and_then(|session| session.process),
            terminal: pane.clone().and_then(Result::ok),
            no_terminal: pane.and_then(Result::err).map(|refusal| refusal.message),
            project: own_project(&tx, me, caller)?.name().clone(),
            cwd: caller.cwd.display().to_string(),
            home: self.home.root().to_owned(),
        })
    }

    /// The agents of this machine.
    pub fn who(&mut self) -> Result<Vec<AgentView>> {
        let _patience = Patience::brief();
        at_one_moment(self, |hailer| {
            let agents = hailer.store.read()?.agents()?;
            let subscriptions = hailer.store.read()?.subscriptions()?;
            agents.into_iter().map(|agent| view_among(hailer, agent, &subscriptions)).collect()
        })
    }

    /// One agent or all, each with its pane.
    pub fn status(&mut self, name: Option<&AgentName>) -> Result<Vec<Located>> {
        learn(self, name.map(std::slice::from_ref).unwrap_or_default(), true);
        let _survey = Survey::begin();
        let remote = if name.is_none() { remote_agents(self)? } else { Vec::new() };
        let tx = self.store.read()?;
        let agents = match name {
            Some(name) => vec![session_holder(named(&tx, name)?)?],
            None => tx.agents()?.into_iter().chain(remote).collect(),
        };
        drop(tx);
        let locate = |agent: Agent| {
            let binding = self.store.read()?.binding(agent.id)?;
            let agent = view(self, agent)?;
            let session = binding.filter(|_| !agent.status.state.is_gone());
            let found = session.map(|binding| pane_of(self, &binding.session));
            let no_pane = found.clone().and_then(Result::err).map(|refusal| refusal.message);
            let edited_files = name.map(|_| self.edited_files(&agent.name)).transpose()?;
            Ok(Located { agent, pane: found.and_then(Result::ok), no_pane, edited_files })
        };
        agents.into_iter().map(locate).collect()
    }

    /// The agents of this machine, then those of each linked one.
    pub fn everyone(&mut self) -> Result<Vec<AgentView>> {
        register_named_windows(self)?;
        let mut views = self.who()?;
        for agent in remote_agents(self)? {
            views.push(view(self, agent)?);
        }
        Ok(views)
    }

    /// Shows the agents now and at each look from then on, and says whether anything but ages has changed.
    pub fn follow_who(
        &mut self,
        show: &mut dyn FnMut(&[AgentView], bool) -> Result<()>,
    ) -> Result<()> {
        let (listener, mut last) = (self.home.listen(Topic::Log)?, None);
        while listener.is_in_place() {
            let agents = self.everyone()?;
            let gist = |it: &AgentView| {
                let runs: Vec<_> = it.work.runs.iter().map(|run| &run.id).collect();
                let work = (&it.work.profile, it.work.wakes_on_message, runs);
                let mail = (it.unread_directed, it.unread_posts, &it.rooms, it.hold, &it.routes);
                format!("{} {} {:?} {mail:?} {work:?}", it.name, it.status.state, it.session)
            };
            let now = Some(agents.iter().map(gist).collect::<Vec<_>>());
            show(&agents, now != last)?;
            last = now;
            // A burst of mail is one change, and a look at every agent is not free.
            std::thread::sleep(self.config.events_poll / 10);
            listener.wait(self.config.events_poll)?;
        }
        Ok(())
    }
}

/// Has a look at many agents share one view of the store and of the processes.
pub(super) fn at_one_moment<T>(
    hailer: &mut Hailer,
    look: impl FnOnce(&mut Hailer) -> Result<T>,
) -> Result<T> {
    let (_survey, is_outermost) = (Survey::begin(), hailer.store.keep_view()?);
    let seen = look(hailer);
    if is_outermost {
        hailer.store.end_view();
    }
    seen
}

pub(super) fn view(hailer: &mut Hailer, agent: Agent) -> Result<AgentView> {
    let subscriptions = hailer.store.read()?.subscriptions()?;
    view_among(hailer, agent, &subscriptions)
}

fn view_among(
    hailer: &mut Hailer,
    agent: Agent,
    subscriptions: &[Subscription],
) -> Result<AgentView> {
    let id = agent.id;
    let seen = observe(hailer, &agent)?;
    let need = need_view(hailer, &agent, &seen)?;
    let session = seen.binding.map(|binding| binding.session);
    let work = work_view(hailer, &agent)?;
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let gone = session.as_ref().filter(|_| seen.observed.status.state.is_gone());
    let task = tx.tasks_for(agent.id)?.first().map(|task| tx.message(task.seq)).transpose()?;
    let view = AgentView {
        full_name: agent.name.full().to_string(),
        branch: session.as_ref().and_then(|session| hailer_host::project::branch(&session.cwd)),
        task: task.map(|it| OpenTask { text: excerpt(&it.text, 200), id: it.id }),
        last_words: tx.last_words(agent.id)?.filter(|words| !words.is_empty()),
        resume_with: gone.map(|gone| adapter(gone.key.client).launch(&gone.key.id).join(" ")),
        cwd: session.as_ref().map(|session| session.cwd.display().to_string()),
        session: session.map(|session| session.key),
        rooms: tx.rooms_of(agent.id)?.into_iter().map(|room| room.name).collect(),
        status: seen.observed.status,
        need,
        routes: seen.observed.routes,
        unread_directed: tx.unread_mail(agent.id)?.len(),
        unread_posts: tx.unread_posts(&agent, hailer.posts_counted)?.len(),
        hold: agent.hold.filter(|hold| hold.in_force(now)),
        work,
        watching: Watching::of(subscriptions, &agent),
        project: agent.project.name,
        name: agent.name,
    };
    if id.is_remote() { as_listed(&tx, id, view) } else { Ok(view) }
}

fn need_view(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<Option<NeedView>> {
    let dialog = dialog_of(hailer, seen).unwrap_or_default();
    let Verdict::Needs(mut need) = assess(hailer, agent, seen, dialog)? else { return Ok(None) };
    let tx = hailer.store.read()?;
    let told = tx.told(agent.id)?;
    let mut id = told.card.clone().filter(|_| told.is_about(&need));
    // An answer goes to the dialog that the id stands for, so that is the one to show.
    match id.as_ref().and_then(|id| hailer.home.shown_dialog(id)) {
        Some(shown) => (need.cause, need.dialog) = (shown.dialog.text.clone(), Some(shown.dialog)),
        None => id = id.filter(|_| need.dialog.is_none()),
    }
    need.cause = tx.masked(&need.cause)?;
    Ok(Some(NeedView {
        headline: headline(&need, hailer.world.now()),
        next: need.remedy(&agent.name.to_string(), id.as_ref()),
        choices: need.dialog.as_ref().map(|dialog| dialog.choices()).unwrap_or_default(),
        id,
        need,
    }))
}

/// The view of a remote agent, with what only its machine knows.
fn as_listed(tx: &Tx, agent: AgentId, view: AgentView) -> Result<AgentView> {
    let Some(it) = listed(tx, agent)? else {
        return Ok(view);
    };
    let is_up = view.status.source != Source::Link;
    Ok(AgentView {
        session: it.session.and_then(|(client, id)| SessionKey::new(client, &id)),
        cwd: it.cwd,
        project: it.project,
        rooms: it.rooms,

        unread_directed: if is_up { it.unread.0 } else { it.unread.0.max(view.unread_directed) },
        unread_posts: it.unread.1,
        ..view
    })
}
