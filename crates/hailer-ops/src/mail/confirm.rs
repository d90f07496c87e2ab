//! Following a delivery until the model has taken a step with it, because a turn can fail or die first.

use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::agent::session::{Session, TurnRecord};
use hailer_core::agent::status::Status;
use hailer_core::mail::deadline;
use hailer_core::mail::deadline::Outcome;
use hailer_core::time::between;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, Followed};

use super::notice::{Silence, report};
use super::printed::reclaim_printed;
use crate::{Hailer, Result, Work};

/// Mail that a live session loses this often is reported rather than handed over again.
const MOST_DELIVERIES: u32 = 2;

/// Each followed delivery, with what the client's record says of it.
pub(crate) type Records = Vec<(Followed, TurnRecord)>;

pub(crate) fn turn_records(hailer: &mut Hailer, agent: AgentId) -> Result<Records> {
    let tx = hailer.store.read()?;
    let (followed, binding) = (tx.followed(agent)?, tx.binding(agent)?);
    drop(tx);
    let mut records = Records::new();
    // Messages handed over together share one fate. The time alone would not do: a clock that
    // is set back gives several deliveries the same one.
    let handed = |mail: &Followed| (mail.delivered_at, mail.record_from);
    for batch in followed.chunk_by(|a, b| handed(a) == handed(b)) {
        let record =
            binding.as_ref().zip(batch.first()).map_or(TurnRecord::Silent, |(binding, first)| {
                hailer.world.turn_record(&binding.session, first.record_from, &first.id)
            });
        records.extend(batch.iter().map(|mail| (mail.clone(), record.clone())));
    }
    Ok(records)
}

/// Later posts wait for those that are followed, so a delivery first settles what the record has decided.
pub(super) fn settle_posts(hailer: &mut Hailer, id: AgentId) -> Result<()> {
    if !hailer.store.read()?.follows_posts(id)? {
        return Ok(());
    }
    let records = turn_records(hailer, id)?;
    hailer.write(|work| {
        settle(work, &work.agent(id)?, &records, |_, record| match record {
            TurnRecord::Stepped => Outcome::Heard,
            TurnRecord::Dropped => Outcome::Dropped,
            TurnRecord::Failed(why) => Outcome::TurnFailed(why),
            TurnRecord::Silent => Outcome::NotYet,
        })
    })
}

pub(super) fn settle_deliveries(
    work: &Work,
    agent: &Agent,
    records: &Records,
    status: &Status,
) -> Result<()> {
    settle(work, agent, records, |mail, record| {
        let (at, config) = (mail.delivered_at, work.config);
        let unseen =
            deadline::outcome_of_idle_wait(at, status, config, work.now).filter(|_| mail.by_wait);
        unseen.unwrap_or_else(|| deadline::outcome(at, record, status, config, work.now))
    })
}

/// As a name leaves a session, queues again whatever that session's record shows no step after.
pub(crate) fn reclaim_deliveries(work: &Work, agent: &Agent, earlier: &Session) -> Result<()> {
    reclaim_printed(work, agent, earlier)?;
    for mail in work.followed(agent.id)? {
        match work.world.turn_record(earlier, mail.record_from, &mail.id) {
            TurnRecord::Stepped => work.unfollow(mail.seq, agent.id, Some(work.now))?,
            TurnRecord::Silent if work.world.record_end(earlier) == 0 => {
                work.unfollow(mail.seq, agent.id, None)?
            }
            _ => work.requeue(mail.seq, agent.id)?,
        }
    }
    Ok(())
}

/// Acts on the outcome of each delivery that is still as it was when its record was read.
pub(crate) fn settle(
    work: &Work,
    agent: &Agent,
    records: &Records,
    judge: impl Fn(&Followed, TurnRecord) -> Outcome,
) -> Result<()> {
    let current = if records.is_empty() { Vec::new() } else { work.followed(agent.id)? };
    let unchanged = |mail: &Followed| {
        current.binary_search_by_key(&mail.seq, |now| now.seq).is_ok_and(|at| current[at] == *mail)
    };
    let mut outcomes = Vec::new();
    for (mail, record) in records.iter().filter(|(mail, _)| unchanged(mail)) {
        outcomes.push(match judge(mail, record.clone()) {
            Outcome::Dropped if mail.deliveries >= MOST_DELIVERIES => {
                (mail, Outcome::TurnFailed("it was cut off".to_owned()))
            }
            outcome => (mail, outcome),
        });
    }
    for group in outcomes.chunk_by(|a, b| a.1 == b.1) {
        let outcome = &group[0].1;
        for (mail, _) in group {
            match outcome {
                Outcome::NotYet => continue,
                Outcome::Heard => work.unfollow(mail.seq, agent.id, Some(work.now))?,
                Outcome::TurnFailed(why) => {
                    work.unfollow(mail.seq, agent.id, None)?;
                    work.mark_turn_failed(mail.seq, agent.id)?;
                    work.restate_cause(mail.seq, agent.id, &Silence::TurnFailed(why).cause())?;
                }
                Outcome::SessionGone(_) | Outcome::Dropped => {
                    work.requeue(mail.seq, agent.id)?;
                    work.changed(agent.id)?;
                    work.wake_soon(agent.id)?;
                }
            }
            work.signal(Topic::Agent(agent.id.0));
        }
        let untold: Vec<i64> =
            group.iter().filter(|(mail, _)| !mail.reported).map(|(mail, _)| mail.seq).collect();
        match outcome {
            Outcome::TurnFailed(why) => report(work, agent, &untold, &Silence::TurnFailed(why))?,
            Outcome::SessionGone(status) => {
                report(work, agent, &untold, &Silence::SessionGone(status))?
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn next_look_at_deliveries(work: &Work, agent: AgentId) -> Result<Option<Timestamp>> {
    let printed = work.printed(&work.agent(agent)?)?.into_iter().map(|it| it.output.at);
    let newest = work.followed(agent)?.iter().map(|mail| mail.delivered_at).chain(printed).max();
    let pause = |at| {
        (between(at, work.now) / 4).max(Duration::from_millis(100)).min(work.config.wake_recheck)
    };
    Ok(newest.map(|at| work.now + pause(at)))
}
