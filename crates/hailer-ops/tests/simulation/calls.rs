//! Phone calls. The script, the transcript and what follows are real; the line and whoever picks up are made up.

use std::collections::BTreeSet;
use std::fs::File;

use hailer_core::human::call::{
    Ending, Event, Moment, Move, Opening, Part, Purpose, Speech, Turn, next_move,
};
use hailer_core::{AgentName, Refusal, Timestamp};
use hailer_host::home::calls::CallFile;
use hailer_ops::human::calls::{CallView, Request};

use crate::actions::free_client;
use crate::audits::Books;
use crate::sim::{Sim, Tick};
use crate::workers::Worker;

const GREETING: &str = "please leave a message after the tone";

/// What is at the other end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Callee {
    Absent,
    Busy,
    Voicemail,
    Mute,
    Presses(char),
    Speaks,
}

pub struct Call {
    file: CallFile,
    callee: Callee,
    /// It has been asked something since it last answered.
    owes_reply: bool,
    _lock: File,
}

#[derive(Default)]
pub struct Calls {
    /// The pages for which the phone has rung.
    pages: BTreeSet<String>,
    /// What the human said, for whom, and when.
    spoken: Vec<(String, String, Tick)>,
    /// What agents that led a call were handed of it.
    given: BTreeSet<String>,
}

/// An agent starts a call, or takes its next step in one.
pub fn talk(sim: &Sim) -> Option<()> {
    let latest = sim.home.call_numbers().pop().and_then(|it| sim.home.call(it).unwrap());
    let leader =
        latest.filter(|it| it.transcript.ending().is_none()).map(|it| it.transcript.opening.by);
    let leads = |name: &AgentName| leader.as_ref().is_none_or(|by| by == name);
    let client = free_client(sim, |it| sim.holds_name(it) && leads(&it.name))?;
    let request = match leader {
        None => Request::Start("Shall I deploy"),
        Some(_) if sim.one_in(3) => Request::End(None),
        Some(_) => Request::Say(sim.one_in(2).then_some("And then")),
    };
    let hand_over = |view: &CallView| {
        let heard = view.entries.iter().filter_map(|it| match &it.entry.event {
            Event::Heard(turn) => Some(turn.text.clone()),
            _ => None,
        });
        sim.ledger.borrow_mut().calls.given.extend(heard);
        Ok(())
    };
    let refusals =
        ["human_present", "line_busy", "call_limit", "call_unanswered", "no_call", "paused"];
    sim.call(&refusals, |hailer| hailer.talk(&client.caller(), request, None, hand_over))
}

impl Sim {
    /// The phone rings for one call at a time, once for a page, and never while the human is present.
    pub fn ring_phone(&self, number: i64, opening: Opening, now: Timestamp) -> Result<(), Refusal> {
        use Callee::{Absent, Busy, Mute, Presses, Speaks, Voicemail};
        let going = self.workers.borrow().iter().any(|(_, it)| matches!(it, Worker::Call(_)));
        assert!(!going, "the phone rings during a call");
        self.human_is_away(*self.calls.borrow().last().unwrap());
        if let Purpose::Escalation { escalation: page, .. } = &opening.purpose {
            let is_first = self.ledger.borrow_mut().calls.pages.insert(page.clone());
            assert!(is_first, "the phone rings again for {page}");
        }
        let callees =
            [Absent, Busy, Voicemail, Mute, Presses('1'), Presses('2'), Speaks, Speaks, Speaks];
        let callee = self.pick(callees).unwrap();
        self.note(format_args!("call {number} for {}: {callee:?}", opening.by));
        self.met(if opening.purpose == Purpose::Talk { "agent calls" } else { "ladder calls" });
        let _lock = self.home.create_call(number, opening, now)?;
        let file = self.home.call(number)?.unwrap();
        let call = Call { file, callee, owes_reply: false, _lock };
        self.start_worker(10..500, Worker::Call(call.into()));
        Ok(())
    }

    /// One step of a call's process.
    pub fn conduct(&self, mut call: Box<Call>) {
        call.file.refresh().unwrap();
        let event = self.next_event(&mut call);
        let is_over = matches!(event, Some(Event::Ended { .. }));
        if let Some(event) = event {
            self.note(format_args!("call {}: {event:?}", call.file.number));
            call.file.add(event, self.now()).unwrap();
        }
        if !is_over {
            self.start_worker(300..1500, Worker::Call(call));
        }
    }

    fn next_event(&self, call: &mut Call) -> Option<Event> {
        let (transcript, now) = (&call.file.transcript, self.now());
        let end = |ending| Some(Event::Ended { ending, cause: None });
        let heard = |text| {
            Some(Event::Heard(Turn { text, began: now, ended: now, cut: false, recording: None }))
        };
        let next =
            next_move(transcript, Moment { now, speaking: None, talking: false }, &self.config);
        let is_ringing = transcript.answered_at().is_none();
        match (next, call.callee) {
            _ if transcript.events().all(|it| *it != Event::Dialled) => Some(Event::Dialled),
            (Move::HangUp(ending), _) => end(ending),
            (_, Callee::Busy) => end(Ending::Busy),
            (_, Callee::Absent) => None,
            _ if is_ringing => Some(Event::Answered),
            _ if self.fault(25) => end(Ending::HungUp),
            (Move::Say(part, text), _) => {
                call.owes_reply = matches!(part, Part::Summary | Part::Line | Part::Prompt);
                Some(Event::Said(Speech { part, text, began: now, ended: now, cut: false }))
            }
            _ if !std::mem::take(&mut call.owes_reply) => None,
            (_, Callee::Mute) => None,
            (_, Callee::Voicemail) => heard(GREETING.to_owned()),
            (_, Callee::Presses(key)) => Some(Event::Key { key }),
            // Once the clock has been set back, speech seems to come before the summary, and is no answer.
            (_, Callee::Speaks) if transcript.speeches().any(|it| it.ended > now) => None,
            (_, Callee::Speaks) => {
                let spoken = &mut self.ledger.borrow_mut().calls.spoken;
                let words = format!("try plan w{}x", spoken.len());
                spoken.push((words.clone(), transcript.opening.by.key().to_owned(), self.tick()));
                heard(words)
            }
        }
    }
}

/// What the human says is never lost or mailed twice, and what a machine says is never theirs.
pub fn spoken_words_arrive(books: &Books) {
    let (calls, ledger) = (&books.ledger.calls, books.ledger);
    let mailed = |words: &str| {
        books.messages().filter(|it| it.from.is_human() && it.text.contains(words)).count()
    };
    assert_eq!(mailed(GREETING), 0, "voicemail passed for the human");
    for (words, by, at) in &calls.spoken {
        let has_inbox = ledger.members_since(*at).any(|name| name.key() == by);
        assert!(mailed(words) <= 1, "{words:?} was mailed twice");
        assert!(
            mailed(words) == 1 || calls.given.contains(words) || !has_inbox,
            "{by} never got {words:?}"
        );
        if mailed(words) == 1 {
            books.sim.met("words mailed");
        }
    }
}
