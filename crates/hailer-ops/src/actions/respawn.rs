//! Starting agents again. The cooldown is for loops, and a person has confirmed these.

use hailer_core::text::count;
use hailer_core::{AgentName, ErrorCode};

use super::{Outcome, human};
use crate::remote::requests::Respawn;
use crate::{Hailer, Result};

/// With its conversation, if it has one.
pub(super) fn respawn(hailer: &mut Hailer, name: AgentName, force_busy: bool) -> Result<Outcome> {
    let fresh = Respawn { force_busy, ignore_cooldown: true, ..Respawn::new(name) };
    let resumed = hailer.respawn(&human(), &Respawn { resume: true, ..fresh.clone() }, &mut |_| {});
    let done = match resumed {
        Err(it) if it.code == ErrorCode::NoConversation => {
            hailer.respawn(&human(), &fresh, &mut |_| {})
        }
        resumed => resumed,
    }?;
    let how = if done.resumed { "its conversation" } else { "a fresh session" };
    Ok(Outcome::done(format!("Respawned {}, with {how}", done.name)).warning(done.warnings))
}

pub(super) fn respawn_all(hailer: &mut Hailer) -> Result<Outcome> {
    let request = |name| Respawn { resume: true, ignore_cooldown: true, ..Respawn::new(name) };
    let requests: Vec<_> = hailer.stranded_agents()?.into_iter().map(request).collect();
    let outcomes = hailer.respawn_each(&human(), &requests, &mut |_| {});
    let failed: Vec<_> =
        outcomes.into_iter().filter_map(Result::err).map(|it| it.message).collect();
    let back = requests.len() - failed.len();
    Ok(Outcome::done(format!("Brought back {back} of {}", count(requests.len(), "agent")))
        .warning(failed))
}
