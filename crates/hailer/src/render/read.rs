//! The text for `hailer read`.

pub const NO_MAIL: &str = "No unread mail.";
