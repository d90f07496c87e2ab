//! Listens to the other end in the file that baresip is writing.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hailer_core::human::call::Turn;
use hailer_core::{Config, Timestamp};

use crate::speech::{Audio, Ear, Sound, Utterance};

const HEAD: usize = 44;
/// A phone may send nothing while its owner is silent. A gap longer than this is that, and not jitter.
const GAP: Duration = Duration::from_millis(500);

pub enum Heard {
    /// The turn has no text yet.
    Turn(Audio, Turn),
    Beep,
}

pub struct Tap {
    pub path: PathBuf,
    rate: u32,
    file: File,
    place: u64,
    ear: Ear,
    last_sound: Instant,
    /// The last sound to arrive was the middle of a word.
    broke_off: bool,
}

impl Tap {
    /// `None` until the file has its head.
    pub fn open(path: PathBuf, config: &Config) -> Option<Self> {
        let (file, mut head) = (File::open(&path).ok()?, [0; HEAD]);
        file.read_exact_at(&mut head, 0).ok()?;
        let rate = u32::from_le_bytes([head[24], head[25], head[26], head[27]]);
        (8000..=48_000).contains(&rate).then(|| Self {
            path,
            rate,
            file,
            place: HEAD as u64,
            ear: Ear::new(rate, config.speech_level, config.speech_silence),
            last_sound: Instant::now(),
            broke_off: false,
        })
    }

    pub fn is_in_turn(&self) -> bool {
        self.ear.is_in_turn()
    }

    /// Leaves out what has come so far.
    pub fn skip(&mut self) {
        self.read();
    }

    fn read(&mut self) -> Vec<i16> {
        let size = self.file.metadata().map_or(0, |it| it.len());
        let mut bytes = vec![0; (size.saturating_sub(self.place) & !1) as usize];
        if self.file.read_exact_at(&mut bytes, self.place).is_err() {
            return Vec::new();
        }
        self.place += bytes.len() as u64;
        bytes.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)).collect()
    }

    /// What has ended since the last time.
    pub fn listen(&mut self) -> Vec<Heard> {
        let (samples, now, gap) = (self.read(), Timestamp::now(), self.last_sound.elapsed());
        if samples.is_empty() && gap < GAP {
            return Vec::new();
        }
        self.last_sound = Instant::now();
        let (sounds, cut) = if samples.is_empty() {
            (self.ear.hear(&vec![0; (gap * self.rate).as_secs() as usize]), self.broke_off)
        } else {
            let sounds = self.ear.hear(&samples);
            self.broke_off = self.ear.is_in_word();
            (sounds, false)
        };
        let heard = |sound| match sound {
            Sound::Turn(utterance) => turn(utterance, now, cut),
            Sound::Beep => Heard::Beep,
        };
        sounds.into_iter().map(heard).collect()
    }

    /// The rest, with the turn that was going on.
    pub fn finish(mut self) -> Vec<Heard> {
        let mut heard = self.listen();
        heard.extend(self.ear.finish().map(|it| turn(it, Timestamp::now(), self.broke_off)));
        heard
    }
}

fn turn(utterance: Utterance, now: Timestamp, cut: bool) -> Heard {
    let (began, ended) = (now - utterance.began, now - utterance.ended);
    Heard::Turn(utterance.audio, Turn { text: String::new(), began, ended, cut, recording: None })
}
