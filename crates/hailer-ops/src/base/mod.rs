//! What every operation needs: a write to the store, with its signals.

pub(crate) mod work;
