//! The human: their keyboard, their phone, what climbs their ladder, and what must hold of it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Weak;
use std::time::Duration;

use hailer_core::human::answer::{Response, with_choices};
use hailer_core::human::call::Opening;
use hailer_core::human::escalation::{Matter, Rung};
use hailer_core::human::presence::{Reading, Sign};
use hailer_core::human::push::{Answers, Push, PushToken, Reply, Stub};
use hailer_core::human::watchdog::CheckResult;
use hailer_core::{AgentName, Config, ErrorCode, Kind, MessageId, Priority, Refusal, Timestamp};
use hailer_host::home::Home;
use hailer_ops::human::watchdog::{Orders, Target};
use hailer_reach::{Failure, Hear, Notifier, Reach, Slot};

use crate::actions::any_sender;
use crate::mail::human;
use crate::sim::{Sim, Tick, secs};
use crate::world::Outside;

const CHOICES: [&str; 2] = ["left", "right"];

/// Times are by a clock that jumps forward but not back.
#[derive(Default)]
pub struct Person {
    keys: RefCell<Vec<(Tick, Duration)>>,
    /// When the daemon began the slow job that it is at, and how often it has died in one.
    pub slow_job_began: Cell<Duration>,
    pub crashes: Cell<usize>,
    pages: RefCell<BTreeMap<MessageId, Told>>,
    pushes: RefCell<Vec<Push>>,
    replies: RefCell<Vec<Reply>>,
}

/// What the human has had of one page.
#[derive(Default)]
struct Told {
    shown: Vec<Duration>,
    /// With each push, the number of crashes before it.
    pushed: Vec<usize>,
    acknowledged: Option<Duration>,
}

impl Sim {
    pub fn steady(&self) -> Duration {
        self.tick() + self.clock.forward.get()
    }

    pub fn keyboards(&self) -> Vec<Reading> {
        let idle = self.steady() - self.person.keys.borrow().last().copied().unwrap_or_default().1;
        vec![Reading::new("keys", Sign::Input(self.now() - idle))]
    }

    pub fn finding(&self) -> CheckResult {
        let findings = [CheckResult::NeedsHuman("red".into()), CheckResult::Broken("hung".into())];
        self.pick(findings).filter(|_| self.one_in(3)).unwrap_or(CheckResult::NotYet)
    }

    /// A key that came after the call `began` may have been missed.
    pub fn human_is_away(&self, began: Tick) {
        let keys = self.person.keys.borrow();
        let (_, key) = keys.iter().rev().find(|(at, _)| *at < began).copied().unwrap_or_default();
        assert!(self.steady() - key >= self.config.presence_away, "the human is present");
    }

    /// Nobody present is paged, no rung is skipped, and nothing pages twice or after its acknowledgement.
    fn take_push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let (person, now) = (&self.person, self.steady());
        let (began, mut pages) = (person.slow_job_began.get(), person.pages.borrow_mut());
        if !push.escalations.is_empty() {
            self.human_is_away(*self.calls.borrow().last().unwrap());
        }
        for id in &push.escalations {
            let told = pages.get(id).unwrap_or_else(|| panic!("{id} was pushed and never shown"));
            let warned =
                told.shown.iter().skip(1).any(|&at| now - at >= self.config.ladder_confirm);
            assert!(warned, "{id} was pushed with no warning, or too soon after it");
            assert!(
                told.acknowledged.is_none_or(|at| at > began),
                "{id} was pushed though acknowledged"
            );
            assert!(!told.pushed.contains(&person.crashes.get()), "{id} was pushed twice");
        }
        if self.fault(3) {
            self.met("push failed");
            return Err(if self.one_in(3) {
                Failure::lasting("refused")
            } else {
                Failure::passing("down")
            });
        }
        self.met(if push.escalations.len() > 1 { "push of several" } else { "push" });
        push.escalations
            .iter()
            .for_each(|id| pages.entry(id.clone()).or_default().pushed.push(person.crashes.get()));
        person.pushes.borrow_mut().push(push.clone());
        Ok(None)
    }
}

/// The human's screen and two notifiers, which lead to one phone.
pub struct Ways(pub Weak<Sim>);

impl Reach for Ways {
    fn notifiers(&self, _: &Home, _: &Config) -> Vec<Slot> {
        let slot = |key: &str| Slot {
            may_allow: false,
            label: key.into(),
            key: key.into(),
            notifier: Ok(Box::new(Ways(self.0.clone()))),
        };
        vec![slot("a"), slot("b")]
    }

    fn screens(&self, _: &Home) -> Vec<&'static str> {
        Vec::new()
    }

    fn show(&self, _: &Home, push: &Push) -> Vec<&'static str> {
        Outside(self.0.clone()).answer(|sim| {
            let mut pages = sim.person.pages.borrow_mut();
            push.escalations
                .iter()
                .for_each(|id| pages.entry(id.clone()).or_default().shown.push(sim.steady()));
            Vec::new()
        })
    }

    fn can_call(&self, _: &Home, _: &Config) -> Result<Option<Refusal>, Refusal> {
        let is_broken = Outside(self.0.clone()).answer(|sim| sim.fault(8));
        if is_broken {
            Err(Refusal::new(ErrorCode::NoCall, "the line is out of order"))
        } else {
            Ok(None)
        }
    }

    fn open_call(
        &self,
        _: &Home,
        number: i64,
        opening: Opening,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        Outside(self.0.clone()).answer(|sim| sim.ring_phone(number, opening, now))
    }
}

