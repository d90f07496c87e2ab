//! What a watcher asks to be told of.

mod allowed;
mod state;

use std::fmt;
use std::time::Duration;

pub use allowed::Allowed;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Serialize, Serializer};
pub use state::{Observation, Relay, SubscriptionState};

use crate::text::{excerpt, list, quoted};
use crate::time::exact;
use crate::watch::event::EventKind;
use crate::watch::pacing::Hours;
use crate::{AgentName, Config, MachineName, Refusal};

/// A shorter interval would only keep the daemon busy.
const SHORTEST: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Terms {
    /// Every agent but the watcher and `exclude`, later ones included.
    pub all: bool,
    /// The machine whose agents are meant, unless it is this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<MachineName>,
    pub agents: Vec<AgentName>,
    pub exclude: Vec<AgentName>,
    /// With none, [`EventKind::DEFAULT`].
    #[serde(serialize_with = "or_default")]
    pub events: Vec<EventKind>,
    #[serde(rename = "match")]
    pub pattern: Option<String>,
    pub once: bool,
    #[serde(serialize_with = "as_written")]
    pub stalled_after: Option<Duration>,
    #[serde(serialize_with = "as_written")]
    pub heartbeat: Option<Duration>,
    #[serde(serialize_with = "as_written")]
    pub digest: Option<Duration>,
    #[serde(serialize_with = "as_text")]
    pub quiet_hours: Option<Hours>,
    /// The IANA name of the quiet hours' zone.
    pub tz: Option<String>,
}

fn or_default<S: Serializer>(events: &[EventKind], to: S) -> Result<S::Ok, S::Error> {
    if events.is_empty() { EventKind::DEFAULT } else { events }.serialize(to)
}

fn as_written<S: Serializer>(duration: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
    duration.map(exact).serialize(to)
}

fn as_text<S: Serializer>(hours: &Option<Hours>, to: S) -> Result<S::Ok, S::Error> {
    hours.map(|hours| hours.to_string()).serialize(to)
}

impl Terms {
    /// Puts its lists in order, and refuses what cannot work.
    pub fn checked(mut self, watcher: &AgentName, config: &Config) -> Result<Self, Refusal> {
        for names in [&mut self.agents, &mut self.exclude] {
            names.sort();
            names.dedup();
        }
        self.events.sort();
        self.events.dedup();
        self.pattern.as_deref().map(Pattern::new).transpose()?;
        let bad = |why: &str, hint: &str| Err(refusal!(BadSubscription, "{why}").hint(hint));
        let (most, named) = (config.subscribe_names, self.agents.len().max(self.exclude.len()));
        let intervals = [self.stalled_after, self.heartbeat, self.digest];
        if self.all != self.agents.is_empty() {
            bad("a subscription takes either names or --all", "`hailer who` lists the agents")
        } else if !self.all && !self.exclude.is_empty() {
            bad("--exclude goes with --all", "name only the agents that you want")
        } else if named > most as usize {
            let why = format!("{named} names are over the limit of {most} for one subscription");
            bad(&why, "use --all, or several subscriptions")
        } else if self.agents.contains(watcher) {
            bad("nobody watches themselves", "name other agents; --all leaves you out")
        } else if self.agents.iter().any(|name| name.local().is_human()) {
            bad("the human has no session to watch", "name agents; `hailer who` lists them")
        } else if self.tz.is_some() && self.quiet_hours.is_none() {
            bad("--tz goes with --quiet-hours", "add --quiet-hours HH:MM-HH:MM, or leave it out")
        } else if intervals.into_iter().flatten().any(|interval| interval < SHORTEST) {
            bad("an interval is under one second", "use 1s or more, as in 5m")
        } else if self.stalled_after.is_some() && !self.wants(EventKind::Stalled) {
            bad("--stalled-after goes with the event stalled", "add stalled to --events")
        } else if self.pattern.is_some() && !self.kinds().iter().any(|&kind| is_result(kind)) {
            let results = list(EventKind::ALL.iter().filter(|&&kind| is_result(kind)));
            bad("--match applies to none of these events", &format!("it applies to {results}"))
        } else {
            Ok(self)
        }
    }

    pub fn kinds(&self) -> &[EventKind] {
        if self.events.is_empty() { EventKind::DEFAULT } else { &self.events }
    }

    pub fn wants(&self, kind: EventKind) -> bool {
        self.kinds().contains(&kind)
    }

    /// Another machine's agents are covered there, by its half of the subscription.
    pub fn covers(&self, watcher: &AgentName, agent: &AgentName) -> bool {
        let listed = |names: &[AgentName]| names.contains(agent);
        agent != watcher
            && self.machine.is_none()
            && if self.all { !listed(&self.exclude) } else { listed(&self.agents) }
    }

