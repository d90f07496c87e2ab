//! Describing a command to run in a world, and what came of it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use crate::job::Parent;
use crate::sealed::{Ground, lock};
use crate::{Running, Transcript};

/// A command with the world's environment. The test is not among its ancestors.
#[must_use = "nothing runs until `run`, `ok`, `json` or `spawn`"]
#[derive(Clone)]
pub struct Run {
    pub(crate) ground: Arc<Ground>,
    pub(crate) argv: Vec<OsString>,
    pub(crate) env: BTreeMap<OsString, OsString>,
    pub(crate) cwd: PathBuf,
    pub(crate) stdin: Vec<u8>,
    pub(crate) stdout: Sink,
    pub(crate) parent: Parent,
    /// The conversation that gets what it prints, as the result of a tool.
    pub(crate) conversation: Option<Transcript>,
}

/// Where a command's stdout goes.
#[derive(Clone, Debug)]
pub enum Sink {
    /// Into its [`Outcome`].
    Captured,
    /// Nowhere: descriptor 1 is closed.
    Closed,
    /// Into a pipe whose reader has gone.
    BrokenPipe,
    /// Into a file or device, such as `/dev/full`.
    Path(PathBuf),
}

impl Run {
    pub(crate) fn new(ground: &Arc<Ground>, program: impl AsRef<OsStr>) -> Self {
        Self {
            ground: ground.clone(),
            argv: vec![program.as_ref().into()],
            env: lock(&ground.env).clone(),
            cwd: ground.project(),
            stdin: Vec::new(),
            stdout: Sink::Captured,
            parent: Parent::Nobody,
            conversation: None,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.argv.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Puts a wrapper, such as `nice -n 5`, before the command.
    pub fn under(mut self, wrapper: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.argv.splice(..0, wrapper.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(key.into(), value.as_ref().into());
        self
    }

    pub fn env_remove(mut self, key: &str) -> Self {
        self.env.remove(OsStr::new(key));
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.cwd = folder.as_ref().into();
        self
    }

    /// Its whole input; on a terminal, keys typed ahead.
    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.stdin = input.as_ref().into();
        self
    }

    pub fn stdout(mut self, sink: Sink) -> Self {
        self.stdout = sink;
        self
    }

    /// Runs it as a person would, on a pty of its own. Stderr is then part of [`Outcome::stdout`].
    pub fn on_terminal(mut self) -> Self {
        self.parent = Parent::Terminal;
        self
    }

    /// Starts it in the background.
    #[track_caller]
    pub fn spawn(self) -> Running {
        Running::start(self)
    }

    /// Runs it to its end, however it ends.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Runs it and requires exit code 0.
    #[track_caller]
    pub fn ok(self) -> Outcome {
        self.run().ok()
    }

    /// Runs it with `--json` added, requires exit code 0, and parses what it printed.
    #[track_caller]
    pub fn json(self) -> Value {
        self.arg("--json").ok().json()
    }

    /// The same arguments, environment and folder as a plain child of the test, for benchmarks and
    /// for thousands of runs. The caller sets up its streams and ends it.
    pub fn command(&self) -> Command {
        // Given a bare name and another PATH, the standard library would fork, which is slow.
        let linked = self.ground.root.join("bin").join(&self.argv[0]);
        let mut command =
            Command::new(if linked.is_file() { linked.as_os_str() } else { &self.argv[0] });
        command.args(&self.argv[1..]).env_clear().envs(&self.env).current_dir(&self.cwd);
        command
    }
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The exit code, or 128 plus the signal that ended it.
    pub code: i32,
    /// What it printed. From a terminal, without colours and carriage returns.
    pub stdout: String,
    pub stderr: String,
    /// Stdout byte for byte.
    pub raw_stdout: Vec<u8>,
    pub(crate) command: String,
}

impl Outcome {
    /// Requires exit code 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Requires this exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}: {self}");
        self
    }

    /// Stdout as one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse(&self.stdout)
    }

    /// Stdout as JSON Lines.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| self.parse(line)).collect()
    }

    #[track_caller]
    fn parse(&self, text: &str) -> Value {
        match serde_json::from_str(text) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}): {self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr, .. } = self;
        write!(f, "`{command}` exited {code}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
