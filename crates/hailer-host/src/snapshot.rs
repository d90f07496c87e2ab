//! Saves a working tree's changes under a ref of hailer's own. The index, the stash and the branches stay as they are.

use std::path::Path;
use std::time::Duration;

use hailer_core::checkout::wording::Saved;
use hailer_core::{Refusal, Timestamp, refusal};

use crate::git::Git;

const REFS: &str = "refs/hailer/saved";
const FILE_BYTES: u64 = 10 << 20;
const BYTES: u64 = 50 << 20;
const FILES: usize = 5000;
const KEPT: usize = 50;
const KEPT_FOR: Duration = Duration::from_secs(14 * 86_400);

/// Saves every changed file that is not ignored and fits, beginning with those in `first`.
pub fn save(top: &Path, first: &[&String], now: Timestamp) -> Result<Saved, Refusal> {
    let scratch = tempfile::tempdir().map_err(|error| refusal!(CommandFailed, "{error}"))?;
    let git = Git::at(top)?;
    let mut changed: Vec<_> = git.status(&[], true)?.into_keys().collect();
    changed.sort_by_key(|file| !first.contains(&file));
    let (mut bytes, mut files, mut left_out) = (0, Vec::new(), Vec::new());
    for file in changed {
        let size = match top.join(&file).symlink_metadata() {
            // It is another repository.
            Ok(it) if it.is_dir() => continue,
            found => found.map_or(0, |it| it.len()),
        };
        if size > FILE_BYTES || bytes + size > BYTES || files.len() == FILES {
            left_out.push(file);
        } else {
            bytes += size;
            files.push(file);
        }
    }
    let date = format!("@{} +0000", now.as_second());
    let mut git = git.with("GIT_INDEX_FILE", &scratch.path().join("index").to_string_lossy());
    for role in ["AUTHOR", "COMMITTER"] {
        for (part, value) in [("NAME", "hailer"), ("EMAIL", "hailer@localhost"), ("DATE", &date)] {
            git = git.with(&format!("GIT_{role}_{part}"), value);
        }
    }
    let head = git.commit("HEAD");
    git.run(&["-c", "core.splitIndex=false", "read-tree", head.as_deref().unwrap_or("--empty")])?;
    let add = [
        "-c",
        "core.splitIndex=false",
        "-c",
        "core.safecrlf=false",
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
    ];
    git.feed(&add, files.join("\0").as_bytes())?;
    let tree = git.run(&["write-tree"])?;
    let mut commit = vec![
        "commit-tree",
        "--no-gpg-sign",
        "-m",
        "Uncommitted edits, saved by hailer",
        tree.trim(),
    ];
    commit.extend(head.iter().flat_map(|head| ["-p", head]));
    let commit = git.run(&commit)?;
    let name = format!(
        "{REFS}/{}-{}",
        now.strftime("%Y%m%d-%H%M%S"),
        hailer_core::text::prefix(&commit, 7)
    );
    git.run(&["update-ref", &name, commit.trim()])?;
    Ok(Saved { name, left_out })
}

/// Deletes the copies that are too old or too many, and says whether any is left.
pub fn expire(top: &Path, now: Timestamp) -> Result<bool, Refusal> {
    let git = Git::at(top)?;
    let listed = git.run(&[
        "for-each-ref",
        "--sort=-refname",
        "--format=%(committerdate:unix) %(refname)",
        REFS,
    ])?;
    let (oldest, mut kept) = ((now - KEPT_FOR).as_second(), 0);
    for (time, name) in listed.lines().filter_map(|line| line.split_once(' ')) {
        if kept < KEPT && time.parse().is_ok_and(|time: i64| time >= oldest) {
            kept += 1;
        } else {
            git.run(&["update-ref", "-d", name])?;
        }
    }
    Ok(kept > 0)
}
