//! When each agent's client was last seen alive. A death leaves no time of its own, so it is dated by this.
//!
//! `mail/seen` has one word for each agent, at the place of its id. It only dates things, so a word that is
//! lost or wrong costs nothing else.

use std::os::unix::fs::FileExt;

use hailer_core::Timestamp;

use super::{Home, open_or_create, private};

const FILE: &str = "seen";

fn place(agent: i64) -> Option<u64> {
    u64::try_from(agent).ok()?.checked_mul(8)
}

impl Home {
    pub fn note_alive(&self, agent: i64, now: Timestamp) {
        if let (Some(place), Ok(file)) = (place(agent), open_or_create(&self.mail_dir().join(FILE)))
        {
            file.write_all_at(&now.as_microsecond().to_le_bytes(), place).ok();
        }
    }

    pub fn last_alive(&self, agent: i64) -> Option<Timestamp> {
        let (file, mut word) =
            (private().read(true).open(self.mail_dir().join(FILE)).ok()?, [0; 8]);
        file.read_exact_at(&mut word, place(agent)?).ok()?;
        Timestamp::from_microsecond(i64::from_le_bytes(word)).ok().filter(|_| word != [0; 8])
    }
}
