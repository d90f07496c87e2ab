//! What the programs that hailer starts are given, and what is kept of it.
