//! A watchdog's command: kept with its folder and environment, run, and judged by how it ended.

use std::path::{Path, PathBuf};

use hailer_core::human::watchdog::CheckResult;
use hailer_core::text::excerpt;
use hailer_core::time::exact;
use hailer_core::{AgentName, Config, Refusal};
use serde::{Deserialize, Serialize};

use super::{DETAIL_CHARS, matching};
use crate::environment::{Environment, For, masked, own_environment, way_to};
use crate::home::Home;
use crate::home::backup::Lost;
use crate::os::bounded;

const FOLDER: &str = "checks";

#[derive(Serialize, Deserialize)]
struct Script {
    text: String,
    cwd: PathBuf,
    env: Environment,
    lost: Option<Lost>,
}

/// A key comes from the store, so it is kept from leading out of the folder.
fn note(key: &str) -> String {
    format!("{FOLDER}/{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

impl Home {
    /// Keeps a check where no sandbox can write. It will run as `owner`, and as no session.
    pub fn keep_check(
        &self,
        key: &str,
        text: &str,
        cwd: &Path,
        owner: Option<&AgentName>,
    ) -> Result<(), Refusal> {
        let mut env = own_environment();
        env.extend(owner.map(|name| ("HAILER_AS".to_owned(), name.to_string())));
        self.write_note(&note(key), &Script { text: text.into(), cwd: cwd.into(), env, lost: None })
    }

    pub fn forget_check(&self, key: &str) -> Result<(), Refusal> {
        self.remove_note(&note(key))
    }

    pub fn check_keys(&self) -> Vec<String> {
        self.notes_in(FOLDER)
    }

    /// True if it came from a backup, and so lacks the variables that it was armed with.
    pub fn check_lost_variables(&self, key: &str) -> bool {
        self.read_note::<Script>(&note(key)).is_some_and(|script| script.lost.is_some())
    }

    pub(crate) fn back_up_checks(&self, copy: &Self) -> Result<(), Refusal> {
        for name in self.check_keys().iter().map(|key| note(key)) {
            if let Some(mut script) = self.read_note::<Script>(&name) {
                let owner = script.env.remove_entry("HAILER_AS");
                script.lost = Lost::take(&mut script.env, &script.text).or(script.lost);
                script.env.extend(owner);
                copy.write_note(&name, &script)?;
            }
        }
        Ok(())
    }
}

pub(super) fn run(home: &Home, key: &str, pattern: Option<&str>, config: &Config) -> CheckResult {
    let Some(script) = home.read_note::<Script>(&note(key)) else {
        return CheckResult::Broken("its command is not on record".to_owned());
    };
    if let Some(why) = script.lost.as_ref().and_then(Lost::obstacle) {
        return CheckResult::Broken(why);
    }
    let limit = config.watchdog_timeout;
    let ran = bounded::script(&script.text, For::Owner(&script.env), b"", limit, |command| {
        command.current_dir(&script.cwd).env("PWD", &script.cwd).envs(way_to(home));
    });
    match ran {
        Ok((bounded::Ran { status: Some(status), output }, errors)) => match status.code() {
            Some(code) => script.judge(code, &output, &errors, pattern),
            None => CheckResult::Broken("it was killed by a signal".to_owned()),
        },
        Ok(_) => CheckResult::Broken(format!(
            "it was ended: it ran for over {}, or flooded",
            exact(limit)
        )),
        Err(error) => {
            CheckResult::Broken(format!("it cannot start in {}: {error}", script.cwd.display()))
        }
    }
}

impl Script {
    /// Agents and the phone are shown it, so it quotes no secret.
    fn last_lines(&self, text: &str) -> String {
        let mut last: Vec<_> =
            text.lines().rev().filter(|it| !it.trim().is_empty()).take(3).collect();
        last.reverse();
        excerpt(&masked(&last.join(" / "), &self.env), DETAIL_CHARS)
    }

    fn judge(&self, code: i32, stdout: &str, stderr: &str, pattern: Option<&str>) -> CheckResult {
        let gap = if stdout.is_empty() || stdout.ends_with('\n') { "" } else { "\n" };
        let both = [stdout, gap, stderr].concat();
        let last = self.last_lines(&both);
        // The shell's own codes, for a program that it cannot find or cannot run.
        if matches!(code, 126 | 127) {
            return CheckResult::Broken(format!("it cannot run: {last}"));
        }
        // `missing | tail -1` exits 0, and the shell's words about it may match.
        let lacks_program =
            |line: &str| bounded::is_shells_complaint(line) && line.ends_with("not found");
        let never_ran =
            stdout.trim().is_empty() && stderr.lines().last().is_some_and(lacks_program);
        match pattern.map(|pattern| matching(pattern, &both)) {
            _ if never_ran => {}
            Some(Ok(Some(line))) => return CheckResult::NeedsHuman(self.last_lines(&line)),
            Some(Err(refusal)) => return CheckResult::Broken(refusal.message),
            None if code == 0 && last.is_empty() => {
                return CheckResult::NeedsHuman("its check exited 0".to_owned());
            }
            None if code == 0 => return CheckResult::NeedsHuman(last),
            _ => {}
        }
        let restored =
            if self.lost.is_some() { " (without its variables, since a restore)" } else { "" };
        let colon = if last.is_empty() { "" } else { ": " };
        let result = format!("it exited {code}{restored}{colon}{last}");
        let awaits_file =
            pattern.is_some() && code == 1 && stderr.lines().all(tells_of_missing_file);
        if is_error(code, stdout, stderr) && !awaits_file {
            CheckResult::Erring(result)
        } else {
            CheckResult::Unmet(result)
        }
    }
}

/// As `cat` does of a log that a job has yet to write. Programs quote the system's own words for that.
fn tells_of_missing_file(line: &str) -> bool {
    line.ends_with(nix::errno::Errno::ENOENT.desc()) && !bounded::is_shells_complaint(line)
}

/// Tells an error from a plain "no". A pipeline ends as its last program does, so the code alone cannot.
fn is_error(code: i32, stdout: &str, stderr: &str) -> bool {
    let (prints, complains) = (!stdout.trim().is_empty(), !stderr.trim().is_empty());
    match code {
        // Beside a result, stderr is a progress bar or a warning, unless the shell wrote it.
        0 => complains && (!prints || stderr.lines().any(bounded::is_shells_complaint)),
        1 => complains,
        _ => complains || prints,
    }
}
