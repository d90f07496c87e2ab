//! The arithmetic of a conversion: smaller numbers, and the filters that Whisper hears through.

/// The frequencies of a 400-sample transform at 16 kHz.
pub const BINS: usize = 201;
/// How many numbers share a scale.
pub const BLOCK: usize = 32;
const HERTZ_PER_BIN: f64 = 40.0;
/// The smallest half-precision number above zero.
const LEAST: f32 = 1.0 / (1 << 24) as f32;

/// The nearest half-precision number.
pub fn to_half(bits: u32) -> u16 {
    let (sign, size) = ((bits >> 16) as u16 & 0x8000, bits & 0x7fff_ffff);
    sign | match size {
        ..0x3880_0000 => (f32::from_bits(size) / LEAST).round_ties_even() as u16,
        0x477f_f000.. => 0x7c00,
        _ => ((size - 0x3800_0000 + 0xfff + ((size >> 13) & 1)) >> 13) as u16,
    }
}

pub fn from_half(half: u16) -> f32 {
    let size = match half & 0x7fff {
        small @ ..0x400 => f32::from(small) * LEAST,
        0x7c00.. => f32::INFINITY,
        usual => f32::from_bits((u32::from(usual) << 13) + 0x3800_0000),
    };
    if half & 0x8000 == 0 { size } else { -size }
}

/// ggml's Q8_0: a scale in half precision, then each number as a signed byte times that.
pub fn quantize(block: &[f32; BLOCK]) -> [u8; 2 + BLOCK] {
    let mut largest = 0f32;
    for number in block {
        largest = largest.max(number.abs());
    }
    let (scale, mut bytes) = (largest / 127.0, [0; 2 + BLOCK]);
    [bytes[0], bytes[1]] = to_half(scale.to_bits()).to_le_bytes();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_precision_number_comes_back_and_others_go_to_the_nearest() {
        for half in (0..=u16::MAX).filter(|half| half & 0x7fff <= 0x7c00) {
            assert_eq!(to_half(from_half(half).to_bits()), half);
        }
        assert_eq!(
            [1.0f32, -2.0, 0.1, 1e9].map(f32::to_bits).map(to_half),
            [0x3c00, 0xc000, 0x2e66, 0x7c00]
        );
    }
}
