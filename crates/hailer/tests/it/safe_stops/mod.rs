//! Stopping, cleaning up and bringing back agents destroys no work and widens no permission.

mod choices;
mod ends;
mod worktrees;
