//! Teams: a room's roster, its coordinator and charter, and the gate at the end of a turn.

pub mod charter;
pub(crate) mod check;
pub mod coordinator;
pub mod members;
pub(crate) mod review;
pub mod roster;
pub mod schedule;
pub(crate) mod stalls;
pub mod task_list;
pub mod tasks;
