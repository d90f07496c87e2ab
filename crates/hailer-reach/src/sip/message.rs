//! A one-way SIP message. baresip reports only failures, so the reply is read from its SIP trace.

use std::time::Instant;

use hailer_core::human::push::Push;
use hailer_core::text::{excerpt, prefix};
use hailer_core::time::rough;
use hailer_core::{ErrorCode, Refusal};
use hailer_host::home::Home;

use super::report::is_passing;
use super::{Account, Softphone};
use crate::kinds::{Entry, Kind};
use crate::{Failure, Notifier};

/// With its headers a message must stay under 1300 bytes (RFC 3428).
const LONGEST: usize = 400;

/// It has no keys of its own: it is sent from and to the addresses of `[sip]`.
pub const KIND: Kind = Kind { name: "sip", keys: &[], open };

struct Messages {
    account: Account,
    home: Home,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, Refusal> {
    let account = Account::of(entry.home, entry.config)?;
    Ok(Box::new(Messages { account, home: entry.home.clone() }))
}

impl Messages {
    fn start(&self) -> Result<Softphone, Failure> {
        let started =
            self.home.calls_dir().and_then(|it| Softphone::start(&self.account, &it, true));
        started.map_err(|Refusal { code, message, .. }| match code {
            ErrorCode::SipUnreachable | ErrorCode::BaresipFailed => Failure::passing(message),
            _ => Failure::lasting(message),
        })
    }
}

/// The title and as much of the text as fits, on one line.
fn line(push: &Push) -> String {
    let title = format!("{}: ", prefix(&push.title, LONGEST / 2));
    let body = push.body(|it| title.len() + it.len() <= LONGEST);
    (title + &body).split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Notifier for Messages {
    fn label(&self) -> String {
        "a SIP message".to_owned()
    }

    /// Succeeds once the server or the phone has accepted the text.
    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let mut phone = self.start()?;
        phone.command(&format!("message {}", line(push)));
        let timeout = self.account.config.sip_timeout;
        let (deadline, mut trace) = (Instant::now() + timeout, Trace::default());
        let request = format!("MESSAGE {}", self.account.ring);
        let refused = |status: &str| format!("it was refused: {}", excerpt(status, 100));
        while let Ok(line) = phone.line(deadline.saturating_duration_since(Instant::now())) {
            match trace.follow(&line, &request) {
                Some(status) if status.starts_with('2') => return Ok(None),
                Some(status) if is_passing(&status) => {
                    return Err(Failure::passing(refused(&status)));
                }
                Some(status) => return Err(Failure::lasting(refused(&status))),
                None => {}
            }
        }
        Err(match trace.challenge {
            Some(status) if trace.challenges > 1 => Failure::lasting(refused(&status)),
            _ => Failure::passing(format!("no reply in {}", rough(timeout))),
        })
    }

    fn check(&self) -> Result<(), Failure> {
        self.start().map(drop)
    }
}

#[derive(Default)]
struct Trace {
    /// The first line of the SIP message that is being printed.
    first: String,
    /// The Call-ID of ours. Others may come and go meanwhile.
    ours: Option<String>,
    challenge: Option<String>,
    challenges: u32,
}

impl Trace {
    /// The final status, once there is one. A challenge is none, as baresip answers it.
    fn follow(&mut self, line: &str, request: &str) -> Option<String> {
        if line.starts_with("SIP/2.0 ") || line.ends_with(" SIP/2.0") {
            line.clone_into(&mut self.first);
        }
        let (name, id) = line.split_once(':')?;
        if !name.eq_ignore_ascii_case("call-id") && name != "i" {
            return None;
        }
        if self.first.starts_with(request) {
            self.ours.get_or_insert_with(|| id.trim().to_owned());
        }
        let status = self.first.strip_prefix("SIP/2.0 ")?;
        if self.ours.as_deref() != Some(id.trim()) || status.starts_with('1') {
            return None;
        }
        let is_challenge = status.starts_with("401") || status.starts_with("407");
        if is_challenge {
            self.challenge = Some(status.to_owned());
            self.challenges += 1;
        }
        (!is_challenge).then(|| status.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_counts_toward_the_400_bytes() {
        let push = Push::plain(&"é".repeat(100), &"x".repeat(1000), Default::default());
        assert_eq!(line(&push).len(), 400);
    }
}
