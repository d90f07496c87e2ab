//! Standard input and output with no buffer in between, so that a write which succeeds has been handed over.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hailer_host::home::signal::ready;
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};

/// A hook's input holds a tool's whole result, which may be a large picture.
const LONGEST_INPUT: usize = 256 << 20;

static WRITTEN: AtomicBool = AtomicBool::new(false);

/// True once [`write`] has been called.
pub fn has_written() -> bool {
    WRITTEN.load(Ordering::Relaxed)
}

/// Writes all of the text to stdout, giving up after `patience` if there is one.
///
/// Unlike `std::io::stdout`, it reports a closed descriptor.
pub fn write(text: &str, patience: Option<Duration>) -> io::Result<()> {
    WRITTEN.store(true, Ordering::Relaxed);
    let (start, mut bytes) = (Instant::now(), text.as_bytes());
    while !bytes.is_empty() {
        let left =
            patience.map_or(Duration::MAX, |patience| patience.saturating_sub(start.elapsed()));
        if !ready(stdout(), PollFlags::OUT, left)? {
            if left.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            }
            continue;
        }
        // A pipe that is ready takes this much without blocking.
        let most = if patience.is_some() { libc::PIPE_BUF } else { usize::MAX };
        match rustix::io::write(stdout(), &bytes[..bytes.len().min(most)]) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Reads stdin to its end, or for as long as `patience`.
pub fn read(patience: Duration) -> io::Result<Vec<u8>> {
    let (start, mut bytes) = (Instant::now(), Vec::new());
    while start.elapsed() < patience {
        if !ready(stdin(), PollFlags::IN, patience.saturating_sub(start.elapsed()))? {
            continue;
        }
        if bytes.len() > LONGEST_INPUT {
            return Err(io::Error::other("it is over the limit of 256 MiB"));
        }
        bytes.reserve(16 << 10);
        match rustix::io::read(stdin(), rustix::buffer::spare_capacity(&mut bytes)) {
            Ok(0) => break,
            Ok(_) | Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(bytes)
}
