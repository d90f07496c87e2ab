//! hailer's store: one SQLite file in WAL mode. All SQL lives in this crate.
//!
//! [`Store`] opens transactions; the queries are methods of [`Tx`], one file for each table.
//! A limit is written `LIMIT +?`: without the plus, SQLite compiles the statement again each time that it is run.

mod agents;
mod approvals;
mod archive;
mod busy;
mod closed_tasks;
mod column;
mod coordinators;
mod detectors;
mod error;
mod escalations;
mod events;
mod exchanges;
mod forecasts;
mod injections;
mod later_tasks;
mod links;
mod messages;
mod names;
mod needs;

mod open;
mod pause;
mod posts;
mod printed;
mod prune;
mod receipts;
mod references;
mod remote;
mod roles;
mod rooms;
mod roster;
mod runs;
mod salvage;
mod schedules;
mod search;
mod sessions;
mod subscriptions;
mod tasks;
mod timeline;
mod timers;
mod unreadable;
mod usage;
mod wakes;
mod watchdogs;

pub use agents::{Agent, AgentId};
pub use approvals::{Approval, Grant, NameChange, NameRequest};
pub use closed_tasks::ClosedTask;
pub use coordinators::Coordinator;
pub use error::{REPAIR, Result, StoreError};
pub use exchanges::HeldMail;
pub use injections::{Packed, Stage};
pub use later_tasks::LaterTask;
pub use links::Link;
pub use messages::{NewMessage, Portion};
pub use needs::{About, NoticeRow};
pub use open::{Options, Store, Tx};
pub use printed::Printed;
pub use receipts::{Followed, Selected, Selection, Waiting};
pub use roles::{Role, Standby};
pub use rooms::{Room, RoomId, RoomSummary};
pub use runs::Run;
pub use salvage::Wreck;
pub use schedules::Schedule;
pub use search::Query;
pub use subscriptions::{Held, Subscription};
pub use tasks::Task;
pub use timeline::Passage;
pub use timers::{Job, Timer};
pub use usage::Counted;
