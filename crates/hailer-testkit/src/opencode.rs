//! The real, pinned OpenCode, in both versions, set up to talk only to the scripted model.

use std::ffi::OsStr;
use std::time::Duration;

use serde_json::json;

use crate::process::Process;
use crate::{Model, Pane, Run, Sealed, Signal, programs, until};

/// Which OpenCode, and which process runs its sessions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    /// Version 2 and its shared service.
    Service,
    /// Version 2 with `--standalone`.
    Standalone,
    Version1,
}

/// How to start a TUI; clone it to start several. It runs any command but `touch`, for which it asks.
#[must_use]
#[derive(Clone)]
pub struct OpenCode<'world> {
    world: &'world Sealed,
    run: Run,
}

/// A TUI in a tmux pane. It has no session until its first prompt.
pub struct OpenCodeTui {
    pub pane: Pane,
    process: Process,
}

impl<'world> OpenCode<'world> {
    /// Writes its settings, and starts the service if the edition has one. When it is not installed, a loud skip.
    pub fn find(world: &'world Sealed, model: &Model, edition: Edition) -> Option<Self> {
        let folder = if edition == Edition::Version1 { "opencode1" } else { "opencode" };
        let program = programs::client_in(folder, "opencode")?;
        let config = world.home().join(".config/opencode");
        let options = json!({"baseURL": format!("{}/v1", model.url()), "apiKey": "made-up"});
        let settings = json!({
            "model": "mock/m",
            "permission": {"bash": {"*": "allow", "touch *": "ask"}},
            "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}, "other": {}}}},
        });
        world.write(config.join("opencode.json"), settings.to_string());
        // With any plugin, version 1 waits on npm unless this package seems to be installed.
        let package = json!({"dependencies": {"@opencode-ai/plugin": "*"}});
        world.folder(config.join("node_modules"));
        world.write(config.join("package.json"), package.to_string());
        world.write(
            config.join("package-lock.json"),
            json!({"packages": {"": package}}).to_string(),
        );

        let jit_tier =
            if edition == Edition::Version1 { "BUN_JSC_useFTLJIT" } else { "BUN_JSC_useDFGJIT" };
        let run = world
            .program(program)
            .env("OPENCODE_DISABLE_AUTOUPDATE", "1")
            .env("OPENCODE_DISABLE_MODELS_FETCH", "1")
            // These halve the CPU time of a start: no catalogue of models, no file index, less JIT.
            .env("OPENCODE_MODELS_PATH", world.write("kit/no-models.json", "{}"))
            .env("OPENCODE_DISABLE_FFF", "1")
            .env(jit_tier, "0")
            // Where the world has no network namespace, this dead end is what keeps it in.
            .env("HTTP_PROXY", model.url())
            .env("HTTPS_PROXY", model.url())
            .env("NO_PROXY", "127.0.0.1,localhost");
        let tmux = world.tmux()?;
        let opencode = Self { world, run };
        if edition == Edition::Service {
            // A service that a TUI starts outlives the test. This one ends with the world's tmux.
            tmux.open(opencode.run.clone().args(["serve", "--service", "--port", "0"]));
            let file = world.home().join(".local/state/opencode/service.json");
            until("OpenCode's service to start", || file.exists());
        }
        Some(opencode.args((edition == Edition::Standalone).then_some("--standalone")))
    }

    /// Sets `HAILER_NAME`.
    pub fn name(self, name: &str) -> Self {
        Self { run: self.run.env("HAILER_NAME", name), ..self }
    }

    pub fn env(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        Self { run: self.run.env(key, value), ..self }
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { run: self.run.args(args), ..self }
    }

    /// A hailer command, with no arguments yet, in the environment that the client needs.
    pub fn hailer(&self) -> Run {
        self.world.link_program("opencode", &self.run.argv[0]);
        Run { argv: vec!["hailer".into()], ..self.run.clone() }
    }

    /// Leaves it to hailer to start it.
    pub fn for_spawning(self) {
        self.world.link_program("opencode", &self.run.argv[0]);
        self.world.adopt_env(&self.run);
    }

    /// Starts the TUI in a new pane and waits until it takes input.
    #[track_caller]
    pub fn tui(self) -> OpenCodeTui {
        let pane = self.world.tmux().expect("tmux was found before").open(self.run);
        let process = Process::find(pane.pid()).expect("OpenCode ended at once");
        crate::eventually_within(4 * crate::PATIENCE, "OpenCode to take input", || {
            assert!(process.is_alive(), "OpenCode ended while starting");
            pane.capture().contains("m mock").then_some(())
        });
        OpenCodeTui { pane, process }
    }
}

impl OpenCodeTui {
    /// The text in its input box, whose lines begin with a bar and end above a rule.
    pub fn draft(&self) -> String {
        let screen = self.pane.capture();
        let above = screen.rsplit_once('╹').map_or("", |(above, _)| above);
        let lines = above.lines().rev().skip(1).map_while(|line| line.trim().strip_prefix('┃'));
        let mut lines: Vec<_> = lines.skip(1).map(str::trim).collect();
        lines.reverse();
        lines.join(" ").trim().to_owned()
    }

    /// Types one short line into the input box and leaves it there.
    #[track_caller]
    pub fn type_draft(&self, text: &str) {
        self.pane.type_text(text);
        until(&format!("the input box to show {text:?}"), || self.draft().contains(text));
    }

    /// Types one short line and submits it.
    #[track_caller]
    pub fn prompt(&self, text: &str) {
        self.type_draft(text);
        self.pane.press("Enter");
        until("the prompt to leave the input box", || !self.draft().contains(text));
    }

    /// Stops the running turn.
    #[track_caller]
    pub fn interrupt(&self) {
        Self::interrupt_in(&self.pane);
    }

    /// The first Escape only arms the second, and a timer from an earlier one may disarm it at any moment.
    #[track_caller]
    pub fn interrupt_in(pane: &Pane) {
        pane.wait_for("interrupt");
        // It stays armed for five seconds.
        for (is_armed, seconds) in [(true, 10), (false, 3)] {
            let has_counted = || pane.capture().contains("again to") == is_armed;
            pane.press_until("Escape", Duration::from_secs(seconds), has_counted);
        }
    }

    /// Runs a slash command, once the menu offers it in those words.
    #[track_caller]
    pub fn command(&self, command: &str, offer: &str) {
        self.type_draft(command);
        self.pane.wait_for(offer);
        self.pane.press("Enter");
    }

    /// Runs `/exit` and waits for the end.
    #[track_caller]
    pub fn exit(&self) {
        self.command("/exit", "Exit the app");
        until("OpenCode to exit", || !self.process.is_alive());
    }

    /// Ends it with SIGKILL.
    #[track_caller]
    pub fn kill(&self) {
        self.process.signal(Signal::KILL);
        until("OpenCode to die", || !self.process.is_alive());
    }
}
