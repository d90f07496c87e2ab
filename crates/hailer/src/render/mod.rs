//! Results as text, for every front.

pub mod call;
pub mod coordinator;
pub mod human;
pub mod read;
pub mod register;
pub mod rooms;
pub mod roster;
pub mod runs;
pub mod schedule;
pub mod send;
pub mod show;
pub mod stats;
pub mod subscribe;
pub mod tasks;
pub mod teammate;
pub mod tokens;
pub mod transcript;
pub mod wait;
pub mod watchdog;
pub mod who;

use std::path::Path;

use anstyle::{AnsiColor, Style};
use hailer_core::agent::status::{State, Status};
use hailer_core::text::{list, visible};
use hailer_core::time::{between, rough};
use hailer_core::{Message, Timestamp};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Local time, with the date unless it is today.
pub fn clock(time: Timestamp, now: Timestamp) -> String {
    let zone = jiff::tz::TimeZone::system();
    let (time, today) = (zone.to_datetime(time), zone.to_datetime(now).date());
    time.strftime(if time.date() == today { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
}

/// A heading, then the text with each line quoted so that it cannot pass for a heading.
pub fn message(message: &Message, now: Timestamp) -> String {
    let to =
        if message.to.is_empty() { String::new() } else { format!(" → {}", list(&message.to)) };
    let answers =
        message.reply_to.as_ref().map(|id| format!(", answering {id}")).unwrap_or_default();
    let withdrawn = if message.withdrawn { ", withdrawn" } else { "" };
    format!(
        "{DIM}{}{DIM:#} {BOLD}{}{to}{BOLD:#} {DIM}#{}, id {}{answers}{withdrawn}{DIM:#}\n> {}\n{}",
        clock(message.sent_at, now),
        message.from,
        message.room,
        message.id,
        visible(&message.text).replace('\n', "\n> "),
        message.result_line().unwrap_or_default(),
    )
}

pub fn messages<'a>(messages: impl IntoIterator<Item = &'a Message>, now: Timestamp) -> String {
    messages.into_iter().map(|each| message(each, now)).collect()
}

/// A state with its age and source, as in "idle 3m (session record)".
pub fn status(status: &Status, now: Timestamp) -> String {
    let style = match status.state {
        State::Busy | State::Idle => GOOD,
        State::Waiting => WARN,
        State::Dead => BAD,
        _ => Style::new(),
    };
    let age = status.since.map(|since| between(since, now)).map(|age| match age.as_secs() {
        0 => " <1s".to_owned(),
        _ => format!(" {}", rough(age)),
    });
    let source = status.source.as_str().replace('_', " ");
    format!("{style}{}{style:#}{} {DIM}({source}){DIM:#}", status.state, age.unwrap_or_default())
}

/// Columns as wide as their cells, under a dim heading. An empty column is left out, and so is an empty table.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let width = |cell: &String| {
        anstream::adapter::strip_str(cell).map(|part| part.chars().count()).sum::<usize>()
    };
    let rows: Vec<_> =
        std::iter::once(heading.map(|title| format!("{DIM}{title}{DIM:#}"))).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let is_used: [bool; N] =
        std::array::from_fn(|column| rows[1..].iter().any(|row| !row[column].is_empty()));
    if rows.len() == 1 {
        return String::new();
    }
    let line =
        |row: &[String; N]| {
            let cells =
                row.iter().zip(widths).zip(is_used).filter(|(_, is_used)| *is_used).map(
                    |((cell, full), _)| format!("{cell}{}", " ".repeat(full - width(cell) + 2)),
                );
            cells.collect::<String>().trim_end().to_owned() + "\n"
        };
    rows.iter().map(line).collect()
}

/// A path of this machine, with `~` for the user's home.
pub fn path(path: &Path) -> String {
    let inside = hailer_host::home::user_home().ok().and_then(|home| path.strip_prefix(home).ok());
    hailer_core::text::visible(
        &inside.map_or(path.into(), |rest| Path::new("~").join(rest)).to_string_lossy(),
    )
    .into_owned()
}
