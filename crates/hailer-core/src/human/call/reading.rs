//! What the other end meant, and whether it was a person at all.

use std::time::Duration;

use serde::Serialize;

use super::{Event, Part, Purpose, Transcript, Turn, phrases};
use crate::human::answer::are_numbered;
use crate::time::between;

/// A turn that begins this soon after the answer is a greeting.
const PICKING_UP: Duration = Duration::from_millis(2500);
/// A person's greeting is shorter than this, and a recorded one seldom is.
pub(super) const LONGEST_GREETING: Duration = Duration::from_secs(4);
/// How long before the summary's end an answer may begin.
const EAGER: Duration = Duration::from_millis(700);

/// Places are those of the transcript's entries.
#[derive(Debug, Default)]
pub struct Reading {
    /// It seems to be voicemail, so speech is nobody's word. Any key shows that it is not.
    pub machine: bool,
    /// Greetings, echoes, voicemail and talk over the summary.
    pub ignored: Vec<usize>,
    pub(super) acknowledged: bool,
    pub(super) choice: Option<String>,
    /// What a key chose before the choices were being read out. It counts once they have been.
    early_choice: Option<String>,
    pub(super) words: Vec<(usize, Turn)>,
    /// The words were followed by an acknowledgement, so there are no more.
    pub(super) complete: bool,
    /// Where the summary was last asked for again.
    pub(super) again: Option<usize>,
    /// Turns that could not be transcribed.
    pub(super) recordings: Vec<(usize, String)>,
    pressed: bool,
}

/// What a call that hailer led came to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Acknowledged,
    Chose {
        choice: String,
    },
    /// Word for word. It is `cut` if the call ended in the middle.
    Said {
        text: String,
        cut: bool,
    },
    Unanswered {
        cause: String,
    },
}

impl Reading {
    fn press(&mut self, key: char, place: usize, choices: &[String]) {
        (self.pressed, self.machine) = (true, false);
        self.choose(key, place, choices);
    }

    fn choose(&mut self, key: char, place: usize, choices: &[String]) {
        let chosen = key.to_digit(10).and_then(|digit| choices.get(digit.checked_sub(2)? as usize));
        match (key, chosen) {
            ('1', _) => (self.acknowledged, self.complete) = (true, true),
            (_, Some(choice)) => self.choice = Some(choice.clone()),
            _ => self.again = Some(place),
        }
    }

    fn suspect(&mut self) {
        if !self.pressed {
            self.ignored.extend(self.words.drain(..).map(|(place, _)| place));
            (self.machine, self.acknowledged) = (true, false);
            (self.choice, self.again) = (None, None);
        }
    }

    fn take(&mut self, turn: &Turn, place: usize, is_question: bool) {
        let is_first = self.words.is_empty();
        if let Some(recording) = &turn.recording {
            self.recordings.push((place, recording.clone()));
        } else if phrases::is_puzzled(&turn.text) && is_first {
            self.again = Some(place);
        } else if phrases::acknowledges(&turn.text) && !turn.cut && !(is_question && is_first) {
            (self.acknowledged, self.complete) = (true, !is_first);
        } else if !phrases::is_filling(&turn.text) {
            self.words.push((place, turn.clone()));
            self.complete = false;
        }
    }

    pub(super) fn text(&self) -> String {
        self.words.iter().map(|(_, turn)| turn.text.as_str()).collect::<Vec<_>>().join(" ")
    }
}

