//! The text for `hailer call`.

use hailer_core::human::call::{Entry, Event, Turn};
use hailer_core::text::excerpt;
use hailer_ops::human::calls::CallView;

use crate::render::{BOLD, DIM, clock};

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
