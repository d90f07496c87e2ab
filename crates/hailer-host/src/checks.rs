//! A watchdog's look at a command, a process or a file.

use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use hailer_core::session::ProcessId;
use hailer_core::status::Liveness;
use hailer_core::subscription::Pattern;
use hailer_core::text::excerpt;
use hailer_core::time::exact;
use hailer_core::watchdog::{Condition, Finding};
use hailer_core::{AgentName, Config, Refusal};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::home::signal::{Listener, Topic};
use crate::launch::{Environment, own_environment};
use crate::process::Process;
use crate::{bounded, process};

/// How much of a file's end is searched.
const SEARCHED: u64 = 1 << 20;
const DETAIL_CHARS: usize = 500;

/// A command that the daemon runs, with the folder and environment of whoever armed it.
#[derive(Serialize, Deserialize)]
struct Script {
    text: String,
    cwd: PathBuf,
    env: Environment,
}

/// A key comes from the store, so it is kept from leading out of the folder.
fn script_name(key: &str) -> String {
    format!("checks/{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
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
        self.write_note(&script_name(key), &Script { text: text.into(), cwd: cwd.into(), env })
    }

    pub fn forget_check(&self, key: &str) -> Result<(), Refusal> {
        self.remove_note(&script_name(key))
    }
}

/// What tells this version of a file from another, if there is such a file.
pub fn stamp(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    Some(format!("{} {} {}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
}

/// The conditions that are about agents are the operations' to check.
pub fn check(home: &Home, condition: &Condition, config: &Config) -> Finding {
    let found = match condition {
        Condition::Check { key, pattern, .. } => run(home, key, pattern.as_deref(), config),
        Condition::Pid { process } => match process::liveness(process) {
            Liveness::Alive => Ok(None),
            Liveness::Gone => Ok(Some(format!("process {} has ended", process.pid))),
            Liveness::Unseen => Err(format!("the daemon cannot see process {}", process.pid)),
        },
        Condition::Run { process, .. } => Ok(has_ended(home, process)
            .then(|| "it was killed before it could say how it went".to_owned())),
        Condition::File { path, pattern: Some(pattern), .. } => search(path, pattern),
        Condition::File { path, stamp: before, .. } => match (path.try_exists(), before) {
            (Err(error), _) => Err(format!("cannot look at {}: {error}", path.display())),
            _ if stamp(path) == *before => Ok(None),
            (Ok(true), None) => Ok(Some(format!("{} has appeared", path.display()))),
            (Ok(true), _) => Ok(Some(format!("{} has changed", path.display()))),
            (Ok(false), _) => Ok(Some(format!("{} has been removed", path.display()))),
        },
        Condition::Agent { .. } | Condition::Prompt { .. } => Ok(None),
    };
    found.map_or_else(Finding::Broken, |it| it.map_or(Finding::NotYet, Finding::NeedsHuman))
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

/// What needs the human, if anything does, or else why that is not known.
type Found = Result<Option<String>, String>;

fn matching(pattern: &str, text: &str) -> Found {
    let pattern = Pattern::new(pattern).map_err(|refusal| refusal.message)?;
    Ok(pattern.first_line(text).map(|line| excerpt(&line, DETAIL_CHARS)))
}

fn run(home: &Home, key: &str, pattern: Option<&str>, config: &Config) -> Found {
    let script: Script = home.read_note(&script_name(key)).ok_or("its command is not on record")?;
    let limit = config.watchdog_timeout;
    let ran = bounded::script(&script.text, b"", limit, |command| {
        command.current_dir(&script.cwd).env_clear().envs(&script.env);
    });
    let ran =
        ran.map_err(|error| format!("it cannot start in {}: {error}", script.cwd.display()))?;
    let mut last: Vec<_> =
        ran.output.lines().rev().filter(|it| !it.trim().is_empty()).take(3).collect();
    last.reverse();
    let last = excerpt(&last.join(" / "), DETAIL_CHARS);
    match (ran.status.map(|status| status.code()), pattern) {
        (None, _) => Err(format!("it was ended: it ran for over {}, or flooded", exact(limit))),
        (Some(None), _) => Err("it was killed by a signal".to_owned()),
        // The shell's own codes, for a program that it cannot find or cannot run.
        (Some(Some(126 | 127)), _) => Err(format!("it cannot run: {last}")),
        (_, Some(pattern)) => matching(pattern, &ran.output),
        (Some(Some(0)), None) if last.is_empty() => Ok(Some("its check exited 0".to_owned())),
        (Some(Some(code)), None) => Ok((code == 0).then_some(last)),
    }
}

fn search(path: &Path, pattern: &str) -> Found {
    let read = || {
        // Opening a FIFO would otherwise block.
        let mut file =
            std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let (mut bytes, length) = (Vec::new(), file.metadata()?.len());
        file.seek(SeekFrom::Start(length.saturating_sub(SEARCHED)))?;
        file.take(SEARCHED).read_to_end(&mut bytes).map(|_| bytes)
    };
    match read() {
        // The line is not repeated: the daemon can read files that whoever armed it may not.
        Ok(bytes) => Ok(matching(pattern, &String::from_utf8_lossy(&bytes))?
            .map(|_| format!("{} matches /{pattern}/", path.display()))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}
