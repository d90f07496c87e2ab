//! Sound in memory and in WAV files.

use std::f32::consts::PI;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

/// Samples a second, as Whisper and wide-band calls both have it.
pub const RATE: u32 = 16_000;
/// The lobes on each side of the resampling filter.
const LOBES: f32 = 4.0;

/// One channel at [`RATE`].
#[derive(Debug, Clone, Default)]
pub struct Audio(pub Vec<i16>);

impl Audio {
    pub fn length(&self) -> Duration {
        Duration::from_secs(self.0.len() as u64) / RATE
    }

    /// From samples at another rate, through a Lanczos filter.
    pub fn resampled(samples: &[i16], rate: u32) -> Self {
        if rate == RATE {
            return Self(samples.to_vec());
        }
        let step = f64::from(rate) / f64::from(RATE);
        let width = step.max(1.0) as f32;
        let reach = (LOBES * width).ceil() as usize;
        let weight = |x: f32| match x.abs() {
            x if x < 1e-4 => 1.0,
            x if x < LOBES => LOBES * (PI * x).sin() * (PI * x / LOBES).sin() / (PI * x).powi(2),
            _ => 0.0,
        };
        let sample = |place: usize| {
            let centre = place as f64 * step;
            let first = (centre as usize).saturating_sub(reach);
            let near = samples.iter().enumerate().skip(first).take(2 * reach + 2);
            let sum: f32 = near
                .map(|(at, &value)| f32::from(value) * weight((at as f64 - centre) as f32 / width))
                .sum();
            (sum / width) as i16
        };
        Self((0..(samples.len() as f64 / step) as usize).map(sample).collect())
    }

    /// Reads a WAV file of any rate, depth and number of channels.
    pub fn read(path: &Path) -> Result<Self, hound::Error> {
        let mut reader = hound::WavReader::open(path)?;
        let spec = reader.spec();
        if spec.sample_rate < 4000 || spec.channels == 0 {
            return Err(hound::Error::Unsupported);
        }
        // A program that streams its output claims more samples than there are.
        let all: Vec<f32> = if spec.sample_format == hound::SampleFormat::Float {
            reader.samples::<f32>().map_while(Result::ok).map(|it| it * 32767.0).collect()
        } else {
            let scale = 2f32.powi(16 - i32::from(spec.bits_per_sample));
            reader.samples::<i32>().map_while(Result::ok).map(|it| it as f32 * scale).collect()
        };
        let mixed = |all: &[f32]| (all.iter().sum::<f32>() / all.len() as f32) as i16;
        let mono: Vec<_> = all.chunks(spec.channels.into()).map(mixed).collect();
        Ok(Self::resampled(&mono, spec.sample_rate))
    }

    /// Writes a WAV file. The `silence` after the sound is a hole in the file, and costs nothing.
    pub fn write(&self, path: &Path, silence: Duration) -> io::Result<()> {
        let size = 2 * (self.0.len() as u32 + silence.as_secs() as u32 * RATE);
        let head: [&[u8]; 10] = [
            b"RIFF",
            &(36 + size).to_le_bytes(),
            b"WAVEfmt ",
            &16u32.to_le_bytes(),
            // Whole numbers, in one channel.
            &[1, 0, 1, 0],
            &RATE.to_le_bytes(),
            &(2 * RATE).to_le_bytes(),
            &[2, 0, 16, 0],
            b"data",
            &size.to_le_bytes(),
        ];
        let mut bytes = head.concat();
        bytes.extend(self.0.iter().flat_map(|sample| sample.to_le_bytes()));
        let mut file = std::fs::File::create(path)?;
        file.write_all(&bytes)?;
        file.set_len(44 + u64::from(size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(hertz: f32, rate: u32) -> Vec<i16> {
        let value = |at| (8000.0 * (2.0 * PI * hertz * at as f32 / rate as f32).sin()) as i16;
        (0..rate / 10).map(value).collect()
    }

    #[test]
    fn resampling_keeps_a_tone_and_a_file_keeps_its_samples() {
        let wanted = tone(1000.0, RATE);
        for rate in [8000, 22_050, 48_000] {
            let got = Audio::resampled(&tone(1000.0, rate), rate).0;
            assert!((50..1500).all(|at| (got[at] - wanted[at]).abs() < 200), "{rate}");
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        Audio(wanted.clone()).write(file.path(), Duration::from_secs(1)).unwrap();
        let read = Audio::read(file.path()).unwrap();
        assert_eq!((&read.0[..1600], read.length()), (&wanted[..], Duration::from_millis(1100)));
    }
}
