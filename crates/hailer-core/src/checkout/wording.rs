//! What agents are told of one another's edits.

use std::path::Path;

use crate::AgentName;
use crate::text::{excerpt, list, visible};

/// How many files a sentence names.
const NAMED: usize = 10;

/// A copy of a working tree's changes.
#[derive(Debug, Clone)]
pub struct Saved {
    /// The git ref that holds it.
    pub name: String,
    /// The changed files that were too large or too many for it.
    pub left_out: Vec<String>,
}

/// The first few, and how many more there are.
pub fn some_of(files: &[String]) -> String {
    let named = list(files.iter().take(NAMED).map(|it| excerpt(it, 200)));
    match files.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn for_shell<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    visible(&shlex::try_join(words).unwrap_or_default()).into_owned()
}

pub fn to_second_editor(owner: &AgentName, files: &[String]) -> String {
    format!(
        "{owner} has uncommitted edits in {}, which you are editing too. Keep its changes. To ask: hailer send --to {owner} \"…\"",
        some_of(files)
    )
}

pub fn to_first_editor(editor: &AgentName, files: &[String]) -> String {
    format!(
        "{editor} is editing {}, where you have uncommitted edits. Read it again before you change it.",
        some_of(files)
    )
}

/// `own` are the files that the command would change and that are the caller's alone.
pub fn refusal(
    losses: &[(&AgentName, &[String])],
    narrower: &str,
    top: &Path,
    own: &[String],
) -> String {
    let whose = losses.iter().map(|(owner, files)| format!("{owner}'s in {}", some_of(files)));
    let instead = match own.len() {
        1..=NAMED => {
            let paths: Vec<_> = own.iter().map(|it| top.join(it).display().to_string()).collect();
            format!("{narrower} -- {}", for_shell(paths.iter().map(String::as_str)))
        }
        _ => format!("{narrower} -- FILE…"),
    };
    format!(
        "[hailer] Not run: it would take away other agents' uncommitted edits: {}.\n\
         Name only your own files: {instead}\n\
         Or ask first: hailer send --to {} \"…\"\n\
         If it must be, run the same command again: hailer then saves their edits and tells them.",
        whose.collect::<Vec<_>>().join("; "),
        losses.first().map(|(owner, _)| owner.to_string()).unwrap_or_default(),
    )
}

/// `saved` is the copy, or why there is none.
pub fn to_owner(
    culprit: &str,
    command: &str,
    top: &Path,
    files: &[String],
    saved: Result<&Saved, &str>,
) -> String {
    let what = format!(
        "{culprit} is running `{}`, which takes away your uncommitted edits in {}.",
        excerpt(command, 200),
        some_of(files)
    );
    let saved = match saved {
        Ok(saved) => saved,
        Err(why) => return format!("{what}\nhailer could not save them: {why}"),
    };
    let (lost, kept): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|it| saved.left_out.contains(it));
    let mut lines = vec![what];
    if !kept.is_empty() {
        let top = top.display().to_string();
        let restore =
            ["git", "-C", &top, "--literal-pathspecs", "restore", "--source", &saved.name, "--"];
        lines.push("hailer saved them first. Once they are gone, this brings them back:".into());
        lines.push(for_shell(restore.into_iter().chain(kept.iter().map(String::as_str))));
        lines.push(format!("Where .git cannot be written: git show {}:FILE > FILE", saved.name));
    }
    if !lost.is_empty() {
        lines.push(format!("Too large to save: {}", some_of(&lost)));
    }
    lines.join("\n")
}
