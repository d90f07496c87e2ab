//! A coordinator's token. It is shown once and kept only as a hash.

use sha2::{Digest, Sha256};

const PREFIX: &str = "hcw_";
const DIGITS: usize = 32;

pub fn from_random(high: u64, low: u64) -> String {
    format!("{PREFIX}{high:016x}{low:016x}")
}

pub fn hash(token: &str) -> Vec<u8> {
    let token = token.trim().to_ascii_lowercase();
    Sha256::digest(token.strip_prefix(PREFIX).unwrap_or(&token)).to_vec()
}

/// The hash of everything in the text that could be a token, with its prefix or without.
pub fn hashes_in(text: &str) -> impl Iterator<Item = Vec<u8>> {
    let runs = text.split(|c: char| !c.is_ascii_hexdigit());
    let bare = runs.filter(|run| run.len() == DIGITS);
    let prefixed = text.split(PREFIX).skip(1).filter_map(|rest| rest.get(..DIGITS));
    bare.chain(prefixed).map(hash)
}

/// The text with no token in it: neither one with its prefix, nor a bare one that `is_live`.
pub fn masked<E>(
    text: &str,
    mut is_live: impl FnMut(&[u8]) -> Result<bool, E>,
) -> Result<String, E> {
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c: char| !c.is_ascii_hexdigit()) {
        let run = piece.trim_end_matches(|c: char| !c.is_ascii_hexdigit());
        let secret = (shown.ends_with(PREFIX) && !run.is_empty())
            || (run.len() == DIGITS && is_live(&hash(run))?);
        shown.push_str(if secret { "[token]" } else { run });
        shown.push_str(&piece[run.len()..]);
    }
    Ok(shown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_found_however_it_is_wrapped() {
        let token = from_random(u64::MAX / 7, 9);
        for text in [
            format!("--token={token}."),
            format!("{token}abc"),
            token.to_uppercase(),
            token[4..].to_owned(),
        ] {
            assert!(hashes_in(&text).any(|found| found == hash(&token)), "{text}");
            let shown = masked(&text, |found| Ok::<_, ()>(found == hash(&token))).unwrap();
            assert!(shown.contains("[token]") && hashes_in(&shown).count() == 0, "{shown}");
        }
        assert_eq!(hashes_in("hcw_short").count(), 0);
    }
}
