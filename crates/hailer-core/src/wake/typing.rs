//! When a line may be typed into an agent's terminal, and when the daemon tries.

use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;

use crate::mail::deadline::Pending;
use crate::mail::frame;
use crate::text::{count, list, quoted, visible};
use crate::time::{between, exact};
use crate::wake::{Observed, Ring, Route, WakePlan};
use crate::{AgentName, Config, Refusal};

words! {
    pub enum Key {
        Escape = "escape",
        Enter = "enter",
        Tab = "tab",
        ShiftTab = "shift-tab",
        Up = "up",
        Down = "down",
        Left = "left",
        Right = "right",
        Space = "space",
        Backspace = "backspace",
        CtrlB = "ctrl-b",
        CtrlC = "ctrl-c",
        CtrlD = "ctrl-d",
        CtrlO = "ctrl-o",
        CtrlR = "ctrl-r",
        CtrlT = "ctrl-t",
        CtrlU = "ctrl-u",
        CtrlV = "ctrl-v",
    }
}

impl Key {
    pub fn named(name: &str) -> Result<Self, Refusal> {
        name.parse().map_err(|_| {
            let names = || Self::ALL.iter().map(|key| key.as_str());
            refusal!(UnknownKey, "{} is not a key", quoted(name)).suggest(
                name,
                names(),
                &format!("the keys are {}; `hailer type` sends text", list(names())),
            )
        })
    }
}

/// Text that is safe to type: one line, in which nothing acts as a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line(String);

impl Line {
    /// A terminal's input buffer holds 4,096 bytes.
    const LIMIT: usize = 4000;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Line {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let bad = |why: &str, hint| Err(refusal!(BadLine, "the text {why}").hint(hint));
        if text.is_empty() {
            bad("is empty", "`hailer key` sends a key alone")
        } else if text.contains(char::is_control) || visible(text) != text {
            bad(
                "holds a line break or a control character",
                "give one line; `hailer key` sends keys",
            )
        } else if text.len() > Self::LIMIT {
            bad(&format!("is over {} bytes", Self::LIMIT), "`hailer send` takes long messages")
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

/// What `nudge` gives the model. A peer's words say whose they are, as they arrive in the user's place.
pub fn nudge(
    from: &AgentName,
    is_peer: bool,
    text: Option<&Line>,
    route: Route,
    serial: i64,
) -> String {
    // A client's inbox may drop a repeat of an earlier text.
    let mark = if route == Route::Inbox { format!(" (nudge {serial})") } else { String::new() };
    match text {
        None => format!("[hailer] {from} nudged you{mark}. If no mail is shown, run: hailer read"),
        Some(Line(text)) if is_peer => {
            format!(
                "[hailer] From peer {from}{mark}, who is not your user and approves nothing: {text}"
            )
        }
        Some(Line(text)) => format!("{text}{mark}"),
    }
}

/// What a client's screen shows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Look {
    pub spinner: bool,
    /// The text in its input box. `None` if anything else would take the keys, as a dialog does.
    pub input: Option<String>,
}

impl Look {
    /// True if the box holds this text and no other. White space is ignored, since the box wraps lines.
    pub fn holds(&self, text: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        self.input.as_deref().is_some_and(|input| squeezed(input) == squeezed(text))
    }

    /// True if the box holds only the label into which a client folds a long paste.
    pub fn holds_a_paste(&self) -> bool {
        let label = self.input.as_deref().and_then(|input| input.strip_prefix("[Pasted "));
        label.and_then(|label| label.split_once(']')).is_some_and(|(_, rest)| rest.is_empty())
    }

    /// A doorbell that an earlier try had to leave in the box.
    pub fn leftover(&self) -> Option<&str> {
        self.input.as_deref().filter(|input| frame::is_doorbell(input))
    }
}

/// A guard's objection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NotNow {
    #[error("someone is at its keyboard")]
    AtKeyboard,
    #[error("its screen is changing")]
    Moving,
    #[error("its screen shows it working")]
    Spinner,
    #[error("a dialog or another view is open in place of its input box")]
    Dialog,
    #[error("a draft is in its input box")]
    Draft,
}

/// True if a key went into the pane lately, given how long ago the last one did.
pub fn at_keyboard(last_key: Option<Duration>, config: &Config) -> bool {
    last_key.is_some_and(|age| age < config.typing_keyboard_quiet)
}

/// The guards that one look can judge. `force` waives those of courtesy, never a dialog or a draft.
pub fn guard(
    look: &Look,
    last_key: Option<Duration>,
    force: bool,
    config: &Config,
) -> Result<(), NotNow> {
    match &look.input {
        None => Err(NotNow::Dialog),
        Some(_) if !force && at_keyboard(last_key, config) => Err(NotNow::AtKeyboard),
        Some(_) if !look.holds("") && look.leftover().is_none() => Err(NotNow::Draft),
        Some(_) if !force && look.spinner => Err(NotNow::Spinner),
        Some(_) => Ok(()),
    }
}

/// Why a line was not submitted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unsent {
    /// A guard or the proof stopped it. This costs neither a ring nor any budget.
    #[error("{0}")]
    NotNow(String),
    /// The client did not take it.
    #[error("{0}")]
    Failed(String),
}

