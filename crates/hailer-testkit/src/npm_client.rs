//! A real, pinned client that needs no more of the kit than its program and a pane. Its settings are up to the test.

use std::ffi::OsStr;

use crate::process::{Process, kill_trees};
use crate::{Model, PATIENCE, Pane, Run, Sealed, eventually_within, programs};

/// How to start it; clone it to start several.
#[must_use]
#[derive(Clone)]
pub struct NpmClient<'world> {
    world: &'world Sealed,
    run: Run,
}

pub struct NpmTui {
    pub pane: Pane,
    process: Process,
}

impl<'world> NpmClient<'world> {
    /// Puts it, and the Node.js that it needs, on the world's `PATH`. When it is not installed, a loud skip.
    pub fn find(world: &'world Sealed, model: &Model, name: &str) -> Option<Self> {
        let node = programs::installed_in("node22/bin/node", "scripts/install-clients")?;
        world.link_program("node", &node);
        let run = world
            .program(world.link_program(name, programs::client(name)?))
            // Compiling, or unpacking itself, takes most of a start.
            .env("NODE_COMPILE_CACHE", node.parent()?.with_file_name("compiled"))
            .env("COPILOT_PKG_CACHE_HOME", node.parent()?.with_file_name("unpacked"))
            // Where the world has no network namespace, this dead end is what keeps it in.
            .env("HTTP_PROXY", model.url())
            .env("HTTPS_PROXY", model.url())
            .env("NO_PROXY", "127.0.0.1,localhost");
        Some(Self { world, run })
    }

    pub fn env(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        Self { run: self.run.env(key, value), ..self }
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { run: self.run.args(args), ..self }
    }

    /// Its command, to be run with no window.
    pub fn command(self) -> Run {
        self.run
    }

    /// A hailer command, with no arguments yet, in the environment that the client needs.
    pub fn hailer(&self) -> Run {
        Run { argv: vec!["hailer".into()], ..self.run.clone() }
    }

    /// Leaves it to hailer to start it.
    pub fn for_spawning(&self) {
        self.world.adopt_env(&self.run);
    }

    /// Starts the TUI in a new pane, and waits until its screen passes the test.
    #[track_caller]
    pub fn tui(self, is_ready: impl Fn(&str) -> bool) -> NpmTui {
        let pane = self.world.tmux().expect("tmux was found before").open(self.run);
        let process = Process::find(pane.pid()).expect("the client ended at once");
        eventually_within(4 * PATIENCE, "the client to take input", || {
            assert!(process.is_alive(), "the client ended while starting");
            is_ready(&pane.capture()).then_some(())
        });
        NpmTui { pane, process }
    }
}

impl NpmTui {
    pub fn has_ended(&self) -> bool {
        !self.process.is_alive()
    }

    /// Ends it with SIGKILL, and the processes in which it has started itself again.
    pub fn kill(&self) {
        kill_trees(std::slice::from_ref(&self.process));
    }
}
