//! Headless runs: a client with no window, or a command, that is given mail on stdin and ends with an answer.
//!
//! Each run has a *runner*, a detached process of hailer's that starts it, limits it and reports its end.
//! So a run outlives the teammate or daemon that rang for it.

mod child;
mod tree;

use std::path::Path;

pub use child::{Child, RunSpec};
use hailer_core::worker::launch::Flags;
use hailer_core::worker::run::RunId;
use hailer_core::{Refusal, refusal};
use serde_json::Value;
pub use tree::end_orphan;

use crate::environment::For;
use crate::home::Home;
use crate::os::process::ancestors;
use crate::variable;

/// The variable that tells a run's commands which run they are in.
const RUN: &str = "HAILER_RUN";
const KEEP: [&str; 2] = ["runs", "keep"];

/// A ring by the run route. It names no mail: the runner collects whatever is next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunRequest {
    pub agent: i64,
    /// The wake that was charged for it.
    pub wake: i64,
    /// A teammate rang, and the runner has that teammate's environment.
    pub standby: bool,
}

pub fn start_runner(home: &Home, run_request: RunRequest) -> Result<(), Refusal> {
    let numbers = [run_request.agent, run_request.wake].map(|number| number.to_string());
    let words = KEEP.into_iter().chain(numbers.iter().map(String::as_str));
    start_own(home, words.chain(run_request.standby.then_some("--standby")))
}

/// Starts hailer itself in the background, with this process's environment and none of its pipes.
pub fn start_own<'a>(home: &Home, words: impl IntoIterator<Item = &'a str>) -> Result<(), Refusal> {
    let started = For::Caller.hailer(home).and_then(|mut command| command.args(words).spawn());
    let mut child =
        started.map_err(|error| refusal!(NotStarted, "hailer did not start: {error}"))?;
    // With no thread to wait for it, it only stays a zombie for a while.
    std::thread::Builder::new().spawn(move || child.wait()).ok();
    Ok(())
}

/// The run that this process was told it is in. A server that a run starts may pass the variable on.
pub fn told_run() -> Option<RunId> {
    variable(RUN)?.parse().ok()
}

/// True if a run's runner is among this process's ancestors.
pub fn is_inside_run() -> bool {
    let keeps = |words: Vec<String>| words.get(1..3).is_some_and(|words| *words == KEEP);
    told_run().is_some() && ancestors().any(|process| keeps(process.arguments()))
}

/// How one client is run headless.
pub trait Headless {
    /// Its arguments, with the prompt left for stdin.
    fn arguments(&self, start: Start) -> Vec<String>;

    /// Takes in one line of its output.
    fn read(&self, event: &Value, heard: &mut Heard);
}

pub struct Start<'a> {
    pub flags: Flags,
    pub resume: Option<&'a str>,
    /// The record of that conversation. It comes from the store, so it may only narrow permissions.
    pub transcript: Option<&'a Path>,
    /// What the client prints when it is run with those arguments.
    pub ask: &'a dyn Fn(&[&str]) -> String,
}

/// What a client's output has told so far.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Heard {
    pub session: Option<String>,
    /// The model has said or done something.
    pub stepped: bool,
    /// A step has begun, of which the client tells no more until it is over.
    pub in_step: bool,
    pub answer: String,
    pub error: Option<String>,
    /// The error ended its turn, whatever its exit code says.
    pub has_failed: bool,
}

pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The latest text at that place in the entries of a transcript.
pub(crate) fn latest(transcript: &Path, pointer: &str) -> Option<String> {
    const TAIL: u64 = 32 << 20;
    let end = crate::os::file::tail(&crate::os::file::open(transcript).ok()?, TAIL).ok()?;
    end.lines()
        .rev()
        .find_map(|line| text(serde_json::from_str::<Value>(line).ok()?.pointer(pointer)?))
}

#[cfg(test)]
mod tests;
