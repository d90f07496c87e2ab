//! Cuts the other end's sound into turns, and notices a beep.
//!
//! Only sound with a voice in it becomes a turn. Whisper hears "Thank you." in noise, and that would acknowledge.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Audio, signal};

const FRAME: Duration = Duration::from_millis(20);
// These are counts of frames.
const ONSET: usize = 3;
const MARGIN: usize = 15;
const NOISE_WINDOW: usize = 150;
const BEEP: usize = 9;
/// Whisper takes 30 seconds at a time.
const LONGEST: usize = 1400;
/// In stretches of two frames.
const LEAST_VOICED: usize = 3;

#[derive(Debug)]
pub struct Utterance {
    pub audio: Audio,
    /// How long before the end of the sound that was last given.
    pub began: Duration,
    pub ended: Duration,
}

#[derive(Debug)]
pub enum Sound {
    Turn(Utterance),
    Beep,
}

pub struct Ear {
    rate: u32,
    least: f32,
    silence: usize,
    /// Less than a frame.
    rest: Vec<i16>,
    /// The turn so far, or else the margin that would come before one.
    kept: Vec<i16>,
    levels: VecDeque<f32>,
    loud_run: usize,
    /// The frames since the turn began, and since it was last loud.
    turn: Option<(usize, usize)>,
    tone: (f32, usize),
}

impl Ear {
    pub fn new(rate: u32, least: u32, silence: Duration) -> Self {
        Self {
            rate,
            least: least as f32,
            silence: (silence.div_duration_f32(FRAME) as usize).max(MARGIN),
            rest: Vec::new(),
            kept: Vec::new(),
            levels: VecDeque::new(),
            loud_run: 0,
            turn: None,
            tone: (0.0, 0),
        }
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// True if the last sound that it was given was in the middle of a word.
    pub fn is_in_word(&self) -> bool {
        self.turn.is_some_and(|(_, quiet)| quiet < ONSET)
    }

    fn frame_size(&self) -> usize {
        self.rate as usize / 50
    }

    pub fn hear(&mut self, samples: &[i16]) -> Vec<Sound> {
        self.rest.extend(samples);
        let whole = self.rest.len() - self.rest.len() % self.frame_size();
        let samples: Vec<_> = self.rest.drain(..whole).collect();
        let frames = samples.chunks(self.frame_size());
        let count = frames.len();
        let mut sounds = Vec::new();
        for (place, frame) in frames.enumerate() {
            let sound = signal::centred(frame);
            let level = signal::level(&sound);
            sounds.extend(self.beeps(&sound, level).then_some(Sound::Beep));
            self.kept.extend(frame);
            if self.ends_turn(level) {
                sounds.extend(self.take_turn(count - 1 - place).map(Sound::Turn));
            }
        }
        sounds
    }

    /// The turn that was going on when the sound ended.
    pub fn finish(&mut self) -> Option<Utterance> {
        self.take_turn(0)
    }

    fn beeps(&mut self, sound: &[f32], level: f32) -> bool {
        let pitch = (level > self.least).then(|| signal::tone(sound, self.rate)).flatten();
        self.tone = match pitch.filter(|hertz| (380.0..2500.0).contains(hertz)) {
            Some(hertz) if (hertz / self.tone.0 - 1.0).abs() < 0.02 => {
                (self.tone.0, self.tone.1 + 1)
            }
            Some(hertz) => (hertz, 1),
            None => (0.0, 0),
        };
        self.tone.1 == BEEP
    }

    fn ends_turn(&mut self, level: f32) -> bool {
        if self.levels.len() == NOISE_WINDOW {
            self.levels.pop_front();
        }
        self.levels.push_back(level);
        let noise = self.levels.iter().copied().fold(f32::MAX, f32::min);
        let loud = level > self.least.max(3.0 * noise);
        self.loud_run = if loud { self.loud_run + 1 } else { 0 };
        self.turn = match self.turn {
            Some((length, quiet)) => Some((length + 1, if loud { 0 } else { quiet + 1 })),
            None if self.loud_run >= ONSET => Some((ONSET, 0)),
            None => {
                let spare = self.kept.len().saturating_sub((MARGIN + ONSET) * self.frame_size());
                self.kept.drain(..spare);
                None
            }
        };
        self.turn.is_some_and(|(length, quiet)| quiet >= self.silence || length >= LONGEST)
    }

    /// `later` frames have been given after the one that ended it.
    fn take_turn(&mut self, later: usize) -> Option<Utterance> {
        let (length, quiet) = self.turn.take()?;
        let mut samples = std::mem::take(&mut self.kept);
        samples.truncate(samples.len() - quiet.saturating_sub(MARGIN) * self.frame_size());
        let stretches = samples.chunks_exact(2 * self.frame_size()).map(signal::centred);
        let mut voiced = stretches.filter(|sound| {
            signal::level(sound) > self.least
                && signal::is_voiced(sound, self.rate)
                && signal::tone(sound, self.rate).is_none_or(|hertz| hertz < 380.0)
        });
        voiced.nth(LEAST_VOICED - 1)?;
        Some(Utterance {
            audio: Audio::resampled(&samples, self.rate),
            began: FRAME * (later + length) as u32,
            ended: FRAME * (later + quiet) as u32,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    const RATE: u32 = 8000;

    fn sound(seconds: f32, value: impl FnMut(f32) -> f32) -> Vec<i16> {
        let times = (0..(seconds * RATE as f32) as u32).map(|at| at as f32 / RATE as f32);
        times.map(value).map(|it| it as i16).collect()
    }

    fn vowel(seconds: f32) -> Vec<i16> {
        sound(seconds, |time| (1..8).map(|n| 900.0 * (TAU * 130.0 * n as f32 * time).sin()).sum())
    }

    fn noise(seconds: f32, size: f32) -> Vec<i16> {
        let mut seed = 1u32;
        sound(seconds, |_| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            ((seed >> 16) as f32 / 32768.0 - 1.0) * size
        })
    }

    fn heard(parts: &[Vec<i16>]) -> Vec<Sound> {
        Ear::new(RATE, 200, Duration::from_secs(1)).hear(&parts.concat())
    }

    #[test]
    fn a_turn_ends_on_silence_but_not_on_a_pause_even_in_steady_noise() {
        for size in [0.0, 600.0] {
            let quiet = |seconds| noise(seconds, size);
            let sounds = heard(&[quiet(1.0), vowel(0.5), quiet(0.5), vowel(0.5), quiet(2.0)]);
            let [Sound::Turn(turn)] = &sounds[..] else { panic!("{} sounds", sounds.len()) };
            assert_eq!((turn.began.as_millis(), turn.ended.as_millis()), (3500, 2000));
        }
    }

    #[test]
    fn a_burst_of_noise_is_no_turn_and_a_tone_is_a_beep() {
        assert!(heard(&[noise(1.0, 0.0), noise(1.0, 9000.0), noise(2.0, 0.0)]).is_empty());
        for hertz in [440.0, 1000.0, 1400.0] {
            let beep = sound(0.4, |time| 6000.0 * (TAU * hertz * time).sin());
            let sounds = heard(&[noise(1.0, 0.0), beep, noise(2.0, 0.0)]);
            assert!(matches!(sounds[..], [Sound::Beep]), "{hertz}");
        }
    }
}
