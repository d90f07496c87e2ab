//! A notice lasts only as long as its cause. After that it is withdrawn from whoever has yet to read it.

use hailer_core::mail::message::Receipt;
use hailer_core::{AgentName, Timestamp};
use hailer_store::{About, AgentId, NoticeRow, Tx};

use crate::{Result, Work};

/// True if mail that was reported as unheard no longer is. A model's step with a delivery that `is_followed` is yet to come.
pub(crate) fn is_heard(it: &Receipt, is_followed: bool) -> bool {
    it.reported_at.is_none()
        || (it.delivered_at > it.reported_at && !is_followed && !it.turn_failed)
        || it.withdrawn_at.or(it.answered_at).or(it.confirmed_at).is_some()
}

/// A need's notices go when the need closes, which only a look at its agent tells.
pub(crate) fn is_stale(tx: &Tx, notice: &NoticeRow, now: Timestamp) -> Result<bool> {
    let agent = tx.agent(notice.agent)?;
    Ok(match (notice.about, notice.subject) {
        (About::Need, _) => false,
        (About::Reminder, _) => tx.tasks_for(agent.id)?.is_empty(),
        (About::Hold, _) => !agent.hold.is_some_and(|hold| hold.in_force(now)),
        (About::Unheard, subject) => {
            let (seq, name) = (subject.unwrap_or_default(), &agent.name);
            let is_followed = tx.is_followed(seq)?;
            tx.receipts(seq)?.iter().all(|it| it.to != *name || is_heard(it, is_followed))
        }
    })
}

pub(crate) fn withdraw_stale_notices(work: &Work, agent: AgentId) -> Result<()> {
    for notice in work.notices(Some(agent))? {
        if is_stale(work, &notice, work.now)? {
            withdraw_notice(work, notice.seq)?;
        }
    }
    Ok(())
}

pub(crate) fn withdraw_notices(work: &Work, agent: AgentId, about: About) -> Result<()> {
    work.notices(Some(agent))?
        .iter()
        .filter(|it| it.about == about)
        .try_for_each(|it| withdraw_notice(work, it.seq))
}

fn withdraw_notice(work: &Work, seq: i64) -> Result<()> {
    for receipt in work.receipts(seq)? {
        // Whether it has been read on another machine is not known here.
        let Some(reader) = work.agent_ever_named(&receipt.to)?.filter(|it| !it.id.is_remote())
        else {
            continue;
        };
        if work.withdraw_mail(seq, reader.id, work.now)? {
            work.changed(reader.id)?;
            (reader.id != AgentId::HUMAN).then(|| work.wake_soon(reader.id)).transpose()?;
        }
    }
    Ok(work.forget_notice(seq)?)
}

/// True if the sender has been told `since` that the agent has not heard its mail.
pub(crate) fn was_told_of_silence(
    tx: &Tx,
    agent: AgentId,
    sender: &AgentName,
    since: Timestamp,
) -> Result<bool> {
    for notice in tx.notices(Some(agent))?.iter().filter(|it| it.about == About::Unheard) {
        let message = tx.message(notice.seq)?;
        if message.sent_at >= since && message.to.contains(sender) {
            return Ok(true);
        }
    }
    Ok(false)
}