impl Notifier for Ways {
    fn label(&self) -> String {
        String::new()
    }

    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        Outside(self.0.clone()).answer(|sim| sim.take_push(push))
    }

    fn answers(&self) -> Answers {
        Answers::Words
    }

    /// Gives every reply again each time, as ntfy does.
    fn listen(&self, _: Timestamp, _: &[PushToken], hear: Hear) -> Result<Duration, Failure> {
        let replies = Outside(self.0.clone()).answer(|sim| sim.person.replies.borrow().clone());
        let recent = replies.into_iter().enumerate().rev().take(3).rev();
        for (id, reply) in recent {
            hear(Some((&id.to_string(), reply)));
        }
        Ok(secs(6))
    }
}

pub fn press_key(sim: &Sim) -> Option<()> {
    sim.note("the human presses a key");
    sim.person.keys.borrow_mut().push((sim.tick(), sim.steady()));
    Some(())
}

pub fn write_to_human(sim: &Sim) -> Option<()> {
    let sent = sim.send(&any_sender(sim), |draft| {
        (draft.to, draft.priority) = (vec![AgentName::human()], *sim.pick(Priority::ALL).unwrap());
        if sim.one_in(2) {
            draft.kind = Kind::Question;
            draft.body = with_choices(draft.body.clone(), &CHOICES.map(Into::into)).unwrap();
        }
    });
    sent.map(drop)
}

/// Presses any button of a recent push, which may have been pressed before, or types an answer to it.
pub fn reply(sim: &Sim) -> Option<()> {
    let push = sim.pick(sim.person.pushes.borrow().iter().rev().take(2).cloned())?;
    let (secret, response) = Reply::decode(&sim.pick(&push.buttons)?.code).unwrap();
    let typed =
        Reply::Text { text: format!("{} 2", Stub::code_of(&push.escalations[0])), after: None };
    crate::watching::may_allow(sim);
    sim.note(format_args!("the human replies to {}", push.escalations[0]));
    sim.person.replies.borrow_mut().push(if sim.one_in(3) {
        typed
    } else {
        Reply::Button { secret, response }
    });
    Some(())
}

pub fn acknowledge(sim: &Sim) -> Option<()> {
    let seq = sim.pick(sim.inspect(|tx| tx.open_escalations()))?.0;
    let id = sim.inspect(|tx| tx.message(seq)).id;
    sim.note(format_args!("the human acknowledges {id}"));
    sim.call(&["page_closed"], |hailer| hailer.respond(&human(), &id, Response::Acknowledge))?;
    sim.person.pages.borrow_mut().entry(id).or_default().acknowledged.get_or_insert(sim.steady());
    Some(())
}

pub fn arm(sim: &Sim) -> Option<()> {
    let orders = Orders {
        task: Some("a job".into()),
        priority: sim.pick([Priority::Medium, Priority::Critical]),
        every: Some(secs(8)),
        target: Target { file: Some("done".into()), ..Target::default() },
    };
    let caller = any_sender(sim);
    sim.call(&["not_registered"], |hailer| hailer.arm(&caller, &orders)).map(drop)
}

/// A watchdog is checked for as long as it is armed, so nothing could settle otherwise.
pub fn disarm_all(sim: &Sim) {
    for dog in sim.call(&[], |hailer| hailer.watchdogs(false)).unwrap() {
        sim.call(&[], |hailer| hailer.disarm(&human(), &dog.id));
    }
}

/// Once all is at rest, each page has stopped for a reason, and only a push that arrived counts as one.
pub fn nobody_is_left_unaware(sim: &Sim) {
    for seq in 1..=sim.inspect(|tx| tx.last_seq()) {
        let Some(page) = sim.inspect(|tx| tx.escalation(seq)) else { continue };
        let id = sim.inspect(|tx| tx.message(seq)).id;
        let arrived =
            sim.person.pages.borrow().get(&id).is_some_and(|told| !told.pushed.is_empty());
        assert!(!page.is_under_way(), "{id} still climbs, with no timer: {page:?}");
        assert!(
            page.rung < Some(Rung::Push) || arrived || page.failure.is_some(),
            "{id} counts as told"
        );
        let thread = sim.inspect(|tx| tx.thread(&id));
        let answers: Vec<_> = thread
            .iter()
            .filter(|it| it.from.is_human() && it.reply_to.as_ref() == Some(&id))
            .collect();
        assert!(answers.len() <= 1, "{id} was answered twice");
        if let (Matter::Question, [answer]) = (page.matter, &answers[..]) {
            assert!(
                CHOICES.iter().any(|it| answer.text.ends_with(it))
                    || answer.text.contains("try plan")
            );
            assert!(answer.to.iter().all(|to| page.agent.as_ref() == Some(to)));
            sim.met("answer from the phone");
        }
        if page.rung == Some(Rung::Call) {
            sim.met("call rung");
        }
        if page.matter == Matter::Watchdog {
            sim.met("watchdog paged");
        }
    }
}
