//! What the scenarios need of a client.

use hailer_core::Client;
use hailer_core::client::ability::Ability;
use hailer_testkit::{Pane, Reply, Run, Sealed};
use serde_json::Value;
use std::path::Path;

use super::Stage;

/// One edition of a real client. It runs any command without asking, but for [`Driver::touch`].
pub trait Driver {
    fn facts(&self) -> Facts;

    /// Opens a window, with `HAILER_NAME` or on an earlier session, and waits until it takes input.
    fn open(&self, name: Option<&str>, session: Option<&str>) -> Box<dyn Window>;

    /// A hailer command, with no arguments yet, in the environment that the client needs.
    fn hailer(&self) -> Run;

    /// Leaves it to hailer to start it. Returns the options of a `spawn` that chooses [`Facts::model`].
    fn for_spawning(&self, world: &Sealed) -> Vec<String>;

    /// True if it gives its model a wake again when the first call has failed.
    fn repeats_a_failed_wake(&self) -> bool {
        false
    }

    /// What precedes the name of a tool of hailer's MCP server, unless other tests call those.
    fn mcp_prefix(&self) -> Option<&'static str> {
        None
    }

    /// False if it does not show its user what a start hook has to say.
    fn shows_its_name(&self) -> bool {
        true
    }

    /// Does what its user must do after `hailer setup`.
    fn approve(&self) {}

    /// A step that makes a file, once its user has agreed in a dialog.
    fn touch(&self, file: &str) -> Reply {
        Reply::shell(format!("touch {file}"))
    }

    /// A step that makes a file with the text `written`, by its tool for edits.
    fn write(&self, file: &Path) -> Reply;

    /// A step that asks the question in a dialog, in a window that this has made ready for it.
    fn ask(&self, window: &dyn Window, question: Value) -> Reply;

    /// Leaves an ended session named `api` whose prompt was [`super::stage::GREETING`].
    fn leave_session(&self, stage: &Stage);

    /// True if a prompt whose turn fails is taken out of the conversation.
    fn forgets_a_failed_prompt(&self) -> bool {
        false
    }

    /// Proves what happens in place of an ability that the client declares that it lacks.
    fn instead(&self, ability: Ability, _stage: &Stage) {
        panic!("it lacks {ability}, so its driver must prove what happens instead");
    }
}

/// A TUI, driven as a person would.
pub trait Window {
    fn pane(&self) -> &Pane;
    fn has_draft(&self, text: &str) -> bool;
    fn type_draft(&self, text: &str);
    fn prompt(&self, text: &str);
    /// Stops the running turn.
    fn interrupt(&self) {
        self.pane().press("Escape");
    }
    /// Refuses what the open dialog asks.
    fn dismiss(&self) {
        self.pane().press("Escape");
    }
    fn erase_draft(&self, text: &str) {
        text.chars().for_each(|_| self.pane().press("BSpace"));
        hailer_testkit::until("the draft to go", || !self.has_draft(text));
    }
    fn new_conversation(&self, stage: &Stage);
    fn exit(&self);
    fn kill(&self);
}

/// Where clients differ within hailer's promises.
pub struct Facts {
    pub client: Client,
    /// As its lacks call it. The module of its tests has that name too.
    pub edition: Option<&'static str>,

    /// The route that wakes it.
    pub route: &'static str,
    /// The hooks that bring mail after a command, after a failing one, and at the end of a turn.
    pub hooks: Option<[&'static str; 3]>,
    /// An HTTP status that fails a turn at once, and what the sender is told of it.
    pub failure: (u16, &'static str),
    /// What its dialog shows, and what the sender is told of it.
    pub dialog: (&'static str, &'static str),
    /// What the sender is told once its user has quit.
    pub closed: &'static str,
    /// Its state after `kill -9`.
    pub killed: &'static str,
    pub kept_mail_comes: KeptMailComes,
    /// A model other than its usual one, as its requests name it.
    pub model: &'static str,
    /// What its model would be told if a run took [`Driver::leave_session`]'s session out of plan mode.
    pub left_plan: Option<&'static str>,
}

/// When a resumed session gets the mail that was kept for it.
pub enum KeptMailComes {
    AtOnce,
    WithNextMail,
    WithNextPrompt,
}
