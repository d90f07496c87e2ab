//! A run's process, as its runner holds it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use hailer_core::agent::session::ProcessId;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::text::excerpt;
use hailer_core::worker::run::{Ending, RunId};
use hailer_core::{AgentName, Body, Config, MessageId, Refusal, refusal};
use tracing::warn;

use super::{Headless, Heard, RUN, Start, tree};
use crate::clients::acp::{self, Exchange};
use crate::environment::{Environment, For, masked, way_to};
use crate::home::Home;
use crate::home::backup::Lost;
use crate::home::signal::is_readable;
use crate::home::worker::{Means, Method};
use crate::os::bounded::{RUN_SCRIPT, SCRIPT, wait_or_kill};
use crate::os::process::{self, Process};
use crate::registry::adapter;

/// A client's line may hold a whole tool result. A longer one holds no answer that could be sent.
const LONGEST_LINE: usize = 16 << 20;
const STDERR_KEPT: usize = 2000;
/// How long a client may take to say something of itself.
const ASK_LIMIT: Duration = Duration::from_secs(60);

/// What one run is to do.
#[derive(Debug, Clone)]
pub struct RunSpec {
    pub run: RunId,
    pub name: AgentName,
    pub means: Means,
    /// The first message that it answers, and its sender.
    pub message: MessageId,
    pub from: AgentName,
    pub input: String,
    pub resume: Option<String>,
    pub transcript: Option<PathBuf>,
}

pub struct Child {
    child: std::process::Child,
    id: Option<ProcessId>,
    death: Option<OwnedFd>,
    /// Stdout and stderr, while they are open.
    pipes: [Option<File>; 2],
    client: Option<&'static dyn Headless>,
    /// Present for an agent that is spoken to in the Agent Client Protocol.
    exchange: Option<Exchange>,
    heard: Heard,
    /// The first word of a command.
    first_word: String,
    /// A command's stdout, or a client's unfinished line.
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    env: Environment,
    log: File,
    log_room: usize,
}

impl RunSpec {
    fn acp_line(&self) -> Option<&str> {
        match &self.means.method {
            Method::Client { client, flags, .. } if *client == acp::CLIENT => {
                flags.value(acp::COMMAND)
            }
            _ => None,
        }
    }

    fn command(&self, program: &Path, home: &Home) -> Command {
        let mut command = For::Owner(&self.means.env).command(program);
        command.current_dir(self.means.folder()).env("PWD", self.means.folder()).envs(way_to(home));
        command.env(RUN, self.run.as_str()).env("HAILER_AS", self.name.to_string());
        command
            .env("HAILER_FROM", self.from.to_string())
            .env("HAILER_MESSAGE", self.message.as_str());
        if let Method::Command(line) = &self.means.method {
            command.env(SCRIPT, line);
        }
        if let Some(line) = self.acp_line() {
            command.env(SCRIPT, line);
        }
        command.process_group(0);
        command
    }
}

/// What a command prints, on both streams.
fn output(mut command: Command) -> io::Result<String> {
    let said = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(said.try_clone()?).stderr(said.try_clone()?);
    wait_or_kill(&mut command.spawn()?, ASK_LIMIT)?;
    crate::os::file::tail(&said, u64::MAX)
}

