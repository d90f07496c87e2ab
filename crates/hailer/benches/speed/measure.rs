//! Running one process to its end, and summing up many such runs.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    /// In milliseconds; 0.5 is the median.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[((sorted.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1000.0
    }
}

pub struct Finished {
    pub time: Duration,
    pub peak_kib: i64,
    pub stdout: String,
}

/// From just before the spawn to the exit, with input and output on pipes as a client has them.
#[allow(unsafe_code)]
#[expect(clippy::zombie_processes, reason = "wait4 reaps it, and also gives its peak memory")]
pub fn run(command: &mut Command, input: &str) -> Finished {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn().expect("spawn");
    if !input.is_empty() {
        child.stdin.take().expect("stdin").write_all(input.as_bytes()).expect("write");
    }
    let mut status = 0;
    // SAFETY: all zeroes is a valid rusage, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        usage
    };
    let time = start.elapsed();
    let complaint = |stderr| std::io::read_to_string(stderr).ok();
    assert_eq!(status, 0, "{command:?} failed: {:?}", child.stderr.take().and_then(complaint));
    let mut stdout = String::new();
    child.stdout.take().expect("stdout").read_to_string(&mut stdout).expect("read");
    let unit = if cfg!(target_os = "macos") { 1024 } else { 1 };
    Finished { time, peak_kib: usage.ru_maxrss / unit, stdout }
}

/// How long a live process has run. Linux alone tells this to the nanosecond, and for each thread.
pub fn time_on_core(pid: impl std::fmt::Display) -> Option<Duration> {
    let nanos = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<u64>()
            .ok()
    };
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?;
    Some(Duration::from_nanos(threads.flatten().filter_map(nanos).sum()))
}

/// The program that only reads stdin, as installed.
pub fn floor_program() -> PathBuf {
    crate::install(&Path::new(env!("CARGO_BIN_EXE_hailer")).with_file_name("examples/floor"))
}

/// Its median time, in milliseconds.
pub fn floor() -> f64 {
    let mut command = Command::new(floor_program());
    Samples((0..500).map(|_| run(command.env_clear(), "{}").time).collect()).quantile(0.5)
}

/// For a command that prints more than a pipe holds.
pub fn run_to_file(command: &mut Command) -> Duration {
    let start = Instant::now();
    assert!(
        command.stdout(tempfile::tempfile().expect("a file")).status().expect("spawn").success()
    );
    start.elapsed()
}
