//! The variables that a new client gets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::program;

pub type Environment = BTreeMap<String, String>;

/// They belong to one session, and would make another pass for it. A final `*` stands for any ending.
const OF_A_SESSION: &str = "AI_AGENT CLAUDECODE CLAUDE_BG_* CLAUDE_CODE_CHILD_* CLAUDE_CODE_ENTRYPOINT \
    CLAUDE_CODE_EXECPATH CLAUDE_CODE_HOST_* CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_PERSONS_* \
    CLAUDE_CODE_SESSION_* CLAUDE_CODE_SSE_PORT CLAUDE_CODE_STARTER_* CLAUDE_ENV_FILE CLAUDE_JOB_DIR \
    CLAUDE_PID CLAUDE_PROJECT_DIR CODEX_CI CODEX_SANDBOX* CODEX_SESSION_ID CODEX_THREAD_ID HAILER_AS \
    HAILER_NAME HAILER_RESUMED HAILER_RUN OPENCODE OPENCODE_PID OPENCODE_SESSION_ID";

/// They belong to one terminal or shell. A new pane has its own.
const OF_A_TERMINAL: &str = "_ ALACRITTY_* COLUMNS GNOME_TERMINAL_* ITERM_* KITTY_* KONSOLE_* LINES \
    OLDPWD PWD SHLVL SSH_TTY STY TERM TERM_* TMUX TMUX_PANE WEZTERM_* WINDOWID WT_SESSION ZELLIJ*";

/// They say where files and servers are, and hold no secret, so they may be kept on disk.
const LOCATING: &str =
    "CLAUDE_CONFIG_DIR CODEX_HOME HOME OPENCODE_CONFIG OPENCODE_CONFIG_DIR PATH XDG_*";

fn lists(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

pub(super) fn is_of_a_session(name: &str) -> bool {
    lists(OF_A_SESSION, name)
}

/// `NAME=value` entries, less those of one session or terminal.
pub fn passed_on(entries: impl IntoIterator<Item = String>) -> Environment {
    let pair = |entry: String| {
        let (name, value) = entry.split_once('=')?;
        let stays = name.is_empty() || is_of_a_session(name) || lists(OF_A_TERMINAL, name);
        (!stays).then(|| (name.to_owned(), value.to_owned()))
    };
    entries.into_iter().filter_map(pair).collect()
}

/// What this process passes on.
pub fn own_environment() -> Environment {
    let entry = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some(format!("{}={}", name.to_str()?, value.to_str()?))
    };
    passed_on(std::env::vars_os().filter_map(entry))
}

pub(super) fn locating(mut env: Environment) -> Environment {
    env.retain(|name, _| lists(LOCATING, name));
    env
}

/// The program of that name on the `PATH` of `env`, or else on this process's.
pub fn find_program(name: &str, env: &Environment) -> Option<PathBuf> {
    let given = env.get("PATH").into_iter().flat_map(std::env::split_paths);
    program::find_in(name, given.chain(program::path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_passed_on_but_never_kept_and_an_identity_is_neither() {
        let entries =
            "ANTHROPIC_API_KEY=k CLAUDE_CODE_SESSION_ID=s HAILER_AS=a PATH=/a=b TMUX_PANE=%1";
        let passed = passed_on(entries.split(' ').map(str::to_owned));
        assert_eq!(passed.keys().collect::<Vec<_>>(), ["ANTHROPIC_API_KEY", "PATH"]);
        assert_eq!(locating(passed), Environment::from([("PATH".into(), "/a=b".into())]));
    }
}
