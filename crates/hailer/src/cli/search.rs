//! `hailer search`.

use super::window::Window;
use hailer_core::Message;
use hailer_core::text::prefix;
use hailer_ops::Result;
use serde::Serialize;

use crate::context::{Context, note, parse};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// Words or parts of words, all of which must occur; case does not matter
    #[arg(required = true)]
    words: Vec<String>,
    /// Search this room only
    #[arg(long)]
    room: Option<String>,
    #[command(flatten)]
    window: Window,
}

#[derive(Serialize)]
struct Found {
    messages: Vec<Message>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open()?;
    let (most, start) = (args.window.most() as usize, args.window.start()?);
    let mut messages = hailer.search(&args.words.join(" "), parse(&args.room)?.as_ref(), most)?;
    messages.retain(|message| message.sent_at >= start);
    if messages.is_empty() && !context.json {
        note("No message holds all of those words.");
    }
    let word =
        args.words.iter().flat_map(|words| words.split_whitespace()).next().unwrap_or_default();
    context.print(&Found { messages }, |found| {
        let brief =
            |message: &Message| Message { text: around(&message.text, word), ..message.clone() };
        found
            .messages
            .iter()
            .map(|message| render::message(&brief(message), hailer.now()))
            .collect()
    })
}

/// A short text whole, or the part of a long one where the word first occurs.
fn around(text: &str, word: &str) -> String {
    const SHOWN: usize = 300;
    let found =
        text.to_ascii_lowercase().find(&word.to_ascii_lowercase()).filter(|_| text.len() > SHOWN);
    let start = prefix(text, found.unwrap_or(0).saturating_sub(SHOWN / 3)).len();
    let part = prefix(&text[start..], SHOWN);
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{part}{}", mark(start > 0), mark(start + part.len() < text.len()))
}
