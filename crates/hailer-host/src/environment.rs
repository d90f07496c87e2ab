//! The one rule for a child's environment: it gets the variables of whoever it works for, and nobody
//! else's. What works for everyone gets only the basic ones. No child gets another's identity.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hailer_core::Client;
use hailer_core::client::Variables;

use crate::daemon;
use crate::home::Home;
use crate::os::process::Process;
use crate::os::program;

pub type Environment = BTreeMap<String, String>;

/// They belong to one session, and would make another pass for it. A `*` at either end stands for anything.
const OF_A_SESSION: &str = "HAILER_AS HAILER_NAME HAILER_RUN";

/// They belong to one terminal or shell. A new pane has its own.
const OF_A_TERMINAL: &str = "_ ALACRITTY_* COLUMNS GNOME_TERMINAL_* ITERM_* KITTY_* KONSOLE_* LINES \
    OLDPWD PWD SHLVL SSH_TTY STY TERM TERM_* TMUX TMUX_PANE WEZTERM_* WINDOWID WT_SESSION ZELLIJ*";

/// Enough to find the user's home, programs, language, time zone and tmux server.
const BASIC: &str = "HOME LANG LC_ALL LC_CTYPE LOGNAME PATH SHELL TMUX_TMPDIR TZ TZDIR USER \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME";

/// They say where a client's files are. Like the basic ones they hold no secret, so they may be kept on disk.
const LOCATING: &str = "HAILER_HOME XDG_*";

/// By their names, they hold secrets.
const SECRET: &str = "*AUTH* *CREDENTIAL* *KEY* *PASS* *SECRET* *TOKEN* *WEBHOOK*";

/// Whom a child works for.
#[derive(Clone, Copy)]
pub enum For<'a> {
    /// Whoever ran this process: a teammate, or a respawn that outlasts its command.
    Caller,
    /// Whoever these variables were taken from: a spawned client, a run, a watchdog's check.
    Owner(&'a Environment),
    /// The daemon, whichever process starts it: a notifier, a call, a tunnel. So a trial from a shell
    /// works only if the real thing will.
    Daemon(&'a Home),
    /// Whoever comes later: the daemon itself, a tmux server.
    Everyone,
    /// It needs no variable.
    Nobody,
}

impl For<'_> {
    pub fn variables(self) -> Vec<(OsString, OsString)> {
        let given = |env: &Environment| env.iter().map(|(k, v)| (k.into(), v.into())).collect();
        match self {
            Self::Caller => own_where(is_passed_on),
            Self::Owner(env) => given(env),
            Self::Daemon(home) => {
                let running = daemon::process(home).and_then(|id| Process::find(id.pid));
                let env = running.and_then(|it| it.environment()).map(passed_on);
                let mut all = env.as_ref().map_or_else(|| Self::Everyone.variables(), given);
                all.extend(way_to(home).map(|(name, root)| (name.into(), root.into())));
                all
            }
            Self::Everyone => own_where(|name| lists(BASIC, name) || is_of_macos_login(name)),
            Self::Nobody => Vec::new(),
        }
    }

    /// The program, with these variables and no others.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables());
        command
    }

    /// hailer itself, at this home, with none of this process's pipes.
    pub(crate) fn hailer(self, home: &Home) -> std::io::Result<Command> {
        let mut command = self.command(program::own()?);
        command.arg0("hailer").envs(way_to(home)).current_dir("/");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(command)
    }
}

/// True if the variable still has the value that macOS gives every process of a login. Any other is one
/// shell's own, and may not outlast it.
fn is_of_macos_login(name: &str) -> bool {
    let value = || crate::variable(name).unwrap_or_default();
    match name {
        "TMPDIR" => value().contains("/var/folders/") && Path::new(&value()).ends_with("T"),
        "SSH_AUTH_SOCK" => value().contains("/com.apple.launchd."),
        _ => false,
    }
}

/// The variable that leads to a home which is not the usual one.
pub fn way_to(home: &Home) -> Option<(&'static str, &Path)> {
    home.chosen().map(|root| ("HAILER_HOME", root))
}

/// The variables that a daemon started from here gets.
pub fn of_new_daemon(home: &Home) -> Vec<(&'static str, OsString)> {
    let basic = BASIC.split(' ').filter_map(|name| Some((name, std::env::var_os(name)?)));
    basic.chain(way_to(home).map(|(name, root)| (name, root.into()))).collect()
}

/// A program that takes over this process's terminal, with `env`. It keeps the variables that describe
/// the terminal, and with `keep_shells` also those that the shell there has exported.
pub(crate) fn in_terminal(program: &str, env: &Environment, keep_shells: bool) -> Command {
    let mut command = For::Nobody.command(program);
    let stays = |name: &str| lists(OF_A_TERMINAL, name) || (keep_shells && is_passed_on(name));
    command.envs(own_where(stays)).envs(env);
    command
}

pub(crate) fn lists(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| {
        match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(_), Some(_)) => name.contains(pattern.trim_matches('*')),
            (Some(end), None) => name.ends_with(end),
            (None, Some(start)) => name.starts_with(start),
            (None, None) => name == pattern,
        }
    })
}

/// True if any client has the name in that list of its own.
pub(crate) fn client_lists(list: fn(&Variables) -> &str, name: &str) -> bool {
    Client::all().any(|client| lists(list(&client.profile().variables), name))
}

fn is_passed_on(name: &str) -> bool {
    !name.is_empty()
        && !lists(OF_A_SESSION, name)
        && !client_lists(|it| it.of_a_session, name)
        && !lists(OF_A_TERMINAL, name)
}

fn own_where(wanted: impl Fn(&str) -> bool) -> Vec<(OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&wanted)).collect()
}

/// `NAME=value` entries, less those of one session or terminal.
pub fn passed_on(entries: impl IntoIterator<Item = String>) -> Environment {
    let pair = |entry: String| {
        let (name, value) = entry.split_once('=')?;
        is_passed_on(name).then(|| (name.to_owned(), value.to_owned()))
    };
    entries.into_iter().filter_map(pair).collect()
}

/// What this process passes on, in the form that can be stored.
pub fn own_environment() -> Environment {
    let text = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    For::Caller.variables().into_iter().filter_map(text).collect()
}

/// The part of an environment that holds no secret.
pub fn locating(mut env: Environment) -> Environment {
    env.retain(|name, _| {
        lists(BASIC, name) || lists(LOCATING, name) || client_lists(|it| it.locating, name)
    });
    env
}

/// A child's output, with `$NAME` in place of each secret of its environment.
pub(crate) fn masked(text: &str, env: &Environment) -> String {
    // A shorter value is a switch, and would be found in ordinary words.
    let is_secret = |name: &str, value: &str| lists(SECRET, name) || has_password(value);
    let secrets = env.iter().filter(|(name, value)| value.len() >= 8 && is_secret(name, value));
    secrets.fold(text.to_owned(), |text, (name, value)| text.replace(value, &format!("${name}")))
}

/// As in `postgres://me:password@host/shop`.
fn has_password(address: &str) -> bool {
    let login = address.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
    login.is_some_and(|(login, _)| login.contains(':'))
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
