//! Copying the home, while it is in use, to a folder that works as a home itself.

use std::path::{Path, PathBuf};

use hailer_host::home::backup::Draft;
use hailer_store::Store;
use serde::Serialize;

use crate::{Hailer, Result, store_options};

/// The copy numbers its notes past any that the original will send. Otherwise, once it is restored, the
/// other machine would take new ones for repeats.
const NOTES_AHEAD: i64 = 1 << 32;

#[derive(Debug, Serialize)]
pub struct Backup {
    pub folder: PathBuf,
    pub messages: usize,
}

impl Hailer {
    pub fn backup(&mut self, folder: &Path) -> Result<Backup> {
        let draft = Draft::begin(&self.home, folder)?;
        let copy = draft.home();
        self.store.copy_to(&copy.store_file())?;
        // After the store, so that each of the human's messages in it has its seal.
        draft.copy_files(&self.home)?;
        let mut store = Store::open(&copy.store_file(), store_options(&self.config))?;
        super::reset_markers(&copy, &store.read()?)?;
        let tx = store.write()?;
        for link in tx.links()? {
            tx.renumber_notes(&link.machine, link.sent + NOTES_AHEAD)?;
        }
        tx.commit()?;
        let messages = store.read()?.room_summaries()?.iter().map(|room| room.messages).sum();
        drop(store);
        Ok(Backup { folder: draft.finish()?, messages })
    }
}
