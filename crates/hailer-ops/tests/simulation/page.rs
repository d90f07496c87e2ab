//! The live page, as the operations behind it.

use hailer_core::AgentName;

use crate::mail::human;
use crate::sim::Sim;

/// The page shows all mail that is unheard and all that waits for the human, and looking changes nothing.
pub fn look(sim: &Sim) -> Option<()> {
    let before = sim.books();
    let board = sim.undisturbed(|hailer| {
        hailer.stats(None)?;
        hailer.stretch(&hailer_core::RoomName::general(), 0..i64::MAX, 20)?;
        hailer.board()
    })?;
    assert!(before == sim.books(), "a look at the page changed the mail");
    for (message, receipts) in &before {
        for it in receipts
            .iter()
            .filter(|it| it.delivered_at.or(it.withdrawn_at).or(it.answered_at).is_none())
        {
            let (id, to) = (&message.id, &it.to);
            let is_listed = board.overview.agents.iter().any(|agent| agent.name == *to);
            let is_shown = match to.is_human() {
                true => {
                    board.inbox.iter().any(|it| it.id == *id)
                        || board.questions.iter().any(|it| it.card.id == *id)
                        || board.approvals.iter().any(|it| message.text.contains(&it.id))
                }
                false => {
                    board.unheard.iter().any(|it| it.agent == *to && it.oldest.seq <= message.seq)
                }
            };
            // A need is shown as such, and a notice no longer than its cause.
            let is_passing =
                sim.inspect(|tx| tx.notices(None)).iter().any(|it| it.seq == message.seq);
            let is_owed = (to.is_human() && !is_passing) || (it.reported_at.is_some() && is_listed);
            assert!(is_shown || !is_owed, "the page does not show {id}: {it:?}");
        }
    }
    Some(())
}

pub fn mark_read(sim: &Sim) -> Option<()> {
    let id = sim.pick(sim.undisturbed(|hailer| hailer.board())?.inbox)?.id;
    sim.note(format_args!("the human reads {id} on the page"));
    let number = sim.ledger.borrow_mut().add_handover(&AgentName::human(), &id, true);
    sim.call(&["unknown_message"], |hailer| hailer.mark_read(&human(), std::slice::from_ref(&id)))?;
    sim.ledger.borrow_mut().handovers[number].may_repeat = false;
    Some(())
}
