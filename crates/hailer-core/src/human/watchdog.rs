//! A watchdog: a condition that the daemon checks, and what each result and each word of the human's does to it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::session::ProcessId;
use crate::agent::status::{State, Status};
use crate::human::presence::Forced;
use crate::text::excerpt;
use crate::time::{between, rough};
use crate::watch::event::Activity;
use crate::{AgentName, Config, Priority, RoomName, Timestamp};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    /// `command` is only for showing. What is run is in the home under `key`, where no sandbox can write.
    Check {
        command: String,
        key: String,
        pattern: Option<String>,
    },
    Pid {
        process: ProcessId,
    },
    /// `stamp` tells the file that was there when it was armed from a later one.
    File {
        path: PathBuf,
        stamp: Option<String>,
        pattern: Option<String>,
    },
    Agent {
        name: AgentName,
    },
    Prompt {
        text: String,
    },
    /// A command under `watchdog run`, whose process reports its end.
    Run {
        command: String,
        process: ProcessId,
    },
}

impl Condition {
    /// The key of its command, if it has one.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Check { key, .. } => Some(key),
            _ => None,
        }
    }
}

/// Follows "fires when".
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |text: &str| excerpt(text, 80);
        match self {
            Self::Check { command, pattern: None, .. } => write!(f, "`{}` exits 0", short(command)),
            Self::Check { command, pattern: Some(pattern), .. } => {
                write!(f, "the output of `{}` matches /{}/", short(command), short(pattern))
            }
            Self::Pid { process } => write!(f, "process {} ends", process.pid),
            Self::File { path, pattern: Some(pattern), .. } => {
                write!(f, "{} matches /{}/", path.display(), short(pattern))
            }
            Self::File { path, stamp: Some(_), .. } => write!(f, "{} changes", path.display()),
            Self::File { path, .. } => write!(f, "{} appears", path.display()),
            Self::Agent { name } => write!(f, "{name} finishes, stalls, is gone or is at a dialog"),
            Self::Prompt { text } => write!(f, "its agent judges: {}", short(text)),
            Self::Run { command, .. } => write!(f, "`{}` ends", short(command)),
        }
    }
}

words! {
    pub enum Stage {
        Watching = "watching",
        /// Its condition has held, and it is not checked again until the human has answered.
        Firing = "firing",
        /// The human has acknowledged it.
        Resolved = "resolved",
        Disarmed = "disarmed",
    }
}

/// What one check found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CheckResult {
    NotYet,
    /// Not yet, with what the check saw.
    Unmet(String),
    NeedsHuman(String),
    /// It ran, and answered with an error. That may pass, as when a network is down.
    Erring(String),
    /// It hung, or could not run.
    Broken(String),
}

/// A check that errs this often in a row is reported as broken.
const ERRORS_IN_A_ROW: u32 = 3;

impl CheckResult {
    pub fn fault(&self) -> Option<&str> {
        match self {
            Self::Erring(why) | Self::Broken(why) => Some(why),
            Self::NotYet | Self::Unmet(_) | Self::NeedsHuman(_) => None,
        }
    }
}

