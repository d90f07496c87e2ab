//! Keeps coding agents reachable.
