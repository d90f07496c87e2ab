//! A watchdog's look at a command, a process or a file, and the check of an agent's work.

mod script;
pub mod work;

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hailer_core::agent::session::ProcessId;
use hailer_core::agent::status::Liveness;
use hailer_core::human::watchdog::{CheckResult, Condition};
use hailer_core::watch::subscription::Pattern;
use hailer_core::{Config, Refusal};

use crate::home::Home;
use crate::home::signal::{Listener, Topic};
use crate::os::file;
use crate::os::process::{self, Process};

/// How much of a file's end is searched.
const SEARCHED: u64 = 1 << 20;
const DETAIL_CHARS: usize = 500;

/// What tells this version of a file from another, if there is such a file.
pub fn stamp(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    Some(format!("{} {} {}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
}

/// The conditions that are about agents are the operations' to check.
pub fn check(home: &Home, condition: &Condition, config: &Config) -> CheckResult {
    match condition {
        Condition::Check { key, pattern, .. } => script::run(home, key, pattern.as_deref(), config),
        Condition::Pid { process: id @ ProcessId { pid, .. } } => match process::liveness(id) {
            Liveness::Alive => CheckResult::Unmet(format!("process {pid} is running")),
            Liveness::Gone => CheckResult::NeedsHuman(format!("process {pid} has ended")),
            Liveness::Unseen => CheckResult::Broken(format!("the daemon cannot see process {pid}")),
        },
        Condition::Run { process, .. } if has_ended(home, process) => {
            CheckResult::NeedsHuman("it was killed before it could say how it went".to_owned())
        }
        Condition::File { path, pattern: Some(pattern), .. } => search(path, pattern),
        Condition::File { path, stamp: before, .. } => compare(path, before.as_deref()),
        Condition::Run { .. } | Condition::Agent { .. } | Condition::Prompt { .. } => {
            CheckResult::NotYet
        }
    }
}

fn compare(path: &Path, before: Option<&str>) -> CheckResult {
    let file = path.display();
    match (path.try_exists(), before) {
        (Err(error), _) => CheckResult::Broken(format!("cannot look at {file}: {error}")),
        (Ok(false), None) => missing(path),
        (Ok(false), _) => CheckResult::NeedsHuman(format!("{file} has been removed")),
        (Ok(true), None) => CheckResult::NeedsHuman(format!("{file} has appeared")),
        _ if stamp(path).as_deref() == before => CheckResult::Unmet("it is unchanged".to_owned()),
        (Ok(true), _) => CheckResult::NeedsHuman(format!("{file} has changed")),
    }
}

/// A job may yet make the folder, but a mistyped path looks the same.
fn missing(path: &Path) -> CheckResult {
    CheckResult::Unmet(match path.parent().filter(|folder| !folder.is_dir()) {
        Some(folder) => format!("there is no such file, and no folder {}", folder.display()),
        None => "there is no such file".to_owned(),
    })
}

fn tag(process: &ProcessId) -> String {
    format!("{}.{}", process.pid, process.start)
}

/// Shows that this process lives, even to a daemon outside its sandbox, for as long as the result is held.
pub fn show_life(home: &Home) -> Result<Option<Listener>, Refusal> {
    let own = Process::find(std::process::id());
    own.map(|own| home.listen_as(Topic::Wrapper, &tag(&own.id()))).transpose()
}

fn has_ended(home: &Home, wrapper: &ProcessId) -> bool {
    match process::liveness(wrapper) {
        Liveness::Unseen => !home.tags(Topic::Wrapper).contains(&tag(wrapper)),
        liveness => liveness == Liveness::Gone,
    }
}

/// The first line that matches.
fn matching(pattern: &str, text: &str) -> Result<Option<String>, Refusal> {
    Ok(Pattern::new(pattern)?.first_line(text))
}

fn search(path: &Path, pattern: &str) -> CheckResult {
    let end = file::open(path).and_then(|it| file::tail(&it, SEARCHED));
    match end.map(|text| matching(pattern, &text)) {
        // The line is not repeated: the daemon can read files that whoever armed it may not.
        Ok(Ok(Some(_))) => {
            CheckResult::NeedsHuman(format!("{} matches /{pattern}/", path.display()))
        }
        Ok(Ok(None)) => CheckResult::Unmet("nothing in it matches".to_owned()),
        Ok(Err(refusal)) => CheckResult::Broken(refusal.message),
        Err(error) if error.kind() == ErrorKind::NotFound => missing(path),
        Err(error) => CheckResult::Broken(format!("cannot read {}: {error}", path.display())),
    }
}
