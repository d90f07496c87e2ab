//! Who the agents are: names, rooms, who started whom, and what each is doing now.

pub(crate) mod briefing;
pub(crate) mod edits;
pub(crate) mod ending;
pub mod identity;
pub(crate) mod lineage;
pub(crate) mod names;
pub(crate) mod observe;
pub(crate) mod remote;
pub mod rooms;
pub(crate) mod runs;
pub(crate) mod usage;
pub(crate) mod waits;
