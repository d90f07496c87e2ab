//! When silence is reported: mail that is not delivered in time, and mail handed to a turn that came to nothing.

use std::time::Duration;

use jiff::Timestamp;

use crate::Config;
use crate::agent::session::TurnRecord;
use crate::agent::status::{State, Status};
use crate::time::between;
use crate::wake::WakePlan;

/// Directed mail that waits for an agent and has a deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pending {
    pub queued_at: Timestamp,
    pub deadline: Timestamp,
    /// Someone has been told that it is unheard.
    pub reported: bool,
}

impl Pending {
    /// How long its sender chose to wait.
    pub fn span(&self) -> Duration {
        between(self.queued_at, self.deadline)
    }

    /// When it counts as unheard, for as long as `plan` holds.
    pub fn unheard_at(&self, plan: &WakePlan, config: &Config) -> Timestamp {
        // The grace shrinks with the deadline, so that an impatient sender is not kept waiting.
        let cap = self.deadline + config.mail_busy_grace.min(self.span() * 4);
        match plan {
            WakePlan::LeaveToHook | WakePlan::AwaitTurnEnd => cap,
            WakePlan::AwaitRun { why } if why.is_brief() => cap,
            WakePlan::AwaitRun { .. } => self.queued_at,
            WakePlan::AwaitTyping { why: None, .. } => cap,
            // The other machine knows the cause, so it gets the time to report first.
            WakePlan::OverLink { .. } => cap + config.link_lost_after,
            WakePlan::Ring { confirm_by, .. } | WakePlan::AwaitRing { confirm_by, .. } => {
                (*confirm_by).clamp(self.deadline, cap)
            }
            _ => self.deadline,
        }
    }

    /// How early it may be reported so as to share a notice with the mail sent just before it.
    pub fn slack(&self) -> Duration {
        (self.span() / 10).min(Duration::from_secs(10))
    }
}

/// What became of mail that was handed to a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Heard,
    /// It is in the conversation, but the model has not acted on it.
    TurnFailed(String),
    /// The session is gone, so the mail is owed to the name's next one.
    SessionGone(String),
    /// The session lives but has lost the text, as when Escape takes a prompt back.
    Dropped,
    NotYet,
}

/// A wait in the background hands mail to a file, and only some clients then start a turn.
/// `None` once the session has left the idleness in which the wait returned.
pub fn outcome_of_idle_wait(
    delivered_at: Timestamp,
    status: &Status,
    config: &Config,
    now: Timestamp,
) -> Option<Outcome> {
    let slept_through =
        status.state == State::Idle && status.since.is_none_or(|since| since <= delivered_at);
    let overdue = between(delivered_at, now) >= config.wake_confirm;
    slept_through.then_some(if overdue { Outcome::Dropped } else { Outcome::NotYet })
}

/// Judges a delivery made at `delivered_at` by the client's record and the session's status.
pub fn outcome(
    delivered_at: Timestamp,
    record: TurnRecord,
    status: &Status,
    config: &Config,
    now: Timestamp,
) -> Outcome {
    let went_idle =
        status.since.filter(|&since| status.state == State::Idle && since > delivered_at);
    match record {
        TurnRecord::Stepped => Outcome::Heard,
        TurnRecord::Failed(why) => Outcome::TurnFailed(why),
        TurnRecord::Dropped => Outcome::Dropped,
        TurnRecord::Silent if status.state.is_gone() => Outcome::SessionGone(status.to_string()),
        // A turn that ends well confirms its mail in the Stop hook, before the client is idle.
        TurnRecord::Silent
            if went_idle.is_some_and(|at| between(at, now) >= config.wake_turn_end) =>
        {
            Outcome::Dropped
        }
        TurnRecord::Silent if between(delivered_at, now) >= config.mail_follow => {
            Outcome::TurnFailed("no step of the model has been seen since".to_owned())
        }
        TurnRecord::Silent => Outcome::NotYet,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::status::Source;
    use crate::time::at;

    #[test]
    fn a_working_recipient_gets_longer_up_to_a_cap() {
        let unheard = |deadline, plan: &WakePlan| {
            let mail = Pending { queued_at: at(0), deadline: at(deadline), reported: false };
            mail.unheard_at(plan, &Config::default())
        };
        assert_eq!(unheard(120, &WakePlan::AwaitDialog { detail: None }), at(120));
        assert_eq!(unheard(120, &WakePlan::LeaveToHook), at(600));
        assert_eq!(unheard(3600, &WakePlan::LeaveToHook), at(4080));
        assert_eq!(unheard(2, &WakePlan::LeaveToHook), at(10));
    }

    #[test]
    fn a_turn_that_goes_idle_with_no_step_has_lost_its_mail() {
        let judge = |state, since, now| {
            let status = Status::new(state, Source::SessionRecord, Some(at(since)));
            outcome(at(10), TurnRecord::Silent, &status, &Config::default(), at(now))
        };
        assert_eq!(judge(State::Busy, 9, 60), Outcome::NotYet);
        assert_eq!(judge(State::Idle, 9, 60), Outcome::NotYet);
        assert_eq!(judge(State::Idle, 11, 12), Outcome::NotYet);
        assert_eq!(judge(State::Idle, 11, 60), Outcome::Dropped);
        assert!(matches!(judge(State::Dead, 9, 11), Outcome::SessionGone(_)));
    }
}
