//! Teammates, names that wake on message, and the runners of their runs.

use std::rc::Rc;

use hailer_core::agent::role::Profile;
use hailer_core::worker::run::{Ending, RunState};
use hailer_core::{AgentName, Body, Kind, Message};
use hailer_host::clients::claude;
use hailer_host::headless::RunRequest;
use hailer_host::identity::Caller;
use hailer_ops::mail::send::Draft;
use hailer_ops::workers::runs::{Choice, Claim, Enlist, Teammate};
use hailer_store::AgentId;

use crate::actions::{any_sender, live_holder};
use crate::invariants;
use crate::mail::{human, script};
use crate::sim::{NAMES, Sim, Tick};
use crate::workers::{Worker, take};

pub const TEAMMATES: [&str; 2] = ["eve", "fay"];

fn role() -> Profile {
    Profile { role: Some("worker".parse().unwrap()), ..Profile::default() }
}

pub fn teammate_joins(sim: &Sim) -> Option<()> {
    let enlist = Enlist {
        team: "team".parse().unwrap(),
        name: sim.pick(TEAMMATES).map(|name| name.parse().unwrap()),
        profile: role(),
        choice: Choice {
            command: Some("work".into()),
            folder: Some("/".into()),
            ..Choice::default()
        },
        max_runs: sim.pick([1, 2]),
    };
    let (teammate, _) = sim.call(&["name_taken"], |hailer| hailer.enlist(&human(), &enlist))?;
    sim.note(format_args!("{} stands by", teammate.name));
    sim.start_worker(0..1, Worker::Teammate(teammate));
    Some(())
}

pub fn teammate_goes(sim: &Sim) -> Option<()> {
    let Worker::Teammate(teammate) = take(sim, |it| matches!(it, Worker::Teammate(_)))? else {
        return None;
    };
    sim.note(format_args!("{} goes", teammate.name));
    if sim.one_in(2) {
        sim.call(&[], |hailer| hailer.leave_post(&teammate));
    }
    Some(())
}

/// Whoever gets it, it is in no letter of the ledger; the audit of runs accounts for it.
pub fn role_mail(sim: &Sim) -> Option<()> {
    let (caller, draft) =
        (any_sender(sim), Draft { wanted: role(), ..Draft::new(Body::new(b"job").unwrap()) });
    let sent = sim.call(&["nobody_live"], |hailer| hailer.send(&caller, &draft))?;
    assert_eq!(sent.recipients.len(), 1, "a role picks exactly one");
    Some(())
}

pub fn wake_on(sim: &Sim) -> Option<()> {
    let name = sim.any_name();
    sim.inspect(|tx| tx.agent_named(&name))?;
    sim.note(format_args!("{name} wakes on message"));
    let choice =
        Choice { client: Some(claude::CLIENT), folder: Some("/".into()), ..Choice::default() };
    sim.call(&["unknown_agent"], |hailer| hailer.wake_on(&human(), &name, &choice)).map(drop)
}

pub fn cancel(sim: &Sim) -> Option<()> {
    let run = sim.pick(sim.inspect(|tx| tx.open_runs(None)))?;
    sim.call(&["run_ended"], |hailer| hailer.ask_to_cancel(&human(), run.id.as_str())).map(drop)
}

/// A teammate's heartbeat never rests, so they all leave when the faults stop.
pub fn disband(sim: &Sim) {
    while teammate_goes(sim).is_some() {}
    for name in NAMES.map(|name| name.parse::<AgentName>().unwrap()) {
        sim.call(&["unknown_agent"], |hailer| hailer.wake_off(&name));
    }
}

impl Sim {
    /// A ring by the run route, which counts against the budget like any other.
    pub fn start_runner(&self, run_request: RunRequest) -> Result<(), String> {
        if self.fault(15) {
            return Err("it cannot be started".to_owned());
        }
        let name = self.inspect(|tx| tx.agent(AgentId(run_request.agent))).name;
        invariants::wake_is_within_budget(self, &name);
        let wake = *self.ledger.borrow_mut().name(&name).wakes.last().unwrap();
        self.start_worker(1..400, Worker::Starting(run_request, wake));
        Ok(())
    }

    pub fn attend(&self, teammate: Teammate) {
        if let Some(pause) = self.call(&[], |hailer| hailer.attend(&teammate)).flatten() {
            let due = self.tick() + pause.min(self.millis(200..1500));
            self.workers.borrow_mut().push((due, Worker::Teammate(teammate)));
        }
    }

