//! Running a command outside the test's own ancestry.
//!
//! hailer tells a person from an agent by its ancestors, and tests are often run by an agent. So a
//! command is no child of the test: a small shell, its supervisor, waits for it, and its pid, streams
//! and exit code pass through files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Signal, getpid, getppid, ioctl_tiocsctty, setsid};

use crate::process::Process;
use crate::sealed::{Ground, lock};
use crate::terminal::{Terminal, plain_text};
use crate::wait::{PATIENCE, eventually, poll};
use crate::{Outcome, Run, Sink, Transcript};

/// The trap lets the supervisor outlive Ctrl-C, and unlike an ignored signal it is not inherited.
const SUPERVISOR: &str = r#"trap : INT QUIT HUP; /bin/sh "${0%/*}/run"; echo $? >"${0%/*}/code""#;

/// What stands above a command's supervisor.
#[derive(Clone)]
pub(crate) enum Parent {
    Nobody,
    /// Nobody, and the supervisor leads a session on a new pty.
    Terminal,
    /// A process that starts the supervisor of each folder named on this FIFO.
    Listener(Arc<File>),
}

/// A command in the background. If it is still running when its world is dropped, it is killed.
pub struct Running {
    ground: Arc<Ground>,
    folder: PathBuf,
    command: String,
    pid: u32,
    pub(crate) process: Option<Process>,
    terminal: Option<Terminal>,
    conversation: Option<Transcript>,
}

impl Running {
    #[track_caller]
    pub(crate) fn start(run: Run) -> Self {
        let folder = run.ground.scratch();
        let files = [
            ("keep", SUPERVISOR.as_bytes()),
            ("run", &script(&run, &folder)),
            ("stdin", &run.stdin),
        ];
        for (name, content) in files {
            fs::write(folder.join(name), content).expect("write a job's file");
        }
        if matches!(run.stdout, Sink::BrokenPipe) {
            make_fifo(&folder.join("pipe"));
        }

        let mut terminal = None;
        match &run.parent {
            Parent::Nobody => detach(&folder, None),
            Parent::Terminal => {
                let (opened, device) = Terminal::open(&folder.join("stdout"));
                opened.press(&run.stdin);
                detach(&folder, Some(device));
                terminal = Some(opened);
            }
            Parent::Listener(fifo) => {
                let line = format!("{}\n", folder.display());
                fifo.as_ref().write_all(line.as_bytes()).expect("hand a job to its parent");
            }
        }

        let words: Vec<_> = run.argv.iter().map(|arg| arg.to_string_lossy()).collect();
        let command: String = words.join(" ").chars().take(300).collect();
        let pid = eventually(&format!("`{command}` to start"), || number(&folder.join("pid")));
        // Looked up before the exit code is, so that it cannot be a later holder of the pid.
        let process = Process::find(pid).filter(|_| !folder.join("code").exists());
        lock(&run.ground.started).extend(process.clone());
        Self {
            ground: run.ground,
            folder,
            command,
            pid,
            process,
            terminal,
            conversation: run.conversation,
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn is_running(&self) -> bool {
        self.code().is_none()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        let text = String::from_utf8_lossy(&self.read("stdout")).into_owned();
        if self.terminal.is_some() { plain_text(&text) } else { text }
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.read("stderr")).into_owned()
    }

    /// Waits until its stdout or stderr holds `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let shown = || (self.stdout().contains(text) || self.stderr().contains(text)).then_some(());
        assert!(poll(PATIENCE, shown).is_some(), "{text:?} never came from {}", self.describe());
    }

