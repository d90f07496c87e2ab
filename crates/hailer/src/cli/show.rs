//! `hailer show`.

use hailer_core::Timestamp;
use hailer_core::text::{excerpt, visible};
use hailer_ops::Result;
use hailer_ops::history::{ReceiptView, Shown};

use super::context::Context;
use super::render::{self, BOLD, DIM, clock};

#[derive(clap::Args)]
pub struct Args {
    /// The message's id, or its first four or more characters
    id: String,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    context.print(&hailer.show(&args.id.parse()?)?, |shown| text(shown, hailer.now()))
}

fn text(shown: &Shown, now: Timestamp) -> String {
    let mut text = render::message(&shown.message, now);
    text.extend(shown.receipts.iter().map(|view| receipt(view, now)));
    if shown.thread.len() > 1 {
        text += &format!("\n{BOLD}Thread{BOLD:#}\n");
        for message in &shown.thread {
            let mark = if message.id == shown.message.id { '*' } else { ' ' };
            let (time, start) = (clock(message.sent_at, now), excerpt(&message.text, 60));
            text +=
                &format!("{mark} {DIM}{time} {}{DIM:#} {}: {start}\n", message.id, message.from);
        }
    }
    text
}

/// What has happened to the mail, in order.
pub fn steps(view: &ReceiptView, now: Timestamp) -> Vec<(Timestamp, String)> {
    let receipt = &view.receipt;
    let queued = receipt.deadline.map_or("queued, with no deadline".to_owned(), |due| {
        format!("queued, due by {}", clock(due, now))
    });
    let mut steps = vec![(Some(receipt.queued_at), queued)];
    steps.extend(view.rings.iter().map(|ring| match &ring.error {
        None => (Some(ring.at), format!("rung by {}", ring.route)),
        Some(error) => (Some(ring.at), format!("ring by {} failed: {error}", ring.route)),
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

fn receipt(view: &ReceiptView, now: Timestamp) -> String {
    let (receipt, steps) = (&view.receipt, steps(view, now));
    let lines = steps
        .iter()
        .map(|(time, what)| format!("  {DIM}{}{DIM:#} {}\n", clock(*time, now), visible(what)));
    format!("\n{BOLD}{}{BOLD:#}: {}\n{}", receipt.to, receipt.state, lines.collect::<String>())
}
