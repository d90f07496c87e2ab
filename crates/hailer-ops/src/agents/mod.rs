//! Observing agents, and listing them.

pub(crate) mod briefing;
pub mod identity;
pub(crate) mod lineage;
pub(crate) mod made_up;
pub(crate) mod name_requests;
pub mod register;
pub mod rooms;
pub mod terminal;

use std::time::Duration;

use hailer_core::budget::Hold;
use hailer_core::session::{Binding, Phase, SessionKey, Stamp};
use hailer_core::status::{self, Evidence, Sight, Source, State, Status};
use hailer_core::time::between;
use hailer_core::typing::Typing;
use hailer_core::wake::{Observed, Offer, Route};
use hailer_core::{AgentName, RoomName};
use hailer_host::adapter::Target;
use hailer_host::os::patience::Patience;
use hailer_host::registry::adapter;
use hailer_store::Agent;
use serde::Serialize;

pub use crate::mail::hold::Lifted;
use crate::watch::subscribe::Watching;
use crate::workers::runs::{RunTerms, WorkView};
use crate::{Hailer, Result, link};

/// An agent as it is now, and the session that was looked at.
pub(crate) struct Seen {
    pub binding: Option<Binding>,
    pub stamp: Option<Stamp>,
    pub observed: Observed,
    /// Present if its mail starts runs.
    pub run_terms: Option<RunTerms>,
}

impl Seen {
    pub fn target(&self) -> Option<Target<'_>> {
        self.binding.as_ref().map(|binding| Target { session: &binding.session, stamp: self.stamp })
    }
}

#[derive(Debug, Serialize)]
pub struct AgentView {
    pub name: AgentName,
    pub session: Option<SessionKey>,
    pub cwd: Option<String>,
    pub project: RoomName,
    pub rooms: Vec<RoomName>,
    pub status: Status,
    /// Its ladder, best first.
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

impl Hailer {
    /// Does I/O, so it is never called under the write lock.
    pub(crate) fn observe(&mut self, agent: &Agent) -> Result<Seen> {
        if agent.id.is_remote() {
            let observed = link::observed(&self.store.read()?, agent, self.world.now())?;
            return Ok(Seen { binding: None, stamp: None, observed, run_terms: None });
        }
        let seen = self.observe_session(agent)?;
        self.with_runs(agent, seen)
    }

    fn observe_session(&mut self, agent: &Agent) -> Result<Seen> {
        let Some(binding) = self.store.read()?.binding(agent.id)? else {
            let why = if agent.retired_at.is_some() {
                "it was unregistered"
            } else {
                "no session holds the name"
            };
            let status =
                Status::new(State::Offline, Source::Registry, agent.retired_at).because(why);
            let observed = Observed::bare(status);
            return Ok(Seen { binding: None, stamp: None, observed, run_terms: None });
        };
        let session = &binding.session;
        let report = self.world.report(session);
        let stamp = self.home.marker(&session.key)?.and_then(|marker| marker.stamp());
        let process = self.world.liveness(session);
        let terminal = match (&report.status, binding.ended_at) {
            (None, None) => self.world.sight(session, process, &self.config),
            _ => Sight::Nothing,
        };
        let evidence = Evidence {
            ended_at: binding.ended_at,
            process,
            report: report.status,
            terminal,
            stamp,
        };
        let now = self.world.now();
        let status = status::judge(&evidence, &self.config, now);
        let status =
            self.dated(agent.id, process, self.unless_meant(&agent.name, session, status), now);
        let routes = if status.state.is_gone() {
            Vec::new()
        } else {
            self.world.routes(Target { session, stamp })
        };
        let ended = stamp.filter(|stamp| matches!(stamp.phase, Phase::Finished | Phase::Failed));
        let typing = self.typing(agent, &routes)?;
        // To the client a line that hailer typed is a person's prompt. The hooks know better.
        let typing_takes = self.config.typing_enter_pause + self.config.typing_verify * 4;
        let by_person = report.prompted_at.filter(|&prompted| {
            let apart = |at| between(at, prompted).max(between(prompted, at));
            typing.typed_at.is_none_or(|at| apart(at) > typing_takes)
        });
        let observed = Observed {
            turn_ended_at: ended
                .map(|stamp| stamp.at)
                .filter(|&at| status.since.is_some_and(|since| since <= at)),
            prompted_at: by_person.or(stamp.and_then(|stamp| stamp.prompted_at)),
            status,
            routes,
            typing,
        };
        Ok(Seen { binding: Some(binding), stamp, observed, run_terms: None })
    }

    fn typing(&mut self, agent: &Agent, routes: &[Offer]) -> Result<Typing> {
        if !routes.iter().any(|offer| offer.route == Route::Typed) {
            return Ok(Typing::default());
        }
        let since = self.world.now() - self.config.typing_gap.max(Duration::from_secs(86_400));
        Ok(self.store.read()?.typing(agent.id, since)?)
    }

    pub(crate) fn view(&mut self, agent: Agent) -> Result<AgentView> {
        let id = agent.id;
        let seen = self.observe(&agent)?;
        let session = seen.binding.map(|binding| binding.session);
        let work = self.work_view(&agent)?;
        let (now, tx) = (self.world.now(), self.store.read()?);
        let gone = session.as_ref().filter(|_| seen.observed.status.state.is_gone());
        let view = AgentView {
            resume_with: gone.map(|gone| adapter(gone.key.client).launch(&gone.key.id).join(" ")),
            cwd: session.as_ref().map(|session| session.cwd.display().to_string()),
            session: session.map(|session| session.key),
            rooms: tx.rooms_of(agent.id)?.into_iter().map(|room| room.name).collect(),
            status: seen.observed.status,
            routes: seen.observed.routes,
            unread_directed: tx.unread_mail(agent.id)?.len(),
            unread_posts: tx.unread_posts(&agent, self.posts_counted)?.len(),
            hold: agent.hold.filter(|hold| hold.in_force(now)),
            work,
            watching: Watching::of(&tx, &agent)?,
            project: agent.project.name,
            name: agent.name,
        };
        if id.is_remote() { link::as_listed(&tx, id, view) } else { Ok(view) }
    }

    /// The agents of this machine.
    pub fn who(&mut self) -> Result<Vec<AgentView>> {
        let _patience = Patience::brief();
        let agents = self.store.read()?.agents()?;
        agents.into_iter().map(|agent| self.view(agent)).collect()
    }
}