    pub fn collect(&self, run_request: RunRequest, wake: Tick) {
        let name = self.inspect(|tx| tx.agent(AgentId(run_request.agent))).name;
        let holder = live_holder(self, &name);
        let Some(claim) = self.call(&[], |hailer| hailer.claim_run(run_request)) else { return };
        let Some(claim) = claim else {
            return self.ledger.borrow_mut().name(&name).wakes.retain(|&at| at != wake);
        };
        let lives_on =
            holder.zip(live_holder(self, &name)).is_some_and(|(a, b)| Rc::ptr_eq(&a, &b));
        assert!(!lives_on, "a run is a second copy of the live {name}");
        let run = self.inspect(|tx| tx.run_with_id(&claim.run_spec.run)).unwrap();
        self.note(format_args!("run {} of {name} starts at depth {}", run.id, run.depth));
        assert!(run.depth <= self.config.runs_depth, "a chain of runs is too long");
        let open = self.inspect(|tx| tx.open_runs(None)).len();
        assert!(open <= self.config.runs_concurrent as usize, "{open} runs are going at once");
        self.met(if run.resumed { "run resumes" } else { "run starts afresh" });

        let own: Vec<Message> =
            self.inspect(|tx| run.mail.iter().map(|&seq| tx.message(seq)).collect());
        assert!(own.iter().all(|it| it.kind != Kind::Notice), "a notice starts a run");
        let all = if run.client.is_some() { self.messages_in(&claim.run_spec.input) } else { own };
        let handed = all.iter().map(|message| {
            let number = self.enter_handover(&name, message);
            // Whatever only rides along stays unread until the run has ended.
            self.ledger.borrow_mut().handovers[number].may_repeat =
                !run.mail.contains(&message.seq);
            number
        });
        let handed = handed.collect();
        self.start_worker(10..12_000, Worker::Keeping(claim.into(), handed));
    }

    pub fn finish(&self, claim: &Claim, handed: &[usize]) {
        let run_spec = &claim.run_spec;
        let ending = match self.pick(0..8).filter(|_| self.stormy.get()) {
            Some(0 | 1) => Ending::DiedAtStart("no start".to_owned()),
            Some(2) => Ending::Failed("no luck".to_owned()),
            Some(3) => Ending::TimedOut,
            _ => Ending::Answered("result".to_owned()),
        };
        self.note(format_args!("run {} ends: {ending:?}", run_spec.run));
        let started = !matches!(ending, Ending::DiedAtStart(_));
        for &number in handed {
            let handover = &mut self.ledger.borrow_mut().handovers[number];
            (handover.heard, handover.may_repeat) = (started, handover.may_repeat || !started);
        }
        if started && self.fault(2) {
            let (acting_as, run) = (Some(run_spec.name.clone()), Some(run_spec.run.clone()));
            self.send(&Caller { acting_as, run, ..script() }, |it| it.to = vec![self.any_name()]);
        }
        self.call(&[], |hailer| hailer.finish_run(claim, &ending, run_spec.resume.as_deref()));
    }
}

/// Every run has ended, no message was run twice, and each that is owed an answer has had one.
pub fn every_run_is_accounted_for(sim: &Sim, stored: &[&Message]) {
    let mut taken = std::collections::BTreeSet::new();
    for run in sim.inspect(|tx| tx.latest_runs(None, usize::MAX)) {
        assert_ne!(run.state, RunState::Running, "run {} has no end", run.id);
        sim.met(match run.state {
            RunState::Retried => "run retried",
            RunState::Interrupted => "run interrupted",
            _ => "run ended",
        });
        if run.state == RunState::Retried {
            continue;
        }
        let name = sim.inspect(|tx| tx.agent(run.agent)).name;
        for &seq in &run.mail {
            let by = Some(run.agent).filter(|_| run.client.is_some());
            assert!(taken.insert((seq, by)), "message {seq} was run twice");
        }
        for asked in stored.iter().filter(|message| run.answers.contains(&message.seq)) {
            let answers =
                |it: &&Message| it.from == name && it.reply_to.as_ref() == Some(&asked.id);
            assert!(stored.iter().any(answers), "run {} left {} unanswered", run.id, asked.id);
        }
    }
}
