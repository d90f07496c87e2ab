//! Tests of the real binary, in one program so that it is linked once. One module for each behaviour.

mod demo;
mod claude_idle;
mod claude_turns;
mod field_mail;
mod ladder;
mod reference;
mod scene;
mod stress;

use hailer_testkit::Sealed;

fn world() -> Sealed {
    Sealed::new(env!("CARGO_BIN_EXE_hailer"))
}
