//! `hailer approvals`, `approve` and `deny`.

use hailer_core::time::ago;
use hailer_ops::Result;
use hailer_ops::human::requests::ApprovalView;
use hailer_ops::watch::subscribe::grants::GrantView;

use super::NoArguments;
use crate::context::Context;
use crate::render::{BOLD, DIM};

#[derive(clap::Args)]
pub struct Args {
    /// The request's id, from `approvals`
    id: String,
}

pub fn list(context: &Context, _: NoArguments) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let caller = context.caller()?;
    let (waiting, granted) = (hailer.approvals(&caller)?, hailer.grants(&caller)?);
    context.print_built(
        || serde_json::json!({ "approvals": waiting, "granted": granted }),
        || {
            let card = |it: &ApprovalView| {
                let age = ago(it.asked_at, hailer.now());
                format!("{BOLD}{}{BOLD:#} {DIM}{age}{DIM:#}  {}\n", it.id, it.request)
            };
            let cards = match waiting.iter().map(card).collect::<String>() {
                cards if cards.is_empty() => "Nothing waits for your approval.".to_owned(),
                cards => format!("{cards}{DIM}→ hailer approve ID, or: hailer deny ID{DIM:#}"),
            };
            let line = |it: &GrantView| format!("{BOLD}{}{BOLD:#}  {}\n", it.id, it.allows);
            match granted.iter().map(line).collect::<String>() {
                lines if lines.is_empty() => cards,
                lines => {
                    format!(
                        "{cards}\n\nApproved:\n{lines}{DIM}→ hailer deny ID takes one back{DIM:#}"
                    )
                }
            }
        },
    )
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
    context.print(&verdict, |verdict| {
        let request = &verdict.approval.request;
        match verdict.ended.as_deref() {
            None => format!("{word}: {request}"),
            Some([]) => format!("Taken back: {request}"),
            Some(ended) => {
                format!("Taken back: {request}\nSubscriptions ended: {}", ended.join(", "))
            }
        }
    })
}
