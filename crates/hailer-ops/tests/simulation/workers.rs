//! hailer's own long-lived processes. Any of them may be killed between two of its steps.

use hailer_host::headless::RunRequest;
use hailer_ops::workers::runs::{Claim, Teammate};

use crate::calls::Call;
use crate::sim::{Sim, Tick};
use crate::supervision::Restart;

/// A process, and when it next acts.
pub type Due = (Tick, Worker);

pub enum Worker {
    Teammate(Teammate),
    /// A runner that has yet to collect, and its wake in the ledger.
    Starting(RunRequest, Tick),
    /// A runner, and the hand-overs of its run.
    Keeping(Box<Claim>, Vec<usize>),
    DeferredAction(Restart),
    Call(Box<Call>),
}

pub fn take(sim: &Sim, fits: impl Fn(&Worker) -> bool) -> Option<Worker> {
    let places = (0..sim.workers.borrow().len()).filter(|&it| fits(&sim.workers.borrow()[it].1));
    sim.pick(places).map(|place| sim.workers.borrow_mut().remove(place).1)
}

pub fn kill(sim: &Sim) -> Option<()> {
    take(sim, |worker| !matches!(worker, Worker::Teammate(_))).map(drop)
}

impl Sim {
    pub fn start_worker(&self, millis: std::ops::Range<u64>, worker: Worker) {
        let due = self.tick() + self.millis(millis);
        self.workers.borrow_mut().push((due, worker));
    }

    pub fn workers_due(&self) -> Option<Tick> {
        self.workers.borrow().iter().map(|(due, _)| *due).min()
    }

    /// Lets the worker that is due first act. One that crashes is gone, and its FIFO with it.
    pub fn advance_worker(&self) {
        let Some(due) = self.workers_due() else { return };
        let place = self.workers.borrow().iter().position(|(at, _)| *at == due).unwrap();
        let (_, worker) = self.workers.borrow_mut().remove(place);
        match worker {
            Worker::Teammate(teammate) => self.attend(teammate),
            Worker::Starting(run_request, wake) => self.collect(run_request, wake),
            Worker::Keeping(claim, handed) => self.finish(&claim, &handed),
            Worker::DeferredAction(restart) => self.restart(&restart),
            Worker::Call(call) => self.conduct(call),
        }
    }
}
