//! iTerm2, through one fixed AppleScript. All that varies goes in its arguments or a variable, never in its text.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hailer_core::wake::typing::Key;
use hailer_core::{AgentName, Refusal, refusal};

use super::kind::{Reviver, Terminal};
use super::{Host, Input, Pane, Screen, View, changed, program};
use crate::os::process::Process;

const SCRIPT: &str = include_str!("iterm.applescript");

/// macOS holds the first call while it asks the user whether hailer may control iTerm2.
const TIME_TO_CONSENT: Duration = Duration::from_secs(120);
static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);
/// A shorter text may turn up in another session by chance.
const LEAST_TO_RECOGNISE: usize = 8;
/// A client may fold or wrap the rest.
const MOST_TO_RECOGNISE: usize = 60;

/// This only says where to look. The tty decides which session it is.
pub(super) fn shows(process: &Process) -> bool {
    let mut on_its_tty = process.lineage().take_while(|each| each.tty == process.tty);
    // A shell's variables are hidden, but it runs under iTerm2 or an iTermServer.
    on_its_tty.any(|each| each.given("ITERM_SESSION_ID").is_some())
        || process.lineage().any(|each| each.name.starts_with("iTerm"))
}

fn ask(verb: &str, pane: Option<&Pane>, more: &[String]) -> Result<String, Refusal> {
    ask_by(Command::new("osascript"), verb, pane, more)
}

fn ask_by(
    mut command: Command,
    verb: &str,
    pane: Option<&Pane>,
    more: &[String],
) -> Result<String, Refusal> {
    command.args(["-", verb]);
    if let Some(pane) = pane {
        command.arg(&pane.id).arg(&pane.tty);
    }
    let limit = if HAS_ANSWERED.load(Ordering::Relaxed) { program::LIMIT } else { TIME_TO_CONSENT };
    let printed = program::run_within(command.args(more), SCRIPT.as_bytes(), limit)?;
    HAS_ANSWERED.store(true, Ordering::Relaxed);
    printed.map_err(|complaint| {
        refusal!(TerminalFailed, "iTerm2 cannot be controlled: {complaint}")
            .hint("allow it in System Settings, under Privacy & Security, Automation")
    })
}

/// True if the text is newly on the screens of the window's other sessions.
fn has_spread(text: &str, before: &str, after: &str) -> bool {
    let packed = |text: &str| text.split_whitespace().collect::<String>();
    let start: String = packed(text).chars().take(MOST_TO_RECOGNISE).collect();
    let times = |screens: &str| packed(screens).matches(&start).count();
    start.len() >= LEAST_TO_RECOGNISE && times(after) > times(before)
}

pub(super) struct Iterm;

impl Terminal for Iterm {
    fn panes(&self) -> Result<Vec<Pane>, Refusal> {
        let parse = |line: &str| {
            let mut fields = line.splitn(3, '|');
            Some(Pane {
                host: Host::Iterm,
                id: fields.next()?.to_owned(),
                tty: fields.next()?.into(),
                title: fields.next()?.to_owned(),
                obstacle: None,
                command: String::new(),
            })
        };
        Ok(ask("list", None, &[])?.lines().filter_map(parse).collect())
    }

    fn label(&self, pane: &Pane) -> String {
        format!("iTerm2 {}", pane.tty.display())
    }

    fn describe(&self, pane: &Pane) -> String {
        format!("iTerm2 session {}", pane.id)
    }

    fn view(&self, pane: &Pane, history: usize) -> Result<View, Refusal> {
        let printed = ask("view", Some(pane), &[])?;
        let (head, text) = printed.split_once('\n').ok_or_else(changed)?;
        let (key_age, rows) = head.split_once(' ').ok_or_else(changed)?;
        // A focused session whose idle time cannot be read counts as attended.
        let last_key =
            (key_age != "away").then(|| Duration::from_secs(key_age.parse().unwrap_or(0)));
        let lines: Vec<&str> = text.trim_end().lines().collect();
        let wanted = rows.parse().unwrap_or(lines.len()).saturating_add(history);
        let shown = lines[lines.len().saturating_sub(wanted)..].join("\n");
        Ok(View { screen: Screen::parse(&shown, None), last_key })
    }

    fn write(&self, pane: &Pane, input: Input, mark: Option<&str>) -> Result<(), Refusal> {
        let text = match input {
            // Every client that hailer knows turns bracketed paste on.
            Input::Text(text) => format!("\x1b[200~{text}\x1b[201~"),
            Input::Plain(text) => text.to_owned(),
            Input::Key(key, times) => bytes(key).repeat(times),
        };
        // Every user can read a command line, and only this one a variable.
        let mut command = Command::new("osascript");
        command.env("HAILER_TEXT", format!(":{text}"));
        let mark = format!(":{}", mark.unwrap_or_default());
        let printed = ask_by(command, "write", Some(pane), &[mark])?;
        let mut parts = printed.split('\x1e');
        done(parts.next().unwrap_or_default())?;
        match (input, parts.next().zip(parts.next())) {
            (Input::Text(text) | Input::Plain(text), Some((before, after)))
                if has_spread(text, before, after) =>
            {
                Err(refusal!(
                    PaneBlocked,
                    "Broadcast Input sent the text to other panes too, so it was not submitted"
                )
                .hint("turn off Shell > Broadcast Input, and erase it in each pane"))
            }
            _ => Ok(()),
        }
    }

    fn may_broadcast(&self) -> bool {
        true
    }

    fn attach(&self, pane: &Pane) -> Result<(), Refusal> {
        done(&ask("attach", Some(pane), &[])?)
    }

    fn open_beside(
        &self,
        pane: &Pane,
        tab: Option<&AgentName>,
        words: &[String],
    ) -> Result<(), Refusal> {
        open(if tab.is_some() { "tab" } else { "split" }, Some(pane), words)
    }

    fn reviver(&self) -> Option<&dyn Reviver> {
        None
    }
}

/// Starts the command in a new `window`, or in a `tab` or `split` beside the pane.
pub(super) fn open(verb: &str, beside: Option<&Pane>, words: &[String]) -> Result<(), Refusal> {
    done(&ask(verb, beside, &[crate::launch::shell_line(words)?])?)
}

fn done(printed: &str) -> Result<(), Refusal> {
    if printed.trim() == "done" { Ok(()) } else { Err(changed()) }
}

fn bytes(key: Key) -> &'static str {
    match key {
        Key::Escape => "\x1b",
        Key::Enter => "\r",
        Key::Tab => "\t",
        Key::ShiftTab => "\x1b[Z",
        Key::Up => "\x1b[A",
        Key::Down => "\x1b[B",
        Key::Right => "\x1b[C",
        Key::Left => "\x1b[D",
        Key::Space => " ",
        Key::Backspace => "\x7f",
        Key::CtrlB => "\x02",
        Key::CtrlC => "\x03",
        Key::CtrlD => "\x04",
        Key::CtrlO => "\x0f",
        Key::CtrlR => "\x12",
        Key::CtrlT => "\x14",
        Key::CtrlU => "\x15",
        Key::CtrlV => "\x16",
    }
}
