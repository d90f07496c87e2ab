//! Observing an agent: its status, and the routes that reach it.

use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::agent::session::{Binding, Phase, Stamp};
use hailer_core::agent::status;
use hailer_core::agent::status::{Evidence, Sight, Source, State, Status};
use hailer_core::time::between;
use hailer_core::wake::typing::Typing;
use hailer_core::wake::{Observed, Offer, Route};
use hailer_host::adapter::Target;
use hailer_store::Agent;

use super::ending::{dated, unless_meant};
use super::remote::observed;
use super::runs::{RunTerms, with_runs};
use crate::{Hailer, Result};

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

impl Seen {
    /// True if hailer can wake it without typing, and its latest such ring was not left unanswered.
    pub(crate) fn is_wakeable(&self, agent: &Agent, now: Timestamp) -> bool {
        agent.deaf_since.is_none()
            && !agent.hold.is_some_and(|hold| hold.in_force(now))
            && self.observed.open_routes().any(|route| route != Route::Typed)
    }
}

/// Does I/O, so it is never called under the write lock.
pub(crate) fn observe(hailer: &mut Hailer, agent: &Agent) -> Result<Seen> {
    if agent.id.is_remote() {
        let observed = observed(&hailer.store.read()?, agent, hailer.world.now())?;
        return Ok(Seen { binding: None, stamp: None, observed, run_terms: None });
    }
    let seen = observe_session(hailer, agent)?;
    with_runs(hailer, agent, seen)
}

fn observe_session(hailer: &mut Hailer, agent: &Agent) -> Result<Seen> {
    let Some(binding) = hailer.store.read()?.binding(agent.id)? else {
        let why = if agent.retired_at.is_some() {
            "it was unregistered"
        } else {
            "no session holds the name"
        };
        let status = Status::new(State::Offline, Source::Registry, agent.retired_at).because(why);
        let observed = Observed::bare(status);
        return Ok(Seen { binding: None, stamp: None, observed, run_terms: None });
    };
    let session = &binding.session;
    let report = hailer.world.report(session);
    let stamp = hailer.home.marker(&session.key)?.and_then(|marker| marker.stamp());
    let process = hailer.world.liveness(session);
    let terminal = match (&report.status, binding.ended_at) {
        (None, None) => hailer.world.sight(session, process, &hailer.config),
        _ => Sight::Nothing,
    };
    let evidence =
        Evidence { ended_at: binding.ended_at, process, report: report.status, terminal, stamp };
    let now = hailer.world.now();
    let status = status::judge(&evidence, &hailer.config, now);
    let status = dated(
        &hailer.home,
        agent.id,
        process,
        unless_meant(hailer, &agent.name, session, status),
        now,
    );
    let routes = if status.state.is_gone() {
        Vec::new()
    } else {
        hailer.world.routes(Target { session, stamp })
    };
    let ended = stamp.filter(|stamp| matches!(stamp.phase, Phase::Finished | Phase::Failed));
    let typing = self::typing(hailer, agent, &routes)?;
    // To the client a line that hailer typed is a person's prompt. The hooks know better.
    let typing_takes = hailer.config.typing_enter_pause + hailer.config.typing_verify * 4;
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

fn typing(hailer: &mut Hailer, agent: &Agent, routes: &[Offer]) -> Result<Typing> {
    if !routes.iter().any(|offer| offer.route == Route::Typed) {
        return Ok(Typing::default());
    }
    let since = hailer.world.now() - hailer.config.typing_gap.max(Duration::from_secs(86_400));
    Ok(hailer.store.read()?.typing(agent.id, since)?)
}
