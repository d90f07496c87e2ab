//! Whole calls against a scripted other end, in simulated time.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config as Runs, RngSeed};

use super::*;
use crate::time::at;
use crate::{Config, Timestamp};

const TICK: Duration = Duration::from_millis(250);
/// By this second the summary has been said, unless a greeting held it up.
const AFTER: u64 = 6;

#[derive(Debug, Clone)]
enum Deed {
    /// Words, and how many seconds they take.
    Say(&'static str, u64),
    Press(char),
    Beep,
    HangUp,
    Agent(Event),
}
use Deed::*;

fn escalation(question: bool, choices: &[&str]) -> Purpose {
    Purpose::Escalation {
        escalation: "p".into(),
        question,
        stub: None,
        choices: choices.iter().map(|&it| it.into()).collect(),
    }
}

fn opened(purpose: Purpose, opened_at: Timestamp) -> Transcript {
    let opening =
        Opening { by: "api".parse().unwrap(), purpose, text: "The deploy failed.".into() };
    Transcript { opened_at, opening, entries: Vec::new() }
}

/// Each deed begins at its second. All that hailer says takes four.
fn play(purpose: Purpose, deeds: &[(u64, Deed)]) -> Transcript {
    let (mut call, config) = (opened(purpose, at(0)), Config::default());
    call.entries.push(Entry { at: at(0), event: Event::Answered });
    let (mut now, mut speaking) = (at(0), None::<Speech>);
    while call.ending().is_none() {
        now += TICK;
        let mut events = Vec::from_iter(speaking.take_if(|it| it.ended <= now).map(Event::Said));
        let mut talking = false;
        for (second, deed) in deeds {
            let began = at(*second) + TICK;
            match deed {
                Say(text, length) => {
                    let ended = began + Duration::from_secs(*length);
                    let heard = ended + config.speech_silence;
                    talking |= (began..heard).contains(&now);
                    let text = (*text).to_owned();
                    let turn = Turn { text, began, ended, cut: false, recording: None };
                    events.extend((now == heard).then_some(Event::Heard(turn)));
                }
                _ if began != now => {}
                Press(key) => events.push(Event::Key { key: *key }),
                Beep => events.push(Event::Beep),
                HangUp => events.push(Event::Ended { ending: Ending::HungUp, cause: None }),
                Agent(event) => events.push(event.clone()),
            }
        }
        call.entries.extend(events.into_iter().map(|event| Entry { at: now, event }));
        let moment = Moment { now, speaking: speaking.as_ref().map(|it| it.part), talking };
        let event = match next_move(&call, moment, &config) {
            Move::Wait => None,
            Move::HangUp(ending) => Some(Event::Ended { ending, cause: None }),
            Move::Say(part, text) => {
                let ended = now + Duration::from_secs(4);
                let cut = speaking.replace(Speech { part, text, began: now, ended, cut: false });
                cut.map(|speech| Event::Said(Speech { ended: now, cut: true, ..speech }))
            }
        };
        call.entries.extend(event.map(|event| Entry { at: now, event }));
    }
    call
}

fn parts(call: &Transcript) -> Vec<Part> {
    call.speeches().map(|speech| speech.part).collect()
}

fn said(text: &str) -> Outcome {
    Outcome::Said { text: text.into(), cut: false }
}

fn cause(call: &Transcript) -> String {
    match call.outcome() {
        Outcome::Unanswered { cause } => cause,
        other => panic!("{other:?}"),
    }
}

#[test]
fn what_a_person_does_decides_the_outcome() {
    let ack = Outcome::Acknowledged;
    for (deeds, outcome) in [
        (vec![(2, Press('1'))], ack.clone()),
        (vec![(0, Say("Hello?", 1)), (9, Say("Okay, thanks.", 1))], ack.clone()),
        (
            vec![(AFTER, Say("Retry it.", 2)), (12, Say("Then stop.", 2))],
            said("Retry it. Then stop."),
        ),
        (vec![(AFTER, Say("Retry it.", 2)), (12, Say("Thanks, bye.", 1))], said("Retry it.")),
        (vec![(AFTER, Say("Okay.", 1)), (9, Say("Roll it back.", 4))], said("Roll it back.")),
        (vec![(AFTER, Say("Sorry, what?", 1)), (20, Say("Got it.", 1))], ack),
        (
            vec![(0, Say("a long and noisy hello", 6)), (15, Press('*')), (26, Say("Go.", 1))],
            said("Go."),
        ),
    ] {
        assert_eq!(play(escalation(false, &[]), &deeds).outcome(), outcome, "{deeds:?}");
    }
}

#[test]
fn a_question_takes_okay_as_its_answer_and_a_key_as_a_choice() {
    assert_eq!(play(escalation(true, &[]), &[(AFTER, Say("Yes.", 1))]).outcome(), said("Yes."));
    assert_eq!(play(escalation(true, &[]), &[(AFTER, Say("Later.", 1))]).outcome(), said("Later."));
    let call = play(escalation(true, &["ship", "wait"]), &[(12, Press('3'))]);
    assert_eq!(call.outcome(), Outcome::Chose { choice: "wait".into() });
    let spoken = play(escalation(true, &["ship", "wait"]), &[(12, Say("Two.", 1)), (14, Beep)]);
    assert_eq!(spoken.outcome(), Outcome::Chose { choice: "ship".into() });
    let prompt = &call.speeches().nth(1).unwrap().text;
    assert!(prompt.starts_with("For ship, press two. For wait, press three."), "{prompt}");
}

#[test]
fn a_number_picks_no_choice_that_was_not_read_out_with_it() {
    let sizes = || escalation(true, &["4", "8", "16"]);
    assert_eq!(play(sizes(), &[(12, Say("Four.", 1))]).outcome(), said("Four."));
    assert_eq!(play(sizes(), &[(12, Say("One.", 1))]).outcome(), said("One."));
    let pressed = play(sizes(), &[(12, Press('4'))]);
    assert!(cause(&pressed).contains("no answer was heard"));
    assert!(pressed.speeches().nth(1).unwrap().text.starts_with("The choices are 4, or 8, or 16."));

    let verdict = || escalation(true, &["Approve", "Deny"]);
    assert!(cause(&play(verdict(), &[(2, Press('2')), (3, HangUp)])).contains("no answer"));
    let corrected = play(verdict(), &[(2, Press('2')), (8, Press('3'))]);
    assert_eq!(corrected.outcome(), Outcome::Chose { choice: "Deny".into() });
    let waited = play(verdict(), &[(2, Press('3'))]);
    assert_eq!(waited.outcome(), corrected.outcome());
}

#[test]
fn silence_hears_the_summary_twice_and_acknowledges_nothing() {
    use Part::*;
    let call = play(escalation(false, &[]), &[]);
    assert_eq!(parts(&call), [Summary, Prompt, Summary, Prompt, Farewell]);
    assert!(cause(&call).contains("no answer was heard"));
    for deeds in [
        vec![(AFTER, HangUp)],
        vec![(0, Say("Okay.", 1))],
        vec![(5, Say("Press one to acknowledge or say your answer", 4))],
    ] {
        assert!(
            cause(&play(escalation(false, &[]), &deeds)).contains("no answer was heard"),
            "{deeds:?}"
        );
    }
}

#[test]
fn voicemail_gets_a_message_and_answers_nothing() {
    for deeds in [
        vec![(0, Say("Hallo, hier spricht der Anrufbeantworter", 6)), (10, Say("Okay.", 1))],
        vec![(0, Say("Sam", 1)), (3, Say("is not available.", 1)), (9, Say("Thank you.", 1))],
        vec![(0, Say("Sam", 1)), (3, Beep), (12, Say("Message saved.", 1))],
        vec![(AFTER, Say("It is Sam.", 1)), (9, Say("Leave a message, thanks.", 2))],
    ] {
        let call = play(escalation(false, &[]), &deeds);
        assert_eq!(cause(&call), "voicemail answered", "{deeds:?}");
        assert_eq!(parts(&call).last(), Some(&Part::Message), "{deeds:?}");
    }
}

#[test]
fn a_forgotten_call_hangs_up_and_keeps_what_its_agent_missed() {
    let asked = Agent(Event::Asked { text: "Shall I?".into() });
    let given = Agent(Event::Given { entries: 3 });
    let deeds = [(AFTER, Say("Why?", 1)), (9, given), (10, asked), (20, Say("Yes, do.", 1))];
    let call = play(Purpose::Talk, &deeds);
    assert_eq!(parts(&call), [Part::Summary, Part::Line, Part::Farewell]);
    assert_eq!(call.ending(), Some(Ending::Forgotten));
    assert_eq!(call.words_not_given(), Some(("Yes, do.".into(), false)));
}

#[test]
fn one_call_at_a_time_and_talk_leaves_the_ladder_its_calls() {
    let config = Config { call_per_hour: 2, ..Config::default() };
    let ended =
        |second| Transcript { opened_at: at(second), ..play(Purpose::Talk, &[(0, HangUp)]) };
    let earlier = [ended(0), ended(100), ended(200)];
    let admitted = |purpose, second| admit(&purpose, &earlier, &config, at(second));
    assert_eq!(admitted(Purpose::Talk, 300), Err(Wait::Limit { until: at(3700) }));
    assert_eq!(admitted(Purpose::Talk, 3700), Ok(()));
    assert_eq!(admitted(escalation(false, &[]), 300), Ok(()));
    let open = [opened(Purpose::Talk, at(0))];
    assert_eq!(admit(&Purpose::Test, &open, &config, at(1)), Err(Wait::Busy { by: "api".into() }));
}

fn any_deed() -> impl Strategy<Value = (u64, Deed)> {
    let texts = vec!["Okay.", "Retry it.", "What?", "Leave a message.", "um"];
    let deed = prop_oneof![
        5 => (prop::sample::select(texts), 1..7u64).prop_map(|(text, length)| Say(text, length)),
        1 => prop::sample::select(vec!['1', '5', '*']).prop_map(Press),
        1 => Just(Beep),
        1 => Just(HangUp),
    ];
    (0..40u64, deed)
}

proptest! {
    #![proptest_config(Runs { cases: 96, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Runs::default() })]

    #[test]
    fn every_call_ends_and_no_answer_is_made_up(deeds in prop::collection::vec(any_deed(), 0..6)) {
        let call = play(escalation(false, &[]), &deeds);
        prop_assert_ne!(call.ending(), Some(Ending::TooLong));
        let has = |wanted: &dyn Fn(&Event) -> bool| call.events().any(wanted);
        let heard = |text: &str| has(&|it| matches!(it, Event::Heard(turn) if turn.text == text));
        let pressed_one = has(&|it| *it == Event::Key { key: '1' });
        let is_person = has(&|it| matches!(it, Event::Key { .. })) || !heard("Leave a message.");
        let was_told = call.speeches().any(|it| it.part == Part::Summary && !it.cut);
        match call.outcome() {
            Outcome::Acknowledged => {
                prop_assert!(pressed_one || (heard("Okay.") && was_told && is_person));
            }
            Outcome::Said { .. } => prop_assert!(was_told && is_person),
            Outcome::Unanswered { .. } => prop_assert!(!pressed_one),
            Outcome::Chose { .. } => prop_assert!(false, "there were no choices"),
        }
    }
}
