//! Looking in a session's record for the mail that its commands printed, and queueing again what is not there.

use std::time::{Duration, Instant};

use hailer_core::agent::session::{Binding, Session};
use hailer_core::agent::status::Liveness;
use hailer_core::mail::printed::{Entry, Moment, is_shown};
use hailer_host::identity::Caller;
use hailer_host::world::World;
use hailer_store::{Agent, AgentId, Printed, Tx};

use crate::{Hailer, Result, Work};

/// How often a record that lags is read again.
const PAUSE: Duration = Duration::from_millis(40);

/// What was printed, and the first of its messages that the record does not show.
type Lookup = (Printed, Option<i64>);

/// The findings, and the record that they rest on. Where a client keeps no record, the output has to be trusted.
fn look(
    tx: &Tx,
    world: &dyn World,
    agent: &Agent,
    session: &Session,
) -> Result<(Vec<Lookup>, Vec<Entry>)> {
    let printed = tx.printed(agent)?;
    let from = printed.iter().map(|it| it.record_from).min();
    let record = from.and_then(|from| world.record_since(session, from));
    let mut findings = Vec::new();
    for it in printed {
        let mut missing = None;
        for &seq in &it.seqs {
            if let Some(record) = &record
                && !is_shown(record, &tx.message(seq)?)
            {
                missing = Some(seq);
                break;
            }
        }
        findings.push((it, missing));
    }
    Ok((findings, record.unwrap_or_default()))
}

/// True if what is printed for the caller counts only once the holder's record shows it: inside that session,
/// and in a terminal or a run that uses a live session's name. A script takes the mail for itself.
pub(super) fn needs_record(world: &dyn World, caller: &Caller, holder: &Binding) -> bool {
    match &caller.session {
        Some(key) => *key == holder.session.key,
        None => {
            (caller.is_person || caller.is_unproven || caller.run.is_some())
                && holder.ended_at.is_none()
                && world.liveness(&holder.session) != Liveness::Gone
        }
    }
}

/// Settles what the record has decided. False if some of it is still open.
pub(super) fn settle_printed(hailer: &mut Hailer, id: AgentId, moment: Moment) -> Result<bool> {
    let tx = hailer.store.read()?;
    if !tx.has_printed(id)? {
        return Ok(true);
    }
    let (agent, Some(binding)) = (tx.agent(id)?, tx.binding(id)?) else {
        return Ok(true);
    };
    let (findings, record) = look(&tx, &*hailer.world, &agent, &binding.session)?;
    drop(tx);
    hailer.write(|work| record_findings(work, &agent, findings, &record, moment))
}

/// The same, when the model has moved on. Its client writes the record a moment late, so that is waited for.
pub(crate) fn await_printed(hailer: &mut Hailer, id: AgentId, patience: Duration) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < patience {
        if settle_printed(hailer, id, Moment::Working)? {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    settle_printed(hailer, id, Moment::MovedOn).map(drop)
}

/// As a name leaves a session, queues again whatever that session's record does not show.
pub(super) fn reclaim_printed(work: &Work, agent: &Agent, earlier: &Session) -> Result<()> {
    let (findings, record) = look(work, work.world, agent, earlier)?;
    record_findings(work, agent, findings, &record, Moment::Leaving).map(drop)
}

fn record_findings(
    work: &Work,
    agent: &Agent,
    findings: Vec<Lookup>,
    record: &[Entry],
    moment: Moment,
) -> Result<bool> {
    let (current, mut is_settled) = (work.printed(agent)?, false);
    for (printed, missing) in findings.iter().filter(|(it, _)| current.contains(it)) {
        match *missing {
            None => work.mark_shown(agent.id, printed)?,
            Some(seq) if printed.output.is_lost(record, moment, work.config, work.now) => {
                work.mark_missed(agent.id, printed, seq)?
            }
            Some(_) => continue,
        }
        is_settled = true;
    }
    if is_settled {
        work.changed(agent.id)?;
        work.wake_soon(agent.id)?;
    }
    Ok(!work.has_printed(agent.id)?)
}
