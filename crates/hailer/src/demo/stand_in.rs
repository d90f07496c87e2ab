//! A scripted stand-in for a Claude Code session: a session record, an inbox socket, and calls of the real hooks.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_host::environment::For;
use hailer_host::home::signal::ready;
use hailer_host::os::process::Process;
use hailer_ops::Result;
use rustix::event::PollFlags;
use serde_json::{Value, json};

use super::{Step, failed};

pub struct StandIn {
    pub name: &'static str,
    root: PathBuf,
    inbox: UnixListener,
}

impl StandIn {
    /// Starts an idle session with that name.
    pub fn start(root: &Path, name: &'static str) -> Result<Self> {
        for folder in ["shop/.git", ".claude/sessions"] {
            std::fs::create_dir_all(root.join(folder)).map_err(failed)?;
        }
        std::fs::write(root.join("shop/.git/HEAD"), "ref: refs/heads/refunds").map_err(failed)?;
        let inbox = UnixListener::bind(root.join(name)).map_err(failed)?;
        let stand_in = Self { name, root: root.to_owned(), inbox };
        stand_in.set_status("idle")?;
        stand_in.hailer(&["register", name], "")?;
        stand_in.hook("SessionStart", "")?;
        Ok(stand_in)
    }

    fn set_status(&self, status: &str) -> Result<()> {
        self.set_status_since(status, Timestamp::now())
    }

    pub fn set_status_since(&self, status: &str, since: Timestamp) -> Result<()> {
        let process =
            Process::find(std::process::id()).ok_or_else(|| failed("processes cannot be seen"))?;
        let record = json!({
            "pid": process.pid,
            "procStart": process.start,
            "sessionId": self.name,
            "messagingSocketPath": self.root.join(self.name).to_str(),
            "status": status,
            "waitingFor": "permission prompt",
            "statusUpdatedAt": since.as_millisecond(),
        });
        let path = self.root.join(format!(".claude/sessions/{}.json", self.name));
        let draft = path.with_extension("new");
        std::fs::write(&draft, record.to_string())
            .and_then(|()| std::fs::rename(draft, path))
            .map_err(failed)
    }

    /// Runs hailer as the client would, with nothing of the user's own environment.
    pub fn hailer(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = For::Nobody.command(hailer_host::os::program::own().map_err(failed)?);
        command.args(arguments).current_dir(self.root.join("shop"));
        command.env("HOME", &self.root).env("HAILER_HOME", self.root.join("hailer"));
        command
            .env("CLAUDE_CODE_SESSION_ID", self.name)
            .env("CLAUDE_PID", std::process::id().to_string());
        command.envs(std::env::var_os("TZ").map(|zone| ("TZ", zone)));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failed)?;
        child
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(input.as_bytes()))
            .transpose()
            .map_err(failed)?;
        let output = child.wait_with_output().map_err(failed)?;
        let text =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        if output.status.success() { Ok(text) } else { Err(failed(text)) }
    }

    /// Runs a hook, and returns what it gives the model.
    pub fn hook(&self, event: &str, prompt: &str) -> Result<String> {
        if event == "UserPromptSubmit" {
            self.set_status("busy")?;
        }
        let output = self.hailer(
            &["hook", event],
            &json!({ "session_id": self.name, "prompt": prompt }).to_string(),
        )?;
        let output: Value = serde_json::from_str(&output).unwrap_or_default();
        Ok(output["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    }

    /// Shows a permission dialog for the command, and returns once that is settled.
    pub fn ask_permission(&self, command: &str) -> Result<()> {
        let input = json!({
            "session_id": self.name,
            "cwd": self.root.join("shop"),
            "tool_name": "Bash",
            "tool_input": { "command": command },
        });
        self.hailer(&["hook", "PermissionRequest"], &input.to_string()).map(drop)
    }

    pub fn end_turn(&self) -> Result<()> {
        self.hook("Stop", "")?;
        self.set_status("idle")
    }

    pub fn is_rung_within(&self, time: Duration) -> Result<bool> {
        ready(self.inbox.as_fd(), PollFlags::IN, time).map_err(failed)
    }

    /// Waits for a ring, starts a turn with it, and returns what the model is given.
    pub fn wake(&self) -> Result<String> {
        if !self.is_rung_within(Duration::from_secs(30))? {
            return Err(failed(format!("{} was not rung", self.name)));
        }
        let mut line = String::new();
        self.inbox
            .accept()
            .and_then(|(ring, _)| BufReader::new(ring).read_line(&mut line))
            .map_err(failed)?;
        let ring: Value = serde_json::from_str(&line).map_err(failed)?;
        self.hook("UserPromptSubmit", ring["message"]["content"].as_str().unwrap_or_default())
    }

    /// Runs a command as its shell tool would, and shows it.
    pub fn command(
        &self,
        arguments: &[&str],
        show: &mut dyn FnMut(Step) -> Result<()>,
    ) -> Result<String> {
        let output = self.hailer(arguments, "")?;
        let quoted = arguments.iter().map(|word| {
            if word.contains(' ') { format!(" \"{word}\"") } else { format!(" {word}") }
        });
        let line = format!("hailer{}", quoted.collect::<String>());
        show(Step::Command { agent: self.name, line, output: output.clone() }).map(|()| output)
    }

    /// Sends a message, and returns its id.
    pub fn send(
        &self,
        arguments: &[&str],
        show: &mut dyn FnMut(Step) -> Result<()>,
    ) -> Result<String> {
        let output = self.command(&[&["send"], arguments].concat(), show)?;
        Ok(output.split(' ').nth(1).unwrap_or_default().to_owned())
    }
}
