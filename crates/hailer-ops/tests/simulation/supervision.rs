//! Supervised agents. The daemon's decisions are real; proving a pane and starting a client there are made up.

use std::collections::BTreeMap;

use hailer_core::AgentName;
use hailer_core::worker::supervision::Supervision;
use hailer_host::home::lock::Lock;
use hailer_ops::workers::spawn::DeferredAction;
use hailer_store::{AgentId, Job};

use crate::actions::{self, free_client, live_holder};
use crate::audits::Books;
use crate::client::{Activity, Client};
use crate::sim::{Sim, Tick, secs};
use crate::workers::Worker;

/// The error of a turn that has run into a usage limit.
pub const LIMIT: &str = "You have reached your usage limit";

pub type Orders = BTreeMap<AgentName, Order>;

/// One supervision that was acknowledged.
pub struct Order {
    restarts_left: u32,
    /// The last message before it.
    after: i64,
    /// Since when its rings have been seen to be held.
    held_since: Option<Tick>,
}

/// A deferred action on its way, with the lock that it holds meanwhile.
pub struct Restart {
    name: AgentName,
    _lock: Option<Lock>,
}

/// Does what `supervise` does once it has proven the pane.
pub fn supervise(sim: &Sim) -> Option<()> {
    sim.calls.borrow().is_empty().then_some(())?;
    let is_new = |it: &Client| !sim.ledger.borrow().supervised.contains_key(&it.name);
    let name = free_client(sim, |it| sim.holds_name(it) && is_new(it))?.name.clone();
    let (now, max_restarts) = (sim.now(), sim.pick([1, 2, 9])?);
    sim.note(format_args!("{name} is supervised, for {max_restarts} restarts"));
    let by = sim.pick([AgentName::human(), sim.any_name()])?;
    let usual = Supervision::new(by, "UTC".into(), &sim.config, now);
    let supervision =
        Supervision { until: now + sim.millis(30_000..240_000), max_restarts, ..usual };
    sim.home.set_supervision(&name, &supervision).unwrap();
    let agent = sim.inspect(|tx| tx.agent_named(&name))?;
    sim.amend(|tx| tx.set_timer(Job::Supervise, agent.id.0, Some(now), now));
    let (restarts_left, after) = (max_restarts, sim.inspect(|tx| tx.last_seq()));
    let order = Order { restarts_left, after, held_since: None };
    sim.ledger.borrow_mut().supervised.insert(name, order);
    Some(())
}

/// True for an agent that is looked at for as long as its task is open, and for which nothing is planned.
pub fn only_looks(sim: &Sim, agent: AgentId) -> bool {
    sim.home.supervision(&sim.inspect(|tx| tx.agent(agent)).name).is_some_and(|order| {
        order.for_tasks
            && order.limit.into_iter().chain(order.failures.map(|it| it.0)).all(|it| it.woken)
    })
}

fn supervised_client(sim: &Sim, fits: impl Fn(&Client) -> bool) -> Option<std::rc::Rc<Client>> {
    free_client(sim, |it| {
        sim.holds_name(it) && sim.home.supervision(&it.name).is_some() && fits(it)
    })
}

pub fn end(sim: &Sim) -> Option<()> {
    supervised_client(sim, |_| true).map(|client| match sim.one_in(3) {
        true => actions::quit(sim, &client),
        false => sim.enter(&client, Activity::Gone),
    })
}

pub fn hit_limit(sim: &Sim) -> Option<()> {
    let client = supervised_client(sim, |it| it.is(Activity::Idle) || it.is(Activity::Thinking))?;
    if client.is(Activity::Idle) {
        sim.start_turn(&client, hailer_core::agent::hook::Prompt::Other);
    }
    client.is(Activity::Thinking).then(|| sim.fail_turn(&client, LIMIT))
}

impl Sim {
    /// Only what has crashed is restarted, and no more often than was allowed.
    pub fn take_deferred_action(&self, deferred_action: &serde_json::Value) {
        let DeferredAction::Replace { order, process } =
            serde_json::from_value(deferred_action.clone()).unwrap()
        else {
            panic!("the daemon sent the errand {deferred_action}");
        };
        let name = order.request.name;
        let client = self.clients.borrow()[process.unwrap().pid as usize].clone();
        assert!(client.is(Activity::Gone), "the live {client} is to be restarted");
        assert!(!client.said_goodbye.get(), "{client} was quit, and is to be restarted");
        if let Some(order) = self.ledger.borrow_mut().supervised.get_mut(&name) {
            assert!(order.restarts_left > 0, "{name} is restarted too often");
            order.restarts_left -= 1;
        }
        self.met("restart");
        let _lock = self.home.lock_launch(&name, secs(0)).unwrap();
        self.start_worker(100..4000, Worker::DeferredAction(Restart { name, _lock }));
    }

    pub fn restart(&self, Restart { name, .. }: &Restart) {
        if live_holder(self, name).is_none() && !self.fault(3) {
            actions::start_as(self, name);
        }
    }

    /// Notes whose rings are held after a run of the daemon.
    pub fn note_limits(&self) {
        let now = self.now();
        for (name, order) in &mut self.ledger.borrow_mut().supervised {
            let held = self.home.supervision(name).and_then(|it| it.held_until(now));
            order.held_since = held.and(order.held_since.or(Some(self.tick())));
        }
    }

    pub fn ring_spares_a_limit(&self, client: &Client, began: Tick) {
        let since = self.ledger.borrow().supervised.get(&client.name).and_then(|it| it.held_since);
        let is_idle = client.is(Activity::Idle) && client.until.get() + secs(1) < began;
        let held = self.home.supervision(&client.name).and_then(|it| it.held_until(self.now()));
        assert!(
            !(since.is_some_and(|it| it < began)
                && held.is_some()
                && is_idle
                && client.reports_status),
            "{client} was rung while its usage limit lasts"
        );
    }
}

/// The notices that follow the start of a name's supervision.
fn told<'a>(books: &'a Books, order: &Order) -> impl Iterator<Item = &'a hailer_core::Message> {
    let after = order.after;
    books.notices().filter(move |notice| notice.seq > after)
}

pub fn a_limit_ends_with_a_wake(books: &Books) {
    for (name, order) in &books.ledger.supervised {
        let limit = books.sim.home.supervision(name).and_then(|it| it.limit);
        let woken = told(books, order)
            .any(|it| it.to.contains(name) && it.text.starts_with("Your usage limit"));
        assert!(
            woken || limit.is_none_or(|it| !it.woken),
            "{name} counts as woken, and has no mail"
        );
    }
}

pub fn no_supervision_ends_untold(books: &Books) {
    for (name, order) in &books.ledger.supervised {
        assert_eq!(
            books.sim.home.supervision(name).filter(|it| !it.for_tasks),
            None,
            "nobody looks after {name}"
        );
        let ends = [
            format!("The supervision of {name} is over"),
            format!("{name} is no longer supervised"),
            format!("Gave up on {name}"),
        ];
        let told = told(books, order).any(|it| ends.iter().any(|end| it.text.starts_with(end)));
        assert!(told, "the supervision of {name} has ended, and nobody was told");
    }
}
