//! An answer or a click does what the human meant, once.
