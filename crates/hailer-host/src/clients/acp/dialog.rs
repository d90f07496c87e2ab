//! A runner and whoever answers its agent's request for permission meet in two notes, where no sandbox can write.

use hailer_core::Refusal;
use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::agent::status::Liveness;
use hailer_core::need::dialog::{Answer, Dialog};

use super::{Acp, CLIENT};
use crate::clients::held::leave_answer;
use crate::dialogs::{Dialogs, settled};
use crate::home::Home;
use crate::os::process::{self, Process};

fn note(session: &Session, kind: &str) -> Option<String> {
    SessionKey::new(CLIENT, &session.key.id).map(|key| format!("dialogs/{}-{kind}", key.id))
}

/// Puts a dialog on record, as a session of this process that lasts for as long as it is open.
pub fn show(home: &Home, dialog: &Dialog, folder: &std::path::Path) -> Result<Session, Refusal> {
    let session = Session {
        key: SessionKey::new(CLIENT, &dialog.id).ok_or_else(settled)?,
        process: Process::find(std::process::id()).map(|it| it.id()),
        cwd: folder.to_owned(),
        client_dir: folder.to_owned(),
        transcript: None,
        clues: Default::default(),
    };
    home.write_note(&note(&session, "asks").ok_or_else(settled)?, dialog)?;
    Ok(session)
}

pub fn take_answer(home: &Home, session: &Session) -> Option<Answer> {
    home.take_note(&note(session, "answer")?)
}

pub fn forget(home: &Home, session: &Session) -> Result<(), Refusal> {
    note(session, "asks").map_or(Ok(()), |note| home.remove_note(&note))
}

impl Dialogs for Acp {
    fn open(&self, home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal> {
        let is_kept =
            session.process.as_ref().is_some_and(|it| process::liveness(it) != Liveness::Gone);
        Ok(note(session, "asks").filter(|_| is_kept).and_then(|note| home.read_note(&note)))
    }

    fn answer(
        &self,
        home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal> {
        let is_open = || self.open(home, session).is_ok_and(|open| open.as_ref() == Some(dialog));
        leave_answer(home, &note(session, "answer").ok_or_else(settled)?, answer, is_open)
    }
}
