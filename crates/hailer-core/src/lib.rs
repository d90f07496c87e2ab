//! The rules of hailer, as plain functions of facts and `now`. Nothing here does I/O, reads a clock or names a client.

#[macro_use]
mod base;

pub mod agent;
pub mod checkout;
pub mod client;
pub mod config;
pub mod human;
pub mod link;
pub mod mail;
pub mod need;
pub mod team;
pub mod wake;
pub mod watch;
pub mod worker;

pub use base::name::{Address, AgentName, MachineName, RoomName};
pub use base::refusal::{Category, ErrorCode, Refusal, nearest};
pub use base::{clock, name, text, time, token};
pub use client::Client;
pub use config::Config;
pub use jiff::Timestamp;
pub use mail::message::{Body, Kind, Message, MessageId, Priority};