impl Transcript {
    /// Speech counts only once the summary has been said: what comes before cannot be an answer to it.
    pub fn read(&self) -> Reading {
        let mut reading = Reading::default();
        let Some(answered) = self.answered_at() else {
            return reading;
        };
        let (is_question, choices) = match &self.opening.purpose {
            Purpose::Escalation { question, choices, .. } if are_numbered(choices) => {
                (*question, choices.as_slice())
            }
            Purpose::Escalation { question, .. } => (*question, &[][..]),
            Purpose::Talk => (true, &[][..]),
            Purpose::Test => (false, &[][..]),
        };
        let told = self.speeches().find(|speech| speech.part == Part::Summary && !speech.cut);
        let (mut is_told, mut are_read_out) = (false, false);
        for (place, event) in self.events().enumerate() {
            match event {
                Event::Key { key } => {
                    reading.press(*key, place, choices);
                    if !is_told {
                        reading.early_choice =
                            reading.choice.take().or(reading.early_choice.take());
                    }
                }
                Event::Said(speech) if !speech.cut => {
                    is_told |= speech.part == Part::Summary;
                    are_read_out |= speech.part == Part::Prompt;
                }
                // A network may sound a tone when a person hangs up.
                Event::Beep
                    if reading.words.is_empty()
                        && !reading.acknowledged
                        && reading.choice.is_none() =>
                {
                    reading.suspect();
                }
                Event::Heard(turn) if self.is_echo(turn) => reading.ignored.push(place),
                Event::Heard(turn) => {
                    let early = told.is_none_or(|told| between(turn.began, told.ended) > EAGER);
                    let recites = early
                        && between(answered, turn.began) < PICKING_UP
                        && between(turn.began, turn.ended) > LONGEST_GREETING;
                    if recites || phrases::is_voicemail(&turn.text, early) {
                        reading.suspect();
                    }
                    if early || reading.machine {
                        reading.ignored.push(place);
                    } else if let Some(key) =
                        phrases::digit(&turn.text).filter(|_| !choices.is_empty())
                    {
                        reading.choose(key, place, choices);
                    } else {
                        reading.take(turn, place, is_question);
                    }
                }
                _ => {}
            }
        }
        if are_read_out && reading.words.is_empty() && !reading.acknowledged {
            reading.choice = reading.choice.take().or(reading.early_choice.take());
        }
        reading
    }

    fn is_echo(&self, turn: &Turn) -> bool {
        let during = self.speeches().filter(|it| it.began < turn.ended && turn.began < it.ended);
        let said = during.map(|speech| speech.text.as_str()).collect::<Vec<_>>().join(" ");
        phrases::echoes(&turn.text, &said)
    }

    pub fn outcome(&self) -> Outcome {
        let reading = self.read();
        if let Some(choice) = reading.choice {
            return Outcome::Chose { choice };
        }
        if let Some((_, last)) = reading.words.last() {
            return Outcome::Said { text: reading.text(), cut: last.cut };
        }
        if reading.acknowledged {
            return Outcome::Acknowledged;
        }
        let ended = self.how_it_ended().unwrap_or_else(|| "the call goes on".to_owned());
        let cause = match (self.answered_at(), reading.recordings.as_slice()) {
            (None, _) => ended,
            _ if reading.machine => "voicemail answered".to_owned(),
            (_, []) => format!("it was picked up, but no answer was heard; {ended}"),
            (_, kept) => format!(
                "an answer could not be transcribed ({}); its sound is in {}",
                self.deafness().unwrap_or("no cause is known"),
                crate::text::list(kept.iter().map(|(_, file)| file)),
            ),
        };
        Outcome::Unanswered { cause }
    }

    /// The person's words that the leading agent was never handed, and whether they broke off.
    pub fn words_not_given(&self) -> Option<(String, bool)> {
        let (reading, given) = (self.read(), self.given());
        let fresh = self.events().enumerate().skip(given);
        let mut cut = false;
        let words: Vec<String> = fresh
            .filter_map(|(place, event)| match event {
                Event::Heard(turn) if !reading.ignored.contains(&place) => {
                    cut = turn.cut;
                    let kept = |file| format!("(not transcribed; the sound is in {file})");
                    Some(turn.recording.as_ref().map_or_else(|| turn.text.clone(), kept))
                }
                Event::Key { key } => Some(format!("(pressed {key})")),
                _ => None,
            })
            .collect();
        (!words.is_empty()).then(|| (words.join(" "), cut))
    }
}
