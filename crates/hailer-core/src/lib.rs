//! The rules of hailer, as plain functions of facts and `now`. Nothing here does I/O or reads a clock.

#[macro_use]
mod words;
#[macro_use]
pub mod refusal;

pub mod ability;
pub mod answer;
pub mod budget;
pub mod call;
pub mod client;
pub mod clock;
pub mod config;
pub mod deadline;
pub mod detector;
pub mod event;
pub mod frame;
pub mod hook;
pub mod ladder;
pub mod launch;
pub mod link;
pub mod mention;
pub mod message;
pub mod name;
pub mod pacing;
pub mod patterns;
pub mod presence;
pub mod printed;
pub mod push;
pub mod role;
pub mod room;
pub mod roster;
pub mod run;
pub mod schedule;
pub mod session;
pub mod status;
pub mod subscription;
pub mod supervision;
pub mod task;
pub mod text;
pub mod time;
pub mod timeline;
pub mod token;
pub mod typing;
pub mod wake;
pub mod watchdog;

pub use client::Client;
pub use config::Config;
pub use jiff::Timestamp;
pub use message::{Body, Kind, Message, MessageId, Priority};
pub use name::{AgentName, MachineName, RoomName};
pub use refusal::{ErrorCode, Refusal};
