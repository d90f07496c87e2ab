//! Has the daemon make a check. macOS grants the network, the desktop and iTerm2 to each program apart,
//! so what works from a terminal proves nothing about the daemon.

use std::time::{Duration, Instant};

use hailer_core::Refusal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::home::signal::Topic;

const REQUEST: &str = "probe";
/// A daemon that is well takes a request at once.
const TIME_TO_TAKE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Notifiers,
    Facilities,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    pub subject: Subject,
    asker: u32,
}

impl Probe {
    /// The daemon's answer. `None` if it cannot be asked from here, or gives none within `limit`.
    pub fn ask<T: DeserializeOwned>(home: &Home, subject: Subject, limit: Duration) -> Option<T> {
        let (probe, start) = (Self { subject, asker: std::process::id() }, Instant::now());
        home.remove_note(&probe.answer_note()).ok()?;
        home.write_note(REQUEST, &probe).ok()?;
        home.signal(Topic::Daemon);
        while start.elapsed() < limit {
            if let Some(answer) = home.take_note(&probe.answer_note()) {
                return Some(answer);
            }
            if start.elapsed() > TIME_TO_TAKE && home.read_note(REQUEST).as_ref() == Some(&probe) {
                home.remove_note(REQUEST).ok();
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        None
    }

    /// For the daemon: the request that waits, if one does.
    pub fn take(home: &Home) -> Option<Self> {
        home.take_note(REQUEST)
    }

    pub fn answer(&self, home: &Home, answer: &impl Serialize) -> Result<(), Refusal> {
        home.write_note(&self.answer_note(), answer)
    }

    fn answer_note(&self) -> String {
        format!("{REQUEST}-{}", self.asker)
    }
}
