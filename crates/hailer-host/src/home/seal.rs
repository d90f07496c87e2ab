//! Proof that a message is the human's. A sandboxed command can write to the store, but not here.

use std::io::Write;
use std::path::PathBuf;

use hailer_core::{Message, Refusal};
use sha2::{Digest, Sha256};

use super::{Home, fault, open_or_create};

fn digest(message: &Message) -> Vec<u8> {
    let answers = message.reply_to.as_ref().map_or("", |id| id.as_str());
    Sha256::digest(format!("{}\n{answers}\n{}", message.room, message.text)).to_vec()
}

impl Home {
    fn seal_file(&self, message: &Message) -> PathBuf {
        self.root.join("seals").join(message.id.as_str())
    }

    pub fn seal(&self, message: &Message) -> Result<(), Refusal> {
        let path = self.seal_file(message);
        let written = open_or_create(&path).and_then(|mut file| file.write_all(&digest(message)));
        written.map_err(|error| fault("write", &path, &error))
    }

    pub fn is_sealed(&self, message: &Message) -> bool {
        std::fs::read(self.seal_file(message)).is_ok_and(|seal| seal == digest(message))
    }
}
