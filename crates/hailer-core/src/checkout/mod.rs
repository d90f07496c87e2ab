//! Agents that share a checkout: what a tool call is about to change there, and what each of them is told.

pub mod discard;
mod shell;
#[cfg(test)]
mod tests;
pub mod wording;

use std::path::PathBuf;

/// How a client names the tools that change a checkout. Each list is of words.
#[derive(Default)]
pub struct Tools {
    /// Its event before a tool call.
    pub hook: &'static str,
    pub shell: &'static str,
    pub edit: &'static str,
}

impl Tools {
    /// Lets the hook run for these tools only.
    pub fn matcher(&self) -> String {
        let names: Vec<_> = self.shell.split(' ').chain(self.edit.split(' ')).collect();
        format!("^({})$", names.join("|"))
    }
}

/// A tool call that is about to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolUse {
    /// The client's id for the call, if it has one.
    pub id: Option<String>,
    /// Where it runs.
    pub folder: PathBuf,
    /// Empty unless it is a shell command.
    pub command: String,
    /// The files that it edits, as written.
    pub files: Vec<PathBuf>,
}

/// The files that a patch in the format of `apply_patch` changes.
pub fn patched_files(text: &str) -> impl Iterator<Item = PathBuf> {
    const HEADS: [&str; 4] = ["Add File:", "Update File:", "Delete File:", "Move to:"];
    let patch = text.split_once("*** Begin Patch").map_or("", |(_, patch)| patch);
    patch.lines().filter_map(|line| {
        let line = line.strip_prefix("*** ")?;
        HEADS.iter().find_map(|head| line.strip_prefix(head)).map(|path| path.trim().into())
    })
}
