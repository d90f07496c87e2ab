//! `hailer call`.

use hailer_core::call::{Entry, Event, Turn};
use hailer_core::text::excerpt;
use hailer_ops::Result;
use hailer_ops::call::{CallView, Request};

use super::context::Context;
use super::render::{BOLD, DIM, clock};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Ring, say the opening line and wait for the reply; returns within 25 s
    Start {
        /// Plain sentences; ids, logs and URLs are not read aloud
        text: String,
    },
    /// Say something in your call and wait for the reply; returns within 25 s
    Say {
        /// Leave it out to go on listening
        text: Option<String>,
    },
    /// Show all that was said in a call
    Transcript {
        /// The call's number; by default the latest
        number: Option<i64>,
    },
    /// Hang up. The human can end anyone's call
    End {
        /// Last words
        text: Option<String>,
    },
    /// Make a call that has been opened
    #[command(hide = true)]
    Run { number: i64 },
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let request = match &args.step {
        Step::Start { text } => Request::Start(text),
        Step::Say { text } => Request::Say(text.as_deref()),
        Step::End { text } => Request::End(text.as_deref()),
        Step::Transcript { number } => {
            return context.print(&context.open()?.call_transcript(*number)?, transcript);
        }
        Step::Run { number } => return crate::daemon::conduct_call(&context.home, *number),
    };
    context.open()?.talk(&context.caller()?, request, None, |call| {
        context.print(call, |call| news(call, "`hailer call say`"))
    })
}

fn turn(turn: &Turn, ignored: bool, voicemail: bool) -> String {
    let who = match (ignored, voicemail) {
        (true, true) => "voicemail (not the human)",
        (true, false) => "overheard (no reply)",
        (false, _) => "human (transcribed)",
    };
    let words = match &turn.recording {
        Some(file) => format!("[not transcribed; the sound is in {file}]"),
        None => excerpt(&turn.text, usize::MAX),
    };
    format!("{BOLD}{who}:{BOLD:#} {words}{}", if turn.cut { " [broken off]" } else { "" })
}

/// What came from the other end.
fn incoming(call: &CallView, event: &Event, ignored: bool) -> Option<String> {
    match event {
        Event::Heard(heard) => Some(turn(heard, ignored, call.voicemail)),
        Event::Key { key } => Some(format!("{BOLD}human pressed{BOLD:#} {}", key.escape_default())),
        Event::Deaf { cause } => Some(format!("speech cannot be transcribed: {cause}")),
        _ => None,
    }
}

/// What an agent has not been told yet, and where the call stands. `listen` names the way to wait for more.
pub fn news(call: &CallView, listen: &str) -> String {
    let lines = call.entries.iter().filter_map(|it| incoming(call, &it.entry.event, it.ignored));
    let lines: String = lines.map(|line| line + "\n").collect();
    let state = match (&call.how_it_ended, call.state) {
        (Some(how), _) => format!("The call is over: {how}."),
        _ if call.voicemail => {
            "This seems to be voicemail. Leave a message, and end the call.".into()
        }
        (_, "listening") if !lines.is_empty() => "The call is open: answer, or end it.".into(),
        (_, "listening") => format!("No reply yet. To wait, use {listen} with no text."),
        (_, state) => format!("Still {state}. To wait, use {listen} with no text."),
    };
    lines + &state
}

pub fn transcript(call: &CallView) -> String {
    let now = hailer_core::Timestamp::now();
    let mut text = format!("Call {} for {}\n", call.call, call.opening.by);
    // An entry is written when its sound has ended.
    let began = |entry: &Entry| match &entry.event {
        Event::Said(speech) => speech.began,
        Event::Heard(turn) => turn.began,
        _ => entry.at,
    };
    let mut views: Vec<_> = call.entries.iter().collect();
    views.sort_by_key(|view| began(&view.entry));
    for view in views {
        let line = match &view.entry.event {
            Event::Dialled => Some("ringing".to_owned()),
            Event::Answered => Some("picked up".to_owned()),
            Event::Beep => Some("a beep".to_owned()),
            Event::Said(speech) => {
                let cut = if speech.cut { " [broken off]" } else { "" };
                Some(format!("{BOLD}hailer:{BOLD:#} {}{cut}", excerpt(&speech.text, usize::MAX)))
            }
            event => incoming(call, event, view.ignored),
        };
        text.extend(
            line.map(|line| format!("{DIM}{}{DIM:#} {line}\n", clock(began(&view.entry), now))),
        );
    }
    match &call.how_it_ended {
        Some(how) => format!("{text}The call is over: {how}."),
        None => format!("{text}The call goes on."),
    }
}
