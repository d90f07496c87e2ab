//! An agent gets its own mail, and no other takes its name or its place.
