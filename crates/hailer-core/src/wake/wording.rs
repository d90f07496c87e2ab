//! A plan in words: the clause that its sender reads, and the cause that a notice gives.

use std::fmt;

use super::{Route, WakePlan};
use crate::text::count;
use crate::wake::budget::Hold;
use crate::worker::run::Delay;

impl WakePlan {
    /// Why the mail has not been delivered, for a notice.
    pub fn cause(&self) -> String {
        match self {
            Self::LeaveToHook | Self::AwaitTurnEnd => {
                "it is busy, and no tool call or turn has ended".to_owned()
            }
            Self::AwaitRun { why } => why.to_string(),
            Self::Ring { route, .. } | Self::AwaitRing { route, .. } => {
                format!("it is being woken by {route} and has not answered")
            }
            Self::AwaitDialog { detail: Some(detail) } => {
                format!("it is waiting at a dialog ({detail})")
            }
            Self::AwaitDialog { detail: None } => "it is waiting at a dialog".to_owned(),
            Self::AwaitTyping { after, why, .. } => {
                let after = after.as_ref().map(|after| format!("{after}; "));
                let stage = match why {
                    Some(why) => format!("nothing can be typed at it now: {why}"),
                    None => "a line that wakes it is about to be typed".to_owned(),
                };
                after.unwrap_or_default() + &stage
            }
            Self::Held(Hold { until: Some(_), .. }) => {
                "its wakes are held, as it has used up its wake budget".to_owned()
            }
            Self::Held(_) => "its wakes are held until the human lifts the hold".to_owned(),
            Self::Limited { until } => {
                format!("it has hit its usage limit, and is woken at {until:.0}")
            }
            Self::LeaveToWait => "its wait has not returned".to_owned(),
            Self::Paused => "hailer is paused".to_owned(),
            Self::OverLink { status, hopeful: false, .. } => format!("it is {status}"),
            Self::OverLink { machine, .. } => format!("{machine} has not reported it delivered"),
            Self::LinkDown { why } => format!("link down ({why})"),
            Self::Gone { status } => format!("it is {status}"),
            Self::NoRoute { why } => format!("it cannot be woken: {why}"),
            Self::Unanswered { route, error: Some(error), .. } => {
                format!("waking it by {route} failed: {error}")
            }
            Self::Unanswered { rings, route, error: None, .. } => {
                format!("the mail was not taken after {} by {route}", count(*rings, "attempt"))
            }
        }
    }
}

impl fmt::Display for WakePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeaveToHook => f.write_str("busy; gets it after its current tool call"),
            Self::LeaveToWait => f.write_str("waiting for mail; its wait returns this"),
            Self::Paused => f.write_str("not woken, as hailer is paused; mail kept"),
            Self::OverLink { machine, runs: true, .. } => {
                write!(f, "sent to {machine}, where it starts a run")
            }
            Self::OverLink { machine, status, .. } if status.state.is_gone() => {
                write!(f, "sent to {machine}, which keeps it for the name: it is {status}")
            }
            Self::OverLink { machine, status, .. } => {
                write!(f, "sent to {machine}, which wakes it; it is {}", status.state)
            }
            Self::LinkDown { .. } => {
                write!(f, "{}; mail kept until the link is back", self.cause())
            }
            Self::AwaitTurnEnd => f.write_str("ending its turn; will be woken once it is idle"),
            Self::Ring { route: Route::Run, .. }
            | Self::AwaitRing { route: Route::Run, .. }
            | Self::AwaitRun { why: Delay::Gathering { .. } } => {
                f.write_str("starts a run, whose result comes as the reply")
            }
            Self::AwaitRun { why } => write!(f, "queued for a run, as {why}"),
            Self::Ring { route, .. } => write!(f, "was idle, waking it now by {route}"),
            Self::AwaitRing { route, .. } => {
                write!(f, "already being woken by {route}; gets this too")
            }
            Self::AwaitDialog { .. } => {
                write!(f, "{}; gets it once that is answered", self.cause())
            }
            Self::AwaitTyping { why: None, .. } => {
                f.write_str("idle; the daemon will wake it by typing into its terminal")
            }
            Self::AwaitTyping { .. } => write!(f, "{}; the daemon keeps trying", self.cause()),
            Self::Gone { status } => write!(f, "gone, {status}; mail kept for its name"),
            Self::Held(_)
            | Self::Limited { .. }
            | Self::NoRoute { .. }
            | Self::Unanswered { .. } => {
                write!(f, "{}; mail kept for its next turn", self.cause())
            }
        }
    }
}
