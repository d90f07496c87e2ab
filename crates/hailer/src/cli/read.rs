//! `hailer read`.

use hailer_core::Message;
use hailer_core::mail::frame::Delivery;
use hailer_ops::Result;
use hailer_ops::mail::deliver::ReadOptions;
use serde::Serialize;

use crate::context::{Context, note};
use crate::render::read::NO_MAIL;
use crate::{render, stdio};

#[derive(clap::Args)]
pub struct Args {
    /// Print everything at once. Inside a client, which may cut long output, the default is a page at a time
    #[arg(long)]
    all: bool,
    /// Mark room posts read without printing them; mail directed to you is still printed
    #[arg(long)]
    skip_posts: bool,
}

#[derive(Serialize)]
struct Read<'a> {
    /// Directed mail first.
    messages: Vec<&'a Message>,
    still_unread: usize,
}

impl<'a> Read<'a> {
    fn of(delivery: &'a Delivery) -> Self {
        Self {
            messages: delivery.messages().collect(),
            still_unread: delivery.directed_left + delivery.posts_left,
        }
    }
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (caller, mut hailer) = (context.caller()?, context.open()?);
    let (options, now) = (ReadOptions { all: args.all, skip_posts: args.skip_posts }, hailer.now());
    let delivery = hailer.read(&caller, options, &mut |delivery| {
        let text = |read: &Read| match caller.is_person {
            true => render::messages(read.messages.iter().copied(), now),
            false => delivery.text.clone(),
        };
        stdio::write(
            &context.format(&Read::of(delivery), text).map_err(std::io::Error::other)?,
            None,
        )
    })?;
    hailer.keep_daemon_if_needed();
    if !delivery.text.is_empty() {
        return Ok(());
    }
    if !context.json {
        note(NO_MAIL);
    }
    context.print(&Read::of(&delivery), |_| String::new())
}
