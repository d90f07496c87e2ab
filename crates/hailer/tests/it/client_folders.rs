//! `setup` writes where each client reads, and leaves the user's own entries alone.
