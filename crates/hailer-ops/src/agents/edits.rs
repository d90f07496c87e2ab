//! The files in which each agent has uncommitted edits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hailer_core::time::between;
use hailer_core::{AgentName, Timestamp};
use hailer_host::git::Git;
use hailer_host::home::Home;
use hailer_host::home::edits::{Edit, EditLog};
use hailer_host::home::signal::Topic;
use hailer_host::{project, snapshot};
use tracing::warn;

use crate::{Hailer, Result};

/// How long a refused command runs if it is given again.
pub(crate) const INSIST_WITHIN: Duration = Duration::from_secs(600);
/// How long an edit may wait at a dialog.
const MADE_WITHIN: Duration = Duration::from_secs(86_400);

impl Hailer {
    /// The files in which an agent has uncommitted edits now: from the top of its checkout, or else in full.
    pub fn edited_files(&mut self, name: &AgentName) -> Result<Vec<String>> {
        let tx = self.store.read()?;
        let Some(agent) = tx.agent_named(name)?.filter(|_| self.config.checkouts_guard) else {
            return Ok(Vec::new());
        };
        let own = tx.binding(agent.id)?.map(|it| project::checkout(&it.session.cwd));
        drop(tx);
        let (now, mut files) = (self.world.now(), BTreeSet::new());
        for log in self.home.all_edit_logs().iter().filter(|log| log.agent == agent.id.0) {
            // Inside a sandbox the log cannot be written, and stays as the daemon left it.
            forget_ended(log, now).ok();
            files.extend(made(log).map(|path| match &own {
                Some(top) => from_top(top, &path),
                None => path.display().to_string(),
            }));
        }
        Ok(files.into_iter().collect())
    }
}

/// The files that a session has edited.
pub(crate) fn made(log: &EditLog) -> impl Iterator<Item = PathBuf> + use<> {
    log.read().into_iter().filter(Edit::is_made).map(|edit| edit.path)
}

pub(crate) fn from_top(top: &Path, path: &Path) -> String {
    path.strip_prefix(top).unwrap_or(path).display().to_string()
}

/// Forgets the edits of files that are committed or clean again, and repeated ones. True if there were any.
pub(crate) fn forget_ended(log: &EditLog, now: Timestamp) -> Result<bool> {
    // An edit that is made while git looks is still taken for one that waits, and so stays.
    let (made, waiting): (Vec<_>, Vec<_>) = log.read().into_iter().partition(Edit::is_made);
    let top = made
        .iter()
        .filter_map(|edit| project::place_of(&edit.path))
        .map(|it| it.0)
        .find(|top| log.is_in(top));
    let mut changed = BTreeMap::new();
    if let Some(top) = &top {
        let files: BTreeSet<_> = made.iter().map(|edit| from_top(top, &edit.path)).collect();
        changed = Git::at(top)?.status_of(&files)?;
    }
    let mut seen = BTreeSet::new();
    let mut stays = |edit: &Edit| {
        top.as_ref().is_some_and(|top| changed.contains_key(&from_top(top, &edit.path)))
            && seen.insert((edit.path.clone(), edit.told))
    };
    let mut ended: Vec<_> = made.into_iter().filter(|edit| !stays(edit)).collect();
    ended.extend(waiting.into_iter().filter(|edit| between(edit.at, now) > MADE_WITHIN));
    if ended.is_empty() { Ok(false) } else { log.forget(&ended).map(|()| true) }
}

/// The daemon's part. A checkout in which git fails is tried again next time.
pub(crate) fn review_edits(hailer: &Hailer) {
    for log in hailer.home.all_edit_logs() {
        let ended = match hailer.config.checkouts_guard {
            true => forget_ended(&log, hailer.now()),
            false => log.forget(&log.read()).map(|()| true),
        };
        if ended.unwrap_or(false) {
            hailer.home.signal(Topic::Web);
        }
    }
}

/// Deletes old copies of working trees, and the records of refused commands.
pub(crate) fn expire_saves(home: &Home, now: Timestamp) {
    let expire = |top: &PathBuf| {
        let any_left = top.join(".git").exists() && snapshot::expire(top, now)?;
        if any_left { Ok(()) } else { home.set_has_saves(top, false) }
    };
    let saves = home.checkouts_with_saves();
    let faults = saves.iter().map(expire).chain([home.forget_refused_before(now - INSIST_WITHIN)]);
    faults.filter_map(Result::err).for_each(|fault| warn!(target: "checkouts", "{fault}"));
}
