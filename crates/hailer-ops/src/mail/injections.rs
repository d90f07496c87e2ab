//! What became of the injections that a client was handed. Their mail is delivered only once the client's record
//! shows a step of the model after them.

use hailer_core::refusal;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::injector::Fate;
use hailer_host::os::patience;
use hailer_store::{AgentId, Packed, Stage, Tx, Waiting};
use tracing::warn;

use super::deliver::note_backlog;
use super::notice::{Silence, report};
use crate::agents::identity::Me;
use crate::{Hailer, Result, Work};

/// The client's answer, or why it gave none.
type Asked<T> = Result<T>;

/// Runs `act` under the agent's lock; `None` if another process keeps it.
pub(crate) fn with_mail_lock<T>(
    hailer: &mut Hailer,
    agent: AgentId,
    act: impl FnOnce(&mut Hailer) -> Result<T>,
) -> Result<Option<T>> {
    let lock = hailer.home.lock_agent(agent.0, patience::limit(hailer.config.store_lock_wait))?;
    lock.map(|_lock| act(hailer)).transpose()
}

/// Brings the agent's receipts up to date with its client's record.
pub(super) fn follow_injections(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
    if hailer.world.in_sandbox() || hailer.store.read()?.injections(agent)?.is_empty() {
        return Ok(());
    }
    with_mail_lock(hailer, agent, |hailer| settle_injections(hailer, agent)).map(drop)
}

/// A sender's own receipts come first, since the step that sends may be the one that had its mail.
pub(super) fn follow_own_injections(hailer: &mut Hailer, caller: &Caller) -> Result<()> {
    if caller.session.as_ref().is_none_or(|key| hailer.world.injector(key.client).is_none()) {
        return Ok(());
    }
    let me = Me::of(&hailer.store.read()?, caller)?;
    me.agent.map_or(Ok(()), |agent| follow_injections(hailer, agent.id))
}

/// Records each injection's fate, and returns the open one. The caller holds the agent's lock.
pub(super) fn settle_injections(
    hailer: &mut Hailer,
    agent: AgentId,
) -> Result<Asked<Option<(Packed, Fate)>>> {
    let tx = hailer.store.read()?;
    let (injections, binding) = (tx.injections(agent)?, tx.binding(agent)?);
    drop(tx);
    let mut open = None;
    for injection in injections {
        let Some(binding) = binding.as_ref().filter(|it| it.session.key == injection.session.key)
        else {
            // What the earlier session's model has not had is owed to the name's next one.
            if let Err(why) = recall(hailer, agent, &injection)? {
                warn!(target: "injection", "an injection was not recalled: {why}");
            }
            hailer.write(|work| Ok(work.forget_injection(agent, &injection.id)?))?;
            continue;
        };
        // A resumed session is in another process.
        let injection = Packed { session: binding.session.clone(), ..injection };
        match self::fate(hailer, &injection) {
            Ok(fate @ (Fate::Waiting | Fate::Absent)) if injection.stage == Stage::Open => {
                open = Some((injection, fate));
            }
            Ok(fate) => hailer.write(|work| record_fate(work, agent, &injection, &fate))?,
            Err(why) => return Ok(Err(why)),
        }
    }
    Ok(Ok(open))
}

/// Takes back the open injection, so that its mail can go another way or not at all. One that cannot be
/// reached stays on record, to be recalled later. The caller holds the agent's lock.
pub(crate) fn recall_injections(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
    if let Ok(Some((injection, _))) = settle_injections(hailer, agent)?
        && recall(hailer, agent, &injection)?.is_ok()
        && injection.wakes
    {
        // Its ring went with it, so whatever mail is left is rung afresh.
        hailer.write(|work| Ok(work.set_collected(agent, work.now)?))?;
    }
    Ok(())
}

