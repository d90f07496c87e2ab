//! Each dialog as the human is shown it. A sandboxed command can rewrite the store's copy, and not this one.

use hailer_core::agent::session::Session;
use hailer_core::need::dialog::Dialog;
use hailer_core::{MessageId, Refusal};
use serde::{Deserialize, Serialize};

use super::Home;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShownDialog {
    /// The text of the message to the human.
    pub text: String,
    pub session: Session,
    pub dialog: Dialog,
}

impl Home {
    pub fn shown_dialog(&self, message: &MessageId) -> Option<ShownDialog> {
        self.read_note(&format!("dialogs/{message}"))
    }

    pub fn set_shown_dialog(
        &self,
        message: &MessageId,
        shown: &ShownDialog,
    ) -> Result<(), Refusal> {
        self.write_note(&format!("dialogs/{message}"), shown)
    }

    pub fn forget_shown_dialog(&self, message: &MessageId) -> Result<(), Refusal> {
        self.remove_note(&format!("dialogs/{message}"))
    }
}
