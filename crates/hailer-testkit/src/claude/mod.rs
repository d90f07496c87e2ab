//! The real, pinned Claude Code, set up to talk only to the scripted model.

pub(crate) mod record;
mod tui;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

pub use record::Status;
use serde_json::{Value, json};
pub use tui::Tui;

use crate::process::{Process, kill_trees};
use crate::{Model, Outcome, Run, Running, Sealed, eventually, programs};

const MADE_UP_KEY: &str = "sk-ant-made-up-for-the-scripted-model";

/// How to start a session; clone it to start several. It asks before running a command, as the
/// client's manual mode does, and never retries a failed request.
///
/// The user's `settings.json` is left for `hailer setup`: what is set here goes by `--settings`.
#[must_use]
#[derive(Clone)]
pub struct Claude<'world> {
    world: &'world Sealed,
    run: Run,
    settings: Value,
    permission_mode: &'static str,
    resumed: Option<String>,
}

/// A `claude -p` in the background.
pub struct Headless {
    pub session_id: String,
    pub running: Running,
    record: std::path::PathBuf,
}

impl<'world> Claude<'world> {
    /// Puts the client on the world's `PATH`. When it is not installed, a loud skip.
    pub fn find(world: &'world Sealed, model: &Model) -> Option<Self> {
        let program = world.link_program("claude", programs::client("claude")?);
        world.folder(world.home().join(".claude"));
        let run = world
            .program(program)
            .env("ANTHROPIC_BASE_URL", model.url())
            .env("ANTHROPIC_API_KEY", MADE_UP_KEY)
            .env("CLAUDE_CODE_TMPDIR", world.root().join("tmp"))
            .env("CLAUDE_CODE_MAX_RETRIES", "0")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("DISABLE_AUTOUPDATER", "1")
            // Where the world has no network namespace, this dead end is what keeps it in.
            .env("HTTP_PROXY", model.url())
            .env("HTTPS_PROXY", model.url())
            .env("NO_PROXY", "127.0.0.1,localhost");
        Some(Self { world, run, settings: json!({}), permission_mode: "default", resumed: None })
    }

    /// Sets `HAILER_NAME`.
    pub fn name(self, name: &str) -> Self {
        self.env("HAILER_NAME", name)
    }

    pub fn env(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        Self { run: self.run.env(key, value), ..self }
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { run: self.run.args(args), ..self }
    }

    pub fn cwd(self, folder: impl AsRef<Path>) -> Self {
        Self { run: self.run.cwd(folder), ..self }
    }

    /// Sets one top-level key of its settings.
    pub fn setting(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.settings[key] = value.into();
        self
    }

    /// Allows a tool in advance: `Bash`, or a rule such as `Bash(sleep *)`.
    pub fn allow(mut self, rule: &str) -> Self {
        push(&mut self.settings["permissions"]["allow"], rule.into());
        self
    }

    /// Adds a shell command as a hook.
    pub fn hook(mut self, event: &str, command: &str) -> Self {
        let group = json!({"hooks": [{"type": "command", "command": command}]});
        push(&mut self.settings["hooks"][event], group);
        self
    }

    /// Starts it with no permission prompts. Root may do so only with `IS_SANDBOX`.
    pub fn bypass_permissions(self) -> Self {
        let claude = Self { permission_mode: "bypassPermissions", ..self };
        claude.env("IS_SANDBOX", "1").setting("skipDangerousModePermissionPrompt", true)
    }

    /// A hailer command, with no arguments yet, in the environment that the client needs.
    pub fn hailer(&self) -> Run {
        Run { argv: vec!["hailer".into()], ..self.run.clone() }
    }

    pub fn plan_mode(self) -> Self {
        Self { permission_mode: "plan", ..self }
    }

    /// Continues an earlier session.
    pub fn resume(self, session_id: &str) -> Self {
        Self { resumed: Some(session_id.into()), ..self }
    }

    /// Leaves it to hailer to start it. The project is trusted, and no other folder.
    pub fn for_spawning(self) {
        skip_first_run_dialogs(&self.run);
        self.world.adopt_env(&self.run);
    }

    /// Starts `claude -p PROMPT`.
    #[track_caller]
    pub fn headless(self, prompt: &str) -> Headless {
        let (run, session_id) = self.prepare();
        let config = record::config_folder(&run);
        let running = run.arg("-p").stdin(prompt).spawn();
        Headless { session_id, record: record::path(&config, running.pid()), running }
    }

    /// Starts the TUI in a new pane and waits until it takes input. Without tmux, a loud skip.
    #[track_caller]
    pub fn tui(self) -> Option<Tui> {
        let tmux = self.world.tmux()?;
        let (run, _) = self.prepare();
        skip_first_run_dialogs(&run);
        let config = record::config_folder(&run);
        Some(Tui::ready(tmux.open(run), &config))
    }

    fn prepare(self) -> (Run, String) {
        let flag = if self.resumed.is_some() { "--resume" } else { "--session-id" };
        let id = self.resumed.unwrap_or_else(record::new_id);
        let run = self.run.args([flag, &id, "--permission-mode", self.permission_mode]);
        if self.settings == json!({}) {
            return (run, id);
        }
        let settings = self.world.ground.scratch().join("settings.json");
        self.world.write(&settings, self.settings.to_string());
        (run.arg("--settings").arg(settings), id)
    }
}

impl Headless {
    /// Its session record, while it has one.
    pub fn record(&self) -> Option<Value> {
        record::read(&self.record)
    }

    pub fn status(&self) -> Option<Status> {
        Status::of(&self.record()?)
    }

    #[track_caller]
    pub fn wait(self) -> Outcome {
        self.running.wait()
    }
}

/// Ends the service that `--bg` started in a world, and removes the sockets that it keeps outside the world.
pub(crate) fn end_background_service(home: &Path) {
    let Some(lock) = record::read(&home.join(".claude/daemon.lock")) else { return };
    let service = lock["pid"].as_u64().and_then(|pid| Process::find(pid.try_into().ok()?));
    kill_trees(service.filter(|it| lock["procStart"] == *it.start).as_slice());
    let log = fs::read_to_string(home.join(".claude/daemon.log")).unwrap_or_default();
    let start = format!("/tmp/cc-daemon-{}/", rustix::process::getuid().as_raw());
    let name = log.split_once(&start).and_then(|(_, rest)| rest.get(..8));
    if let Some(name) = name.filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        fs::remove_dir_all(start + name).ok();
    }
}

/// Answers the onboarding, API key and folder trust dialogs in advance.
fn skip_first_run_dialogs(run: &Run) {
    let moved = run.env.get(OsStr::new("CLAUDE_CONFIG_DIR"));
    let folder = moved.map_or_else(|| run.ground.home(), Into::into);
    let file = folder.join(".claude.json");
    // A running client rewrites this file under the same lock.
    let lock = folder.join(".claude.json.lock");
    fs::create_dir_all(folder).expect("make the client's folder");
    eventually("the lock on .claude.json", || fs::create_dir(&lock).ok());
    let before = record::read(&file).unwrap_or_else(|| json!({}));

    let mut state = before.clone();
    state["hasCompletedOnboarding"] = true.into();
    let key_ending = &MADE_UP_KEY[MADE_UP_KEY.len() - 20..];
    state["customApiKeyResponses"] = json!({"approved": [key_ending], "rejected": []});
    state["projects"][&*run.cwd.to_string_lossy()]["hasTrustDialogAccepted"] = true.into();
    if state != before {
        record::replace(&file, &state);
    }
    fs::remove_dir(lock).expect("unlock .claude.json");
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
