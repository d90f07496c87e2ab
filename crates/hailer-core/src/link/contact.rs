//! What is known of a linked machine, and of a room that spans machines.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Level;
use super::wire::VERSION;
use crate::MachineName;
use crate::time::{between, rough};

/// Even the quickest beat may be late by this much on a busy machine.
const LATE: Duration = Duration::from_secs(2);

/// Every time in it is by this machine's clock.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contact {
    pub paired_at: Timestamp,
    pub heard_at: Option<Timestamp>,
    /// How often it says that it beats.
    pub beat: Duration,
    /// Why the broker cannot be used, if it cannot.
    pub fault: Option<String>,
    /// Its wire version, while that is not ours.
    pub version: Option<u16>,
    /// What this machine may do there.
    pub allows: Level,
    /// How far this machine's clock is ahead of its clock. It serves to show ages, never to order.
    pub ahead: SignedDuration,
    /// It has a desktop, on which the human can be shown a page.
    pub desktop: bool,
    /// A hash of the subscriptions and rooms that it was last told of.
    pub told: Vec<u8>,
    /// The mark of its last note that was applied here.
    pub mark: Option<u64>,
}

impl Contact {
    /// Has it told of the subscriptions and rooms again, even if there are none.
    pub fn forget_told(&mut self) {
        self.told = vec![0];
    }

    pub fn silent_since(&self) -> Timestamp {
        self.heard_at.unwrap_or(self.paired_at)
    }

    /// Why the link is down, if it is.
    pub fn down(&self, machine: &MachineName, now: Timestamp) -> Option<String> {
        let silence = self.heard_at.map(|at| between(at, now).max(between(now, at)));
        match (self.version, &self.fault, silence) {
            (Some(theirs), ..) => Some(mismatch(machine, theirs)),
            (_, Some(fault), _) => Some(fault.clone()),
            (.., None) => Some(format!("{machine} has not been heard from")),
            (.., Some(silence)) if silence > self.beat * 3 + LATE => {
                Some(format!("{machine} has been silent for {}", rough(silence)))
            }
            _ => None,
        }
    }

    /// One of its times by this machine's clock, and never in the future.
    pub fn here(&self, theirs: Timestamp, now: Timestamp) -> Timestamp {
        theirs.checked_add(self.ahead).map_or(now, |at| at.min(now))
    }
}

/// Says which of two machines must be updated.
pub(super) fn mismatch(machine: &dyn std::fmt::Display, theirs: u16) -> String {
    let stale = if theirs < VERSION { machine.to_string() } else { "this machine".to_owned() };
    format!(
        "{machine} speaks wire version {theirs} and this machine {VERSION}; update hailer on {stale}"
    )
}

/// How a room spans machines.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sharing {
    /// The machine that keeps its charter, roster and coordinator, unless that is this one.
    pub owner: Option<MachineName>,
    /// Every other machine that it spans.
    pub machines: Vec<MachineName>,
}
