//! The way to other machines: keys, sealed frames and the broker.

pub mod access;
pub mod broker;
pub mod code;
pub mod dial;
pub mod frame;
pub mod keys;
pub mod login;
mod pin;
pub mod server;
mod subject;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hailer_core::{Refusal, refusal};

fn encode(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim()).ok()
}

fn random<const N: usize>() -> Result<[u8; N], Refusal> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map(|()| bytes)
        .map_err(|error| refusal!(NoRandomness, "the system gives no random numbers: {error}"))
}
