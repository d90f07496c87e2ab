//! Where OpenCode keeps its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hailer_core::agent::session::Session;
use tracing::warn;

use crate::home::Home;
use crate::setup::Variables;

const STATE_CLUE: &str = "opencode_state";
const DATABASE_CLUE: &str = "opencode_database";

/// Version 2 reads `OPENCODE_CONFIG_DIR` in place of the usual folder (2.2.5), and version 1 as well as it (1.19.5).
pub fn config(variables: &Variables) -> PathBuf {
    variables.path("OPENCODE_CONFIG_DIR").unwrap_or_else(|| {
        let base = variables.path("XDG_CONFIG_HOME");
        base.unwrap_or_else(|| variables.home().join(".config")).join("opencode")
    })
}

fn usual_state() -> PathBuf {
    Variables::own().home().join(".local/state/opencode")
}

/// Where the service's address and the plugin's sockets are, by this process's environment.
pub fn own_state() -> PathBuf {
    Variables::own().path("XDG_STATE_HOME").map_or_else(usual_state, |base| base.join("opencode"))
}

/// Has the session remember this process's state folder and database, for senders and a daemon that have another.
pub fn note_state(clues: &mut BTreeMap<String, String>) {
    let state = own_state();
    if let Ok(home) = Home::find(None)
        && state != usual_state()
        && home.root().is_dir()
    {
        home.vouch_for(&state).unwrap_or_else(|fault| warn!(target: "opencode", "{fault}"));
    }
    for (clue, path) in [(STATE_CLUE, state), (DATABASE_CLUE, own_database())] {
        clues.extend(path.to_str().map(|path| (clue.to_owned(), path.to_owned())));
    }
}

fn own_database() -> PathBuf {
    let variables = Variables::own();
    let base =
        variables.path("XDG_DATA_HOME").unwrap_or_else(|| variables.home().join(".local/share"));
    base.join("opencode").join(crate::variable("OPENCODE_DB").as_deref().unwrap_or("opencode.db"))
}

/// The file that holds the session's conversation.
pub fn database_of(session: &Session) -> PathBuf {
    session.clues.get(DATABASE_CLUE).map_or_else(own_database, PathBuf::from)
}

/// A sandboxed command can put any path in the store, so one that was not recorded outside it does not count.
pub fn state_of(session: &Session) -> PathBuf {
    let is_proven = |state: &&Path| {
        *state == usual_state() || Home::find(None).is_ok_and(|home| home.vouches_for(state))
    };
    session
        .clues
        .get(STATE_CLUE)
        .map(Path::new)
        .filter(is_proven)
        .map_or_else(own_state, Into::into)
}
