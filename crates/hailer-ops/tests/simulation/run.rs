//! One run: a storm of faults, a calm in which all must settle, and the reckoning.

use std::time::Duration;

use hailer_core::AgentName;
use hailer_core::hook::Prompt;
use hailer_core::time::between;

use crate::actions::{self, ACTIONS};
use crate::audits::{ALWAYS, AT_THE_END, ONCE_SETTLED, audit};
use crate::client::{Conduct, Temper};
use crate::invariants;
use crate::mail::{human, script};
use crate::sim::{NAMES, Sim, Tick, secs};
use crate::{runs, teams};

const STORM_ACTIONS: usize = 120;
const AUDIT_EVERY: usize = 20;
/// Far longer than three holds and a followed delivery take.
const LONGEST_CALM: Duration = secs(2 * 3600);
const MOST_STEPS: usize = 4000;
const DEEPEST: usize = 3;

impl Sim {
    pub fn run(&self) {
        let names = NAMES.map(|name| name.parse::<AgentName>().unwrap());
        actions::daemon_up(self);
        for name in &names {
            actions::register(self, name);
        }
        runs::teammate_joins(self);
        runs::wake_on(self);
        self.storm();
        self.note("the faults stop");
        actions::daemon_up(self);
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
        names.iter().for_each(|name| self.drain(name));
        runs::TEAMMATES.iter().for_each(|name| self.drain(&name.parse().unwrap()));
        self.read_as(&AgentName::human(), &human());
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

    fn settle(&self) {
        let at_rest = self.pass_time(self.tick() + LONGEST_CALM);
        assert!(
            at_rest,
            "agents or timers are still at work {LONGEST_CALM:?} after the last fault"
        );
        audit(self, &[ALWAYS, ONCE_SETTLED]);
    }

    /// Whatever has gone before, fresh mail reaches each live holder of a name once its route works.
    fn probe(&self) {
        self.note("each live agent is probed");
        let mut clients = self.free_clients();
        clients.retain(|client| self.holds_name(client));
        for client in &clients {
            client.temper.set(Temper::Silent);
            client.routes.set([Conduct::Works; 2]);
            actions::lift(self, &client.name);
            // One that resumed and lost its start hook has shown no sign of life; its next prompt is one.
            let agent = self.inspect(|tx| tx.agent_named(&client.name)).unwrap();
            let binding = self.inspect(|tx| tx.binding(agent.id)).unwrap();
            if binding.ended_at.is_some() || binding.session.process != client.session().process {
                self.start_turn(client, Prompt::Other);
            }
        }
        for client in &clients {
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

    /// Lets the clients and the daemon do all that falls due by `end`. True if nothing is left after that.
    fn pass_time(&self, end: Tick) -> bool {
        for _ in 0..MOST_STEPS {
            let clients = self.free_clients().into_iter().filter_map(|c| Some((c.due()?, Some(c))));
            let daemon = self.daemon_due().map(|due| (due, None));
            let worker = self.workers_due();
            let all = clients.chain(daemon).chain(worker.map(|due| (due, None)));
            let Some((due, client)) = all.min_by_key(|(due, _)| *due) else {
                return true;
            };
            if due > end {
                return false;
            }
            self.clock.elapsed.update(|elapsed| elapsed.max(due));
            match client {
                Some(client) => self.advance(&client),
                None if worker == Some(due) => self.advance_worker(),
                None => self.run_daemon(),
            }
        }
        panic!(
            "{MOST_STEPS} steps have not brought rest: a loop of agents or of timers has no end"
        );
    }

    fn daemon_due(&self) -> Option<Tick> {
        self.daemon.borrow().as_ref().filter(|_| !teams::is_paused(self))?;
        let now = self.now();
        let timer = *self.inspect(|tx| tx.timers(now)).first()?;
        Some(self.tick() + between(now, timer.due_at))
    }

    fn run_daemon(&self) {
        if self.daemon.borrow().is_none() || self.daemon_at_work.replace(true) {
            return;
        }
        let began = self.tick();
        let chores = self.call(&[], |hailer| hailer.run_due().map(|_| hailer.take_chores()));
        for chore in chores.unwrap_or_default() {
            self.person.chore_began.set(self.steady());
            if self.call(&[], |hailer| hailer.do_chore(chore)).is_none() {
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
                Some(client) if !self.one_in(4) => self.advance(&client),
                _ => self.run_daemon(),
            }
        }
    }
}
