//! hailer's SQLite store.
