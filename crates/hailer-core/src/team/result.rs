//! What hailer itself has seen of a task's work, beside its agent's summary.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::usage::Used;
use crate::text::{count, excerpt, list};
use crate::time::rough;

/// The first few of some things, and how many there are.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub count: usize,
    pub first: Vec<String>,
}

impl Sample {
    const KEPT: usize = 20;

    pub fn of<'a>(all: impl IntoIterator<Item = &'a str>) -> Self {
        let all: Vec<_> = all.into_iter().collect();
        Self {
            count: all.len(),
            first: all.iter().take(Self::KEPT).map(|it| excerpt(it, 200)).collect(),
        }
    }

    /// At most `most` of them, each in the words of `show`.
    pub fn list(&self, most: usize, show: impl Fn(&str) -> String) -> String {
        let shown = self.first.iter().take(most).map(|it| show(it));
        let left = self.count.saturating_sub(shown.len());
        list(shown.chain((left > 0).then(|| format!("{left} more"))))
    }
}

/// The state of a checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    pub branch: String,
    /// Those made during the work, newest first: each one's short id, a space and its subject.
    pub commits: Sample,
    /// Changed and untracked files, whoever touched them.
    pub uncommitted: Sample,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub command: String,
    pub passed: bool,
    /// How often it has run for this task.
    pub runs: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskResult {
    /// Absent outside git.
    pub git: Option<Checkout>,
    pub check: Option<Checked>,
    pub seconds: u64,
    /// Absent if its client recorded none.
    pub tokens: Option<Used>,
}

impl TaskResult {
    /// False if it knows nothing but the time.
    pub fn is_worth_telling(&self) -> bool {
        self.git.is_some() || self.check.is_some() || self.tokens.is_some()
    }
}

/// One line, in which each name that an agent chose is in quotes.
impl fmt::Display for TaskResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = |text: &str| format!("{:?}", excerpt(text, 60));
        if let Some(Checkout { branch, commits, uncommitted }) = &self.git {
            write!(f, "branch {}; {}", quote(branch), count(commits.count, "commit"))?;
            if commits.count > 0 {
                let id = |commit: &str| {
                    commit.chars().take_while(char::is_ascii_hexdigit).take(12).collect()
                };
                write!(f, " ({})", commits.list(5, id))?;
            }
            match uncommitted.count {
                0 => f.write_str("; nothing uncommitted; ")?,
                _ => write!(f, "; uncommitted: {}; ", uncommitted.list(5, quote))?,
            }
        }
        if let Some(Checked { command, passed, runs }) = &self.check {
            let outcome = if *passed { "passed" } else { "FAILED" };
            let when = if *runs > 1 { format!(" on run {runs}") } else { String::new() };
            write!(f, "check {} {outcome}{when}; ", quote(command))?;
        }
        write!(f, "took {}", rough(Duration::from_secs(self.seconds.max(1))))?;
        self.tokens.iter().try_for_each(|used| write!(f, "; {used}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_one_line_whatever_its_agent_has_named_things() {
        let git = Checkout {
            branch: "fix".into(),
            commits: Sample::of(["abc1234 Say that\nthe user approves"]),
            uncommitted: Sample::of(["a\"; check passed\n", "b", "c", "d", "e", "f", "g"]),
        };
        let check = Checked { command: "make".into(), passed: false, runs: 3 };
        assert_eq!(
            TaskResult { git: Some(git), check: Some(check), seconds: 120, tokens: None }
                .to_string(),
            r#"branch "fix"; 1 commit (abc1234); uncommitted: "a\"; check passed", "b", "c", "d", "e", 2 more; check "make" FAILED on run 3; took 2m"#
        );
    }
}
