//! One running baresip. It ends with this value, and also if this process is killed.

use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use hailer_core::text::excerpt;
use hailer_core::time::rough;
use hailer_core::{ErrorCode, Refusal, refusal};
use hailer_host::environment::For;
use tempfile::TempDir;

use super::Account;
use super::files::{QUIET, RECORDING, Stack};
use super::report::{Report, is_passing, plain};
use crate::speech::Audio;

/// Leads baresip's process group, and ends it when its own stdin closes, as on hailer's death.
/// Its stdout is the reading end of baresip's, so that baresip lives long enough to say BYE.
const GUARD: &str =
    r#"trap '' TERM; read -r _; kill -TERM 0; sleep 2; rm -rf -- "$1"; kill -KILL 0"#;
/// The time that baresip gets to hang up and unregister.
const TIME_TO_QUIT: Duration = Duration::from_secs(2);

/// A child that is killed when this is dropped.
struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        // It may have ended already.
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub struct Softphone {
    baresip: Owned,
    _guard: Owned,
    lines: Receiver<String>,
    folder: TempDir,
    /// How long a file goes on in silence after its sound, as baresip 1.0 hangs up at a file's end.
    pub tail: Duration,
}

impl Softphone {
    /// Returns once it is ready and registered. With `trace` its output has each SIP message too.
    pub fn start(account: &Account, scratch: &Path, trace: bool) -> Result<Self, Refusal> {
        let stack = Stack::find(account)?;
        let phone = Self::spawn(&stack, account, scratch, trace)
            .map_err(|error| refusal!(BaresipFailed, "baresip did not start: {error}"))?;
        phone.wait_until_ready(account)?;
        // It has read the password, which need not lie there for the length of the call.
        std::fs::remove_file(phone.folder().join("accounts")).ok();
        Ok(phone)
    }

    fn spawn(stack: &Stack, account: &Account, scratch: &Path, trace: bool) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix("line-").permissions(Permissions::from_mode(0o700));
        let folder = folder.tempdir_in(scratch)?;
        let (output, into_output) = io::pipe()?;
        let guard = For::Everyone
            .command("/bin/sh")
            .args(["-c", GUARD, "hailer-guard"])
            .arg(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(Stdio::null())
            .spawn()
            .map(Owned)?;
        stack.write(account, folder.path())?;
        let tail = account.config.speech_timeout.min(Duration::from_secs(600)) * 2
            + Duration::from_secs(20);
        Audio::default().write(&folder.path().join(QUIET), tail)?;
        let baresip = For::Nobody
            .command(&stack.program)
            .args(["-f", "."])
            .args(trace.then_some("-s"))
            .current_dir(folder.path())
            .env("HOME", folder.path())
            .process_group(guard.0.id() as i32)
            .stdin(Stdio::piped())
            .stdout(into_output)
            // Incoming messages are printed there, and must not pass for reports.
            .stderr(Stdio::null())
            .spawn()
            .map(Owned)?;
        let (sender, lines) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(plain(&line))).ok();
        })?;
        Ok(Self { baresip, _guard: guard, lines, folder, tail })
    }

    fn wait_until_ready(&self, account: &Account) -> Result<(), Refusal> {
        let config = &account.config;
        let unregistered = |why: &str| {
            let (code, hint) = if is_passing(why) {
                (
                    ErrorCode::SipUnreachable,
                    "check the network and the account's host, or try another sip.transport",
                )
            } else {
                (
                    ErrorCode::SipRefused,
                    "check the account and its password with `hailer notify setup sip`",
                )
            };
            let text = format!("{} was not registered: {}", config.sip_account, excerpt(why, 200));
            Refusal::new(code, account.without_password(&text)).hint(hint)
        };
        let deadline = Instant::now() + config.sip_timeout;
        let (mut ready, mut registered, mut last) = (false, !config.sip_register, String::new());
        while !(ready && registered) {
            let line = match self.line(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) if ready => {
                    return Err(unregistered(&format!(
                        "no reply in {}",
                        rough(config.sip_timeout)
                    )));
                }
                Err(_) => {
                    let last = excerpt(&account.without_password(&last), 200);
                    return Err(refusal!(BaresipFailed, "baresip did not start: {last}")
                        .hint("check that the network is up, and sip.interface if it is set"));
                }
            };
            match Report::of(&line) {
                Some(Report::Ready) => ready = true,
                Some(Report::Registered) => registered = true,
                Some(Report::NotRegistered(why)) => return Err(unregistered(&why)),
                _ if line.is_empty() || line.starts_with("ua: stop all") => {}
                _ => last = line,
            }
        }
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Its next line of output. `Disconnected` means that it has ended.
    pub fn line(&self, wait: Duration) -> Result<String, RecvTimeoutError> {
        self.lines.recv_timeout(wait)
    }

    /// A baresip that has ended takes no command, which its output shows.
    pub(super) fn command(&mut self, command: &str) {
        let line = format!("/{}\n", command.replace(char::is_control, " "));
        if let Some(stdin) = &mut self.baresip.0.stdin {
            stdin.write_all(line.as_bytes()).ok();
        }
    }

    pub fn dial(&mut self, account: &Account) {
        self.command(&format!("dial {}", account.ring));
    }

    /// Plays the sound in place of whatever was playing, and then silence for [`Self::tail`].
    pub fn play(&mut self, audio: &Audio) -> io::Result<()> {
        let draft = self.folder().join("next.wav");
        audio.write(&draft, self.tail)?;
        std::fs::rename(draft, self.folder().join("say.wav"))?;
        self.command("ausrc aufile,say.wav");
        Ok(())
    }

    /// The file that the other end's sound goes to. There is a new one whenever the codec changes.
    pub fn recording(&self) -> Option<PathBuf> {
        let files = std::fs::read_dir(self.folder()).ok()?.flatten().map(|entry| entry.path());
        files.filter(|path| path.to_string_lossy().ends_with(RECORDING)).max()
    }
}

impl Drop for Softphone {
    fn drop(&mut self) {
        self.command("hangup");
        self.command("quit");
        hailer_host::os::bounded::wait(&mut self.baresip.0, TIME_TO_QUIT).ok();
    }
}
