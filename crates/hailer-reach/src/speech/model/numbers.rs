//! The arithmetic of a conversion: smaller numbers, and the filters that Whisper hears through.

use half::f16;

/// The frequencies of a 400-sample transform at 16 kHz.
pub const BINS: usize = 201;
/// How many numbers share a scale.
pub const BLOCK: usize = 32;
const HERTZ_PER_BIN: f64 = 40.0;

/// ggml's Q8_0: a scale in half precision, then each number as a signed byte times that.
pub fn quantize(block: &[f32; BLOCK]) -> [u8; 2 + BLOCK] {
    let mut largest = 0f32;
    for number in block {
        largest = largest.max(number.abs());
    }
    let (scale, mut bytes) = (largest / 127.0, [0; 2 + BLOCK]);
    [bytes[0], bytes[1]] = f16::from_f32(scale).to_le_bytes();
    for at in 0..BLOCK {
        // A block of zeros gives NaN, which becomes 0.
        bytes[2 + at] = (block[at] / scale).round() as i8 as u8;
    }
    bytes
}

/// Triangles of equal area on Slaney's mel scale, which is linear to 1 kHz and logarithmic above.
pub fn mel_filters(bands: usize) -> impl Iterator<Item = f32> {
    let step = 6.4f64.ln() / 27.0;
    let top = 15.0 + 8f64.ln() / step;
    let corner = move |place: usize| match top * place as f64 / (bands + 1) as f64 {
        mel if mel < 15.0 => mel * 1000.0 / 15.0,
        mel => 1000.0 * ((mel - 15.0) * step).exp(),
    };
    (0..bands).flat_map(move |band| {
        let [low, peak, high] = [band, band + 1, band + 2].map(corner);
        (0..BINS).map(move |bin| {
            let hertz = bin as f64 * HERTZ_PER_BIN;
            let height = ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak));
            (height.max(0.0) * 2.0 / (high - low)) as f32
        })
    })
}
