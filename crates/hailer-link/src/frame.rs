//! A packet, encrypted for one machine and signed by another.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 4 | `HAIL` |
//! | 2 | the wire version |
//! | 64, 64 | the public keys of the sender, and of the receiver |
//! | 24 | a random nonce |
//! | any | the packet as JSON, in a `crypto_box` (X25519, XChaCha20-Poly1305) |
//! | 64 | the sender's Ed25519 signature of all that |
//!
//! Every version keeps this envelope, so that a machine can be told to update by one that it cannot understand.

use std::collections::HashMap;

use crypto_box::aead::Aead;
use crypto_box::{ChaChaBox, PublicKey};
use ed25519_dalek::{Signature, Signer};
use hailer_core::link::wire::{Packet, VERSION};
use hailer_core::{ErrorCode, Refusal, refusal};

use crate::keys::{Keys, Public};
use crate::login::Login;
use crate::random;

const MAGIC: &[u8; 4] = b"HAIL";
/// The longest frame. NATS takes a little more by default.
pub const LIMIT: usize = 1_000_000;
/// How many machines' shared keys are remembered.
const REMEMBERED: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("it is oversized")]
    Oversized,
    #[error("it is malformed")]
    Malformed,
    #[error("it is meant for another machine")]
    Misaddressed,
    #[error("its signature is wrong")]
    Forged,
    /// It is truly from that machine.
    #[error("it has wire version {1}")]
    Version(Public, u16),
}

/// Seals and opens one machine's frames. It does no I/O.
pub struct Sealer {
    keys: Keys,
    boxes: HashMap<Public, ChaChaBox>,
}

impl Sealer {
    pub fn new(keys: Keys) -> Self {
        Self { keys, boxes: HashMap::new() }
    }

    pub fn public(&self) -> Public {
        self.keys.public()
    }

    pub fn login(&self) -> Login {
        self.keys.login()
    }

    fn shared_with(&mut self, other: Public) -> &ChaChaBox {
        if self.boxes.len() >= REMEMBERED {
            self.boxes.clear();
        }
        let make = || ChaChaBox::new(&PublicKey::from_bytes(other.0[1]), &self.keys.secret);
        self.boxes.entry(other).or_insert_with(make)
    }

    pub fn seal(&mut self, to: Public, packet: &Packet) -> Result<Vec<u8>, Refusal> {
        let plain = serde_json::to_vec(packet)
            .map_err(|error| Refusal::new(ErrorCode::NotJson, error.to_string()))?;
        self.seal_bytes(to, VERSION, &plain)
    }

    /// Seals any bytes as a frame of any version.
    pub fn seal_bytes(
        &mut self,
        to: Public,
        version: u16,
        plain: &[u8],
    ) -> Result<Vec<u8>, Refusal> {
        let (nonce, from) = (random::<24>()?, self.public());
        let too_long = || refusal!(TooLong, "a frame is too long to send");
        let boxed = self.shared_with(to).encrypt(&nonce.into(), plain).map_err(|_| too_long())?;
        let (from, to) = (from.0.as_flattened(), to.0.as_flattened());
        let mut frame =
            [MAGIC.as_slice(), &version.to_be_bytes(), from, to, &nonce, &boxed].concat();
        frame.extend(self.keys.signing.sign(&frame).to_bytes());
        if frame.len() > LIMIT { Err(too_long()) } else { Ok(frame) }
    }

    /// The packet, and the machine that made it. Whether that is a paired one is for the caller to say.
    pub fn open(&mut self, frame: &[u8]) -> Result<(Public, Packet), Rejection> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Rejection> {
            let (first, rest) = bytes.split_first_chunk().ok_or(Rejection::Malformed)?;
            *bytes = rest;
            Ok(*first)
        }
        if frame.len() > LIMIT {
            return Err(Rejection::Oversized);
        }
        let (signed, signature) = frame.split_last_chunk().ok_or(Rejection::Malformed)?;
        let mut rest = signed.strip_prefix(MAGIC).ok_or(Rejection::Malformed)?;
        let version = u16::from_be_bytes(take(&mut rest)?);
        let from = Public([take(&mut rest)?, take(&mut rest)?]);
        if Public([take(&mut rest)?, take(&mut rest)?]) != self.public() {
            return Err(Rejection::Misaddressed);
        }
        let nonce = take::<24>(&mut rest)?;
        let key = from.verifying().ok_or(Rejection::Forged)?;
        key.verify_strict(signed, &Signature::from_bytes(signature))
            .map_err(|_| Rejection::Forged)?;
        if version != VERSION {
            return Err(Rejection::Version(from, version));
        }
        let plain =
            self.shared_with(from).decrypt(&nonce.into(), rest).map_err(|_| Rejection::Forged)?;
        Ok((from, serde_json::from_slice(&plain).map_err(|_| Rejection::Malformed)?))
    }
}

#[cfg(test)]
mod tests {
    use hailer_core::link::wire::Content;

    use super::*;

    fn machines<const N: usize>() -> [Sealer; N] {
        std::array::from_fn(|_| Sealer::new(Keys::generate().unwrap().parse().unwrap()))
    }

    fn packet() -> Packet {
        Packet { pairing: "a secret word".to_owned(), content: Content::Gone }
    }

    #[test]
    fn a_third_machine_can_neither_read_a_frame_nor_make_one() {
        let [mut a, mut b, mut broker] = machines();
        let frame = a.seal(b.public(), &packet()).unwrap();
        assert!(b.open(&frame) == Ok((a.public(), packet())));
        assert!(!frame.windows(6).any(|bytes| bytes == b"secret"));
        assert_eq!(broker.open(&frame).err(), Some(Rejection::Misaddressed));
        assert_eq!(a.open(&frame).err(), Some(Rejection::Misaddressed));

        let mut forged = broker.seal(b.public(), &packet()).unwrap();
        forged[6..70].copy_from_slice(a.public().0.as_flattened());
        assert_eq!(b.open(&forged).err(), Some(Rejection::Forged));

        // Nor can it pass the frame off as its own.
        let mut stolen = frame[..frame.len() - 64].to_vec();
        stolen[6..70].copy_from_slice(broker.public().0.as_flattened());
        stolen.extend(broker.keys.signing.sign(&stolen).to_bytes());
        assert_eq!(b.open(&stolen).err(), Some(Rejection::Forged));
    }

    #[test]
    fn another_version_is_known_by_its_envelope() {
        let [mut a, mut b] = machines();
        let frame = a.seal_bytes(b.public(), VERSION + 1, b"who knows").unwrap();
        assert_eq!(b.open(&frame).err(), Some(Rejection::Version(a.public(), VERSION + 1)));
        assert_eq!(b.open(&vec![0; LIMIT + 1]).err(), Some(Rejection::Oversized));
    }

    #[test]
    fn no_mutation_of_a_frame_opens() {
        let ([mut a, mut b], mut random) = (machines(), fastrand::Rng::with_seed(9));
        let frame = a.seal(b.public(), &packet()).unwrap();
        for _ in 0..150 {
            let (mut mutant, place) = (frame.clone(), random.usize(..frame.len()));
            match random.u8(..4) {
                0 => mutant.truncate(place),
                1 => mutant.insert(place, random.u8(..)),
                2 => drop(mutant.remove(place)),
                _ => mutant[place] ^= random.u8(1..),
            }
            assert!(matches!(b.open(&mutant), Err(why) if !matches!(why, Rejection::Version(..))));
        }
    }
}
