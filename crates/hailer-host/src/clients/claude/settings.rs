//! Reads Claude Code's settings files and ranks them as it does.
//!
//! A session's own `--settings` flag, and policy that is not in a file, cannot be seen from here.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::setup::json::JsonFile;
use crate::setup::{SetupError, Variables};

pub(super) const INBOUND: &str = "/crossSessionInbound";

/// What a session does with a message on its inbox socket, from the laxest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Inbound {
    /// Taken, unless the session bypasses permission prompts.
    Unset,
    Accept,
    Hold,
    Refuse,
}

/// The `crossSessionInbound` that applies to a session in `project_dir`.
pub fn inbound(config_dir: &Path, project_dir: Option<&Path>) -> Inbound {
    Settings::load(config_dir, project_dir, managed_dir()).inbound()
}

/// The permission mode in which a session in `project_dir` starts, if the settings choose one.
pub fn default_mode(config_dir: &Path, project_dir: Option<&Path>) -> Option<String> {
    Settings::load(config_dir, project_dir, managed_dir()).default_mode()
}

/// Where an administrator's settings are on this system. Unit tests see none.
pub fn managed_dir() -> Option<&'static Path> {
    let dir = match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        _ => "/etc/claude-code",
    };
    (!cfg!(test)).then_some(Path::new(dir))
}

pub(super) fn user_file(config_dir: &Path) -> PathBuf {
    super::folder::settings_file(config_dir, &Variables::own())
}

pub(super) fn local_file(project_dir: &Path) -> PathBuf {
    project_dir.join(".claude/settings.local.json")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Managed,
    Local,
    Project,
    User,
}

#[derive(Debug)]
pub(super) struct Layer {
    pub source: Source,
    pub file: JsonFile,
}

impl Layer {
    fn in_project(&self) -> bool {
        matches!(self.source, Source::Local | Source::Project)
    }

    fn inbound(&self) -> Inbound {
        match self.file.get(INBOUND).and_then(Value::as_str) {
            Some("accept") => Inbound::Accept,
            Some("hold") => Inbound::Hold,
            Some("refuse") => Inbound::Refuse,
            _ => Inbound::Unset,
        }
    }
}

/// Every settings file that applies to a session.
#[derive(Debug, Default)]
pub struct Settings {
    /// The strongest first.
    pub(super) layers: Vec<Layer>,
    /// Why some files count for nothing.
    pub(super) unreadable: Vec<SetupError>,
}

impl Settings {
    pub fn load(config_dir: &Path, project_dir: Option<&Path>, managed_dir: Option<&Path>) -> Self {
        let user = user_file(config_dir);
        let managed = managed_dir.map(managed_files).unwrap_or_default();
        let mut files: Vec<_> = managed.into_iter().map(|path| (Source::Managed, path)).collect();
        if let Some(dir) = project_dir {
            files.push((Source::Local, local_file(dir)));
            // In the home folder, the project's file is the user's.
            let shared = dir.join(".claude/settings.json");
            if shared.canonicalize().ok() != user.canonicalize().ok() {
                files.push((Source::Project, shared));
            }
        }
        files.push((Source::User, user));

        let mut settings = Self::default();
        for (source, path) in files {
            match JsonFile::read(&path) {
                Ok(file) => settings.layers.push(Layer { source, file }),
                Err(error) => settings.unreadable.push(error),
            }
        }
        settings
    }

    pub fn inbound(&self) -> Inbound {
        self.inbound_layer().map_or(Inbound::Unset, Layer::inbound)
    }

    /// Managed settings outrank the user's. A project can tighten the result but never loosen it.
    pub(super) fn inbound_layer(&self) -> Option<&Layer> {
        let set = || self.layers.iter().filter(|layer| layer.inbound() != Inbound::Unset);
        let base = set().find(|layer| !layer.in_project());
        let stricter = set().filter(|it| it.in_project() && it.inbound() > Inbound::Accept);
        stricter.chain(base).max_by_key(|layer| layer.inbound())
    }

    pub fn default_mode(&self) -> Option<String> {
        let (layer, mode) = self.strongest("/permissions/defaultMode")?;
        // Since 2.1.257 a project can choose neither of these, yet its choice hides the user's.
        match mode.as_str()? {
            "bypassPermissions" if layer.in_project() => Some("default".into()),
            "auto" if layer.in_project() => None,
            mode => Some(mode.into()),
        }
    }

    /// The file that turns a switch on, unless a stronger one turns it off.
    pub(super) fn switched_on(&self, pointer: &str) -> Option<&Layer> {
        self.strongest(pointer).filter(|(_, value)| **value == true).map(|(layer, _)| layer)
    }

    fn strongest(&self, pointer: &str) -> Option<(&Layer, &Value)> {
        self.layers.iter().find_map(|layer| Some((layer, layer.file.get(pointer)?)))
    }
}

/// The strongest first: drop-ins from the last name back, then the main file.
fn managed_files(dir: &Path) -> Vec<PathBuf> {
    let entries = dir.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries
        .filter(|it| it.file_name().to_str().is_some_and(|name| !name.starts_with('.')))
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .collect();
    files.sort_by(|a, b| b.cmp(a));
    files.push(dir.join("managed-settings.json"));
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Settings whose managed, local, project and user files hold these values; "" is no file.
    fn load(template: &str, values: [&str; 4]) -> Settings {
        let dir = tempfile::tempdir().unwrap();
        let at = |name: &str| dir.path().join(name);
        let names = [
            "etc/managed-settings.d/10.json",
            "repo/.claude/settings.local.json",
            "repo/.claude/settings.json",
            "user/settings.json",
        ];
        for (name, value) in names.into_iter().zip(values).filter(|(_, value)| !value.is_empty()) {
            std::fs::create_dir_all(at(name).parent().unwrap()).unwrap();
            std::fs::write(at(name), template.replace('?', value)).unwrap();
        }
        Settings::load(&at("user"), Some(&at("repo")), Some(&at("etc")))
    }

    #[test]
    fn a_project_only_tightens_inbound() {
        for (values, expected) in [
            (["", "", "", ""], Inbound::Unset),
            (["", "", "", "accept"], Inbound::Accept),
            (["", "accept", "accept", ""], Inbound::Unset),
            (["", "accept", "", "hold"], Inbound::Hold),
            (["", "hold", "refuse", "accept"], Inbound::Refuse),
            (["accept", "", "", "refuse"], Inbound::Accept),
            (["accept", "", "hold", ""], Inbound::Hold),
        ] {
            let settings = load(r#"{"crossSessionInbound": "?"}"#, values);
            assert_eq!(settings.inbound(), expected, "{values:?}");
        }
    }

    #[test]
    fn the_strongest_file_chooses_the_mode_but_a_project_cannot_bypass() {
        for (values, expected) in [
            (["", "", "", ""], None),
            (["", "", "", "bypassPermissions"], Some("bypassPermissions")),
            (["", "plan", "acceptEdits", "auto"], Some("plan")),
            (["dontAsk", "plan", "", ""], Some("dontAsk")),
            (["", "", "bypassPermissions", ""], Some("default")),
            (["", "broken\"", "", "plan"], Some("plan")),
        ] {
            let settings = load(r#"{"permissions": {"defaultMode": "?"}}"#, values);
            assert_eq!(settings.default_mode().as_deref(), expected, "{values:?}");
        }
    }
}
