//! Rewrites a Whisper model from safetensors to whisper.cpp's format, as its bytes arrive.
//!
//! Matrices are kept in 8 bits. A build of whisper.cpp for any x86 runs those three times as fast as halves.

use std::collections::HashMap;
use std::io::{self, Error, Read, Write};

use half::f16;
use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use super::numbers::{BINS, BLOCK, mel_filters, quantize};

const MAGIC: u32 = u32::from_be_bytes(*b"ggml");
const MOST_INDEX: u64 = 16 << 20;
const CHUNK: usize = 1 << 16;
/// Says that the matrices are Q8_0, in version 2 of ggml's quantisation.
const FILE_TYPE: u32 = 2007;

/// ggml's types of tensor.
#[derive(Clone, Copy)]
enum Stored {
    Full = 0,
    Half = 1,
    Quantized = 8,
}

/// Parts of a tensor's name, and what whisper.cpp calls them. Longer ones come first.
const NAMES: [(&str, &str); 16] = [
    (".layers.", ".blocks."),
    (".self_attn_layer_norm.", ".attn_ln."),
    (".encoder_attn_layer_norm.", ".cross_attn_ln."),
    (".final_layer_norm.", ".mlp_ln."),
    (".self_attn.", ".attn."),
    (".encoder_attn.", ".cross_attn."),
    (".q_proj.", ".query."),
    (".k_proj.", ".key."),
    (".v_proj.", ".value."),
    (".out_proj.", ".out."),
    (".fc1.", ".mlp.0."),
    (".fc2.", ".mlp.2."),
    ("encoder.layer_norm.", "encoder.ln_post."),
    ("decoder.layer_norm.", "decoder.ln."),
    (".embed_positions.weight", ".positional_embedding"),
    (".embed_tokens.", ".token_embedding."),
];

/// The keys of `config.json` that make the file's head, in its order.
const HEAD: [&str; 10] = [
    "vocab_size",
    "max_source_positions",
    "d_model",
    "encoder_attention_heads",
    "encoder_layers",
    "max_target_positions",
    "d_model",
    "decoder_attention_heads",
    "decoder_layers",
    "num_mel_bins",
];

fn put(out: &mut dyn Write, numbers: impl IntoIterator<Item = u32>) -> io::Result<()> {
    numbers.into_iter().try_for_each(|number| out.write_all(&number.to_le_bytes()))
}

pub fn convert(
    config: &[u8],
    vocabulary: &[u8],
    weights: &mut dyn Read,
    out: &mut dyn Write,
) -> io::Result<()> {
    let config: serde_json::Value = serde_json::from_slice(config)?;
    let number = |key: &str| config[key].as_u64().filter(|&it| it < 1 << 20).map(|it| it as u32);
    let head: Option<Vec<u32>> = HEAD.into_iter().map(number).collect();
    let head = head.filter(|_| config["model_type"] == "whisper");
    let head = head.ok_or_else(|| Error::other("it is not a Whisper model"))?;
    let bands = head[HEAD.len() - 1];
    put(out, [MAGIC].into_iter().chain(head).chain([FILE_TYPE, bands, BINS as u32]))?;
    put(out, mel_filters(bands as usize).map(f32::to_bits))?;
    write_vocabulary(vocabulary, out)?;
    write_tensors(weights, out).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::other("its weights end early"),
        _ => error,
    })
}

/// In `vocab.json` a printable byte stands for itself, and the others are numbered from 256 on.
fn write_vocabulary(json: &[u8], out: &mut dyn Write) -> io::Result<()> {
    let is_printable = |byte: &u8| matches!(byte, 0x21..=0x7e | 0xa1..=0xac | 0xae..);
    let others: Vec<u8> = (0..=u8::MAX).filter(|byte| !is_printable(byte)).collect();
    let byte = |c: char| u8::try_from(c).ok().or_else(|| others.get(c as usize - 256).copied());
    let mut tokens = Vec::from_iter(serde_json::from_slice::<HashMap<String, u32>>(json)?);
    tokens.sort_unstable_by_key(|&(_, id)| id);
    put(out, [tokens.len() as u32])?;
    for (token, _) in tokens {
        let bytes: Option<Vec<u8>> = token.chars().map(byte).collect();
        let bytes = bytes.ok_or_else(|| Error::other("its vocabulary is not Whisper's"))?;
        put(out, [bytes.len() as u32])?;
        out.write_all(&bytes)?;
    }
    Ok(())
}

