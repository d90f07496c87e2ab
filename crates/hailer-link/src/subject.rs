//! The names that a machine has at a broker, by its address.

/// Its frames that are stored.
pub fn mailbox(address: &str) -> String {
    format!("hailer.mail.{address}")
}

/// The JetStream stream that stores them.
pub fn stream(address: &str) -> String {
    format!("hailer-{address}")
}

/// Its frames that count only now.
pub fn live(address: &str) -> String {
    format!("hailer.live.{address}")
}

/// Where it tells the machine that runs the broker whom it is paired with.
pub fn peers(address: &str) -> String {
    format!("hailer.peers.{address}")
}
