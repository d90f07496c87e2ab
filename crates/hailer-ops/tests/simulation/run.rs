//! One run: a storm of faults, a calm in which all must settle, and the reckoning.

use hailer_core::watch::pacing;
use std::rc::Rc;
use std::time::Duration;

use hailer_core::AgentName;
use hailer_core::agent::hook::Prompt;
use hailer_core::time::between;
use hailer_store::{AgentId, Job, Timer, Tx};

use crate::actions::{self, ACTIONS};
use crate::audits::{ALWAYS, AT_THE_END, ONCE_SETTLED, audit};
use crate::client::{Client, Conduct, Temper};
use crate::mail::{human, script};
use crate::sim::{NAMES, Sim, Tick, secs};
use crate::{far, invariants, runs, supervision, teams, watching};

const STORM_ACTIONS: usize = 160;
const AUDIT_EVERY: usize = 20;
/// Far longer than three holds and a followed delivery take.
const LONGEST_CALM: Duration = secs(2 * 3600);
const MOST_STEPS: usize = 8000;
const DEEPEST: usize = 3;

enum Actor {
    Client(Rc<Client>),
    Worker,
    Daemon,
    Link,
}

impl Sim {
    pub fn run(&self) {
        let names = NAMES.map(|name| name.parse::<AgentName>().unwrap());
        actions::daemon_up(self);
        for name in &names {
            actions::register(self, name);
        }
        runs::teammate_joins(self);
        runs::wake_on(self);
        if self.one_in(2) {
            far::link(self);
        }
        self.storm();
        self.note("the faults stop");
        actions::daemon_up(self);
        far::cut_off(self, false);
        teams::disband(self);
        runs::disband(self);
        crate::human::disarm_all(self);
        // A loop that is slower than the budget is within it, and need not end.
        for client in self.clients.borrow().iter() {
            let hurried = |conduct| if conduct == Conduct::Late { Conduct::Works } else { conduct };
            client.routes.update(|routes| routes.map(hurried));
        }
        self.settle();
        let agents = self.inspect(|tx| tx.agents());
        if agents.iter().filter_map(|agent| agent.hold).any(|hold| hold.until.is_none()) {
            self.met("hold until lifted");
        }
        self.probe();
        self.note("the rest is read");
        crate::upkeep::prune(self);
        names.iter().for_each(|name| self.drain(name));
        runs::TEAMMATES.iter().for_each(|name| self.drain(&name.parse().unwrap()));
        self.read_as(&AgentName::human(), &human());
        far::read(self);
        audit(self, &[ALWAYS, AT_THE_END]);
        crate::human::nobody_is_left_unaware(self);
    }

    fn storm(&self) {
        self.stormy.set(true);
        for round in 1..=STORM_ACTIONS {
            let pause = self.millis(if self.one_in(3) { 0..100 } else { 0..3000 });
            let end = self.tick() + pause;
            self.pass_time(end);
            self.clock.elapsed.update(|elapsed| elapsed.max(end));
            self.act();
            if round % AUDIT_EVERY == 0 {
                audit(self, &[ALWAYS]);
            }
        }
        self.stormy.set(false);
    }

    pub fn settle(&self) {
        let at_rest = self.pass_time(self.tick() + LONGEST_CALM);
        assert!(
            at_rest,
            "still at work {LONGEST_CALM:?} after the last fault: link {:?}, {:?}",
            self.link_due(),
            self.inspect(|tx| tx.timers(self.now())),
        );
        crate::needs::wait_out_deadline(self);
        audit(self, &[ALWAYS, ONCE_SETTLED]);
    }

    /// Lets that much time pass in which only the daemon's rounds are due, and all that they lead to.
    pub fn pass_routine(&self, length: Duration) {
        let end = self.tick() + length;
        while let Some((due, _)) = self.daemon_due().filter(|(due, _)| *due <= end) {
            self.clock.elapsed.update(|elapsed| elapsed.max(due));
            self.run_daemon();
            assert!(
                self.pass_time(self.tick() + LONGEST_CALM),
                "a round has led to work with no end"
            );
        }
    }

    /// Whatever has gone before, fresh mail reaches each live holder of a name once its route works.
    fn probe(&self) {
        self.note("each live agent is probed");
        let mut clients = self.free_clients();
        clients.retain(|client| self.holds_name(client));
        for client in &clients {
            client.temper.set(Temper::Silent);
            if client.has_hooks() {
                client.routes.set([Conduct::Works; 3]);
            }
            // One that resumed and lost its start hook has shown no sign of life; its next prompt is one.
            let agent = self.inspect(|tx| tx.agent_named(&client.name)).unwrap();
            let binding = self.inspect(|tx| tx.binding(agent.id)).unwrap();
            if binding.ended_at.is_some() || binding.session.process != client.session().process {
                self.start_turn(client, Prompt::Other);
            }
        }
        for client in &clients {
            // The earlier probes may have woken it, through its subscriptions.
            actions::lift(self, &client.name);
            let id = self.send(&script(), |draft| draft.to = vec![client.name.clone()]).unwrap();
            self.pass_time(self.tick() + LONGEST_CALM);
            assert!(self.ledger.borrow().was_heard(&client.name, &id), "{client} never heard {id}");
            self.met("probe heard");
        }
        self.settle();
    }