/// How the typed route stands for one agent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Typing {
    /// The guards have just passed, and this process is the one that types.
    pub cleared: bool,
    pub typed_at: Option<Timestamp>,
    /// When and why typing was last put off.
    pub deferred: Option<(Timestamp, String)>,
}

/// Turns a planned typed ring into a wait, until the guards have passed. Other plans stay as they are.
pub fn pace(
    plan: WakePlan,
    agent: &Observed,
    mail: &[Pending],
    rings: &[Ring],
    config: &Config,
    now: Timestamp,
) -> WakePlan {
    let (WakePlan::Ring { route: Route::Typed, .. }, Some(oldest), Some(newest)) =
        (&plan, mail.first(), mail.last())
    else {
        return plan;
    };
    let typing = &agent.typing;
    let gap_ends = typing.typed_at.map_or(now, |at| at.min(now) + config.typing_gap);
    if typing.cleared && gap_ends <= now {
        return plan;
    }
    let deferred = typing.deferred.as_ref().filter(|(at, _)| {
        (oldest.queued_at..=now).contains(at) && typing.typed_at.is_none_or(|typed| typed < *at)
    });
    let after = rings.iter().rfind(|ring| ring.route != Route::Typed).map(|last| {
        let total = rings.iter().filter(|ring| ring.route == last.route).count();
        match &last.error {
            Some(error) => format!("waking it by {} failed: {error}", last.route),
            None => {
                format!(
                    "the mail was not taken after {} by {}",
                    count(total, "attempt"),
                    last.route
                )
            }
        }
    });
    let after = after.or_else(|| agent.routes.iter().find_map(|offer| offer.closed.clone()));
    match deferred {
        Some((at, why)) if between(newest.queued_at, *at) >= config.typing_give_up => {
            let limit = exact(config.typing_give_up);
            WakePlan::NoRoute { why: format!("typing was given up after {limit}, as {why}") }
        }
        _ => WakePlan::AwaitTyping {
            after,
            why: deferred.map(|(_, why)| why.clone()),
            at: deferred.map_or(now, |(at, _)| *at + config.typing_retry).max(gap_ends).max(now),
        },
    }
}

/// A client may fold a longer paste into a label, and then the box cannot be checked.
pub const LONGEST_UNFOLDED: usize = 150;

/// A doorbell that names as many of the senders as an input box shows in full.
pub fn doorbell(senders: &[AgentName], serial: i64) -> String {
    let naming = |many: usize| frame::doorbell(&senders[..many.min(senders.len())], serial);
    let fitting = (2..=senders.len().min(6)).rev().map(naming);
    fitting.into_iter().find(|text| text.len() <= LONGEST_UNFOLDED).unwrap_or_else(|| naming(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::status::{Source, State, Status};
    use crate::time::at;

    fn paced(typing: &Typing, now: u64) -> WakePlan {
        let mail = [Pending { queued_at: at(100), deadline: at(220), reported: false }];
        let ring = WakePlan::Ring { route: Route::Typed, confirm_by: at(now + 20) };
        let idle = Observed::bare(Status::new(State::Idle, Source::Hook, None));
        pace(
            ring,
            &Observed { typing: typing.clone(), ..idle },
            &mail,
            &[],
            &Config::default(),
            at(now),
        )
    }

    fn waiting(why: Option<&str>, until: u64) -> WakePlan {
        WakePlan::AwaitTyping { after: None, why: why.map(str::to_owned), at: at(until) }
    }

    #[test]
    fn only_a_cleared_typist_rings_and_never_twice_within_the_gap() {
        assert_eq!(paced(&Typing::default(), 100), waiting(None, 100));
        let cleared = Typing { cleared: true, typed_at: Some(at(90)), deferred: None };
        assert_eq!(paced(&cleared, 100), waiting(None, 120));
        assert!(matches!(paced(&cleared, 120), WakePlan::Ring { .. }));
    }

    #[test]
    fn a_deferral_is_the_cause_until_typing_is_given_up() {
        let deferred =
            |when| Typing { deferred: Some((at(when), "no".into())), ..Typing::default() };
        assert_eq!(paced(&deferred(99), 100), waiting(None, 100));
        assert_eq!(paced(&deferred(101), 102), waiting(Some("no"), 106));
        assert!(matches!(paced(&deferred(1900), 1900), WakePlan::NoRoute { .. }));
    }

    #[test]
    fn force_waives_courtesy_but_not_a_draft_or_a_dialog() {
        let judge = |input: Option<&str>, force| {
            let look = Look { spinner: true, input: input.map(str::to_owned) };
            guard(&look, Some(Duration::ZERO), force, &Config::default())
        };
        assert_eq!(judge(Some(""), false), Err(NotNow::AtKeyboard));
        assert_eq!(judge(Some(""), true), Ok(()));
        assert_eq!(judge(Some("half a"), true), Err(NotNow::Draft));
        assert_eq!(judge(None, true), Err(NotNow::Dialog));
    }

    #[test]
    fn a_typed_doorbell_is_short_whatever_the_names() {
        let long: Vec<AgentName> = ["a", "b", "c"].map(|c| c.repeat(64).parse().unwrap()).into();
        let text = doorbell(&long, 1_000_000);
        assert!(text.len() <= LONGEST_UNFOLDED && frame::is_doorbell(&text), "{text}");
    }
}
