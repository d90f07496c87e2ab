//! Wakes blocked processes through FIFOs, which work from inside a sandbox that forbids sockets.
//!
//! A signal says only "look again". A listener makes its FIFO before it first looks, so it misses none.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hailer_core::Refusal;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::{Home, fault, make_one_folder, private};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// A timer was set.
    Daemon,
    /// A message was stored.
    Log,
    /// This agent's directed mail, its receipts or its session changed.
    Agent(i64),
}

pub struct Listener {
    fifo: File,
    path: PathBuf,
}

impl Home {
    fn topic_folder(&self, topic: Topic) -> PathBuf {
        let name = match topic {
            Topic::Daemon => "daemon".to_owned(),
            Topic::Log => "log".to_owned(),
            Topic::Agent(id) => format!("agent-{id}"),
        };
        self.mail_dir().join("listeners").join(name)
    }

    pub fn listen(&self, topic: Topic) -> Result<Listener, Refusal> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let folder = self.topic_folder(topic);
        // Pids repeat across sandboxes, hence the time.
        let (pid, serial) = (std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
        let name = format!("{pid}-{serial}-{}", hailer_core::Timestamp::now().as_nanosecond());
        let (draft, path) = (folder.with_file_name(&name), folder.join(&name));
        let make = || {
            folder.parent().into_iter().chain([folder.as_path()]).try_for_each(make_one_folder)?;
            nix::unistd::mkfifo(
                &draft,
                nix::sys::stat::Mode::S_IRUSR | nix::sys::stat::Mode::S_IWUSR,
            )?;
            // Open before it is in place, so that a FIFO with no reader there is always a dead one's.
            let fifo = private().read(true).write(true).open(&draft)?;
            std::fs::rename(&draft, &path).map(|()| fifo)
        };
        let fifo = make().map_err(|error| fault("listen in", &folder, &error))?;
        Ok(Listener { fifo, path })
    }

    /// Wakes the topic's listeners.
    pub fn signal(&self, topic: Topic) {
        for mut fifo in self.listeners(topic) {
            // A full FIFO has signals enough, and a listener that has just left needs none.
            fifo.write_all(b"!").ok();
        }
    }

    pub fn has_listener(&self, topic: Topic) -> bool {
        self.listeners(topic).next().is_some()
    }

    fn listeners(&self, topic: Topic) -> impl Iterator<Item = File> {
        let entries = std::fs::read_dir(self.topic_folder(topic)).into_iter().flatten().flatten();
        let fifos = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_fifo()));
        fifos.filter_map(|entry| open_to_write(&entry.path()))
    }
}

fn open_to_write(path: &Path) -> Option<File> {
    let opened = private().write(true).open(path);
    if opened.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::ENXIO)) {
        std::fs::remove_file(path).ok();
    }
    opened.ok()
}

impl Listener {
    /// False once its FIFO has been removed, as with the whole home, so that no signal can come.
    pub fn is_in_place(&self) -> bool {
        self.path.exists()
    }

    /// Blocks until a signal comes or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) -> Result<(), Refusal> {
        let failed = |error: io::Error| fault("wait on", &self.path, &error);
        if ready(self.fifo.as_fd(), PollFlags::IN, timeout).map_err(failed)? {
            while (&self.fifo).read(&mut [0; 512]).is_ok_and(|read| read > 0) {}
        }
        Ok(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        std::fs::remove_file(&self.path).ok();
    }
}

/// Waits for a descriptor to be ready; false if it is not in time.
pub fn ready(fd: BorrowedFd, wanted: PollFlags, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout.min(Duration::from_secs(86_400))).unwrap_or_default();
    match poll(&mut [PollFd::from_borrowed_fd(fd, wanted)], Some(&timeout)) {
        Ok(count) => Ok(count > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