    /// Types on its terminal: `"y\n"`, or `"\x03"` for Ctrl-C.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        self.terminal.as_ref().expect("only a run `on_terminal` takes keys").press(keys.as_bytes());
    }

    /// Signals it alone, and says whether it was still there.
    pub fn signal(&self, signal: Signal) -> bool {
        self.process.as_ref().is_some_and(|process| process.signal(signal))
    }

    /// Ends it with SIGKILL.
    #[track_caller]
    pub fn kill(self) -> Outcome {
        self.signal(Signal::KILL);
        self.wait()
    }

    #[track_caller]
    pub fn wait(self) -> Outcome {
        self.wait_within(PATIENCE)
    }

    #[track_caller]
    pub fn wait_within(self, limit: Duration) -> Outcome {
        let Some(code) = poll(limit, || self.code()) else {
            panic!("still running after {limit:?}: {}", self.describe());
        };
        if let Some(terminal) = &self.terminal {
            terminal.wait_until_drained();
        }
        let (stdout, stderr, raw_stdout) = (self.stdout(), self.stderr(), self.read("stdout"));
        lock(&self.ground.started).retain(|process| Some(process) != self.process.as_ref());
        fs::remove_dir_all(&self.folder).expect("remove a job's folder");
        self.conversation.inspect(|it| it.tool_result(&stdout));
        Outcome { code, stdout, stderr, raw_stdout, command: self.command }
    }

    fn code(&self) -> Option<i32> {
        number(&self.folder.join("code"))
    }

    fn read(&self, stream: &str) -> Vec<u8> {
        fs::read(self.folder.join(stream)).unwrap_or_default()
    }

    fn describe(&self) -> String {
        format!("`{}`\n--- stdout\n{}--- stderr\n{}", self.command, self.stdout(), self.stderr())
    }
}

/// A shell script that notes its pid and then becomes the command.
fn script(run: &Run, folder: &Path) -> Vec<u8> {
    let streams = match run.parent {
        Parent::Terminal => "2>&1",
        _ => "<stdin >stdout 2>stderr",
    };
    let sink = match &run.stdout {
        Sink::Captured => Vec::new(),
        Sink::Closed => b">&-".into(),
        Sink::BrokenPipe => b"3<>pipe >pipe 3<&-".into(),
        Sink::Path(path) => [b">".into(), quote(path)].concat(),
    };
    let mut words = vec![b"cd".into(), quote(folder), b"&& echo $$ >pid && exec".into()];
    words.extend([streams.into(), sink, b"&& cd".into(), quote(&run.cwd)]);
    words.push(b"&& exec /usr/bin/env -i".into());
    words.extend(run.env.iter().map(|(key, value)| [quote(key), quote(value)].join(&b'=')));
    words.extend(run.argv.iter().map(quote));
    words.join(&b' ')
}

fn quote(word: impl AsRef<OsStr>) -> Vec<u8> {
    let pieces: Vec<_> = word.as_ref().as_bytes().split(|byte| *byte == b'\'').collect();
    [b"'", pieces.join(&br"'\''"[..]).as_slice(), b"'"].concat()
}

/// Starts a folder's supervisor as an orphan, in a session of its own.
#[allow(unsafe_code)]
fn detach(folder: &Path, terminal: Option<File>) {
    let stream = || match &terminal {
        Some(device) => device.try_clone().expect("share the pty").into(),
        None => Stdio::null(),
    };
    let mut supervisor = Command::new("/bin/sh");
    supervisor.arg(folder.join("keep")).env_clear().current_dir("/");
    supervisor.stdin(stream()).stdout(stream()).stderr(Stdio::null());

    let has_terminal = terminal.is_some();
    // SAFETY: between fork and exec the closure makes only system calls, and allocates nothing.
    unsafe {
        supervisor.pre_exec(move || {
            let launcher = getpid();
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                0 => {}
                _ => libc::_exit(0),
            }
            while getppid() == Some(launcher) {
                libc::usleep(100);
            }
            setsid()?;
            // A test run that a shell put in the background has these ignored.
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            if has_terminal {
                ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            Ok(())
        });
    }
    supervisor.status().expect("start a keeper");
}

/// The number in a file, once its whole line is there.
fn number<T: std::str::FromStr>(file: &Path) -> Option<T> {
    fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok()
}

/// Makes a FIFO and opens it for writing. Its reader sees the end when this file closes, as it
/// does even if the test is killed.
pub(crate) fn make_fifo(path: &Path) -> File {
    assert!(Command::new("mkfifo").arg(path).status().expect("run mkfifo").success());
    File::options().read(true).write(true).open(path).expect("open a FIFO")
}
