//! hailer's store: one SQLite file in WAL mode. All SQL lives in this crate.
//!
//! [`Store`] opens transactions; the queries are methods of [`Tx`], one file for each table.

mod agents;
mod column;
mod error;
mod messages;
mod open;
mod outlooks;
mod parcels;
mod posts;
mod receipts;
mod rooms;
mod search;
mod sessions;
mod timers;
mod wakes;

pub use agents::{Agent, AgentId};
pub use error::{Result, StoreError};
pub use messages::{NewMessage, Page};
pub use open::{Options, Store, Tx};
pub use parcels::{Packed, Stage};
pub use receipts::{Followed, Waiting};
pub use rooms::{Room, RoomId, RoomSummary};
pub use timers::{Job, Timer};
