//! A world's private tmux server (3.2 or later) and its panes.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::job::make_fifo;
use crate::process::{Process, kill_trees};
use crate::{Run, Sealed, eventually, programs, until};

/// A server with its own socket and no user configuration. Get it from [`Sealed::tmux`].
#[derive(Clone)]
pub struct Tmux {
    client: Run,
    socket: PathBuf,
    _lifeline: Arc<File>,
}

/// One pane, 150 by 50, in a tmux session of its own. Its screen stays after its program ends.
#[derive(Clone)]
pub struct Pane {
    tmux: Tmux,
    id: String,
    pid: u32,
}

impl Tmux {
    pub(crate) fn start(world: &Sealed) -> Option<Self> {
        Self::start_on(world, "tmux")
    }

    /// Another server, on a socket of that name; or the same one again, after it was killed.
    pub fn start_on(world: &Sealed, socket: &str) -> Option<Self> {
        let program = world.link_program("tmux", programs::on_path("tmux")?);
        let socket = world.root().join("run").join(socket);
        let base = world.program(program).cwd("/").arg("-S").arg(&socket);
        base.clone().args(["-f", "/dev/null", "-D"]).spawn();

        // A killed test drops nothing, so something else must end the server and its clients.
        let fifo = world.ground.scratch().join("lifeline");
        let lifeline = Arc::new(make_fifo(&fifo));
        let watcher = world.shell(r#"read -r _ <"$0"; exec tmux -S "$1" kill-server"#);
        watcher.arg(fifo).arg(&socket).spawn();

        // `-N` keeps a client from starting a second server as a child of the test.
        let tmux = Self { client: base.args(["-N", "-u"]), socket, _lifeline: lifeline };
        eventually("tmux to start", || tmux.attempt(["set", "-g", "remain-on-exit", "on"]).ok());
        Some(tmux)
    }

    /// Kills the world's daemon, this server and every client at one stroke, as a power cut does. Returns a new server.
    #[track_caller]
    pub fn reboot(&self, world: &Sealed) -> Self {
        let daemon = || world.hailer(["daemon", "status"]).json()["pid"].as_u64()?.try_into().ok();
        let server = self.command(["display-message", "-p", "#{pid}"]).trim().parse().ok();
        let own = [daemon(), server].into_iter().flatten().filter_map(Process::find);
        kill_trees(&own.chain(crate::codex::servers(&world.home())).collect::<Vec<_>>());
        // A hook may have started another meanwhile.
        kill_trees(&Vec::from_iter(daemon().and_then(Process::find)));
        Self::start_on(world, &self.socket.file_name().expect("a socket's name").to_string_lossy())
            .expect("tmux was found before")
    }

    /// Makes it the server that a bare `tmux` of this world finds.
    pub fn make_usual(&self, world: &Sealed) {
        let folder = world.folder(format!("tmp/tmux-{}", rustix::process::getuid().as_raw()));
        std::os::unix::fs::symlink(&self.socket, folder.join("default")).expect("link the socket");
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Runs one tmux command, requires success, and returns what it printed.
    #[track_caller]
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        self.attempt(args).expect("tmux refused")
    }

    /// Opens a pane on a command, with its arguments, environment and folder. The pane's pid is
    /// the command's.
    #[track_caller]
    pub fn open(&self, run: Run) -> Pane {
        let options = "new-session -d -x 150 -y 50 -P -F #{pane_id},#{pane_pid} -c";
        let mut args: Vec<OsString> = options.split(' ').map(Into::into).collect();
        args.extend([run.cwd.into(), "/usr/bin/env".into()]);
        for key in self.client.env.keys().filter(|key| !run.env.contains_key(*key)) {
            args.extend(["-u".into(), key.clone()]);
        }
        let variables = run.env.into_iter().filter(|(key, _)| key != "TERM");
        args.extend(variables.map(|(key, value)| [key, value].join(OsStr::new("="))));
        args.extend(run.argv);

        let printed = self.command(args);
        let (id, pid) = printed.trim().split_once(',').expect("a pane's id and pid");
        Pane { tmux: self.clone(), id: id.into(), pid: pid.parse().expect("a pane's pid") }
    }

    /// Opens a pane on an interactive shell in the project, and waits for its `$` prompt.
    #[track_caller]
    pub fn shell(&self) -> Pane {
        let bash = Run::new(&self.client.ground, "bash").args(["--norc", "--noprofile"]);
        let pane = self.open(bash.env("PS1", "$ "));
        pane.wait_for("$");
        pane
    }

    /// Every pane's screen, for a failing test.
    pub(crate) fn screens(&self) -> String {
        let panes = self.attempt(["list-panes", "-a", "-F", "#{pane_id}"]).unwrap_or_default();
        let section = |id| {
            let screen = self.attempt(["capture-pane", "-p", "-t", id]).unwrap_or_else(|why| why);
            format!("--- pane {id}\n{}\n", screen.trim_end())
        };
        panes.lines().map(section).collect()
    }

    fn attempt(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String, String> {
        // tmux takes a `;` that ends an argument as the end of the command.
        let args = args.into_iter().map(|arg| match arg.as_ref().as_bytes().strip_suffix(b";") {
            Some(rest) => OsString::from_vec([rest, br"\;"].concat()),
            None => arg.as_ref().to_owned(),
        });
        let output = self.client.command().args(args).output().map_err(|why| why.to_string())?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Pane {
    /// As in `TMUX_PANE`, such as `%0`.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Types text as it is, with no Enter.
    pub fn type_text(&self, text: &str) {
        self.tmux.command(["send-keys", "-t", &self.id, "-l", "--", text]);
    }

    /// Presses one key by tmux's name for it: `Enter`, `Escape`, `C-c`.
    pub fn press(&self, key: &str) {
        self.tmux.command(["send-keys", "-t", &self.id, key]);
    }

    /// Presses a key until it has had its effect. The pauses keep spare presses from piling up in a slow client.
    #[track_caller]
    pub fn press_until(&self, key: &str, pause: Duration, mut has_counted: impl FnMut() -> bool) {
        let mut pressed: Option<Instant> = None;
        crate::until(&format!("{key} to count"), || {
            if pressed.is_none_or(|at| at.elapsed() > pause) {
                self.press(key);
                pressed = Some(Instant::now());
            }
            has_counted()
        });
    }

    /// Types a line and presses Enter.
    pub fn type_line(&self, line: &str) {
        self.type_text(line);
        self.press("Enter");
    }

    /// The visible screen, with wrapped lines joined.
    pub fn capture(&self) -> String {
        self.tmux.command(["capture-pane", "-p", "-J", "-t", &self.id])
    }

    /// Waits until the screen shows `text`, and returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let what = format!("pane {} to show {text:?}", self.id);
        eventually(&what, || Some(self.capture()).filter(|screen| screen.contains(text)))
    }

    /// Whether its program has ended.
    pub fn is_dead(&self) -> bool {
        let dead = self.tmux.attempt(["display", "-p", "-t", &self.id, "#{pane_dead}"]);
        !dead.is_ok_and(|dead| dead.trim() == "0")
    }

    #[track_caller]
    pub fn wait_until_dead(&self) {
        until(&format!("the program in pane {} to end", self.id), || self.is_dead());
    }

    /// Closes it as a person closes a window: its program gets SIGHUP.
    pub fn close(&self) {
        self.tmux.command(["kill-pane", "-t", &self.id]);
    }
}
