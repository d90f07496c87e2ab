//! Copying the home, while it is in use, to a folder that works as a home itself.

use std::path::{Path, PathBuf};

use hailer_core::Config;
use hailer_core::text::list;
use hailer_host::home::Home;
use hailer_host::home::backup::Draft;
use hailer_host::home::worker::Worker;
use hailer_host::setup::Diagnosis;
use hailer_reach::sip::Account;
use hailer_store::{Store, Tx};
use serde::Serialize;

use super::reset_markers;
use crate::human::watchdog;
use crate::{Hailer, Result, store_options};

/// The copy numbers its notes past any that the original will send. Otherwise, once it is restored, the
/// other machine would take new ones for repeats.
const NOTES_AHEAD: i64 = 1 << 32;

#[derive(Debug, Serialize)]
pub struct Backup {
    pub folder: PathBuf,
    pub messages: usize,
    /// The secrets that it holds.
    pub secrets: Vec<String>,
    /// What gives each watchdog and name its variables again, once it is restored.
    pub after_restore: Vec<String>,
}

impl Hailer {
    pub fn backup(&mut self, folder: &Path) -> Result<Backup> {
        let draft = Draft::begin(&self.home, folder)?;
        let copy = draft.home();
        self.store.copy_to(&copy.store_file())?;
        // After the store, so that each of the human's messages in it has its seal.
        draft.copy_files(&self.home)?;
        let mut store = Store::open(&copy.store_file(), store_options(&self.config))?;
        reset_markers(&copy, &store.read()?)?;
        let tx = store.write()?;
        for link in tx.links()? {
            tx.renumber_notes(&link.machine, link.sent + NOTES_AHEAD)?;
        }
        tx.commit()?;
        let messages = store.read()?.room_summaries()?.iter().map(|room| room.messages).sum();
        let after_restore = lacking_variables(&copy, &store.read()?)?;
        let after_restore = after_restore.into_iter().map(|(_, command)| command).collect();
        drop(store);
        let secrets = secrets(&copy, &self.config);
        Ok(Backup { folder: draft.finish()?, messages, secrets, after_restore })
    }
}

/// For `doctor`.
pub(crate) fn check_restored(hailer: &mut Hailer) -> Result<Vec<Diagnosis>> {
    let warn = |(what, command): (String, String)| {
        Diagnosis::warn(format!("{what} came from a backup, without its variables"), command)
    };
    Ok(lacking_variables(&hailer.home, &hailer.store.read()?)?.into_iter().map(warn).collect())
}

/// Whatever a backup has taken variables from, each with the command that gives it new ones.
fn lacking_variables(home: &Home, tx: &Tx) -> Result<Vec<(String, String)>> {
    let mut all = Vec::new();
    for (id, dog) in tx.watchdogs()? {
        if dog.is_armed() && dog.condition.key().is_some_and(|key| home.check_lost_variables(key)) {
            let id = watchdog::name(id);
            all.push((
                format!("watchdog {id}"),
                format!("hailer watchdog retarget {id} --check CMD"),
            ));
        }
    }
    for (name, worker) in home.workers() {
        if worker.means.is_some_and(|means| means.lost.is_some()) {
            let name = tx.shown(name);
            all.push((format!("the way to wake {name}"), format!("hailer wake {name}")));
        }
    }
    Ok(all)
}

fn secrets(copy: &Home, config: &Config) -> Vec<String> {
    let mut all = Vec::new();
    for (table, number) in config.notifiers.iter().zip(1..) {
        let keys = table.fields.keys().filter(|key| !key.ends_with("_file") && *key != "device");
        let keys: Vec<_> = keys.collect();
        if !keys.is_empty() {
            all.push(format!("notifier {number} ({}): its {}", table.kind, list(keys)));
        }
        // Such a file is copied if it lies beside the config.
        let files =
            table.fields.iter().filter(|(key, _)| key.ends_with("_file") && *key != "ca_file");
        for (key, path) in files {
            let name = Path::new(path).file_name().unwrap_or_default();
            let relative = Path::new(path).is_relative() && copy.root().join(path).is_file();
            if relative || copy.root().join(name).is_file() {
                all.push(format!("notifier {number} ({}): its {key}", table.kind));
            }
        }
    }
    let runs_command =
        |worker: &Worker| worker.means.as_ref().is_some_and(|it| it.client().is_none());
    let others = [
        (copy.read_note::<String>(Account::PASSWORD).is_some(), "the SIP password"),
        (
            copy.link_file("keys").exists(),
            "this machine's link keys, and its pairings with their tokens",
        ),
        (copy.link_file("broker").exists(), "the link broker's private key and tokens"),
        (copy.root().join("human/phone.json").exists(), "the codes that answer open pushes"),
        (
            !copy.check_keys().is_empty()
                || copy.root().join("launches").is_dir()
                || copy.workers().iter().any(|(_, it)| runs_command(it)),
            "any that you wrote into a --check or --cmd",
        ),
    ];
    all.extend(others.into_iter().filter(|(is_held, _)| *is_held).map(|(_, what)| what.to_owned()));
    all
}