    /// True if telling of such an event ends the subscription. With a pattern, only a match does.
    pub fn ends_with(&self, kind: EventKind) -> bool {
        self.once && (self.pattern.is_none() || is_result(kind))
    }

    pub fn whom(&self) -> String {
        let on = self.machine.as_ref().map(|it| format!(" on {it}")).unwrap_or_default();
        match (self.all, self.exclude.as_slice()) {
            (false, _) => list(&self.agents),
            (true, []) => format!("ALL agents{on}, later ones included"),
            (true, except) => {
                format!("ALL agents{on}, later ones included, except {}", list(except))
            }
        }
    }

    pub fn options(&self) -> Vec<String> {
        let span = |words: &str, span: Option<Duration>| Some(format!("{words} {}", exact(span?)));
        let zone = self.tz.as_deref().unwrap_or_default();
        let options = [
            self.pattern.as_ref().map(|pattern| format!("match /{}/", excerpt(pattern, 200))),
            self.once.then(|| "once".to_owned()),
            span("stalled after", self.stalled_after),
            span("heartbeat every", self.heartbeat),
            span("digest every", self.digest),
            self.quiet_hours.map(|hours| format!("quiet {hours} {}", excerpt(zone, 64))),
        ];
        options.into_iter().flatten().collect()
    }
}

/// Agents, events and options, as an approval names them.
impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. Events: {}.", self.whom(), list(self.kinds()))?;
        match self.options().as_slice() {
            [] => Ok(()),
            options => write!(f, " Options: {}.", list(options)),
        }
    }
}

/// True for a reply or a task's result, which is what a pattern is tried on.
pub fn is_result(kind: EventKind) -> bool {
    use EventKind::{SubagentFinished, TaskFailed, TaskFinished, TurnEnd};
    matches!(kind, TurnEnd | SubagentFinished | TaskFailed | TaskFinished)
}

/// A regular expression whose cost is bounded: it is small, and matches in time linear in the text.
#[derive(Debug, Clone)]
pub struct Pattern(Regex);

impl Pattern {
    const CHARS: usize = 200;
    const COMPILED_BYTES: usize = 32 << 10;

    pub fn new(text: &str) -> Result<Self, Refusal> {
        let bad = |why: &str| {
            refusal!(BadPattern, "the pattern {} {why}", quoted(text)).hint(
                "write a regular expression of at most 200 characters, with ASCII classes and no \
                 look-around or back-references, as in '(?i)fail|error'",
            )
        };
        if text.chars().count() > Self::CHARS {
            return Err(bad("is over 200 characters"));
        }
        match RegexBuilder::new(text).unicode(false).size_limit(Self::COMPILED_BYTES).build() {
            Ok(regex) => Ok(Self(regex)),
            Err(regex::Error::CompiledTooBig(_)) => Err(bad("repeats too much")),
            Err(error) => {
                let error = error.to_string();
                let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(bad(&format!("is not valid: {why}")))
            }
        }
    }

    /// The line on which it first matches.
    pub fn first_line(&self, text: &str) -> Option<String> {
        let mut lines = text.lines();
        let line = lines.find(|line| self.0.is_match(line.as_bytes()));
        line.or_else(|| self.0.is_match(text.as_bytes()).then_some(text)).map(str::to_owned)
    }

    /// True if the event is no result, or its text matches.
    pub fn admits(&self, kind: EventKind, text: &str) -> bool {
        !is_result(kind) || self.0.is_match(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    #[test]
    fn a_pattern_filters_results_and_lets_errors_pass() {
        let pattern = Pattern::new(r"(?i)\d+ failed|échec").unwrap();
        assert!(pattern.admits(EventKind::TurnEnd, "3 FAILED"));
        assert!(pattern.admits(EventKind::TaskFailed, "un échec"));
        assert!(!pattern.admits(EventKind::TurnEnd, "all passed"));
        assert!(pattern.admits(EventKind::Error, "overloaded"));
    }

    #[test]
    fn a_pattern_that_would_backtrack_for_ever_ends_and_a_huge_one_is_refused() {
        let text = "a".repeat(1000) + "!";
        assert!(!Pattern::new("^(a+)+$").unwrap().admits(EventKind::TurnEnd, &text));
        for pattern in ["((a{100}){100}){100}", "(", r"(a)\1", "(?=a)", &"a".repeat(201)] {
            assert_eq!(Pattern::new(pattern).unwrap_err().code, ErrorCode::BadPattern, "{pattern}");
        }
        assert!(Pattern::new(&"é".repeat(200)).is_ok());
    }
}
