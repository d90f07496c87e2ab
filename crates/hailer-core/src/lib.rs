//! The rules of hailer, with no I/O and no clock.
