//! What hailer does next in a call.

use std::time::Duration;

use super::phrases::DIGITS;
use super::reading::LONGEST_GREETING;
use super::{Ending, Event, Part, Purpose, Reading, Transcript, speakable};
use crate::human::answer::are_numbered;
use crate::time::between;
use crate::{Config, Timestamp};

/// The time to bring a phone to one's ear, and for its sound to get through.
const SETTLING: Duration = Duration::from_secs(1);
const MOST_SUMMARIES: usize = 4;

/// What is going on that the transcript does not hold yet.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: Timestamp,
    pub speaking: Option<Part>,
    /// The other end is in the middle of a turn.
    pub talking: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Move {
    Wait,
    /// It cuts off whatever is being said.
    Say(Part, String),
    HangUp(Ending),
}

fn farewell(text: &str) -> Move {
    Move::Say(Part::Farewell, text.to_owned())
}

pub fn next_move(call: &Transcript, moment: Moment, config: &Config) -> Move {
    let Moment { now, speaking, talking } = moment;
    let end_asked = call.events().any(|event| *event == Event::EndAsked);
    let Some(answered) = call.answered_at() else {
        return match call.since(now, |event| *event == Event::Dialled) {
            _ if end_asked => Move::HangUp(Ending::Finished),
            rung if rung >= config.call_ring => Move::HangUp(Ending::NoAnswer),
            _ => Move::Wait,
        };
    };
    let (length, is_talk) = (between(answered, now), call.opening.purpose == Purpose::Talk);
    if length >= config.call_longest {
        return Move::HangUp(Ending::TooLong);
    }
    if end_asked && !is_talk {
        return Move::HangUp(Ending::Finished);
    }
    let last = call.speeches().next_back().map(|speech| speech.part);
    if last == Some(Part::Farewell) {
        let ending = if is_talk { Ending::Forgotten } else { Ending::Finished };
        return if talking { Move::Wait } else { Move::HangUp(ending) };
    }
    let greeted = length >= SETTLING && (!talking || length >= LONGEST_GREETING);
    if last.is_none() && speaking.is_none() && !greeted {
        Move::Wait
    } else if is_talk {
        follow_agent(call, moment, end_asked, config)
    } else {
        lead(call, moment, config)
    }
}

fn follow_agent(call: &Transcript, moment: Moment, end_asked: bool, config: &Config) -> Move {
    let is_first = call.speeches().next().is_none();
    let by_agent = |event: &Event| {
        matches!(
            event,
            Event::Answered | Event::Asked { .. } | Event::Given { .. } | Event::Said(_)
        )
    };
    match call.unsaid() {
        _ if moment.speaking.is_some() => Move::Wait,
        Some(text) if is_first => Move::Say(Part::Summary, text.to_owned()),
        Some(_) if moment.talking && !end_asked => Move::Wait,
        Some(text) => Move::Say(Part::Line, text.to_owned()),
        None if end_asked => Move::HangUp(Ending::Finished),
        None if !moment.talking && call.since(moment.now, by_agent) >= config.call_forgotten => {
            farewell("The agent has gone quiet, so I am hanging up. It will get what you said.")
        }
        None => Move::Wait,
    }
}

/// The call with no agent awake.
fn lead(call: &Transcript, moment: Moment, config: &Config) -> Move {
    let reading = call.read();
    if moment.speaking == Some(Part::Farewell) {
        return Move::Wait;
    }
    if let Some(choice) = &reading.choice {
        return farewell(&format!("You chose {}. Goodbye.", speakable(choice)));
    }
    if !moment.talking {
        match (reading.words.is_empty(), reading.acknowledged, reading.complete) {
            (true, true, _) => return farewell("Acknowledged. Goodbye."),
            (false, _, true) => return farewell("I will pass that on. Goodbye."),
            _ => {}
        }
    }
    let said_at = |part: Part| {
        call.entries.iter().rposition(|it| matches!(&it.event, Event::Said(s) if s.part == part))
    };
    let summary = || Move::Say(Part::Summary, call.opening.text.clone());
    match (moment.speaking, said_at(Part::Summary)) {
        (Some(Part::Prompt), _) if moment.talking || reading.words.is_empty() => return Move::Wait,
        (Some(Part::Prompt), _) => {}
        (Some(_), _) => return Move::Wait,
        (None, None) => return summary(),
        (None, _) if moment.talking => return Move::Wait,
        (None, _) => {}
    }
    let quiet = call.since(moment.now, |event| {
        matches!(event, Event::Said(_) | Event::Heard(_) | Event::Key { .. } | Event::Beep)
    });
    if let Some((place, _)) = reading.words.last() {
        return if said_at(Part::ReadBack) < Some(*place) {
            Move::Say(Part::ReadBack, format!("I heard: {}", super::summary(&reading.text())))
        } else if quiet >= config.call_more {
            farewell("I will pass that on. Goodbye.")
        } else {
            Move::Wait
        };
    }
    if reading.machine {
        return match said_at(Part::Message) {
            None if quiet >= SETTLING => Move::Say(
                Part::Message,
                format!(
                    "{} If you are there, press one to acknowledge, or star to answer.",
                    call.opening.text
                ),
            ),
            Some(_) if quiet >= config.call_listen => Move::HangUp(Ending::Finished),
            _ => Move::Wait,
        };
    }
    let summaries = call.speeches().filter(|speech| speech.part == Part::Summary).count();
    let unprompted = said_at(Part::Summary).max(reading.recordings.last().map(|(place, _)| *place));
    if reading.again > said_at(Part::Summary) && summaries < MOST_SUMMARIES {
        summary()
    } else if said_at(Part::Prompt) < unprompted {
        Move::Say(Part::Prompt, prompt(call, &reading))
    } else if quiet < config.call_listen {
        Move::Wait
    } else if summaries < 2 {
        summary()
    } else {
        farewell("I heard no answer. Goodbye.")
    }
}

fn prompt(call: &Transcript, reading: &Reading) -> String {
    let mut text = String::new();
    if !reading.recordings.is_empty() {
        text += "I cannot make out speech now. ";
    }
    match &call.opening.purpose {
        Purpose::Escalation { choices, .. } if are_numbered(choices) => {
            for (digit, choice) in DIGITS[1..].iter().zip(choices) {
                text += &format!("For {}, press {digit}. ", speakable(choice));
            }
        }
        Purpose::Escalation { choices, .. } => {
            let choices: Vec<_> = choices.iter().map(|choice| speakable(choice)).collect();
            text += &format!("The choices are {}. ", choices.join(", or "));
        }
        _ => {}
    }
    let or_speak = if call.deafness().is_none() { ", or say your answer" } else { "" };
    format!("{text}Press one to acknowledge{or_speak}.")
}
