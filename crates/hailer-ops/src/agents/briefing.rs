//! What a session must know that starts under a name, or has lost its context.

use hailer_core::Message;
use hailer_core::mail::frame;
use hailer_store::{Agent, Tx};

use crate::{Result, Work};

pub(crate) fn briefing(work: &Work, agent: &Agent) -> Result<String> {
    let basics = frame::briefing(&agent.name, &agent.project.name, unread_count(work, agent)?);
    with_obligations(work, agent, basics)
}

/// Briefs a session that runs no hook at its start. One briefing waits at most.
pub(crate) fn brief_by_mail(work: &Work, agent: &Agent) -> Result<()> {
    for seq in work.unread_mail(agent.id)? {
        if frame::is_briefing(&work.message(seq)?) {
            return Ok(());
        }
    }
    work.tell(agent, &mailed_basics(agent), true)
}

/// A briefing may wait until its tasks are closed or its session is replaced, so it is worded as it is handed over.
pub(crate) fn up_to_date(work: &Work, agent: &Agent, message: Message) -> Result<Message> {
    if !frame::is_briefing(&message) {
        return Ok(message);
    }
    Ok(Message { text: with_obligations(work, agent, mailed_basics(agent))?, ..message })
}

fn with_obligations(work: &Work, agent: &Agent, mut text: String) -> Result<String> {
    for room in work.rooms_of(agent.id)? {
        if work.charter(room.id)?.is_some() {
            text += &format!("\n#{0} has rules; to read them: hailer charter {0}", room.name);
        }
    }
    let tasks: Vec<_> = work
        .given_tasks(agent.id)?
        .iter()
        .map(|task| Ok(work.home.vouched(work.message(task.seq)?)))
        .collect::<Result<_>>()?;
    if !tasks.is_empty() {
        text = format!("{text}\n{}", frame::open_tasks(&tasks));
    }
    Ok(text)
}

pub(crate) fn unread_count(tx: &Tx, agent: &Agent) -> Result<usize> {
    Ok(tx.unread_mail(agent.id)?.len() + tx.unread_posts(agent, frame::COUNT_CAP)?.len())
}

/// The frame around it names hailer and counts the unread mail.
fn mailed_basics(agent: &Agent) -> String {
    frame::briefing(&agent.name, &agent.project.name, 0).trim_start_matches("[hailer] ").to_owned()
}
