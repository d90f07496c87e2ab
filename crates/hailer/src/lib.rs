//! The `hailer` program: thin fronts over the operations.

mod access;
pub mod cli;
mod context;
mod daemon;
mod demo;
mod hook;
mod interrupt;
mod link;
mod mcp;
mod render;
mod slow_jobs;
mod stdio;
mod top;
mod web;

use std::ffi::OsString;

/// Runs a command line and returns its exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    // A hook runs after every tool call, and must exit 0 even on bad arguments, so it goes round clap.
    match hook::Arguments::of(arguments) {
        Some(hook) => {
            hook::run(&hook);
            0
        }
        None => cli::run(arguments),
    }
}
