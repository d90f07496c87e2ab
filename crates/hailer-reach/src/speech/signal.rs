//! Measures of a short stretch of sound.

use std::f32::consts::TAU;

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// The samples about their mean.
pub fn centred(samples: &[i16]) -> Vec<f32> {
    let mean = samples.iter().map(|&it| f32::from(it)).sum::<f32>() / samples.len() as f32;
    samples.iter().map(|&it| f32::from(it) - mean).collect()
}

pub fn level(sound: &[f32]) -> f32 {
    (dot(sound, sound) / sound.len() as f32).sqrt()
}

/// Its frequency in hertz, if it is one pure tone.
pub fn tone(sound: &[f32], rate: u32) -> Option<f32> {
    // In a sine, each sample's neighbours add up to it times twice the cosine of the step between them.
    let middle = &sound[1..sound.len() - 1];
    let twice_cosine = (dot(middle, sound) + dot(middle, &sound[2..])) / dot(middle, middle);
    let (last, before) =
        sound.iter().fold((0.0, 0.0), |(last, before), x| (x + twice_cosine * last - before, last));
    let power: f32 = last * last + before * before - twice_cosine * last * before;
    let share = 2.0 * power / (sound.len() as f32 * dot(sound, sound));
    (share > 0.93).then(|| (twice_cosine / 2.0).acos() * rate as f32 / TAU)
}

/// True if it repeats at the pitch of a voice, which clicks, hiss and rumble do not.
pub fn is_voiced(sound: &[f32], rate: u32) -> bool {
    const COARSE: usize = 4000;
    let sums: Vec<f32> = sound.chunks(rate as usize / COARSE).map(|it| it.iter().sum()).collect();
    let slopes: Vec<f32> = sums.windows(2).map(|pair| pair[1] - pair[0]).collect();
    (COARSE / 400..COARSE / 65).any(|lag| {
        let (early, late) = (&slopes[..slopes.len() - lag], &slopes[lag..]);
        dot(early, late) > 0.55 * (dot(early, early) * dot(late, late)).sqrt()
    })
}
