//! The programs that a broker needs: `nats-server`, or an `ssh` tunnel. The daemon restarts them, and they end with it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use hailer_core::link::Broker;
use hailer_core::refusal;
use hailer_core::text::excerpt;
use hailer_host::environment::For;
use hailer_host::home::Home;
use hailer_ops::Result;
use rustix::process::{Pid, Signal, kill_process};
use tracing::warn;

use super::ssh_agent;

pub const SERVER_CONFIG: &str = "nats.conf";
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_LOG: u64 = 256 << 10;

#[derive(Default)]
pub struct Kept(Vec<Program>);

struct Program {
    broker: Broker,
    tethered: Option<Tethered>,
    started_at: Instant,
    pause: Duration,
    /// Why it last ended, since its broker was last connected.
    complaint: Option<String>,
}

/// A program that ends when this is dropped, or when this process ends in any way.
pub struct Tethered(Child);

impl Drop for Tethered {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        self.0.wait().ok();
    }
}

/// Where the broker's program writes its complaints. It is emptied at each start, and when it is long.
fn log_file(home: &Home, broker: &Broker) -> std::path::PathBuf {
    let port = broker.urls.first().and_then(|url| url.rsplit(':').next()).unwrap_or_default();
    home.link_file(&if broker.served.is_some() {
        "nats.log".to_owned()
    } else {
        format!("ssh-{port}.log")
    })
}

/// Opens the log for appending, so that a program which holds it goes on at the start once it is emptied.
fn open_log(home: &Home, broker: &Broker, empty_above: u64) -> io::Result<File> {
    let log = File::options().create(true).append(true).open(log_file(home, broker))?;
    if log.metadata()?.len() > empty_above {
        log.set_len(0)?;
    }
    Ok(log)
}

pub fn last_words(home: &Home, broker: &Broker) -> String {
    let text = std::fs::read(log_file(home, broker)).unwrap_or_default();
    excerpt(String::from_utf8_lossy(&text).lines().last().unwrap_or("it said nothing"), 300)
}

impl Tethered {
    pub fn start(home: &Home, broker: &Broker) -> io::Result<Self> {
        let mut command = For::Daemon(home).command(hailer_host::os::program::own()?);
        command.args(["link", "tether", "--"]);
        if let Some(served) = &broker.served {
            command.arg(&served.program).arg("-c").arg(home.link_file(SERVER_CONFIG));
        } else if let Some(tunnel) = &broker.tunnel {
            command.args(&tunnel.command);
            command.envs(ssh_agent::of(home, tunnel).map(|it| (ssh_agent::VARIABLE, it)));
            // Most tunnels need nothing from their folder, so they go on without it.
            if let Some(folder) = tunnel.folder.as_ref().filter(|it| it.is_dir()) {
                // A sandbox may write there, so no program is looked for there.
                let path = std::env::join_paths(hailer_host::os::program::path()).ok();
                command.current_dir(folder).env_remove("PATH");
                command.envs(path.filter(|it| !it.is_empty()).map(|it| ("PATH", it)));
            }
        }
        let log = open_log(home, broker, 0)?;
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn().map(Self)
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Kept {
    /// Runs what these brokers need, and nothing else. Returns the ids of those with a new complaint.
    pub fn follow(&mut self, home: &Home, brokers: &[Broker]) -> Vec<String> {
        self.0.retain(|it| brokers.contains(&it.broker));
        for broker in brokers.iter().filter(|it| it.served.is_some() || it.tunnel.is_some()) {
            if self.0.iter().all(|it| it.broker != *broker) {
                self.0.push(Program {
                    broker: broker.clone(),
                    tethered: None,
                    started_at: Instant::now(),
                    pause: Duration::ZERO,
                    complaint: None,
                });
            }
        }
        let keep = |it: &mut Program| {
            let before = it.complaint.clone();
            it.keep(home);
            (it.complaint != before).then(|| it.broker.id())
        };
        self.0.iter_mut().filter_map(keep).collect()
    }

    /// Has the server of the broker with that id read its configuration again.
    pub fn reload(&mut self, id: &str) {
        let running = self
            .0
            .iter_mut()
            .filter(|it| it.broker.id() == id)
            .filter_map(|it| it.tethered.as_mut());
        for stdin in running.filter_map(|it| it.0.stdin.as_mut()) {
            // One that has ended reads it when it is started again.
            stdin.write_all(b"\n").ok();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Why the program of the broker with that id last ended.
    pub fn complaint(&self, id: &str) -> Option<&str> {
        self.0.iter().find(|it| it.broker.id() == id)?.complaint.as_deref()
    }

    pub fn forget_complaint(&mut self, id: &str) {
        self.0.iter_mut().filter(|it| it.broker.id() == id).for_each(|it| it.complaint = None);
    }
}

impl Program {
    fn keep(&mut self, home: &Home) {
        if self.tethered.take_if(Tethered::has_ended).is_some() {
            self.complain(home, &last_words(home, &self.broker));
        }
        // A log that cannot be written is complained of at the next start.
        open_log(home, &self.broker, LONGEST_LOG).ok();
        if self.tethered.is_none() && self.started_at.elapsed() >= self.pause {
            let lasted = self.started_at.elapsed() > LONGEST_PAUSE * 2;
            let pause = if lasted { Duration::ZERO } else { self.pause * 2 };
            (self.started_at, self.pause) =
                (Instant::now(), pause.clamp(Duration::from_millis(500), LONGEST_PAUSE));
            match Tethered::start(home, &self.broker) {
                Ok(started) => self.tethered = Some(started),
                Err(error) => self.complain(home, &error.to_string()),
            }
        }
    }

    fn complain(&mut self, home: &Home, words: &str) {
        let complaint = match &self.broker.tunnel {
            Some(tunnel) if ssh_agent::is_gone(home, tunnel) => format!(
                "ssh ended: {words}; its ssh agent is gone until the human runs hailer in a terminal that has one"
            ),
            Some(_) => format!("ssh ended: {words}"),
            None => format!("nats-server ended: {words}"),
        };
        if self.complaint.as_ref() != Some(&complaint) {
            warn!(target: "link", "{complaint}; it is started again");
            self.complaint = Some(complaint);
        }
    }
}

/// Runs the command until it ends or stdin does, which is when whoever started this is gone.
/// A byte on stdin has it sent SIGHUP.
pub fn tether(command: &[OsString]) -> Result<()> {
    let failed = |error: io::Error| refusal!(NotStarted, "cannot run {command:?}: {error}");
    let (program, arguments) =
        command.split_first().ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
    let mut child =
        Command::new(program).args(arguments).stdin(Stdio::piped()).spawn().map_err(failed)?;
    while child.try_wait().map_err(failed)?.is_none() {
        if !stdin_stirs_within(Duration::from_millis(500)) {
            continue;
        }
        match rustix::io::read(rustix::stdio::stdin(), &mut [0; 64]) {
            Ok(1..) => kill_process(Pid::from_child(&child), Signal::HUP)
                .map_err(|error| failed(error.into()))?,
            _ => drop(child.kill().and_then(|()| child.wait()).map_err(failed)?),
        }
    }
    Ok(())
}

/// True if it has ended, or has something to read.
pub fn stdin_stirs_within(time: Duration) -> bool {
    let flags = rustix::event::PollFlags::IN;
    hailer_host::home::signal::ready(rustix::stdio::stdin(), flags, time).unwrap_or(true)
}
