//! Wakes blocked processes through FIFOs, which work from inside a sandbox that forbids sockets.
//!
//! A signal says only "look again". A listener makes its FIFO before it first looks, so it misses none.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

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
    /// Something may wait to be sent to another machine.
    Link,
    /// Another machine has answered, or been heard from.
    Linked,
    /// An event was logged.
    Events,
    /// Something that the page shows has changed.
    Web,
    /// Never signalled. Its listeners are the processes of `watchdog run`, whose tags show that they live.
    Wrapper,
    /// This agent's directed mail, its receipts or its session changed.
    Agent(i64),
}

pub struct Listener {
    fifo: File,
    path: PathBuf,
    /// Those of its other topics.
    others: Vec<Listener>,
}

impl Home {
    fn topic_folder(&self, topic: Topic) -> PathBuf {
        let name = match topic {
            Topic::Daemon => "daemon".to_owned(),
            Topic::Log => "log".to_owned(),
            Topic::Link => "link".to_owned(),
            Topic::Linked => "linked".to_owned(),
            Topic::Events => "events".to_owned(),
            Topic::Web => "web".to_owned(),
            Topic::Wrapper => "wrapper".to_owned(),
            Topic::Agent(id) => format!("agent-{id}"),
        };
        self.mail_dir().join("listeners").join(name)
    }

    pub fn listen(&self, topic: Topic) -> Result<Listener, Refusal> {
        self.listen_as(topic, "")
    }

    /// Listens under a tag that others can read with [`tags`](Self::tags) for exactly as long as this listens.
    pub fn listen_as(&self, topic: Topic, tag: &str) -> Result<Listener, Refusal> {
        self.make_fifo(topic, &format!("+{tag}"))
    }

    fn make_fifo(&self, topic: Topic, ending: &str) -> Result<Listener, Refusal> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let folder = self.topic_folder(topic);
        // Pids repeat across sandboxes, hence the time.
        let (pid, serial) = (std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
        let name =
            format!("{pid}-{serial}-{}{ending}", hailer_core::Timestamp::now().as_nanosecond());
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
        Ok(Listener { fifo, path, others: Vec::new() })
    }

    /// Has another topic's signals wake the listener too.
    pub fn listen_also(&self, listener: &mut Listener, topic: Topic) -> Result<(), Refusal> {
        self.make_fifo(topic, "").map(|other| listener.others.push(other))
    }

    /// The tags of the topic's live listeners.
    pub fn tags(&self, topic: Topic) -> Vec<String> {
        let tag = |path: PathBuf| Some(path.file_name()?.to_str()?.split_once('+')?.1.to_owned());
        self.listeners(topic).filter_map(|(path, _)| tag(path)).collect()
    }

    /// Wakes the topic's listeners.
    pub fn signal(&self, topic: Topic) {
        for (_, mut fifo) in self.listeners(topic) {
            // A full FIFO has signals enough, and a listener that has just left needs none.
            fifo.write_all(b"!").ok();
        }
    }

    pub fn has_listener(&self, topic: Topic) -> bool {
        self.listeners(topic).next().is_some()
    }

    /// True if a listener has yet to take a signal after `limit`.
    pub fn is_signal_untaken(&self, topic: Topic, limit: Duration) -> bool {
        let start = Instant::now();
        self.listeners(topic).any(|(path, _writer)| {
            // It is never read, and only shows whether anything is left to read.
            let Ok(fifo) = private().read(true).open(&path) else { return false };
            while is_readable(fifo.as_fd()) && path.exists() {
                if start.elapsed() >= limit {
                    return true;
                }
                std::thread::sleep((start.elapsed() / 8).max(Duration::from_micros(100)));
            }
            false
        })
    }

    fn listeners(&self, topic: Topic) -> impl Iterator<Item = (PathBuf, File)> {
        let entries = std::fs::read_dir(self.topic_folder(topic)).into_iter().flatten().flatten();
        let fifos = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_fifo()));
        fifos.filter_map(|entry| open_to_write(&entry.path()).map(|fifo| (entry.path(), fifo)))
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
        self.wait_or(&[], timeout)
    }

    /// Like [`wait`](Self::wait), but one of the `others` becoming readable ends it too.
    pub fn wait_or(&self, others: &[BorrowedFd], timeout: Duration) -> Result<(), Refusal> {
        let fifos = || [self].into_iter().chain(&self.others).map(|it| &it.fifo);
        let all = others.iter().copied().chain(fifos().map(AsFd::as_fd));
        let mut all: Vec<_> = all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        if any_ready(&mut all, timeout).map_err(|error| fault("wait on", &self.path, &error))? {
            for mut fifo in fifos() {
                while fifo.read(&mut [0; 512]).is_ok_and(|read| read == 512) {}
            }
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
    any_ready(&mut [PollFd::from_borrowed_fd(fd, wanted)], timeout)
}

/// True if the descriptor can be read, or its other end has hung up.
pub fn is_readable(fd: BorrowedFd) -> bool {
    ready(fd, PollFlags::IN, Duration::ZERO).unwrap_or(false)
}

fn any_ready(fds: &mut [PollFd], timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout.min(Duration::from_secs(86_400))).unwrap_or_default();
    match poll(fds, Some(&timeout)) {
        Ok(count) => Ok(count > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
