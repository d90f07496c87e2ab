//! A message's path: it is sent, its recipient is woken, it is handed over, and that is confirmed or reported.

pub(crate) mod confirm;
pub mod deliver;
pub mod history;
pub(crate) mod hold;
pub mod hook;
pub(crate) mod inject;
pub(crate) mod injections;
pub(crate) mod notice;
pub mod ping;
pub(crate) mod printed;
pub(crate) mod ring;
pub(crate) mod sandbox;
pub mod schedule;
pub mod send;
pub(crate) mod typed;
pub mod wait;
pub(crate) mod wake;
pub mod withdraw;
