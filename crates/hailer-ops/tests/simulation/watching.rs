//! The event log and subscriptions. Each turn ends with words of its own, which are traced to its watchers.

use std::collections::{BTreeMap, BTreeSet};

use hailer_core::watch::event::EventKind;
use hailer_core::{AgentName, Message};
use hailer_ops::watch::subscribe::Request;
use hailer_store::Subscription;

use crate::actions::free_client;
use crate::audits::Books;
use crate::mail::human;
use crate::sim::Sim;

#[derive(Default)]
pub struct Watching {
    /// How many turns have begun to end, and the words of those whose hook ended well.
    turns: usize,
    pub logged: Vec<String>,
    /// Watchers whose requests the human may have allowed.
    pub allowed: BTreeSet<AgentName>,
    /// Watchers whose subscriptions may have changed hands.
    relieved: BTreeSet<AgentName>,
    /// Watchers that may have lost a subscription. One that is approved later goes over its events again.
    bereft: BTreeSet<AgentName>,
    /// By watcher and words, the number of the latest hand-over that had them.
    told: BTreeMap<(AgentName, String), usize>,
}

impl Watching {
    pub fn fresh_words(&mut self) -> String {
        self.turns += 1;
        format!("r{}.", self.turns)
    }
}

pub fn subscribe(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |client| sim.holds_name(client))?;
    let all = sim.one_in(3);
    let request = Request {
        agents: (!all).then(|| sim.any_name().to_string()).into_iter().collect(),
        all,
        once: sim.one_in(6),
        digest: sim.one_in(4).then(|| "20s".into()),
        stalled_after: sim.one_in(3).then(|| "15s".into()),
        ..Request::default()
    };
    sim.ledger.borrow_mut().watching.bereft.extend(request.once.then(|| client.name.clone()));
    sim.note(format_args!("{client} subscribes to {:?}", request.agents));
    let refusals = ["bad_subscription", "unknown_agent", "not_registered"];
    sim.call(&refusals, |hailer| hailer.subscribe(&client.caller(), &request))?;
    if sim.one_in(2) {
        decide(sim);
    }
    Some(())
}

pub fn take_over(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |client| sim.holds_name(client))?;
    let old = sim.pick(local(sim))?.watcher_name;
    sim.note(format_args!("{client} would take over from {old}"));
    let request = Request { take_over: Some(old.to_string()), ..Request::default() };
    sim.ledger.borrow_mut().watching.relieved.extend([old, client.name.clone()]);
    let refusals = ["nothing_to_take_over", "unknown_agent", "not_registered"];
    sim.call(&refusals, |hailer| hailer.subscribe(&client.caller(), &request)).map(drop)
}

pub fn unsubscribe(sim: &Sim) -> Option<()> {
    let Subscription { id, watcher_name, .. } = sim.pick(local(sim))?;
    sim.ledger.borrow_mut().watching.bereft.insert(watcher_name);
    sim.note(format_args!("unsubscribe {id}"));
    sim.call(&["unknown_subscription"], |hailer| hailer.unsubscribe(&human(), &[id])).map(drop)
}

fn local(sim: &Sim) -> Vec<Subscription> {
    let mut all = sim.inspect(|tx| tx.subscriptions());
    all.retain(|it| !it.watcher_name.is_remote());
    all
}

pub fn decide(sim: &Sim) -> Option<()> {
    let request = sim.pick(sim.call(&[], |hailer| hailer.approvals(&human()))?)?;
    let allows = !sim.one_in(5);
    sim.note(format_args!("the human decides {}: {allows}", request.id));
    sim.ledger.borrow_mut().watching.allowed.extend(allows.then_some(request.agent));
    let refusals = ["unknown_approval", "nothing_to_take_over", "request_changed"];
    sim.call(&refusals, |hailer| hailer.decide(&human(), &request.id, allows)).map(drop)
}

/// An answer from the phone may allow any request that waits.
pub fn may_allow(sim: &Sim) {
    let agents: Vec<_> =
        sim.inspect(|tx| tx.approvals()?.iter().map(|it| tx.agent(it.agent)).collect());
    sim.ledger.borrow_mut().watching.allowed.extend(agents.into_iter().map(|it| it.name));
}

/// True while an event has yet to be sifted or mailed.
pub fn is_behind(sim: &Sim) -> bool {
    let holds = |it: &Subscription| !it.pending && sim.inspect(|tx| tx.count_held(&it.id)) > 0;
    let last = sim.inspect(|tx| tx.last_event());
    let lags = |it: &Subscription| !it.pending && !it.ended && it.cursor < last;
    sim.inspect(|tx| tx.subscriptions()).iter().any(|it| lags(it) || holds(it))
}

/// Only a watcher with the human's leave is told of a turn, and once.
pub fn events_are_proper(sim: &Sim, to: &AgentName, message: &Message, number: usize) {
    let ledger = &mut *sim.ledger.borrow_mut();
    let turns = message.text.lines().filter_map(|line| line.split_once(": turn_end \""));
    // A run's words are not its own.
    for (agent, words) in turns.filter(|(_, words)| words.ends_with(".\"")) {
        let is_allowed = to.is_human() || to.is_remote() || ledger.watching.allowed.contains(to);
        assert!(is_allowed, "{to} watches {agent} with no leave");
        let words = words.trim_end_matches('"');
        let earlier = ledger.watching.told.insert((to.clone(), words.to_owned()), number);
        let is_excused = earlier.is_none_or(|it| ledger.handovers[it].may_repeat);
        let Watching { relieved, bereft, .. } = &ledger.watching;
        let is_shared = to.is_human() || relieved.contains(to) || bereft.contains(to);
        assert!(is_excused || is_shared, "{to} is told of {agent}'s turn {words} twice");
        sim.met(if to.is_remote() { "event told afar" } else { "event told" });
    }
}

/// Each turn's end is logged once, and told to each watcher whose subscription has lasted.
pub fn no_event_is_lost(books: &Books) {
    let (sim, watching) = (books.sim, &books.ledger.watching);
    let mut turns: Vec<_> = sim.inspect(|tx| tx.events_after(0, u32::MAX));
    turns.retain(|(_, event)| event.kind == EventKind::TurnEnd && event.detail.ends_with('.'));
    for words in &watching.logged {
        let count = turns.iter().filter(|(_, event)| event.detail == *words).count();
        assert_eq!(count, 1, "the end of the turn {words} is not logged once");
    }
    for it in sim.inspect(|tx| tx.subscriptions()) {
        if it.pending || it.terms.once || watching.relieved.contains(&it.watcher_name) {
            continue;
        }
        for (_, event) in turns.iter().filter(|(_, event)| event.seq > it.since) {
            let is_told =
                watching.told.contains_key(&(it.watcher_name.clone(), event.detail.clone()));
            let is_owed = it.terms.covers(&it.watcher_name, &event.agent);
            assert!(is_told || !is_owed, "{} never told {} of: {event}", it.id, it.watcher_name);
        }
    }
}
