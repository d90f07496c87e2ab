//! What a dialog asks, as its hook told. These clients show a dialog only once that hook has ended, so it cannot answer.

use std::path::{Path, PathBuf};

use hailer_core::agent::hook::HookEvent;
use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::agent::status::{Liveness, Sight, State};
use hailer_core::need::Kind;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::{Refusal, Timestamp};
use serde_json::Value;

use super::{HookClient, Hooked, Window, window};
use crate::dialogs::{Dialogs, questions, settled, tool_call};
use crate::home::Home;
use crate::terminal::sight;

pub(super) fn file(config_dir: &Path, session: &str) -> PathBuf {
    window::folder(config_dir).join(format!("{session}.dialog"))
}

/// Mostly there is none.
pub(super) fn forget(config_dir: &Path, session: &str) {
    std::fs::remove_file(file(config_dir, session)).ok();
}

/// The dialog about one tool call.
pub fn of_tool(event: &HookEvent, tool: &str, input: &Value) -> Option<Dialog> {
    let id = Timestamp::now().as_microsecond().to_string();
    let dialog = match (input["questions"].is_array(), input["plan"].as_str()) {
        (true, _) => Dialog::asking(id, questions(&input["questions"])),
        (_, Some(plan)) => Dialog::new(id, Kind::Plan, plan),
        _ => {
            let text =
                format!("{}\nfolder: {}", tool_call(tool, input), event.cwd.as_ref()?.display());
            Dialog::new(id, Kind::Permission, &text)
        }
    };
    Some(Dialog { has_way_in: false, ..dialog })
}

impl<C: HookClient> Dialogs for Hooked<C> {
    /// No hook says that a dialog was answered, so the client or its title must not say that it has gone on.
    fn open(&self, _home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal> {
        // The id comes from the store, and becomes part of a path.
        let Some(window) = SessionKey::new(C::CLIENT, &session.key.id).and(Window::of(session))
        else {
            return Ok(None);
        };
        let state = C::status(session, &window).map(|it| it.state).or_else(|| {
            match sight(session, Liveness::Alive) {
                Sight::Title(state) => Some(state),
                _ => None,
            }
        });
        let is_open = state.is_none_or(|state| state == State::Waiting);
        Ok(is_open.then(|| window::read(&file(&session.client_dir, &session.key.id))).flatten())
    }

    fn answer(
        &self,
        home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal> {
        let is_open = self.open(home, session)?.as_ref() == Some(dialog);
        C::answer(&Window::of(session).filter(|_| is_open).ok_or_else(settled)?, dialog, answer)
    }
}
