//! Messages, how they are shown to a model, and when they count as heard.

pub mod deadline;
pub mod exchange;
pub mod frame;
pub mod mention;
pub mod message;
pub mod printed;
pub mod room;
pub mod schedule;
