//! A stand-in's inbox socket, which records what it is sent and never replies.

use std::io::{ErrorKind, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use super::{StandIn, Transcript};
use crate::sealed::lock;
use crate::{eventually, until};

/// How an inbox treats a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InboxState {
    /// It queues each message for [`StandIn::answer_ring`], and notes that in the transcript.
    Listening,
    /// It takes the bytes and drops the message. Only [`StandIn::rings`] shows the attempt.
    Deaf,
    /// The file is there, and connections are refused.
    Closed,
    /// The file is gone.
    Removed,
}

pub(super) struct Inbox {
    path: PathBuf,
    socket: Arc<Mutex<Socket>>,
}

struct Socket {
    listener: Option<UnixListener>,
    deaf: bool,
    /// Each open connection, with its unfinished line.
    callers: Vec<(UnixStream, Vec<u8>)>,
    lines: Vec<String>,
    queue: std::collections::VecDeque<String>,
    transcript: Transcript,
}

impl Inbox {
    pub fn open(path: PathBuf, transcript: Transcript) -> Self {
        fs::create_dir_all(path.with_file_name("")).expect("make the sockets' folder");
        let socket = Arc::new(Mutex::new(Socket {
            listener: None,
            deaf: false,
            callers: Vec::new(),
            lines: Vec::new(),
            queue: Default::default(),
            transcript,
        }));
        let watched = Arc::downgrade(&socket);
        thread::spawn(move || {
            while watched.upgrade().map(|socket| lock(&socket).drain()).is_some() {
                thread::sleep(Duration::from_millis(10));
            }
        });
        let inbox = Self { path, socket };
        inbox.set(InboxState::Listening);
        inbox
    }

    pub fn set(&self, state: InboxState) {
        let mut socket = self.drained();
        socket.deaf = state == InboxState::Deaf;
        match state {
            InboxState::Listening | InboxState::Deaf if socket.listener.is_some() => {}
            InboxState::Listening | InboxState::Deaf => {
                self.remove_file();
                let listener = UnixListener::bind(&self.path).expect("bind the inbox");
                listener.set_nonblocking(true).expect("unblock the inbox");
                socket.listener = Some(listener);
            }
            InboxState::Closed | InboxState::Removed => {
                socket.listener = None;
                socket.callers.clear();
                if state == InboxState::Removed {
                    self.remove_file();
                }
                // Another test's fork keeps a copy of the listener until it execs.
                until("the inbox to close", || UnixStream::connect(&self.path).is_err());
            }
        }
    }

    #[track_caller]
    pub fn take_ring(&self) -> String {
        eventually("a ring", || self.drained().queue.pop_front())
    }

    /// Up to date with all that has been written, so a count after `send` returns is exact.
    fn drained(&self) -> MutexGuard<'_, Socket> {
        let mut socket = lock(&self.socket);
        socket.drain();
        socket
    }

    fn remove_file(&self) {
        if self.path.exists() {
            fs::remove_file(&self.path).expect("remove the inbox");
        }
    }
}

impl Socket {
    fn drain(&mut self) {
        while let Some(Ok((stream, _))) = self.listener.as_ref().map(UnixListener::accept) {
            stream.set_nonblocking(true).expect("unblock a caller");
            self.callers.push((stream, Vec::new()));
        }
        let mut lines = Vec::new();
        self.callers.retain_mut(|(stream, bytes)| {
            let read = stream.read_to_end(bytes);
            while let Some(end) = bytes.iter().position(|byte| *byte == b'\n') {
                lines.push(String::from_utf8_lossy(&bytes[..end]).into_owned());
                bytes.drain(..=end);
            }
            read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        });
        for line in lines {
            if let Some(text) = message_text(&line).filter(|_| !self.deaf) {
                self.transcript.enqueued(&text);
                self.queue.push_back(text);
            }
            self.lines.push(line);
        }
    }
}

fn message_text(line: &str) -> Option<String> {
    let line: Value = serde_json::from_str(line).ok()?;
    let text = line["message"]["content"].as_str()?;
    (line["type"] == "user" && line["message"]["role"] == "user").then(|| text.into())
}

impl StandIn {
    pub fn socket(&self) -> &Path {
        &self.inbox.path
    }

    pub fn set_inbox(&self, state: InboxState) {
        self.inbox.set(state);
    }

    /// Every line that its inbox has been sent.
    pub fn inbox_lines(&self) -> Vec<String> {
        self.inbox.drained().lines.clone()
    }

    /// The text of every well-formed message among them, repeats included.
    pub fn rings(&self) -> Vec<String> {
        self.inbox_lines().iter().filter_map(|line| message_text(line)).collect()
    }

    /// Waits until it has been rung at least this often.
    #[track_caller]
    pub fn wait_for_rings(&self, count: usize) -> Vec<String> {
        eventually(&format!("{count} rings"), || Some(self.rings()).filter(|r| r.len() >= count))
    }
}
