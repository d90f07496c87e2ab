//! One phone call as words: it is given text to say, and gives back the events of a transcript.
//!
//! Sound goes in and out through files, so none is lost while a slow program speaks or listens.

mod tap;

use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use hailer_core::human::call::{Ending, Event, Part, Speech, Turn};
use hailer_core::text::excerpt;
use hailer_core::{Config, Refusal, Timestamp, refusal};
use hailer_host::home::Home;
use tap::{Heard, Tap};

use crate::sip::{Account, Report, Softphone};
use crate::speech::{Audio, Scribe, Voice};

const TICK: Duration = Duration::from_millis(20);
/// Time for the last sound of a sentence to get out, and for a breath before the next.
const BREATH: Duration = Duration::from_millis(250);

/// What a call needs of this machine.
pub struct Equipment {
    pub account: Account,
    pub voice: Voice,
    /// Without one, keys still work and the sound of each turn is kept.
    pub scribe: Result<Scribe, Refusal>,
}

impl Equipment {
    /// Finds all that a call needs, and runs none of it.
    pub fn find(home: &Home, config: &Config) -> Result<Self, Refusal> {
        let (account, models) = (Account::of(home, config)?, home.models_dir());
        crate::sip::find_stack(&account)?;
        let (voice, scribe) = (Voice::find(config, &models)?, Scribe::find(config, &models));
        Ok(Self { account, voice, scribe })
    }
}

pub struct Line {
    phone: Softphone,
    voice: Voice,
    clerk: Clerk,
    config: Config,
    /// The last thing spoken, since the summary may be said again.
    spoken: (String, Audio),
    speaking: Option<Speech>,
    /// When the file that is playing needs another after it.
    runs_low: Instant,
    answered: bool,
    tap: Option<Tap>,
    events: Vec<Event>,
}

impl Line {
    /// Speaks the first words to itself, so that a broken voice rings nobody, and then dials.
    pub fn dial(
        equipment: Equipment,
        config: &Config,
        first_words: &str,
        keep_as: &Path,
    ) -> Result<Self, Refusal> {
        let scratch = keep_as.parent().unwrap_or(keep_as);
        let audio = equipment.voice.speak(first_words, scratch)?;
        let mut phone = Softphone::start(&equipment.account, scratch, false)?;
        phone.dial(&equipment.account);
        let deaf = equipment.scribe.as_ref().err();
        let deaf = deaf.map(|why| Event::Deaf { cause: why.message.clone() });
        Ok(Self {
            runs_low: Instant::now() + phone.tail / 4,
            phone,
            voice: equipment.voice,
            clerk: Clerk { scribe: equipment.scribe, keep_as: keep_as.to_owned(), kept: 0 },
            config: config.clone(),
            spoken: (first_words.to_owned(), audio),
            speaking: None,
            answered: false,
            tap: None,
            events: deaf.into_iter().chain([Event::Dialled]).collect(),
        })
    }

    pub fn speaking(&self) -> Option<Part> {
        self.speaking.as_ref().map(|speech| speech.part)
    }

    pub fn is_talking(&self) -> bool {
        self.tap.as_ref().is_some_and(Tap::is_in_turn)
    }

    /// Begins to say the text, and cuts off whatever was being said.
    pub fn say(&mut self, part: Part, text: String) -> Result<(), Refusal> {
        if self.spoken.0 != text {
            self.spoken = (text.clone(), self.voice.speak(&text, self.phone.folder())?);
        }
        self.stop_speaking();
        let audio = self.spoken.1.clone();
        self.play(&audio)?;
        let began = Timestamp::now();
        self.speaking =
            Some(Speech { part, text, began, ended: began + audio.length(), cut: false });
        Ok(())
    }

    fn play(&mut self, audio: &Audio) -> Result<(), Refusal> {
        self.runs_low = Instant::now() + audio.length() + self.phone.tail / 4;
        self.phone
            .play(audio)
            .map_err(|error| refusal!(CallFailed, "the sound cannot be written: {error}"))
    }

    fn stop_speaking(&mut self) {
        let now = Timestamp::now();
        let speech = self.speaking.take();
        let speech =
            speech.map(|it| Speech { cut: now < it.ended, ended: it.ended.min(now), ..it });
        self.events.extend(speech.map(Event::Said));
    }

