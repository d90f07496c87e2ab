//! What became of a message, for each of its recipients.

use hailer_core::MessageId;
use hailer_core::mail::message::ReceiptState;
use hailer_core::text::visible;
use hailer_core::time::between;
use hailer_ops::mail::history::ReceiptView;
use hailer_ops::views::messages::Entry;
use maud::{Markup, html};

use super::Scene;
use super::parts::Icon;
use crate::render::{clock, show, stats};

/// In a list, a message shows no more receipts than this.
pub const SHOWN: usize = 6;

/// With `all`, a few receipts are open too.
pub fn list(scene: &Scene, entry: &Entry, all: bool) -> Markup {
    let (id, total) = (&entry.message.id, entry.receipts.len());
    let (shown, rest) = entry.receipts.split_at(if all { total } else { total.min(SHOWN) });
    let unheard = rest.iter().filter(|it| it.is_unheard()).count();
    html! {
        @for view in shown { (receipt(scene, id, view, all && total <= SHOWN)) }
        @if !rest.is_empty() {
            a.more.lost[unheard > 0] href={ "messages/" (id) } {
                (rest.len()) " more" @if unheard > 0 { ", " (unheard) " of them unheard" }
            }
        }
    }
}

/// Says what became of the mail, and opens into each attempt.
fn receipt(scene: &Scene, id: &MessageId, view: &ReceiptView, open: bool) -> Markup {
    let it = &view.receipt;
    let (tone, icon, word) = match it.state {
        ReceiptState::Answered => ("good", Icon::CHECK, "answered"),
        ReceiptState::Withdrawn => ("", Icon::CROSS, "withdrawn"),
        _ if view.is_in_doubt() => ("warn", Icon::ALERT, "delivered, no step seen"),
        ReceiptState::Delivered => ("good", Icon::CHECK, "delivered"),
        _ if view.is_unheard() => ("bad", Icon::ALERT, "unheard"),
        ReceiptState::Rung => ("", Icon::BELL, "rung"),
        ReceiptState::Queued => ("", Icon::CLOCK, "queued"),
    };
    let took = it.delivered_at.filter(|_| word == "delivered").map(|at| between(it.queued_at, at));
    html! {
        details class={ "receipt " (tone) } id={ "r-" (id) "-" (it.to) } open[open] {
            summary { (icon) (it.to) ": " (word) @if let Some(took) = took { " in " (stats::span(took)) } }
            ol {
                @for (at, what) in show::steps(view, scene.now) {
                    li { span.soft { (clock(at, scene.now)) } " " span { (visible(&what)) } }
                }
            }
        }
    }
}
