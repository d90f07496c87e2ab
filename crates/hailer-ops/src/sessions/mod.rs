//! What happens to a session: it gets a name and loses it, runs hooks, and is looked at or typed into.

pub(crate) mod finding;
pub mod gate;
pub mod guard;
pub mod hook;
pub(crate) mod made_up;
pub(crate) mod name_requests;
pub mod register;
pub mod rename;
pub mod terminal;
