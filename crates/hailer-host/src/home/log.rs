//! Where `tracing`'s events go. Errors and warnings are faults that were survived, which `doctor` reads.
//! What hailer did to an agent is logged as information, in a file of its own.

use std::collections::BTreeMap;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use hailer_core::Timestamp;
use hailer_core::text::excerpt;
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber, span};

use super::{Home, open_or_create};

const LONGEST: u64 = 256 << 10;
/// A process logs the same line no more often than this.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

fn is_repeat(line: String) -> bool {
    static LOGGED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    let mut logged = LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
    logged.retain(|_, at| at.elapsed() < REPEAT_AFTER);
    let known = logged.len();
    logged.entry(line).or_insert_with(Instant::now);
    logged.len() == known
}

/// An event's target says where it happened, and its field `about` to what or whom.
struct Logger(Home);

impl Subscriber for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // A library's events may quote an address or a key.
        let is_ours = metadata.module_path().is_some_and(|path| path.starts_with("hailer"));
        is_ours && metadata.is_event() && *metadata.level() <= Level::INFO
    }

    fn event(&self, event: &Event) {
        let (mut about, mut what) = (None, String::new());
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| match field.name() {
            "about" => about = Some(format!("{value:?}")),
            _ => what = format!("{value:?}"),
        });
        let target = event.metadata().target();
        if *event.metadata().level() == Level::INFO {
            return Home::append(
                &self.0.respawn_log_file(),
                about.as_deref().unwrap_or(target),
                &what,
            );
        }
        let place = about.map_or(target.to_owned(), |about| format!("{target} {about}"));
        if !is_repeat(format!("{} {place} {what}", self.0.root.display())) {
            Home::append(&self.0.log_file(), &place, &what);
        }
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

impl Home {
    /// Sends this process's events here, unless they have a home already.
    pub fn keep_log(&self) {
        tracing::subscriber::set_global_default(Logger(self.clone())).ok();
    }

    /// Sends this thread's events here for as long as the guard lives.
    pub fn keep_threads_log(&self) -> tracing::subscriber::DefaultGuard {
        tracing::subscriber::set_default(Logger(self.clone()))
    }

    pub fn log_file(&self) -> PathBuf {
        self.root.join("logs/hailer.log")
    }

    pub fn respawn_log_file(&self) -> PathBuf {
        self.root.join("logs/respawn.log")
    }

    /// If the log cannot be written, the line goes to stderr.
    fn append(path: &Path, place: &str, what: &str) {
        let line = format!("{:.0} {place}: {}\n", Timestamp::now(), excerpt(what, 600));
        let written = open_or_create(path).and_then(|mut file| {
            rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND)?;
            file.write_all(line.as_bytes())?;
            if file.seek(SeekFrom::End(0))? > LONGEST {
                std::fs::rename(path, path.with_extension("log.1"))?;
            }
            Ok(())
        });
        if written.is_err() {
            std::io::stderr().write_all(line.as_bytes()).ok();
        }
    }

    /// The lines logged after `since`, oldest first.
    pub fn logged_since(&self, since: Timestamp) -> Vec<String> {
        let text = std::fs::read(self.log_file()).unwrap_or_default();
        let time = |line: &str| line.split(' ').next()?.parse::<Timestamp>().ok();
        let text = String::from_utf8_lossy(&text);
        text.lines().filter(|line| time(line) > Some(since)).map(str::to_owned).collect()
    }
}
