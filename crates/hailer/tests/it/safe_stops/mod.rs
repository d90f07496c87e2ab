//! Ending an agent and bringing it back loses nothing, and is reported as what it was.

mod ends;
