//! A dummy terminal program that passes for Claude Code, and a stand-in for iTerm2's `osascript`.

pub(crate) mod puppet;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::claude::record;
use crate::process::Process;
use crate::{Pane, Run, Sealed, Signal, Tmux, eventually, until};

/// An idle, registered session with an input box, no inbox and no hooks. It logs each byte it is sent.
pub struct Dummy {
    pub pane: Pane,
    process: Process,
    folder: PathBuf,
    record: PathBuf,
}

impl Dummy {
    /// As the program of a new pane.
    #[track_caller]
    pub fn start(world: &Sealed, tmux: &Tmux, name: &str) -> Self {
        Self::start_by(world, name, |run| tmux.open(run))
    }

    /// As a job of the shell in that pane.
    #[track_caller]
    pub fn in_shell(world: &Sealed, pane: &Pane, name: &str) -> Self {
        Self::start_by(world, name, |run| {
            let words: Vec<_> = run.argv.iter().map(|word| word.to_string_lossy()).collect();
            pane.type_line(&words.join(" "));
            pane.clone()
        })
    }

    /// In whatever pane `open` runs its command.
    #[track_caller]
    pub fn start_by(world: &Sealed, name: &str, open: impl FnOnce(Run) -> Pane) -> Self {
        let folder = world.ground.scratch();
        let program = folder.join("claude");
        symlink("/bin/bash", &program).expect("name the dummy's shell");
        let body = format!("echo $$ >\"$1/pid\"\n{}", include_str!("tui.sh"));
        let script = world.write(folder.join("tui"), body);
        let pane = open(world.program(program).arg(script).arg(&folder));
        let pid = eventually("the dummy's pid", || read(&folder, "pid").trim().parse().ok());
        let process = Process::find(pid).expect("the dummy ended at once");
        pane.wait_for("❯");

        let (id, path) = (record::new_id(), record::path(&world.home().join(".claude"), pid));
        let fields = json!({
            "pid": pid, "procStart": process.start, "sessionId": id, "kind": "interactive",
            "entrypoint": "cli", "status": "idle",
            "statusUpdatedAt": jiff::Timestamp::now().as_millisecond(),
        });
        world.write(&path, fields.to_string());
        let register = world.hailer(["register", name]).env("CLAUDE_CODE_SESSION_ID", id);
        register.env("CLAUDE_PID", pid.to_string()).ok();
        Self { pane, process, folder, record: path }
    }

    /// Every byte that it has been sent.
    pub fn keys(&self) -> String {
        read(&self.folder, "keys")
    }

    /// The lines that Enter has submitted.
    pub fn submitted(&self) -> Vec<String> {
        read(&self.folder, "submitted").lines().map(Into::into).collect()
    }

    #[track_caller]
    pub fn wait_for_line(&self) -> String {
        eventually("a submitted line", || self.submitted().into_iter().next())
    }

    /// Turns on `dialog`, `dialog-on-text`, `spinner`, `ticker` or `swallow`.
    pub fn set(&self, switch: &str) {
        fs::write(self.folder.join(switch), "").expect("set a switch");
    }

    pub fn unset(&self, switch: &str) {
        fs::remove_file(self.folder.join(switch)).expect("unset a switch");
    }

    pub fn edit_record(&self, edit: impl FnOnce(&mut serde_json::Value)) {
        let mut fields = record::read(&self.record).expect("the dummy has no record");
        edit(&mut fields);
        record::replace(&self.record, &fields);
    }

    /// Signals it together with the children that read its keys.
    pub fn signal(&self, signal: Signal) {
        let group = i32::try_from(self.process.pid).ok().and_then(rustix::process::Pid::from_raw);
        assert!(self.process.is_alive(), "the dummy has ended");
        rustix::process::kill_process_group(group.expect("a pid"), signal)
            .expect("signal the dummy");
    }

    #[track_caller]
    pub fn wait_until_gone(&self) {
        until("the dummy to end", || !self.process.is_alive());
    }
}

/// A recording `osascript` on the world's `PATH`.
pub struct Iterm {
    folder: PathBuf,
    /// Holds the ptys that stand for its sessions.
    ptys: Tmux,
}

impl Iterm {
    /// Without tmux, a loud skip.
    pub fn start(world: &Sealed) -> Option<Self> {
        let (folder, ptys) = (world.ground.scratch(), world.tmux()?);
        let script = include_str!("osascript.sh")
            .replace("@DIR@", &folder.to_string_lossy())
            .replace("@SOCKET@", &ptys.socket().to_string_lossy());
        let program = world.write("bin/osascript", script);
        fs::set_permissions(program, PermissionsExt::from_mode(0o755)).expect("make it runnable");
        Some(Self { folder, ptys })
    }

    /// A dummy in a new session.
    #[track_caller]
    pub fn dummy(&self, world: &Sealed, name: &str) -> Dummy {
        Dummy::start_by(world, name, |run| self.open(world, run))
    }

    /// Runs the command in a new session.
    #[track_caller]
    pub fn open(&self, world: &Sealed, run: Run) -> Pane {
        // As an orphan it keeps the pane's tty, and has no tmux among its ancestors.
        let orphan = r#"exec 3<&0; ("$@" <&3 &); exec sleep 600"#;
        let shell = world.shell(orphan).arg("sh").args(run.argv);
        self.ptys.open(shell.env("ITERM_SESSION_ID", "w0t0p0:made-up"))
    }

    /// Holds the next call for 11 s, as macOS does while it asks for the Automation permission.
    pub fn ask_first(&self) {
        fs::write(self.folder.join("asking"), "").expect("ask for permission");
    }

    /// Has each write show in the window's other sessions too, as with Broadcast Input.
    pub fn broadcast(&self) {
        fs::write(self.folder.join("broadcast"), "").expect("turn on broadcasting");
    }

    /// The arguments of each call so far.
    pub fn calls(&self) -> Vec<String> {
        read(&self.folder, "calls").split_terminator('\n').map(Into::into).collect()
    }

    /// The AppleScript of the latest call.
    pub fn script(&self) -> String {
        read(&self.folder, "script")
    }

    /// Puts every session in front, with its last key this long ago.
    pub fn set_key_age(&self, seconds: u32) {
        fs::write(self.folder.join("key-age"), seconds.to_string()).expect("set the key age");
    }

    /// Refuses every call, as macOS does without the Automation permission.
    pub fn deny(&self) {
        fs::write(self.folder.join("denied"), "").expect("deny automation");
    }
}

fn read(folder: &Path, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).into_owned()
}
