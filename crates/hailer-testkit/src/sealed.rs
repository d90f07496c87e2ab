//! The throwaway world that a test runs in, and its clean-up.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::process::{Process, kill_trees};
use crate::wait::{PATIENCE, poll};
use crate::{Run, Tmux, codex, network};

/// A home, a hailer home, a project and an environment that share nothing with the machine's own.
///
/// Make it first: as root on Linux it moves the test's thread into a network namespace, from which
/// a server bound earlier cannot be reached. Dropping it ends all that it started; during a panic
/// it first prints hailer's logs and every screen.
pub struct Sealed {
    pub(crate) ground: Arc<Ground>,
    tmux: OnceLock<Option<Tmux>>,
    network_is_isolated: bool,
}

/// The part of a world that its commands, panes and sessions keep hold of.
pub(crate) struct Ground {
    pub root: PathBuf,
    pub env: Mutex<BTreeMap<OsString, OsString>>,
    pub started: Mutex<Vec<Process>>,
    serial: AtomicU64,
}

impl Sealed {
    /// A world with this binary on its `PATH` as `hailer`.
    pub fn new(hailer: impl AsRef<Path>) -> Self {
        let world = Self::without_hailer();
        world.link_program("hailer", hailer);
        world
    }

    /// A world for testing the kit itself, or a client alone.
    pub fn without_hailer() -> Self {
        // Not `TMPDIR`: a Unix socket's path must fit in about 100 bytes.
        let folder =
            tempfile::Builder::new().prefix("hl-").tempdir_in("/tmp").expect("make a root");
        let root = folder.keep().canonicalize().expect("resolve the root");
        for name in ["bin", "home", "kit", "project", "run", "tmp"] {
            DirBuilder::new().mode(0o700).create(root.join(name)).expect("make a folder");
        }
        let locale = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
        let env: [(&str, OsString); 10] = [
            ("HOME", root.join("home").into()),
            ("HAILER_HOME", root.join("hailer").into()),
            ("XDG_RUNTIME_DIR", root.join("run").into()),
            ("TMPDIR", root.join("tmp").into()),
            ("TMUX_TMPDIR", root.join("tmp").into()),
            ("PATH", format!("{}/bin:/usr/bin:/bin", root.display()).into()),
            ("SHELL", "/bin/bash".into()),
            ("TERM", "xterm-256color".into()),
            ("LANG", locale.into()),
            ("TZ", "UTC".into()),
        ];
        let env = Mutex::new(env.into_iter().map(|(key, value)| (key.into(), value)).collect());
        Self {
            ground: Arc::new(Ground { root, env, started: Mutex::default(), serial: 1.into() }),
            tmux: OnceLock::new(),
            network_is_isolated: network::isolate_thread(),
        }
    }

    /// The folder that holds all the others.
    pub fn root(&self) -> &Path {
        &self.ground.root
    }

    /// `HOME`.
    pub fn home(&self) -> PathBuf {
        self.ground.home()
    }

    /// `HAILER_HOME`. As for a new user, it does not exist until something makes it.
    pub fn hailer_home(&self) -> PathBuf {
        self.root().join("hailer")
    }

    /// The folder named `project`, where commands and sessions start.
    pub fn project(&self) -> PathBuf {
        self.ground.project()
    }

    /// Whether the kernel confines this world to a loopback of its own.
    pub fn network_is_isolated(&self) -> bool {
        self.network_is_isolated
    }

    /// Makes a folder under the root, such as a second project.
    pub fn folder(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.root().join(path);
        DirBuilder::new().recursive(true).mode(0o700).create(&path).expect("make a folder");
        path
    }

    /// Writes a file, with its folders. A relative path starts at the root.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root().join(path);
        self.folder(path.parent().expect("a file has a folder"));
        fs::write(&path, content).expect("write a file");
        path
    }

    /// Replaces hailer's `config.toml`.
    pub fn config(&self, toml: &str) {
        self.write(self.hailer_home().join("config.toml"), toml);
    }

    /// Sets a variable for all that starts from now on.
    pub fn set_env(&self, key: &str, value: impl AsRef<OsStr>) {
        lock(&self.ground.env).insert(key.into(), value.as_ref().into());
    }

    /// Gives a client's variables to all that starts from now on, so that hailer can start that client.
    pub(crate) fn adopt_env(&self, client: &Run) {
        lock(&self.ground.env).extend(client.env.clone());
    }

    /// Puts a program on the world's `PATH`, unless one of that name is there.
    pub fn link_program(&self, name: &str, program: impl AsRef<Path>) -> PathBuf {
        let link = self.root().join("bin").join(name);
        let program = std::path::absolute(program).expect("resolve the program");
        match symlink(program, &link) {
            Err(error) if !link.is_symlink() => panic!("link {name}: {error}"),
            _ => link,
        }
    }

    /// A hailer command with no session and no terminal, as a script would run it.
    pub fn hailer(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.program("hailer").args(args)
    }

    /// Any other command.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Run {
        Run::new(&self.ground, program)
    }

    /// A shell script.
    pub fn shell(&self, script: &str) -> Run {
        self.program("/bin/sh").args(["-c", script])
    }

    /// The world's tmux server, started at first use. Without tmux, a loud skip.
    pub fn tmux(&self) -> Option<Tmux> {
        self.tmux.get_or_init(|| Tmux::start(self)).clone()
    }

    /// Every file in `HAILER_HOME/logs`, each under its name.
    pub fn logs(&self) -> String {
        let entries = fs::read_dir(self.hailer_home().join("logs")).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|p| p.is_file()).collect();
        files.sort();
        let section = |file: &PathBuf| {
            let content = fs::read(file).unwrap_or_default();
            format!("--- {}\n{}", file.display(), String::from_utf8_lossy(&content))
        };
        files.iter().map(section).collect()
    }

    /// Runs during a panic too, so it reports faults and never raises them.
    fn stop_daemon(&self) {
        if !self.root().join("bin/hailer").exists() || !self.hailer_home().exists() {
            return;
        }
        let mut command = self.hailer(["daemon", "stop"]).cwd("/").command();
        let stop = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let Ok(mut stop) = stop else { return eprintln!("cannot run `hailer daemon stop`") };
        if poll(PATIENCE, || stop.try_wait().ok().flatten()).is_none() {
            eprintln!("`hailer daemon stop` hung; killing it: {:?}", stop.kill().and(stop.wait()));
        }
    }
}

impl Drop for Sealed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprint!("{}", self.logs());
            if let Some(Some(tmux)) = self.tmux.get() {
                eprint!("{}", tmux.screens());
            }
        }
        // Sessions go first, since a hook would start the daemon again.
        kill_trees(&lock(&self.ground.started));
        kill_trees(&codex::servers(&self.home()));
        crate::claude::end_background_service(&self.home());
        codex::remove_socket(&self.home());
        self.stop_daemon();
        // A supervisor may still be writing the exit code of a command that was just killed.
        let removed = || fs::remove_dir_all(self.root()).is_ok() || !self.root().exists();
        if poll(Duration::from_secs(2), || removed().then_some(())).is_none() {
            eprintln!("could not remove {}", self.root().display());
        }
    }
}

impl Ground {
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// A new folder for the kit's own files.
    pub fn scratch(&self) -> PathBuf {
        let path = self.root.join(format!("kit/{}", self.serial.fetch_add(1, Ordering::Relaxed)));
        fs::create_dir(&path).expect("make a scratch folder; has the world been dropped?");
        path
    }
}

/// Locks in spite of poison, so that one failed assertion does not hide behind a second panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
