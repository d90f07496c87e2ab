//! An end that hailer caused is no death. It is put on record before the signal, and every status reads that.

use hailer_core::AgentName;
use hailer_core::session::Session;
use hailer_core::status::{Liveness, State, Status};
use hailer_host::launch::Launched;
use hailer_host::process;

use crate::Hailer;

impl Hailer {
    /// The status, with `offline` for `dead` if a stop or a respawn ended the session.
    pub(crate) fn unless_meant(
        &self,
        name: &AgentName,
        session: &Session,
        status: Status,
    ) -> Status {
        match (status.state == State::Dead).then(|| self.why_ended(name, session)).flatten() {
            Some(why) => Status { state: State::Offline, ..status }.because(why),
            None => status,
        }
    }

    /// A respawn explains it only while a successor may come. One that has failed leaves a dead agent.
    fn why_ended(&self, name: &AgentName, session: &Session) -> Option<&'static str> {
        const RESPAWN: &str = "it is being respawned";
        let recipe = self.home.recipe(name)?;
        // A successor's recipe is written a moment before it has the name.
        if process::liveness(&recipe.process) == Liveness::Alive {
            return self.home.is_being_replaced(name).then_some(RESPAWN);
        }
        if recipe.session != session.key {
            return None;
        }
        if recipe.stopped {
            return Some("it was stopped");
        }
        let successor_starts =
            || Launched::read(&self.home, name).is_some_and(|it| it.is_running());
        (recipe.replaced && (self.home.is_being_replaced(name) || successor_starts()))
            .then_some(RESPAWN)
    }
}
