//! Sending from a sandbox, which hides processes and sockets: the daemon rings, and says what it did.

use std::time::Instant;

use hailer_core::wake::WakePlan;
use hailer_host::daemon;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId};

use crate::{Hailer, Result};

/// What became of mail for which the daemon's word was `asked` at that moment.
pub(super) fn daemons_forecast(hailer: &mut Hailer, agent: &Agent, asked: Instant) -> String {
    if hailer.switch().is_ok_and(|switch| switch.paused) {
        return WakePlan::Paused.to_string();
    }
    if !daemon::is_running(&hailer.home) {
        return "stored; not woken until the daemon runs".to_owned();
    }
    match await_forecast(hailer, agent.id, asked) {
        Ok(Some(forecast)) => forecast,
        Ok(None) => "stored; the daemon has yet to wake it".to_owned(),
        Err(error) => format!("stored; left to the daemon, as {error}"),
    }
}

fn await_forecast(hailer: &mut Hailer, agent: AgentId, asked: Instant) -> Result<Option<String>> {
    let listener = hailer.home.listen(Topic::Agent(agent.0))?;
    loop {
        let forecast = hailer.store.read()?.forecast(agent)?.flatten();
        let left = hailer.config.wake_sandbox_wait.saturating_sub(asked.elapsed());
        if forecast.is_some() || left.is_zero() {
            return Ok(forecast);
        }
        listener.wait(left)?;
    }
}

pub(super) fn answer_forecast(
    hailer: &mut Hailer,
    agent: AgentId,
    plan: Option<&WakePlan>,
) -> Result<()> {
    let text = plan.map_or_else(|| "delivered".to_owned(), WakePlan::to_string);
    hailer.write(|work| {
        work.signal(Topic::Agent(agent.0));
        Ok(work.set_forecast(agent, &text)?)
    })
}

/// True in the sandbox of a session whose hooks run: they run outside it, after this command.
pub(crate) fn hook_will_start_daemon(hailer: &Hailer, caller: &Caller) -> bool {
    let stamp = || hailer.home.marker(caller.session.as_ref()?).ok()??.stamp();
    hailer.world.in_sandbox() && hailer.config.daemon_autostart && stamp().is_some()
}
