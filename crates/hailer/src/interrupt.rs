//! Turns the signals that ask a process to end into something that a wait can watch.

use std::io::{self, PipeReader};
use std::pin::pin;

use futures_util::future::select;
use hailer_core::refusal;
use hailer_ops::Result;
use tokio::signal::unix::{SignalKind, signal};

/// A pipe that hangs up at SIGINT or SIGTERM, which no longer end the process.
pub fn pipe() -> Result<PipeReader> {
    let watch = || -> io::Result<PipeReader> {
        let (reader, writer) = io::pipe()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let (mut int, mut term) = {
            let _inside = runtime.enter();
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        std::thread::Builder::new().spawn(move || {
            runtime.block_on(select(pin!(int.recv()), pin!(term.recv())));
            drop(writer);
        })?;
        Ok(reader)
    };
    watch().map_err(|error| refusal!(Signals, "cannot watch for signals: {error}"))
}
