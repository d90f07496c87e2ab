//! The text for `hailer show`.

use hailer_core::Timestamp;
use hailer_ops::mail::history::ReceiptView;

use crate::render::clock;

/// What has happened to the mail, in order.
pub fn steps(view: &ReceiptView, now: Timestamp) -> Vec<(Timestamp, String)> {
    let receipt = &view.receipt;
    let queued = receipt.deadline.map_or("queued, with no deadline".to_owned(), |due| {
        format!("queued, due by {}", clock(due, now))
    });
    let mut steps = vec![(Some(receipt.queued_at), queued)];
    steps.extend(view.rings.iter().map(|ring| match &ring.error {
        None => (Some(ring.at), format!("woken by {}", ring.route)),
        Some(error) => (Some(ring.at), format!("waking it by {} failed: {error}", ring.route)),
    }));
    steps.extend(view.ladder.iter().map(|step| (Some(step.at), step.what.clone())));
    steps.extend([
        (
            receipt.delivered_at,
            format!("delivered by {}", receipt.via.as_deref().unwrap_or_default()),
        ),
        (receipt.confirmed_at, "the model took a step with it".to_owned()),
        (receipt.answered_at, "answered".to_owned()),
        (receipt.withdrawn_at, "withdrawn".to_owned()),
        (
            receipt.reported_at,
            format!("reported unheard: {}", receipt.cause.as_deref().unwrap_or_default()),
        ),
    ]);
    steps.sort_by_key(|(time, _)| *time);
    steps.into_iter().filter_map(|(time, what)| Some((time?, what))).collect()
}