/// After `Ok` the injection is no longer open: the client gave it back, or had taken it in.
pub(super) fn recall(hailer: &mut Hailer, agent: AgentId, injection: &Packed) -> Result<Asked<()>> {
    let recalled = match hailer.world.injector(injection.session.key.client) {
        Some(injector) => injector.recall(&injection.session, &injection.id),
        None => Ok(()),
    };
    match recalled.and_then(|()| self::fate(hailer, injection)) {
        Ok(Fate::Waiting) => {
            Ok(Err(refusal!(Unreachable, "its client would not give earlier mail back")))
        }
        Ok(fate) => hailer.write(|work| record_fate(work, agent, injection, &fate)).map(Ok),
        Err(why) => Ok(Err(why)),
    }
}

fn fate(hailer: &Hailer, injection: &Packed) -> Asked<Fate> {
    let injector = hailer.world.injector(injection.session.key.client);
    injector.map_or(Ok(Fate::Absent), |injector| injector.fate(&injection.session, &injection.id))
}

/// The messages that are in the conversation of the agent's session, though no step has followed.
pub(super) fn in_conversation(tx: &Tx, agent: AgentId) -> Result<Vec<i64>> {
    let taken =
        tx.injections(agent)?.into_iter().filter(|injection| injection.stage != Stage::Open);
    Ok(taken.flat_map(|injection| injection.directed.into_iter().chain(injection.posts)).collect())
}

/// Leaves out mail whose turn failed. Like a hook's, it waits for the next turn, and is not rung again.
pub(crate) fn still_to_ring(
    tx: &Tx,
    agent: AgentId,
    mut mail: Vec<Waiting>,
) -> Result<Vec<Waiting>> {
    for injection in
        tx.injections(agent)?.iter().filter(|injection| injection.stage == Stage::Failed)
    {
        mail.retain(|mail| !injection.directed.contains(&mail.seq));
    }
    Ok(mail)
}

fn record_fate(work: &Work, agent: AgentId, injection: &Packed, fate: &Fate) -> Result<()> {
    let move_to = |stage| Ok(work.put_injection(agent, &Packed { stage, ..injection.clone() })?);
    match (fate, injection.stage) {
        (Fate::Waiting | Fate::Taken | Fate::Failed(_), Stage::Failed)
        | (Fate::Waiting, _)
        | (Fate::Taken, Stage::Taken) => Ok(()),
        (Fate::Absent, _) => Ok(work.forget_injection(agent, &injection.id)?),
        (Fate::Taken, Stage::Open) => move_to(Stage::Taken),
        (Fate::Failed(why), _) => {
            let waiting = work.waiting(agent, u32::MAX)?.into_iter();
            let untold = waiting.filter(|mail| !mail.pending.reported).map(|mail| mail.seq);
            let seqs: Vec<i64> = untold.filter(|seq| injection.directed.contains(seq)).collect();
            report(work, &work.agent(agent)?, &seqs, &Silence::TurnFailed(why))?;
            work.set_collected(agent, work.now)?;
            move_to(Stage::Failed)
        }
        (&Fate::Stepped { prolonged }, _) => confirm_injection(work, agent, injection, prolonged),
    }
}

fn confirm_injection(
    work: &Work,
    agent: AgentId,
    injection: &Packed,
    prolonged: bool,
) -> Result<()> {
    let via = injection.session.key.client.as_str();
    // Another machine withdraws mail without knowing whether the injection can still be recalled.
    for &seq in &injection.directed {
        if work.receipt_link(seq, agent)?.is_some() {
            work.reinstate(seq, agent)?;
        }
    }
    for seq in work.unread_mail(agent)?.into_iter().filter(|seq| injection.directed.contains(seq)) {
        work.mark_delivered(seq, agent, via, None, work.now)?;
        work.unfollow(seq, agent, Some(work.now))?;
    }
    for &seq in &injection.posts {
        work.pass_post(agent, &work.message(seq)?)?;
    }
    note_backlog(work, agent, injection.posts_left)?;
    // Like a Stop hook that keeps a turn going. A ring has been paid for.
    if prolonged && !injection.wakes {
        work.add_wake(agent, None, work.now)?;
    }
    if injection.wakes {
        work.set_deaf(agent, None)?;
    }
    work.set_collected(agent, work.now)?;
    work.signal(Topic::Agent(agent.0));
    Ok(work.forget_injection(agent, &injection.id)?)
}