    /// Waits a moment, and returns what has happened. After an `Ended`, only [`Self::hang_up`] is left.
    pub fn poll(&mut self) -> Result<Vec<Event>, Refusal> {
        let mut wait = TICK;
        let ended = loop {
            let report = match self.phone.line(std::mem::take(&mut wait)) {
                Ok(line) => Report::of(&line),
                Err(RecvTimeoutError::Timeout) => break None,
                Err(RecvTimeoutError::Disconnected) => {
                    Some(Report::Closed(Ending::Dropped, Some("baresip has ended".into())))
                }
            };
            match report {
                Some(Report::Answered) if !self.answered => {
                    // What came before the answer is the network's ringing.
                    self.follow_recording();
                    self.tap.iter_mut().for_each(Tap::skip);
                    self.answered = true;
                    self.events.push(Event::Answered);
                }
                Some(Report::Key(key)) if self.answered => self.events.push(Event::Key { key }),
                Some(Report::Closed(ending, cause)) => {
                    break Some(Event::Ended { ending, cause: cause.map(|it| excerpt(&it, 200)) });
                }
                _ => {}
            }
        };
        if ended.is_none() {
            if self.speaking.as_ref().is_some_and(|it| it.ended + BREATH <= Timestamp::now()) {
                self.stop_speaking();
            }
            if self.answered && self.runs_low <= Instant::now() {
                self.play(&Audio::default())?;
            }
            // What has happened is given first, as transcribing takes a while.
            if self.answered && self.events.is_empty() {
                self.listen();
            }
        }
        Ok(self.events.drain(..).chain(ended).collect())
    }

    /// Goes on until it has caught up with the other end.
    fn listen(&mut self) {
        loop {
            self.follow_recording();
            let heard = self.tap.as_mut().map(Tap::listen).unwrap_or_default();
            if heard.is_empty() {
                return;
            }
            self.events.extend(heard.into_iter().flat_map(|it| self.clerk.events(it)));
        }
    }

    fn follow_recording(&mut self) {
        let current = self.tap.as_ref().map(|tap| &tap.path);
        let newer = self.phone.recording().filter(|path| Some(path) != current);
        if let Some(tap) = newer.and_then(|path| Tap::open(path, &self.config)) {
            let rest = self.tap.replace(tap).map(Tap::finish).unwrap_or_default();
            self.events.extend(rest.into_iter().flat_map(|it| self.clerk.events(it)));
        }
    }

    /// Ends the call and baresip, and then returns what was said and heard up to that moment.
    pub fn hang_up(mut self) -> Vec<Event> {
        self.stop_speaking();
        let rest = self.tap.take().map(Tap::finish).unwrap_or_default();
        drop(self.phone);
        self.events.extend(rest.into_iter().flat_map(|it| self.clerk.events(it)));
        self.events
    }
}

/// Writes down what was heard.
struct Clerk {
    scribe: Result<Scribe, Refusal>,
    /// The start of the path of each sound that is kept.
    keep_as: PathBuf,
    kept: u32,
}

impl Clerk {
    fn events(&mut self, heard: Heard) -> Vec<Event> {
        let Heard::Turn(audio, turn) = heard else {
            return vec![Event::Beep];
        };
        let scratch = self.keep_as.parent().unwrap_or(&self.keep_as);
        let scribe = self.scribe.as_ref().map_err(Refusal::clone);
        match scribe.and_then(|scribe| scribe.transcribe(&audio, scratch)) {
            Ok(text) if text.is_empty() => Vec::new(),
            Ok(text) => vec![Event::Heard(Turn { text, ..turn })],
            Err(fault) => {
                self.kept += 1;
                let path = self.keep_as.with_extension(format!("{}.wav", self.kept));
                let recording = Some(match audio.write(&path, Duration::ZERO) {
                    Ok(()) => path.display().to_string(),
                    Err(error) => format!("no file ({error})"),
                });
                vec![Event::Deaf { cause: fault.message }, Event::Heard(Turn { recording, ..turn })]
            }
        }
    }
}
