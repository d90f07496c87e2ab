//! The names that hailer gives to sessions that were started with none, and their retirement.

use hailer_core::agent::session::Session;
use hailer_core::name;
use hailer_core::time::between;
use hailer_core::watch::event::EventKind;

use super::register::{register, release};
use crate::agents::names::to_give;
use crate::agents::rooms::{Project, refuse_escape};
use crate::watch::subscribe::lifetime::leave_subscriptions;
use crate::{Hailer, Result};

/// Gives the session a name that nobody has ever had, so that it inherits no mail.
pub(super) fn make_up_name(hailer: &mut Hailer, session: &Session) -> Result<()> {
    hailer.write(|work| {
        // Whoever spawned it may have named it since its hook began.
        if work.agent_of(&session.key)?.is_some() {
            return Ok(());
        }
        let project = Project::of(work, &session.cwd)?.create(work)?;
        let (start, mut tries) = (work.world.random(), 0);
        loop {
            let address = name::made_up(&project.name, start, tries);
            let name = to_give(work, &project.name, &address)?;
            if work.agents_called(address.plain())?.is_empty()
                && name.key() == name.full().to_string()
            {
                register(work, &name, Some(session), &session.cwd)?;
                return Ok(work.set_made_up(&name)?);
            }
            tries += 1;
        }
    })
}

/// Takes out of use each made-up name whose session has long been gone, or has chosen another name.
pub(crate) fn retire_made_up_names(hailer: &mut Hailer) -> Result<()> {
    if hailer.store.read()?.made_up_agents()?.is_empty() {
        return Ok(());
    }
    hailer.write(|work| {
        let now = work.surely_now();
        for agent in work.made_up_agents()? {
            let binding = work.binding(agent.id)?;
            let detector = work.detector(agent.id)?.of(binding.as_ref());
            let gone = detector.period(EventKind::Dead).or(detector.period(EventKind::Offline));
            let ended_at = binding.and_then(|binding| binding.ended_at);
            let since = gone.map(|period| ended_at.unwrap_or(period.since));
            if since.is_some_and(|since| between(since, now) >= work.config.names_keep)
                && refuse_escape(work, &agent, None).is_ok()
                && work.home.worker(&agent.name).is_none_or(|it| it.wake != Some(true))
            {
                if let Some(binding) = work.binding(agent.id)? {
                    work.home.remove_marker(&binding.session.key)?;
                }
                release(work, &agent)?;
                leave_subscriptions(work, &agent)?;
                work.home.forget_starts(&agent.name)?;
                work.remove_role(agent.id)?;
                work.retire(agent.id, work.now)?;
            }
        }
        Ok(())
    })
}
