//! Handing an agent's work to a session of another client, and back if that one does not start.

use hailer_core::worker::launch::brief;
use hailer_core::{AgentName, Refusal};
use hailer_host::git;
use hailer_host::terminal::owned_process;

use super::holding::Holding;
use super::launch::{Launch, unnamed_launch};
use super::respawn::{Replacement, prepare_respawn, replace};
use crate::agents::identity::named;
use crate::remote::requests::Respawn;
use crate::{Hailer, Result};

/// Mails the brief, and returns its seq. The old session has ended, so it is the new one that gets it.
pub(super) fn leave_brief(hailer: &mut Hailer, holding: &Holding, launch: &Launch) -> Result<i64> {
    // A session that has had no prompt has no record.
    let entries = hailer.world.conversation(&holding.session).unwrap_or_default();
    let began = entries.iter().find_map(|it| it.at).unwrap_or(hailer.now());
    let (agent, git) = (&holding.agent, git::checkout(&launch.order.cwd, began));
    hailer.write(|work| {
        let given = work.given_tasks(agent.id)?;
        let tasks: Vec<_> = given
            .iter()
            .map(|it| Ok(work.home.vouched(work.message(it.seq)?)))
            .collect::<Result<_>>()?;
        let brief = brief::compose(holding.session.key.client, &tasks, &entries, git.as_ref());
        work.tell(agent, &work.masked(&brief)?, false)?;
        Ok(work.last_seq()?)
    })
}

/// Ends the client that did not get the name, and resumes the old session. Returns the whole story.
pub(super) fn hand_back(
    hailer: &mut Hailer,
    name: &AgentName,
    brief: i64,
    failure: Refusal,
) -> Refusal {
    let mut resume = || {
        hailer.write(|work| Ok(work.withdraw_mail(brief, named(work, name)?.id, work.now)?))?;
        if let Some(stuck) = unnamed_launch(hailer, name)? {
            owned_process::end_foreground(&stuck.wrapper, hailer.config.respawn_kill_after)?;
        }
        let request = Respawn {
            resume: true,
            ignore_cooldown: true,
            force_busy: true,
            ..Respawn::new(name.clone())
        };
        let order = Replacement { request, by: AgentName::hailer(), automatic: true };
        let prepared = prepare_respawn(hailer, &order, None)?;
        replace(hailer, &order, prepared, None, &mut |_| {})
    };
    let sequel = match resume() {
        Ok(_) => "Its old session has been resumed.".to_owned(),
        Err(why) => format!(
            "Its old session could not be resumed ({why}); try: hailer respawn {name} --resume"
        ),
    };
    Refusal { message: format!("{}\n{sequel}", failure.message), ..failure }
}
