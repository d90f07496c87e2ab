//! Times as people type them, in their own zone, on a clock that may jump.