impl Child {
    /// The error says why nothing was started.
    pub fn start(home: &Home, run_spec: &RunSpec, config: &Config) -> Result<Self, Refusal> {
        let folder = run_spec.means.folder();
        if !folder.is_dir() {
            return Err(refusal!(NotStarted, "its folder {} is gone", folder.display()));
        }
        if let Some(why) = run_spec.means.lost.as_ref().and_then(Lost::obstacle) {
            return Err(refusal!(
                NotStarted,
                "{why}; `hailer wake {}` gives it new ones",
                run_spec.name
            ));
        }
        let (program, words, client): (_, Vec<OsString>, _) = match &run_spec.means.method {
            Method::Command(_) => (Path::new("/bin/sh"), RUN_SCRIPT.map(Into::into).into(), None),
            &Method::Client { client, ref program, ref flags } => {
                let ask = |words: &[&str]| {
                    let mut command = run_spec.command(program, home);
                    command.args(words);
                    output(command).unwrap_or_default()
                };
                let words = adapter(client).headless().arguments(Start {
                    flags: flags.clone(),
                    resume: run_spec.resume.as_deref(),
                    transcript: run_spec.transcript.as_deref(),
                    ask: &ask,
                });
                (
                    program.as_path(),
                    words.into_iter().map(Into::into).collect(),
                    Some(adapter(client).headless()),
                )
            }
        };
        let log = home.create_run_log(&run_spec.run)?;
        let spawn = || {
            // A file, unlike a pipe, takes any input at once and whether or not it is read.
            let mut input = tempfile::tempfile_in(home.root())?;
            input.write_all(run_spec.input.as_bytes())?;
            input.rewind()?;
            let input = if run_spec.acp_line().is_some() { Stdio::piped() } else { input.into() };
            let mut command = run_spec.command(program, home);
            let mut child = command
                .args(words)
                .stdin(input)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let start = |stdin| {
                Exchange::start(
                    stdin,
                    folder.to_owned(),
                    run_spec.resume.clone(),
                    run_spec.input.clone(),
                )
            };
            child.stdin.take().map(start).transpose().map(|exchange| (child, exchange))
        };
        let (mut child, exchange) = spawn().map_err(|error| {
            refusal!(NotStarted, "{} cannot be run: {error}", program.display())
        })?;
        let id = Process::find(child.id()).map(|process| process.id());
        if let Some(Err(fault)) = id.as_ref().map(|id| home.note_run_process(&run_spec.run, id)) {
            warn!(target: "runs", "{fault}");
        }
        let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(Into::into)];
        Ok(Self {
            death: id.as_ref().and_then(process::death),
            pipes: pipes.map(|pipe| pipe.map(File::from)),
            heard: Heard::default(),
            stdout: Vec::new(),
            stderr: Vec::new(),
            log_room: config.runs_log_bytes as usize,
            child,
            id,
            client,
            exchange,
            first_word: match &run_spec.means.method {
                Method::Command(line) => {
                    shlex::Shlex::new(&line.to_string_lossy()).next().unwrap_or_default()
                }
                Method::Client { .. } => String::new(),
            },
            env: run_spec.means.env.clone(),
            log,
        })
    }

    /// One of these is readable when there is output, and on Linux when the process has ended.
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let pipes = self.pipes.iter().flatten().map(AsFd::as_fd);
        pipes.chain(self.death.iter().map(AsFd::as_fd)).collect()
    }

    /// False if its end must be looked for.
    pub fn tells_its_end(&self) -> bool {
        self.death.is_some()
    }

    /// Its conversation, once the client has opened one.
    pub fn session(&self) -> Option<&str> {
        self.heard.session.as_deref()
    }

    /// What it asks permission for, and waits on.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.exchange.as_ref()?.dialog()
    }

    pub fn answer(&mut self, answer: &Answer) {
        self.exchange.iter_mut().for_each(|exchange| exchange.answer(answer));
    }

    /// True if its turn is over, though its process may stay.
    pub fn has_answered(&self) -> bool {
        self.exchange.as_ref().is_some_and(Exchange::is_over)
    }

    /// Takes in what it has printed, and says how it ended if it has.
    pub fn poll(&mut self) -> Option<Ending> {
        // Asked first, so that all that it printed is in the pipes.
        let status = self.child.try_wait();
        self.pump();
        match status {
            Ok(status) => status.map(|status| self.judge(status)),
            Err(error) => Some(Ending::Failed(format!("its process was lost: {error}"))),
        }
    }

    /// Ends it and all that it started.
    pub fn end(&mut self, grace: Duration) {
        self.id.iter().for_each(|id| tree::end(id, grace));
        // It has ended already, unless its id could not be read.
        self.child.kill().and_then(|()| self.child.wait()).ok();
        self.pump();
    }

    /// Reads no more than a pipe can hold, so that endless output starves no limit.
    fn pump(&mut self) {
        let mut buffer = vec![0; 1 << 16];
        for stream in [0, 1].repeat(17) {
            let Some(pipe) = self.pipes[stream].as_mut().filter(|it| is_readable(it.as_fd()))
            else {
                continue;
            };
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => self.pipes[stream] = None,
                Ok(read) => self.take_in(stream == 0, &buffer[..read]),
            }
        }
    }

    fn take_in(&mut self, is_stdout: bool, bytes: &[u8]) {
        let logged = &bytes[..bytes.len().min(self.log_room)];
        let is_cut = self.log_room > 0 && self.log_room <= bytes.len();
        let mark: &[u8] = if is_cut { b"\n[cut at runs.log_bytes]\n" } else { b"" };
        self.log_room -= logged.len();
        // A full disk must not cost the run its answer.
        self.log.write_all(&[logged, mark].concat()).ok();
        match self.client {
            _ if !is_stdout => {
                self.stderr.extend(bytes);
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
            }
            None if self.stdout.len() > Body::LIMIT + 1 => {}
            None => self.stdout.extend(bytes),
            Some(client) => {
                for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
                    if self.stdout.len() < LONGEST_LINE {
                        self.stdout.extend(piece);
                    }
                    if piece.ends_with(b"\n")
                        && let Ok(event) = serde_json::from_slice(&std::mem::take(&mut self.stdout))
                    {
                        match &mut self.exchange {
                            Some(exchange) => exchange.read(&event, &mut self.heard),
                            None => client.read(&event, &mut self.heard),
                        }
                    }
                }
            }
        }
    }

    fn judge(&mut self, status: ExitStatus) -> Ending {
        let stderr = masked(&String::from_utf8_lossy(&self.stderr), &self.env);
        let last_words = stderr.lines().rfind(|line| !line.trim().is_empty());
        let how = match status.code() {
            Some(code) => format!("it exited with code {code}"),
            None => format!("it was ended by {status}"),
        };
        let why = last_words.map_or(how.clone(), |line| format!("{how}: {}", excerpt(line, 400)));
        if self.client.is_none() {
            let is_first =
                last_words.is_some_and(|it| it.rsplit(": ").nth(1) == Some(&self.first_word));
            return match status.code() {
                Some(0) => Ending::Answered(String::from_utf8_lossy(&self.stdout).into_owned()),
                // The shell's codes for a program that it cannot find or run. A later one may follow real work.
                Some(126 | 127) if self.stdout.is_empty() && is_first => Ending::DiedAtStart(why),
                _ => Ending::Failed(why),
            };
        }
        let is_done = self.exchange.as_ref().map_or(status.success(), Exchange::is_over);
        let Heard { stepped, in_step, answer, error, has_failed, .. } = &mut self.heard;
        let acted = *stepped || (*in_step && error.is_none());
        match error.as_deref().map(|error| excerpt(error, 400)) {
            _ if is_done && *stepped && !*has_failed => Ending::Answered(std::mem::take(answer)),
            error if acted => Ending::Failed(error.unwrap_or(why)),
            error => Ending::DiedAtStart(error.unwrap_or(why)),
        }
    }
}
