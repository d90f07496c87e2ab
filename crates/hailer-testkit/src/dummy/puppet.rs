//! A `claude` for hailer to start, which costs milliseconds and logs how it was started.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::read;
use crate::claude::record;
use crate::process::Process;
use crate::{Run, Sealed, Signal, Transcript, eventually, until};

/// The program, on a world's `PATH`.
pub struct Puppets<'world> {
    world: &'world Sealed,
    folder: PathBuf,
}

/// One run of it.
pub struct Puppet {
    pub pid: u32,
    pub cwd: PathBuf,
    /// The value of `SECRET` in its environment.
    pub secret: String,
    pub arguments: Vec<String>,
    folder: PathBuf,
    record: PathBuf,
    process: Option<Process>,
}

impl<'world> Puppets<'world> {
    /// Also runs `hailer setup`.
    pub fn install(world: &'world Sealed) -> Self {
        let folder = world.ground.scratch();
        let script = include_str!("puppet.sh").replace("@DIR@", &folder.to_string_lossy());
        let program = world.write("bin/claude", script);
        fs::set_permissions(program, PermissionsExt::from_mode(0o755)).expect("make it runnable");
        world.folder(world.home().join(".claude"));
        world.hailer(["setup", "--client", "claude"]).ok();
        Self { world, folder }
    }

    /// Turns on `crash`, `hang`, `hide` or `ignore-term` for those that start from now on.
    pub fn set(&self, switch: &str) {
        fs::write(self.folder.join(switch), "").expect("set a switch");
    }

    pub fn unset(&self, switch: &str) {
        fs::remove_file(self.folder.join(switch)).expect("unset a switch");
    }

    /// How often it has been started.
    pub fn count(&self) -> usize {
        read(&self.folder, "pids").lines().count()
    }

    /// Waits for its run of that number, counted from 0.
    #[track_caller]
    pub fn run(&self, number: usize) -> Puppet {
        let pid = || read(&self.folder, "pids").lines().nth(number)?.parse().ok();
        let pid: u32 = eventually("the puppet to be started", pid);
        let logged = read(&self.folder, &format!("{pid}.arguments"));
        let mut words = logged.split_terminator('\0').map(str::to_owned);
        Puppet {
            pid,
            cwd: words.next().expect("a folder").into(),
            secret: words.next().expect("a variable"),
            arguments: words.collect(),
            folder: self.folder.clone(),
            record: record::path(&self.world.home().join(".claude"), pid),
            process: Process::find(pid),
        }
    }

    /// A hailer command, as that run's model would call it.
    #[track_caller]
    pub fn hailer(&self, puppet: &Puppet, args: &[&str]) -> Run {
        let run = self.world.hailer(args).env("CLAUDE_PID", puppet.pid.to_string());
        let id = puppet.session_id();
        let conversation = Some(Transcript::in_folder(self.folder.clone(), &puppet.cwd, &id));
        Run { conversation, ..run.env("CLAUDE_CODE_SESSION_ID", id) }
    }
}

impl Puppet {
    #[track_caller]
    pub fn session_id(&self) -> String {
        let record = eventually("the puppet's record", || record::read(&self.record));
        record["sessionId"].as_str().expect("a session id").to_owned()
    }

    pub fn transcript(&self) -> PathBuf {
        self.folder.join(format!("{}.jsonl", self.session_id()))
    }

    /// Its arguments but the last, which is its kickoff.
    pub fn flags(&self) -> String {
        self.arguments[..self.arguments.len().saturating_sub(1)].join(" ")
    }

    pub fn is_alive(&self) -> bool {
        self.process.as_ref().is_some_and(Process::is_alive)
    }

    #[track_caller]
    pub fn kill(&self) {
        kill(self.pid);
    }

    /// `busy`, `waiting` or `idle`.
    pub fn set_status(&self, status: &str) {
        let mut fields = record::read(&self.record).expect("the puppet has no record");
        fields["status"] = status.into();
        record::replace(&self.record, &fields);
    }
}

/// Kills a client that hailer has just started for the test, and waits until it is gone.
#[track_caller]
pub fn kill(pid: u32) {
    let process = Process::find(pid).expect("the client has ended already");
    process.signal(Signal::KILL);
    until("the client to die", || !process.is_alive());
}
