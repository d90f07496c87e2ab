//! From what a caller names to a condition that the daemon can check.

use std::path::PathBuf;

use hailer_core::agent::status::Liveness;
use hailer_core::human::watchdog::Condition;
use hailer_core::text::excerpt;
use hailer_core::watch::subscription::Pattern;
use hailer_core::{AgentName, Body, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::os::process;
use hailer_host::os::process::Process;

use crate::agents::identity::named;
use crate::{Result, Work};

const PROMPT_CHARS: usize = 1000;

/// One condition; `pattern` goes with `check` or `file`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Target {
    pub check: Option<String>,
    pub pattern: Option<String>,
    pub pid: Option<u32>,
    pub file: Option<PathBuf>,
    pub agent: Option<AgentName>,
    pub prompt: Option<String>,
    /// A command that this process is about to run, and whose end it will report.
    pub run: Option<String>,
}

pub(super) fn one_condition() -> Refusal {
    refusal!(BadCondition, "a watchdog takes exactly one condition")
        .hint("give one of --check CMD, --pid N, --file PATH, --agent NAME and --prompt TEXT")
}

/// `None` if the target names nothing.
pub(super) fn condition(
    work: &Work,
    target: &Target,
    caller: &Caller,
    owner: Option<&AgentName>,
) -> Result<Option<Condition>> {
    let Target { check, pattern, pid, file, agent, prompt, run } = target;
    let pattern = pattern.clone();
    pattern.as_deref().map(Pattern::new).transpose()?;
    if pattern.is_some() && check.is_none() && file.is_none() {
        return Err(refusal!(BadCondition, "--match has nothing to test")
            .hint("add --check CMD or --file PATH"));
    }
    if work.world.in_sandbox() && (check.is_some() || pid.is_some()) {
        return Err(refusal!(
            InSandbox,
            "the daemon runs no command and sees no process of a sandbox"
        )
        .hint(
            "run this outside the sandbox, or use --file, --agent, --prompt or `hailer \
             watchdog run`",
        ));
    }
    let living = |pid: u32| {
        let id = Process::find(pid).map(|found| found.id());
        id.filter(|id| process::liveness(id) == Liveness::Alive).ok_or_else(|| {
            refusal!(NoProcess, "no process has the id {pid}").hint("it may have ended already")
        })
    };
    Ok(Some(match (check, pid, file, agent, prompt, run) {
        (None, None, None, None, None, None) => return Ok(None),
        (Some(command), None, None, None, None, None) => {
            let (text, key) = (Body::new(command.as_bytes())?, hailer_reach::secret()?);
            work.home.keep_check(&key, text.as_str(), &caller.cwd, owner)?;
            Condition::Check { command: excerpt(command, 200), key, pattern }
        }
        (None, Some(pid), None, None, None, None) => Condition::Pid { process: living(*pid)? },
        (None, None, Some(file), None, None, None) => {
            let path = caller.cwd.join(file);
            if path.to_str().is_none() || file.as_os_str().is_empty() {
                return Err(refusal!(BadPath, "the path is empty, or not valid UTF-8")
                    .hint("watch it with --check 'test -e …'"));
            }
            Condition::File { stamp: hailer_host::checks::stamp(&path), path, pattern }
        }
        (None, None, None, Some(name), None, None) if name.is_reserved() => {
            return Err(
                refusal!(ReservedName, "'{name}' is no agent").hint("`hailer who` lists them")
            );
        }
        (None, None, None, Some(name), None, None) => {
            Condition::Agent { name: named(work, name)?.name }
        }
        (None, None, None, None, Some(_), None) if owner.is_none() => {
            return Err(refusal!(
                NotRegistered,
                "--prompt is judged by the agent that arms it, and none did"
            )
            .hint("arm it from an agent's session, or with --as NAME"));
        }
        (None, None, None, None, Some(text), None) => {
            Condition::Prompt { text: excerpt(Body::new(text.as_bytes())?.as_str(), PROMPT_CHARS) }
        }
        (None, None, None, None, None, Some(command)) => {
            Condition::Run { command: excerpt(command, 200), process: living(std::process::id())? }
        }
        _ => return Err(one_condition()),
    }))
}
