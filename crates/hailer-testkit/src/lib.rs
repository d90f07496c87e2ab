//! Sealed homes, real clients and a scripted model server for hailer's tests.
//!
//! Every test starts with a [`Sealed`] world. A [`StandIn`] is a session that costs milliseconds;
//! [`Claude`] is the real client, and the [`Model`] shows what it sent. Everything here panics on
//! a fault, since its caller is a test.
//!
//! ```no_run
//! use hailer_testkit::{Claude, Model, Sealed, StandIn};
//!
//! let world = Sealed::new("target/debug/hailer"); // env!("CARGO_BIN_EXE_hailer") in a test
//!
//! let api = StandIn::named(&world, "api");
//! world.hailer(["send", "hello", "--to", "api"]).ok();
//! assert!(api.answer_ring().text().contains("hello"));
//!
//! let model = Model::start(&world);
//! let Some(claude) = Claude::find(&world, &model) else { return };
//! world.hailer(["setup"]).ok();
//! let Some(web) = claude.name("web").tui() else { return };
//! api.hailer(["send", "the schema changed", "--to", "web"]).ok();
//! model.session(&web.session_id()).wait_for("the schema changed");
//! ```

mod browser;
mod claude;
mod clock;
mod codex;
mod dummy;
mod endpoint;
mod hosts;
mod job;
mod model;
mod network;
mod npm_client;
mod ntfy;
mod opencode;
mod process;
mod programs;
mod run;
mod sealed;
mod stand_in;
mod terminal;
mod tmux;
mod wait;
mod xvfb;

pub use browser::Browser;
pub use claude::{Claude, Headless, Status, Tui};
pub use clock::Clock;
pub use codex::{Codex, CodexTui};
pub use dummy::puppet::{Puppet, Puppets, kill};
pub use dummy::{Dummy, Iterm};
pub use endpoint::{Endpoint, Hit};
pub use hosts::{HUB, Host, Sshd, nats_server};
pub use job::Running;
pub use model::{Call, Gate, Model, Reply, Request, Requests, USAGE};
pub use npm_client::{NpmClient, NpmTui};
pub use ntfy::Ntfy;
pub use opencode::{Edition, OpenCode, OpenCodeTui};
pub use programs::{in_ci, mcp_sdk, skip, whisper_cli, whisper_tiny};
pub use run::{Outcome, Run, Sink};
pub use rustix::process::Signal;
pub use sealed::Sealed;
pub use stand_in::{Given, InboxState, StandIn, StandInBuilder, Transcript};
pub use tmux::{Pane, Tmux};
pub use wait::{PATIENCE, eventually, eventually_within, until};
pub use xvfb::Xvfb;
