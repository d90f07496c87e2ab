//! What goes by the calendar: schedules, and the import and pruning of history.

use hailer_core::{Body, RoomName};
use hailer_ops::team::schedule::{Plan, When};

use crate::actions::any_sender;
use crate::audits::Books;
use crate::mail::human;
use crate::sim::{Sim, secs};

pub const IMPORTED: &str = "long ago, @cat";

pub fn schedule(sim: &Sim) -> Option<()> {
    let (began, to) = (sim.tick(), sim.any_name());
    let text = format!("s{}.", began.as_micros());
    let plan = Plan {
        when: When::In(sim.millis(1000..60_000).into()),
        zone: Some("UTC".into()),
        text: Body::new(text.as_bytes()).ok(),
        to: vec![to.clone()],
        room: None,
    };
    let caller = any_sender(sim);
    sim.call(&["unknown_agent"], |hailer| hailer.add_schedule(&caller, &plan))?;
    sim.ledger.borrow_mut().scheduled.push((text, to, began));
    Some(())
}

/// However the clock jumps and the daemon dies.
pub fn a_schedule_runs_once(books: &Books) {
    for (text, to, began) in &books.ledger.scheduled {
        let is_its = |it: &&hailer_core::Message| {
            it.text.starts_with("Scheduled") && it.text.ends_with(text)
        };
        let runs = books.messages().filter(is_its).count();
        let has_left = books.ledger.members_since(*began).all(|name| name != to);
        assert!(runs == 1 || (runs == 0 && has_left), "the schedule {text} ran {runs} times");
    }
}

/// History, which must be handed to nobody.
pub fn import(sim: &Sim) -> Option<()> {
    let line = format!(
        r#"{{"from": "ann", "to": "bob", "text": "{IMPORTED} {}"}}"#,
        sim.tick().as_micros()
    );
    sim.call(&[], |hailer| hailer.import(&human(), line.as_bytes(), Some(&RoomName::general())))
        .map(drop)
}

/// The ledger keeps what goes, so every audit still covers it, and unread mail that went would never arrive.
pub fn prune(sim: &Sim) -> Option<()> {
    let before = sim.books();
    let pruned = sim.undisturbed(|hailer| hailer.prune(&human(), secs(10).into(), None, false))?;
    let is_gone = |seq| sim.inspect(|tx| tx.seq_from(seq)) != Some(seq);
    let gone: Vec<_> = before.into_iter().filter(|(message, _)| is_gone(message.seq)).collect();
    sim.note(format_args!("{} messages are pruned", pruned.messages));
    assert_eq!(gone.len(), pruned.messages);
    sim.ledger.borrow_mut().pruned.extend(gone);
    (pruned.messages > 0).then_some(())
}
