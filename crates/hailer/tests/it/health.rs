//! hailer says so when it cannot work.
