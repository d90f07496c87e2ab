//! `hailer show`.

use hailer_core::Timestamp;
use hailer_core::text::{excerpt, visible};
use hailer_ops::Result;
use hailer_ops::mail::history::{ReceiptView, Shown};

use crate::context::Context;
use crate::render::show::steps;
use crate::render::{self, BOLD, DIM, clock};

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

fn receipt(view: &ReceiptView, now: Timestamp) -> String {
    let (receipt, steps) = (&view.receipt, steps(view, now));
    let lines = steps
        .iter()
        .map(|(time, what)| format!("  {DIM}{}{DIM:#} {}\n", clock(*time, now), visible(what)));
    format!("\n{BOLD}{}{BOLD:#}: {}\n{}", receipt.to, receipt.state, lines.collect::<String>())
}
