//! The way in to a client that has no hooks: it is handed the mail itself, in injections, and asked what became of each.

use hailer_core::Refusal;
use hailer_core::agent::session::Session;
use hailer_core::wake::Route;

/// Text for a session's model.
#[derive(Debug, Clone, Copy)]
pub struct Injection<'a> {
    /// Letters and digits. Handing the same id over again adds nothing, though it may start a turn.
    pub id: &'a str,
    pub text: &'a str,
    /// One line for the person who watches the session.
    pub label: &'a str,
    /// Whether an idle session starts a turn on it.
    pub wakes: bool,
}

/// What the client's own record says of an injection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    /// The client does not have it.
    Absent,
    /// It waits for the model's next step, and can be recalled.
    Waiting,
    /// It is in the conversation, and no step has followed.
    Taken,
    /// It is in the conversation, but the turn ended before a step.
    Failed(String),
    /// The model took a step with it. `prolonged` if the turn would have ended but for the injection.
    Stepped { prolonged: bool },
}

/// Errors say why, in words for the sender. A session's key and clues are all that is needed to find it,
/// and they come from the store, so they never give an address.
pub trait Injector: Sync {
    /// True if a ring by that route is an injection that wakes.
    fn rings_by(&self, route: Route) -> bool;

    /// `Ok` means only that the client took it.
    fn hand(&self, session: &Session, injection: Injection) -> Result<(), Refusal>;

    fn fate(&self, session: &Session, id: &str) -> Result<Fate, Refusal>;

    /// Takes an injection back if it still waits. Only its [`fate`](Self::fate) tells whether it did.
    fn recall(&self, session: &Session, id: &str) -> Result<(), Refusal>;

    /// False if an injection handed to this working session now might cost a model call of its own.
    fn rides_free(&self, session: &Session) -> bool;
}
