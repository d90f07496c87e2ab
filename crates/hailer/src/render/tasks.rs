//! The text for `hailer tasks`, `hailer done` and `hailer ack`.

use hailer_core::MessageId;
use hailer_ops::mail::send::Sent;

use super::send;

pub fn closed(id: &MessageId, failed: bool, sent: &Sent) -> String {
    format!("Closed {id} as {}. {}", if failed { "failed" } else { "done" }, send::text(sent))
}