/// What a finding calls for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Alarm {
    Fire(String),
    Fault(String),
    /// A fault that was reported is over.
    Mended,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watchdog {
    pub task: String,
    pub priority: Priority,
    pub condition: Condition,
    pub every: Duration,
    /// The agent that armed it, unless a person or a script did.
    pub owner: Option<AgentName>,
    pub room: RoomName,
    /// The override of whoever armed it.
    pub forced: Option<Forced>,
    /// When it was given its present condition.
    pub armed_at: Timestamp,
    pub stage: Stage,
    /// The human has given an instruction, so only an explicit stop ends it.
    pub standing: bool,
    /// Its condition has been escalated, and must cease before it can be escalated again.
    pub latched: bool,
    pub checked_at: Option<Timestamp>,
    /// When its agent was asked for a judgement that has yet to come.
    pub asked_at: Option<Timestamp>,
    /// What made it fire.
    pub detail: Option<String>,
    /// Why it cannot be checked at present.
    pub fault: Option<String>,
    /// What its latest check found, if that worked.
    pub result: Option<String>,
    /// How many checks in a row have failed.
    #[serde(default)]
    pub failures: u32,
    /// That fault has been reported.
    pub fault_told: bool,
    pub fault_told_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

impl Watchdog {
    pub fn new(task: String, priority: Priority, condition: Condition, now: Timestamp) -> Self {
        Self {
            task,
            priority,
            condition,
            every: Config::default().watchdog_every,
            owner: None,
            room: RoomName::general(),
            forced: None,
            armed_at: now,
            stage: Stage::Watching,
            standing: false,
            latched: false,
            checked_at: None,
            asked_at: None,
            detail: None,
            fault: None,
            result: None,
            failures: 0,
            fault_told: false,
            fault_told_at: None,
            ended_at: None,
        }
    }

    pub fn is_armed(&self) -> bool {
        self.ended_at.is_none()
    }

    /// Checks that were missed, as in sleep, are not made up for.
    pub fn next_check(&self, now: Timestamp) -> Option<Timestamp> {
        let last = self.checked_at.unwrap_or(self.armed_at);
        (self.stage == Stage::Watching).then(|| if last > now { now } else { last + self.every })
    }

    pub fn take_in(
        &mut self,
        finding: CheckResult,
        config: &Config,
        now: Timestamp,
    ) -> Option<Alarm> {
        if self.stage != Stage::Watching {
            return None;
        }
        self.checked_at = Some(now);
        self.note(&finding);
        self.failures = if self.fault.is_some() { self.failures.saturating_add(1) } else { 0 };
        let detail = match finding {
            CheckResult::Erring(_) if self.failures < ERRORS_IN_A_ROW => return None,
            CheckResult::Erring(why) | CheckResult::Broken(why) => {
                // A check that fails every other time must not be escalated every other time.
                let is_recent = |at| between(at, now) < config.watchdog_fault_gap;
                if self.fault_told || self.fault_told_at.is_some_and(is_recent) {
                    return None;
                }
                (self.fault_told, self.fault_told_at) = (true, Some(now));
                return Some(Alarm::Fault(why));
            }
            CheckResult::NeedsHuman(detail) => Some(detail),
            CheckResult::NotYet | CheckResult::Unmet(_) => None,
        };
        self.asked_at = None;
        let mended = std::mem::take(&mut self.fault_told);
        self.latched &= detail.is_some();
        match detail.filter(|_| !self.latched) {
            Some(detail) => {
                (self.stage, self.detail) = (Stage::Firing, Some(detail.clone()));
                Some(Alarm::Fire(detail))
            }
            None => mended.then_some(Alarm::Mended),
        }
    }

    fn note(&mut self, finding: &CheckResult) {
        self.fault = finding.fault().map(str::to_owned);
        self.result = match finding {
            CheckResult::Unmet(seen) => Some(format!("not yet; {seen}")),
            _ => None,
        };
    }

    /// Keeps the result of the check that arming makes, which raises no alarm.
    pub fn note_trial(&mut self, finding: CheckResult) {
        self.note(&finding);
        match finding {
            CheckResult::NotYet => self.result = Some("not yet".to_owned()),
            CheckResult::NeedsHuman(detail) => {
                self.result = Some(format!(
                    "it holds already, and fires if it still does at the next check: {detail}"
                ));
            }
            _ => {}
        }
    }

    /// Has the next finding fire it, though an earlier one has.
    pub fn reset(&mut self) {
        if self.is_armed() {
            (self.stage, self.latched) = (Stage::Watching, false);
        }
    }

    pub fn acknowledge(&mut self, now: Timestamp) {
        match self.stage {
            Stage::Firing if self.standing => self.go_on(now),
            Stage::Firing => self.end(Stage::Resolved, now),
            _ => {}
        }
    }

    /// The human has told its agent what to do next.
    pub fn instruct(&mut self, now: Timestamp) {
        self.standing = true;
        if self.stage == Stage::Firing {
            self.go_on(now);
        }
    }

    pub fn retarget(&mut self, condition: Condition, now: Timestamp) {
        let fresh = Self::new(self.task.clone(), self.priority, condition, now);
        let Self { every, forced, standing, .. } = *self;
        let (owner, room) = (self.owner.take(), self.room.clone());
        *self = Self { every, owner, room, forced, standing, ..fresh };
    }

    pub fn end(&mut self, stage: Stage, now: Timestamp) {
        (self.stage, self.ended_at) = (stage, Some(now));
    }

    fn go_on(&mut self, now: Timestamp) {
        (self.stage, self.latched, self.checked_at) = (Stage::Watching, true, Some(now));
    }
}

/// Whether a watched agent needs the human. One that was idle already has finished nothing.
pub fn judge_agent(
    name: &AgentName,
    status: &Status,
    activity: &Activity,
    armed_at: Timestamp,
    config: &Config,
    now: Timestamp,
) -> CheckResult {
    let has_stalled = activity.stalls_at(config.events_stalled_after).is_some_and(|at| at <= now);
    CheckResult::NeedsHuman(match status.state {
        state if state.is_gone() || state == State::Waiting => format!("{name} is {status}"),
        State::Idle if !activity.runs() && status.since > Some(armed_at) => {
            format!("{name} has finished its turn")
        }
        _ if has_stalled => {
            format!("{name} has shown no life for {}", rough(activity.quiet_for(now)))
        }
        _ => return CheckResult::NotYet,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    /// Each event happens a minute after the last. A capital letter marks one that raises an alarm.
    fn run(events: &str) -> (String, Stage) {
        let condition = || Condition::Prompt { text: String::new() };
        let mut dog = Watchdog::new(String::new(), Priority::Medium, condition(), at(0));
        let mut take = |(event, minute): (char, u64)| {
            let (config, now) = (Config::default(), at(minute * 60));
            let finding = match event {
                '.' => CheckResult::NotYet,
                'x' => CheckResult::NeedsHuman(String::new()),
                'e' => CheckResult::Erring(String::new()),
                'b' => CheckResult::Broken(String::new()),
                word => {
                    match word {
                        'a' => dog.acknowledge(now),
                        'i' => dog.instruct(now),
                        _ => dog.retarget(condition(), now),
                    }
                    return event;
                }
            };
            match dog.take_in(finding, &config, now) {
                Some(Alarm::Mended) => 'M',
                Some(_) => event.to_ascii_uppercase(),
                None => event,
            }
        };
        (events.chars().zip(1..).map(&mut take).collect(), dog.stage)
    }

    #[test]
    fn a_condition_pages_once_and_an_instruction_keeps_the_watch_going() {
        for (expected, stage) in [
            ("..Xx.x", Stage::Firing),
            (".Xax", Stage::Resolved),
            ("a.", Stage::Watching),
            ("Xixx.Xax", Stage::Watching),
            ("XirXa", Stage::Watching),
            ("XrXa", Stage::Resolved),
        ] {
            assert_eq!(run(&expected.to_lowercase()), (expected.to_owned(), stage));
        }
    }

    #[test]
    fn an_error_is_reported_only_if_it_lasts() {
        assert_eq!(run("ee.eeee.").0, "ee.eeEeM");
    }

    #[test]
    fn a_broken_check_is_reported_once_however_it_flaps() {
        assert_eq!(run("bb.b.bax").0, "BbMb.baX");
        let later = run(&format!("b.{}", "b".repeat(70))).0;
        assert_eq!(later.match_indices('B').map(|it| it.0).collect::<Vec<_>>(), [0, 60]);
    }
}
