//! Reads when the human last touched a keyboard, from each place that can tell.
//!
//! None of them counts what hailer does: it wakes agents through sockets, and types past tmux's clients.

mod desk;
mod programs;
mod x11;

use std::time::Duration;

pub use desk::Desk;
use hailer_core::human::presence::{Forced, Reading, Sign};
use hailer_core::{Refusal, Timestamp, refusal};

use crate::home::Home;
use crate::{terminal, variable};

/// How long a source may take. PowerShell needs seconds to start.
const PATIENCE: Duration = Duration::from_secs(8);

/// This process's override, or what is wrong with it.
pub fn forced() -> Result<Option<Forced>, Refusal> {
    let set = |name| Some((name, variable(name)?));
    let read = |(name, word): (&str, String)| {
        word.trim().parse().map_err(|_| {
            refusal!(BadOverride, "{name} must be 'present' or 'absent'; it is ignored")
        })
    };
    set("HAILER_PRESENCE").or_else(|| set("RINGBACK_PRESENCE")).map(read).transpose()
}

/// One reading from each source that is there.
pub fn readings(home: &Home) -> Vec<Reading> {
    let mut readings = Vec::new();
    if std::env::consts::OS == "macos" {
        readings.push(reading("macOS HID", programs::macos()));
    }
    let desks = Desk::known(home);
    // WSL's own displays see only the keys that go to Linux windows.
    if let Some(desk) = desks.iter().find(|desk| desk.is_wsl()) {
        readings.push(reading("Windows host", programs::windows(desk)));
    } else if std::env::consts::OS != "macos" {
        readings.extend(desks.iter().filter_map(of_desk));
    }
    readings.extend(terminal::last_key().map(|at| Reading::new("tmux", Sign::Input(at))));
    readings
}

fn of_desk(desk: &Desk) -> Option<Reading> {
    if let Some(idle) = desk.has_bus().then(|| programs::gnome(desk)).flatten() {
        return Some(reading("GNOME", Some(idle)));
    }
    // There X11 sees only the keys that go to X11 windows.
    if desk.has_wayland() {
        return Some(reading("Wayland, which tells no idle time", None));
    }
    match x11::idle(desk) {
        Ok(idle) => idle.map(|idle| reading("X11", Some(idle))),
        Err(why) => Some(reading(&format!("X11, {why}"), None)),
    }
}

fn reading(source: &str, idle: Option<Duration>) -> Reading {
    let input = idle.and_then(|idle| Timestamp::now().checked_sub(idle).ok());
    Reading::new(source, input.map_or(Sign::Unreadable, Sign::Input))
}
