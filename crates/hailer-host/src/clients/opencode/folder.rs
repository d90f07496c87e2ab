//! Where OpenCode keeps its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hailer_core::Client;
use hailer_core::agent::session::Session;
use tracing::warn;

use crate::home::Home;
use crate::setup::Variables;

const STATE_CLUE: &str = "opencode_state";
const DATABASE_CLUE: &str = "opencode_database";

/// The name of one of its variables, such as `OPENCODE_DB`.
pub fn variable_of(client: Client, ending: &str) -> String {
    format!("{}_{ending}", client.as_str().to_uppercase())
}

/// Version 2 reads `OPENCODE_CONFIG_DIR` in place of the usual folder (2.2.5), and version 1 as well as it (1.19.5).
pub fn config(client: Client, variables: &Variables) -> PathBuf {
    variables.path(&variable_of(client, "CONFIG_DIR")).unwrap_or_else(|| {
        let base = variables.path("XDG_CONFIG_HOME");
        base.unwrap_or_else(|| variables.home().join(".config")).join(client.as_str())
    })
}

fn usual_state(client: Client) -> PathBuf {
    Variables::own().home().join(".local/state").join(client.as_str())
}

/// Where the service's address and the plugin's sockets are, by this process's environment.
pub fn own_state(client: Client) -> PathBuf {
    Variables::own()
        .path("XDG_STATE_HOME")
        .map_or_else(|| usual_state(client), |base| base.join(client.as_str()))
}

/// Has the session remember this process's state folder and database, for senders and a daemon that have another.
pub fn note_state(client: Client, clues: &mut BTreeMap<String, String>) {
    let state = own_state(client);
    if let Ok(home) = Home::find(None)
        && state != usual_state(client)
        && home.root().is_dir()
    {
        home.vouch_for(&state).unwrap_or_else(|fault| warn!(target: "opencode", "{fault}"));
    }
    for (clue, path) in [(STATE_CLUE, state), (DATABASE_CLUE, own_database(client))] {
        clues.extend(path.to_str().map(|path| (clue.to_owned(), path.to_owned())));
    }
}

fn own_database(client: Client) -> PathBuf {
    let variables = Variables::own();
    let base =
        variables.path("XDG_DATA_HOME").unwrap_or_else(|| variables.home().join(".local/share"));
    base.join(client.as_str())
        .join(crate::variable(&variable_of(client, "DB")).unwrap_or_else(|| format!("{client}.db")))
}

/// The file that holds the session's conversation.
pub fn database_of(session: &Session) -> PathBuf {
    session.clues.get(DATABASE_CLUE).map_or_else(|| own_database(session.key.client), PathBuf::from)
}

/// A sandboxed command can put any path in the store, so one that was not recorded outside it does not count.
pub fn state_of(session: &Session) -> PathBuf {
    let client = session.key.client;
    let is_proven = |state: &&Path| {
        *state == usual_state(client) || Home::find(None).is_ok_and(|home| home.vouches_for(state))
    };
    session
        .clues
        .get(STATE_CLUE)
        .map(Path::new)
        .filter(is_proven)
        .map_or_else(|| own_state(client), Into::into)
}