    fn act(&self) {
        let weighted = ACTIONS.iter().flat_map(|action| std::iter::repeat_n(action, action.weight));
        let action = self.pick(weighted).unwrap();
        if (action.run)(self).is_some() {
            self.met(action.name);
        }
    }

    /// Lets everyone do all that falls due by `end`. True if only routine is left after that.
    fn pass_time(&self, end: Tick) -> bool {
        for _ in 0..MOST_STEPS {
            let clients = self.free_clients().into_iter();
            let mut all: Vec<_> =
                clients.filter_map(|it| Some((it.due()?, true, Actor::Client(it)))).collect();
            all.extend(self.workers_due().map(|due| (due, true, Actor::Worker)));
            all.extend(self.daemon_due().map(|(due, counts)| (due, counts, Actor::Daemon)));
            all.extend(self.link_due().map(|(due, counts)| (due, counts, Actor::Link)));
            let is_at_rest = !self.stormy.get() && all.iter().all(|(_, counts, _)| !counts);
            let Some((due, _, actor)) =
                all.into_iter().min_by_key(|it| it.0).filter(|_| !is_at_rest)
            else {
                return true;
            };
            if due > end {
                return false;
            }
            self.clock.elapsed.update(|elapsed| elapsed.max(due));
            match actor {
                Actor::Client(client) => self.advance(&client),
                Actor::Worker => self.advance_worker(),
                Actor::Daemon => self.run_daemon(),
                Actor::Link => self.turn_link(),
            }
        }
        panic!(
            "{MOST_STEPS} steps have not brought rest: a loop of agents or of timers has no end"
        );
    }

    /// When the daemon next acts, and whether it has more to do than its rounds, which never end.
    fn daemon_due(&self) -> Option<(Tick, bool)> {
        self.daemon.borrow().as_ref().filter(|_| !teams::is_paused(self))?;
        let now = self.now();
        let timers = self.inspect(|tx| tx.timers(now));
        let lag = pacing::lag(&self.config);
        let is_stirred =
            !self.inspect(|tx| tx.watchers_behind(&pacing::URGENT, lag, now)).is_empty();
        let due = if is_stirred { now } else { timers.first()?.due_at };
        let counts = timers.iter().any(|it| it.due_at <= now || !self.is_routine(it));
        Some((self.tick() + between(now, due), counts || watching::is_behind(self)))
    }

    fn is_routine(&self, timer: &Timer) -> bool {
        let agent = AgentId(timer.subject);
        // An injection that waits for the next prompt is looked at for as long as that takes.
        let only_waits = |tx: &Tx| {
            Ok(!tx.injections(agent)?.is_empty()
                && tx
                    .agent(agent)?
                    .hold
                    .and_then(|it| it.until)
                    .is_none_or(|at| at < timer.due_at - secs(1))
                && tx.waiting(agent, u32::MAX)?.iter().all(|mail| mail.pending.reported)
                && tx
                    .tasks_for(agent)?
                    .iter()
                    .all(|task| task.told_at.is_some() || task.delivered_at.is_none()))
        };
        matches!(timer.job, Job::Observe | Job::Pace)
            || (timer.job == Job::Wake && self.inspect(only_waits))
            || (timer.job == Job::Supervise && supervision::only_looks(self, agent))
    }

    pub fn run_daemon(&self) {
        if self.daemon.borrow().is_none() || self.daemon_at_work.replace(true) {
            return;
        }
        let began = self.tick();
        let slow_jobs = self.call(&[], |hailer| {
            hailer.keep_rounds()?;
            hailer.run_due().map(|_| hailer.take_slow_jobs())
        });
        self.note_limits();
        for slow_job in slow_jobs.unwrap_or_default() {
            self.person.slow_job_began.set(self.steady());
            if self.call(&[], |hailer| hailer.do_slow_job(slow_job)).is_none() {
                self.person.crashes.update(|crashes| crashes + 1);
            }
        }
        self.daemon_at_work.set(false);
        invariants::daemon_is_not_spinning(self, began);
    }

    /// Lets others act in the middle of a call, unless it holds the write lock that they would wait for.
    pub fn interleave(&self) {
        if self.calls.borrow().len() >= DEEPEST || self.store_is_locked() {
            return;
        }
        self.met("interleaved");
        for _ in 0..self.pick([1, 1, 2, 4]).unwrap() {
            let busy = self.free_clients().into_iter().filter(|client| client.due().is_some());
            match self.pick(busy) {
                _ if self.one_in(4) => self.act(),
                _ if self.one_in(6) => self.advance_worker(),
                _ if self.one_in(8) => self.turn_link(),
                Some(client) if !self.one_in(4) => self.advance(&client),
                _ => self.run_daemon(),
            }
        }
    }
}
