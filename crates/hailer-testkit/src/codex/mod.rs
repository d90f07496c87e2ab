//! The real, pinned Codex, set up to talk only to the scripted model.

mod install;
mod tui;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};
pub use tui::CodexTui;

use crate::{Model, Run, Running, Sealed, eventually};

/// How to start a session; clone it to start several. Commands run in Codex's default sandbox, except
/// that `/tmp`, where the world lies, is closed to them. A failed request is never retried.
#[must_use]
#[derive(Clone)]
pub struct Codex<'world> {
    world: &'world Sealed,
    run: Run,
}

impl<'world> Codex<'world> {
    /// Puts the client on the world's `PATH` and writes its `config.toml`, so call it before
    /// `hailer setup`. When it is not installed, a loud skip.
    pub fn find(world: &'world Sealed, model: &Model) -> Option<Self> {
        let folder = world.folder(world.home().join(".codex"));
        let program = world.link_program("codex", install::into(&folder)?);
        let (url, project) = (model.url(), world.project());
        let config = format!(
            r#"model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
allow_login_shell = false
projects.{project:?}.trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "MADE_UP_KEY"
request_max_retries = 0
stream_max_retries = 0

[features]
plugins = false
shell_snapshot = false

[sandbox_workspace_write]
exclude_slash_tmp = true

[tui]
animations = false
"#
        );
        world.write(folder.join("config.toml"), config);
        let run = world
            .program(program)
            .env("MADE_UP_KEY", "made-up-for-the-scripted-model")
            // Where the world has no network namespace, this dead end is what keeps it in.
            .env("HTTP_PROXY", &url)
            .env("HTTPS_PROXY", &url)
            .env("NO_PROXY", "127.0.0.1,localhost");
        Some(Self { world, run })
    }

    /// `~/.codex`.
    pub fn folder(&self) -> PathBuf {
        self.world.home().join(".codex")
    }

    /// Approves every hook, as its user would, with the keys and hashes that Codex itself gives.
    #[track_caller]
    pub fn trust_hooks(&self) {
        let requests = [
            json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}}),
            json!({"id": 2, "method": "hooks/list", "params": {"cwds": [self.world.project()]}}),
        ];
        // The server leaves as soon as its input ends, so that is held open.
        let script =
            r#"{ printf '%s\n' "$@"; until [ -e "$0" ]; do sleep 0.1; done; } | codex app-server"#;
        let done = self.world.ground.scratch().join("done");
        let mut run = self.run.clone();
        run.argv.clear();
        let run = run.args(["/bin/sh", "-c", script]).arg(&done);
        let server = run.args(requests.map(|request| request.to_string())).spawn();
        let listed = eventually("Codex to list its hooks", || {
            let printed = server.stdout();
            let mut replies = printed.lines().filter_map(|line| serde_json::from_str(line).ok());
            replies.find(|reply: &Value| reply["id"] == 2)
        });
        self.world.write(done, "");
        server.wait();

        let listed = &listed["result"]["data"][0];
        assert_eq!(listed["warnings"], json!([]), "Codex objects to its hooks");
        let config = fs::OpenOptions::new().append(true).open(self.folder().join("config.toml"));
        let mut config = config.expect("open config.toml");
        let hooks = listed["hooks"].as_array().expect("a list of hooks");
        for hook in hooks.iter().filter(|hook| hook["trustStatus"] != "trusted") {
            let (key, hash) = (&hook["key"], hook["currentHash"].as_str().expect("a hash"));
            // A plugin's hook has a second hash, of the plugin's files.
            let hashes = ["trusted_hash", "trusted_content_hash"].into_iter().zip(hash.split('/'));
            let lines: String = hashes.map(|(name, hash)| format!("{name} = {hash:?}\n")).collect();
            write!(config, "\n[hooks.state.{key}]\n{lines}").expect("add an approval");
        }
    }

    /// Sets `HAILER_NAME`. Codex runs no hook, and so has no name, before its first prompt.
    pub fn name(self, name: &str) -> Self {
        self.env("HAILER_NAME", name)
    }

    pub fn env(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        Self { run: self.run.env(key, value), ..self }
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { run: self.run.args(args), ..self }
    }

    /// A hailer command, with no arguments yet, in the environment that the client needs.
    pub fn hailer(&self) -> Run {
        Run { argv: vec!["hailer".into()], ..self.run.clone() }
    }

    /// Leaves it to hailer to start it.
    pub fn for_spawning(self) {
        self.world.adopt_env(&self.run);
    }

    /// Starts `codex exec PROMPT`.
    #[track_caller]
    pub fn headless(self, prompt: &str) -> Running {
        self.run.args(["exec", "--skip-git-repo-check", prompt]).spawn()
    }

    /// Starts the TUI in a new pane and waits until it takes input. The first one starts the shared
    /// server, unless it has `--no-daemon`. Without tmux, a loud skip.
    #[track_caller]
    pub fn tui(self) -> Option<CodexTui> {
        Some(CodexTui::ready(self.world.tmux()?.open(self.run)))
    }
}

/// The shared server of a world that is ending, and its updater: both outlive the TUI that started them.
pub(crate) fn servers(home: &std::path::Path) -> Vec<crate::process::Process> {
    let recorded = |name: &&str| {
        let text = fs::read(home.join(".codex/app-server-daemon").join(name)).ok()?;
        let record: Value = serde_json::from_slice(&text).ok()?;
        let process = crate::process::Process::find(record["pid"].as_u64()?.try_into().ok()?)?;
        let ticks = record["processIdentity"]["startTicks"].to_string();
        (process.start == ticks || record["processStartTime"] == *process.start).then_some(process)
    };
    ["daemon.pid", "daemon-updater.pid"].iter().filter_map(recorded).collect()
}

/// Removes the server's socket, which Codex keeps outside the world.
pub(crate) fn remove_socket(home: &std::path::Path) {
    if let Ok(socket) = home.join(".codex/app-server-control/app-server-control.sock").read_link() {
        fs::remove_file(socket).ok();
    }
}