fn write_tensors(weights: &mut dyn Read, out: &mut dyn Write) -> io::Result<()> {
    let broken = || Error::other("its weights are not sound safetensors");
    let mut size = [0; 8];
    weights.read_exact(&mut size)?;
    let size = Some(u64::from_le_bytes(size)).filter(|&size| size < MOST_INDEX);
    let mut index = vec![0; size.ok_or_else(broken)? as usize];
    weights.read_exact(&mut index)?;
    // The library checks that the tensors follow each other, and that each is as long as its shape says.
    let index: Metadata = serde_json::from_slice(&index).map_err(|_| broken())?;
    // The one tensor outside `model.` repeats the token embedding.
    let named = |(name, tensor): (String, _)| {
        let name = name.strip_prefix("model.")?.to_owned();
        Some((NAMES.iter().fold(name, |name, (old, new)| name.replace(old, new)), tensor))
    };
    let mut tensors: Vec<(String, &TensorInfo)> =
        index.tensors().into_iter().filter_map(named).collect();
    if tensors.is_empty() {
        return Err(broken());
    }
    tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
    let mut place = 0;
    for (name, TensorInfo { dtype, shape, data_offsets: (start, end) }) in tensors {
        if !matches!(dtype, Dtype::F32 | Dtype::F16) {
            return Err(Error::other("its weights are neither F32 nor F16"));
        }
        let (start, end) = (*start as u64, *end as u64);
        let sides = shape.iter().map(|&side| u32::try_from(side).map_err(|_| broken()));
        let mut shape = sides.collect::<io::Result<Vec<_>>>()?;
        io::copy(&mut weights.take(start - place), &mut io::sink())?;
        place = end;
        let stored = match shape[..] {
            _ if name.ends_with("positional_embedding") => Stored::Full,
            [_, row] if (row as usize).is_multiple_of(BLOCK) => Stored::Quantized,
            [_] => Stored::Full,
            [_, _, _] => Stored::Half,
            _ => return Err(broken()),
        };
        if name.contains(".conv") && name.ends_with(".bias") {
            shape.push(1);
        }
        put(out, [shape.len() as u32, name.len() as u32, stored as u32])?;
        put(out, shape.into_iter().rev())?;
        out.write_all(name.as_bytes())?;
        write_numbers(weights, end - start, *dtype == Dtype::F16, stored, out)?;
    }
    Ok(())
}

fn write_numbers(
    weights: &mut dyn Read,
    mut left: u64,
    is_half: bool,
    stored: Stored,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK];
    while left > 0 {
        let chunk = &mut buffer[..left.min(CHUNK as u64) as usize];
        weights.read_exact(chunk)?;
        left -= chunk.len() as u64;
        let numbers: Vec<f32> = if is_half {
            chunk.as_chunks().0.iter().map(|&it| f16::from_le_bytes(it).to_f32()).collect()
        } else {
            chunk.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect()
        };
        match stored {
            Stored::Full => put(out, numbers.iter().map(|it| it.to_bits())),
            Stored::Half => {
                numbers.iter().try_for_each(|&it| out.write_all(&f16::from_f32(it).to_le_bytes()))
            }
            Stored::Quantized => {
                numbers.as_chunks().0.iter().try_for_each(|it| out.write_all(&quantize(it)))
            }
        }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn converted(kind: &str, dtype: &str, data: &[u8], claimed: usize) -> Result<Vec<u8>, String> {
        let mut config = json!({ "model_type": kind });
        HEAD.into_iter().for_each(|key| config[key] = 1.into());
        let tensor = json!({ "dtype": dtype, "shape": [1, 32], "data_offsets": [0, claimed] });
        let index = json!({ "model.encoder.layers.0.fc1.weight": tensor }).to_string();
        let weights = [&(index.len() as u64).to_le_bytes(), index.as_bytes(), data].concat();
        let (config, mut out) = (config.to_string(), Vec::new());
        let done =
            convert(config.as_bytes(), r#"{"Ġa":0}"#.as_bytes(), &mut &weights[..], &mut out);
        done.map(|()| out).map_err(|error| error.to_string())
    }

    #[test]
    fn both_precisions_give_one_file_and_a_broken_model_gives_none() {
        let full = [1f32.to_le_bytes(), (-127f32).to_le_bytes()].concat().repeat(16);
        let file = converted("whisper", "F32", &full, 128).unwrap();
        let tensor = [&b"encoder.blocks.0.mlp.0.weight\x00\x3c"[..], &b"\x01\x81".repeat(16)];
        assert!(file.ends_with(&tensor.concat()));
        assert_eq!(converted("whisper", "F16", &b"\x00\x3c\xf0\xd7".repeat(16), 64), Ok(file));
        let fault = |kind, data, claimed| converted(kind, "F32", data, claimed).unwrap_err();
        assert_eq!(fault("whisper", &full[..5], 128), "its weights end early");
        assert!(fault("whisper", &full, 4).contains("not sound"));
        assert!(fault("bert", &full, 128).contains("not a Whisper"));
    }
}
