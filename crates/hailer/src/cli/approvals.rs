//! `hailer approvals`, `approve` and `deny`.

use hailer_core::time::ago;
use hailer_ops::Result;
use hailer_ops::approvals::ApprovalView;

use super::NoArguments;
use super::context::Context;
use super::render::{BOLD, DIM};

#[derive(clap::Args)]
pub struct Args {
    /// The request's id, from `approvals`
    id: String,
}

pub fn list(context: &Context, _: NoArguments) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let waiting = hailer.approvals(&context.caller()?)?;
    context.print(&serde_json::json!({ "approvals": waiting }), |_| {
        let card = |it: &ApprovalView| {
            let age = ago(it.asked_at, hailer.now());
            format!("{BOLD}{}{BOLD:#} {DIM}{age}{DIM:#}  {}\n", it.id, it.request)
        };
        match waiting.iter().map(card).collect::<String>() {
            cards if cards.is_empty() => "Nothing waits for your approval.".to_owned(),
            cards => format!("{cards}{DIM}→ hailer approve ID, or: hailer deny ID{DIM:#}"),
        }
    })
}

pub fn approve(context: &Context, args: Args) -> Result<()> {
    decide(context, &args.id, true)
}

pub fn deny(context: &Context, args: Args) -> Result<()> {
    decide(context, &args.id, false)
}

fn decide(context: &Context, id: &str, approved: bool) -> Result<()> {
    let verdict = context.open()?.decide(&context.caller()?, id, approved)?;
    let word = if approved { "Approved" } else { "Denied" };
    context.print(&verdict, |verdict| format!("{word}: {}", verdict.approval.request))
}
