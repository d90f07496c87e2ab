//! The variables that lead to a desktop. The daemon inherits none, so commands put theirs on record.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::environment::For;
use crate::home::Home;
use crate::{path_variable, variable};

const VARIABLES: [&str; 6] = [
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "WSL_DISTRO_NAME",
    "WSL_INTEROP",
];
const NOTE: &str = "human/desks";
/// Several are kept, so that an agent's own virtual display cannot take the place of the human's.
const KEPT: usize = 6;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Desk(BTreeMap<String, String>);

impl Desk {
    fn own() -> Self {
        let set = |name: &str| Some((name.to_owned(), variable(name)?));
        let mut desk = Self(VARIABLES.into_iter().filter_map(set).collect());
        // A display that SSH forwards is idle whenever the human types in another window.
        desk.0.retain(|name, value| name != "DISPLAY" || value.starts_with(':'));
        desk
    }

    /// This process's, then those on record.
    pub fn known(home: &Home) -> Vec<Self> {
        let own = Self::own();
        let mut desks: Vec<Self> = home.read_entries(NOTE);
        desks.retain(|desk| desk.place() != own.place());
        desks.insert(0, own);
        desks
    }

    /// Puts this process's on record. A sandbox cannot, and has no need to.
    pub fn note(home: &Home) {
        let (own, before) = (Self::own(), home.read_entries::<Vec<Self>>(NOTE));
        if own.0.is_empty() || before.contains(&own) {
            return;
        }
        let mut desks = Self::known(home);
        // Those of a login have a bus, and outlast the displays that tests start.
        desks.sort_by_key(|desk| desk.get("DBUS_SESSION_BUS_ADDRESS").is_none());
        desks.retain(|desk| *desk == own || !desk.is_gone());
        desks.truncate(KEPT);
        home.write_note(NOTE, &desks).ok();
    }

    /// What makes two records the same desktop.
    fn place(&self) -> [Option<&str>; 4] {
        ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "WSL_DISTRO_NAME"]
            .map(|name| self.get(name))
    }

    fn is_gone(&self) -> bool {
        self.get("DISPLAY").is_some() && !self.is_wsl() && super::x11::idle(self) == Ok(None)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_wsl(&self) -> bool {
        self.get("WSL_DISTRO_NAME").is_some()
    }

    pub fn has_bus(&self) -> bool {
        self.bus().is_some()
    }

    /// The address of its D-Bus.
    pub fn bus(&self) -> Option<String> {
        let usual = || Some(format!("unix:path={}", runtime_file("bus")?.display()));
        self.get("DBUS_SESSION_BUS_ADDRESS").map(str::to_owned).or_else(usual)
    }

    pub(super) fn has_wayland(&self) -> bool {
        self.get("WAYLAND_DISPLAY").and_then(runtime_file).is_some()
    }

    /// A program that runs on this desktop.
    pub fn command(&self, program: &str) -> Command {
        let mut command = For::Everyone.command(program);
        command.envs(&self.0).current_dir("/");
        command.envs(self.bus().map(|address| ("DBUS_SESSION_BUS_ADDRESS", address)));
        command
    }
}

fn runtime_file(name: &str) -> Option<PathBuf> {
    Some(path_variable("XDG_RUNTIME_DIR")?.join(name)).filter(|path| path.exists())
}
