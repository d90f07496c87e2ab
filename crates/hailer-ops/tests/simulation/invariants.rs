//! What must hold at each glance, hand-over, ring and run of the daemon.

use hailer_core::agent::hook::{HookEvent, Moment};
use hailer_core::agent::session::Session;
use hailer_core::{AgentName, Message};

use crate::client::{Activity, Client};
use crate::sim::{Sim, Tick, secs};

/// A hook that could hand mail over does not leave early while some is unread.
pub fn glance_misses_nothing(sim: &Sim, event: &HookEvent) {
    if !matches!(event.moment, Moment::Prompt(_) | Moment::ToolDone | Moment::Stop { .. }) {
        return;
    }
    if let Some(agent) = sim.inspect(|tx| tx.agent_of(&event.key)) {
        let unread = sim.inspect(|tx| tx.unread_mail(agent.id));
        assert!(unread.is_empty(), "a glance missed {}'s unread mail {unread:?}", agent.name);
    }
}

/// Mail comes in order, not after it is withdrawn, and again only for a reason.
pub fn handover_is_proper(sim: &Sim, to: &AgentName, message: &Message) {
    let (ledger, id) = (sim.ledger.borrow(), &message.id);
    let directed = message.to.contains(to);
    assert!(directed || message.post, "{to} was handed {id}, which is for others");
    assert!(!message.text.starts_with(crate::upkeep::IMPORTED), "{to} was handed imported history");
    if let Some(letter) = ledger.letters.iter().find(|letter| letter.text == message.text) {
        assert_eq!(letter.id, *id, "{} came under another id", letter.text);
        let withdrawn = directed && letter.withdrawn_from.contains(to);
        assert!(!withdrawn, "{to} was handed {id} after it was withdrawn");
    }
    if let Some(last) = ledger.handed(to, id).last() {
        assert!(last.may_repeat, "{to} was handed {id} again, with no crash or lost turn between");
        return sim.met("repeat");
    }
    let Some(&begun) = ledger.begun.get(&message.text) else {
        return;
    };
    for earlier in ledger.letters.iter().filter(|letter| letter.acknowledged < begun) {
        let same_line = match directed {
            true => earlier.from == message.from && earlier.to.contains(to),
            false => earlier.room == message.room && earlier.members.contains(to),
        };
        // A run's mail may be barred from starting another, and then holds up no later mail that may.
        let same_line = same_line && earlier.caller.run.is_none();
        let skipped = same_line && earlier.is_owed_to(to) && !ledger.was_handed(to, &earlier.id);
        assert!(!skipped, "{to} was handed {id} before the earlier {}", earlier.id);
    }
}

/// A ring has a text of its own, and goes to no session that had gone or lost its name before the call began.
pub fn ring_is_proper(sim: &Sim, client: &Client, session: &Session, doorbell: &str) {
    let began = *sim.calls.borrow().last().unwrap();
    let long_gone = client.is(Activity::Gone) && client.until.get() < began;
    assert!(!long_gone, "{client} was rung, though it is gone");
    let mut ledger = sim.ledger.borrow_mut();
    let holds = sim.inspect(|tx| tx.agent_of(&session.key)).is_some();
    assert!(holds || ledger.moved_since(&client.name, began), "{client} was rung with no name");
    assert!(ledger.doorbells.insert(doorbell.to_owned()), "a ring repeats {doorbell:?}");
}

/// Counts a ring that a route took, or a turn that was kept going.
pub fn wake_is_within_budget(sim: &Sim, name: &AgentName) {
    assert!(!crate::teams::is_paused(sim), "{name} was woken during a pause");
    // A wake that is charged before a jump and made after it would be dated differently by each side.
    if sim.calls.borrow().last().is_some_and(|&began| sim.clock.jumped_at.get() >= Some(began)) {
        return;
    }
    let (config, mut ledger) = (&sim.config, sim.ledger.borrow_mut());
    let (now, wakes) = (sim.tick() + sim.clock.forward.get(), &mut ledger.name(name).wakes);
    wakes.push(now);
    for (limit, window) in [
        (config.budget_short_limit, config.budget_short_window),
        (config.budget_long_limit, config.budget_long_window),
    ] {
        // A wake is charged a moment before it is made.
        let count = wakes.iter().filter(|&&at| now - at < window - secs(1)).count();
        assert!(count <= limit as usize, "{name} was woken {count} times in {window:?}");
    }
}

/// No agent needs looking at more than about ten times a second.
pub fn daemon_is_not_spinning(sim: &Sim, now: Tick) {
    let runs = &mut sim.ledger.borrow_mut().daemon_runs;
    runs.retain(|&at| at + secs(2) > now);
    runs.push(now);
    assert!(runs.len() < 150, "the daemon ran {} times in two seconds", runs.len());
}
