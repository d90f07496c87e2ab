//! The hooks of another tool that setup has replaced, kept so that `setup --remove` can put them back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::{JsonFile, child};
use super::{Change, Request, SetupError, hooks, read_text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replaced {
    pub event: String,
    /// Its group, with this hook alone.
    pub group: Value,
}

fn record(file: &JsonFile, request: &Request) -> PathBuf {
    request.backups().beside(file.path(), "replaced")
}

/// Those that were replaced in `file`.
pub fn read(file: &JsonFile, request: &Request) -> Vec<Replaced> {
    let text = read_text(&record(file, request)).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// The change that leaves `all` on record for `file`.
pub fn keep(
    file: &JsonFile,
    request: &Request,
    all: &[Replaced],
) -> Result<Option<Change>, SetupError> {
    let path = record(file, request);
    let after = (!all.is_empty()).then(|| format!("{:#}\n", json!(all)));
    let summary =
        if all.is_empty() { "forget the replaced hooks" } else { "note the replaced hooks" };
    Ok(Change::new(&path, read_text(&path)?, after, summary))
}

impl Replaced {
    pub fn at(file: &JsonFile, event: &str, group: usize, handler: usize) -> Option<Self> {
        let mut group = file.get(&child(&child("/hooks", event), group))?.clone();
        group["hooks"] = json!([group["hooks"][handler]]);
        Some(Self { event: event.to_owned(), group })
    }

    pub fn command(&self) -> &str {
        self.group["hooks"][0]["command"].as_str().unwrap_or_default()
    }

    /// Puts it in the place of ours, or if that is gone, behind the event's other hooks.
    pub fn put_back(&self, file: &mut JsonFile, request: &Request) -> Result<(), SetupError> {
        let stands_in = |hook: &hooks::Installed| {
            let there = Self::at(file, &hook.event, hook.group, hook.handler);
            there.is_some_and(|mut there| {
                there.group["hooks"][0]["command"] = json!(self.command());
                there == *self
            })
        };
        match hooks::find(file, Some(&request.program)).into_iter().find(stands_in) {
            Some(hook) => file.set(&child(&hook.pointer(), "command"), &json!(self.command())),
            None => file.push(&child("/hooks", &self.event), &self.group),
        }
    }
}
