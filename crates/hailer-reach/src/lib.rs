//! The ways to a person: desktop, push and phone.
//!
//! A [`Notifier`] is one file, and one row in `kinds::KINDS`. Nothing that it returns may hold a secret.

mod bus;
mod command;
pub mod desktop;
mod http;
mod kinds;
pub mod line;
mod ntfy;
mod pushover;
pub mod sip;
pub mod speech;
pub mod telegram;
mod webhook;

use std::time::Duration;

use hailer_core::human::call::Opening;
use hailer_core::human::push::{Answers, Push, PushToken, Reply};
use hailer_core::{Config, ErrorCode, Refusal, Timestamp};
use hailer_host::home::Home;
use hailer_host::terminal;
pub use kinds::{Entry, Slot, open};
pub use ntfy::{new_topic, qr_code};

/// Why a notifier did not do something.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{why}")]
pub struct Failure {
    pub why: String,
    /// The same request may work after at least this long. With none, it must not be repeated.
    pub retry: Option<Duration>,
}

impl Failure {
    pub fn lasting(why: impl ToString) -> Self {
        Self { why: why.to_string(), retry: None }
    }

    pub fn passing(why: impl Into<String>) -> Self {
        Self { why: why.into(), retry: Some(Duration::ZERO) }
    }
}

/// Is given each reply with the service's id for it, and `None` at each sign of life. Returns false to stop.
pub type Hear<'a> = &'a mut dyn FnMut(Option<(&str, Reply)>) -> bool;

pub trait Notifier {
    /// For people, as in "ntfy at ntfy.sh".
    fn label(&self) -> String;

    /// Returns a receipt if the service goes on repeating the push until it is acknowledged or cancelled.
    fn push(&self, push: &Push) -> Result<Option<String>, Failure>;

    /// Tries the address and the credentials, and sends nothing.
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn answers(&self) -> Answers {
        Answers::Nothing
    }

    /// True if the human can write at any time, and not only in answer to a push.
    fn is_chat(&self) -> bool {
        false
    }

    /// True if the service takes all of the push, with nothing cut.
    fn shows_whole(&self, _push: &Push) -> bool {
        false
    }

    /// Fetches what has come `since`, or for `push_tokens`, over an outgoing connection, for as long as that lasts.
    /// Returns the least pause before the next time.
    fn listen(
        &self,
        _since: Timestamp,
        _push_tokens: &[PushToken],
        _hear: Hear,
    ) -> Result<Duration, Failure> {
        Err(Failure::lasting("it takes no answers"))
    }

    fn cancel(&self, _receipt: &str) -> Result<(), Failure> {
        Ok(())
    }
}

/// All the ways to the human, behind one trait that a simulation can replace.
pub trait Reach {
    /// In the order in which they are tried.
    fn notifiers(&self, home: &Home, config: &Config) -> Vec<Slot>;

    /// Where it may be possible to show something now.
    fn screens(&self, home: &Home) -> Vec<&'static str>;

    /// Shows it on the desktop and in tmux, and says where that worked.
    fn show(&self, home: &Home, push: &Push) -> Vec<&'static str>;

    /// Refuses if no call can be made. Otherwise it returns why speech is not understood, if it is not.
    fn can_call(&self, home: &Home, config: &Config) -> Result<Option<Refusal>, Refusal> {
        Ok(line::Equipment::find(home, config)?.scribe.err())
    }

    /// Opens a call's transcript, and has the phone rung.
    fn open_call(
        &self,
        home: &Home,
        number: i64,
        opening: Opening,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        home.open_call(number, opening, now)
    }
}

/// This machine's desktop, and the notifiers of its config.
pub struct Configured;

impl Reach for Configured {
    fn notifiers(&self, home: &Home, config: &Config) -> Vec<Slot> {
        config.notifiers.iter().map(|table| open(&Entry { home, config, table })).collect()
    }

    fn screens(&self, home: &Home) -> Vec<&'static str> {
        those(desktop::is_there(home).then_some("desktop"), terminal::last_key().is_some())
    }

    fn show(&self, home: &Home, push: &Push) -> Vec<&'static str> {
        let line = format!("hailer: {}: {}", push.title, push.text);
        those(desktop::show(home, push), terminal::announce(&line))
    }
}

fn those(desktop: Option<&'static str>, tmux: bool) -> Vec<&'static str> {
    desktop.into_iter().chain(tmux.then_some("tmux")).collect()
}

/// 128 bits that nobody can guess, in hex.
pub fn secret() -> Result<String, Refusal> {
    let random =
        || getrandom::u64().map_err(|error| Refusal::new(ErrorCode::NoRandom, error.to_string()));
    Ok(format!("{:016x}{:016x}", random()?, random()?))
}
