//! The work in a worktree that git tracks, and that would be lost with it.

use std::path::{Path, PathBuf};

use hailer_core::text::count;
use hailer_core::{Refusal, refusal};

use crate::git::{git, git_with};

/// The file that git keeps while each of these is under way.
const UNDER_WAY: [(&str, &str); 7] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_START", "a bisection"),
];

/// Where git keeps what belongs to this checkout alone.
pub(super) fn git_folder(checkout: &Path) -> Result<PathBuf, Refusal> {
    git(checkout, &["rev-parse", "--absolute-git-dir"]).map(PathBuf::from)
}

/// What a worktree, or a submodule in it, has yet to commit.
pub(super) fn uncommitted(checkout: &Path) -> Result<Option<String>, Refusal> {
    let status = ["status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"];
    let changed = match git(checkout, &status)?.lines().count() {
        0 => hidden_changes(checkout)?,
        changed => changed,
    };
    if changed > 0 {
        return Ok(Some(count(changed, "uncommitted change")));
    }
    let own = git_folder(checkout)?;
    let found = UNDER_WAY.iter().find(|(file, _)| own.join(file).exists());
    Ok(found.map(|(_, what)| format!("{what} that is under way")))
}

/// `git status` passes over files that are marked assume-unchanged or skip-worktree. A fresh index has no marks.
fn hidden_changes(checkout: &Path) -> Result<usize, Refusal> {
    if git(checkout, &["ls-files", "-v"])?.lines().all(|line| line.starts_with("H ")) {
        return Ok(0);
    }
    let folder = tempfile::tempdir()
        .map_err(|error| refusal!(CommandFailed, "cannot make a temporary folder: {error}"))?;
    let index = folder.path().join("index");
    let fresh = |words: &[&str]| {
        let plain = ["-c", "core.ignoreStat=false", "-c", "core.sparseCheckout=false"];
        git_with(checkout, &[&plain, words].concat(), Some(&index))
    };
    fresh(&["read-tree", "HEAD"])?;
    fresh(&["update-index", "-q", "--refresh"])?;
    // A file that a sparse checkout leaves out is no change.
    Ok(fresh(&["diff-files", "--name-only", "--diff-filter=d"])?.lines().count())
}

/// Commits that only the worktree's own HEAD, references or log lead to.
pub(super) fn on_no_branch(worktree: &Path) -> Result<Option<String>, Refusal> {
    // The log is read for the detached heads that were left. What was amended or rebased away does not count.
    let log = git(worktree, &["log", "--walk-reflogs", "--no-show-signature", "--format=%gs"])?;
    let left = log.lines().filter_map(|line| {
        let from = line.strip_prefix("checkout: moving from ")?.split(' ').next()?;
        (from.len() >= 40 && from.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(from)
    });
    let mut words = vec!["rev-list", "--ignore-missing", "HEAD", "--glob=refs/worktree/*"];
    words.extend(left);
    words.extend(["--not", "--branches", "--tags", "--remotes", "--"]);
    let commits = git(worktree, &words)?;
    Ok(commits.get(..12).map(|newest| {
        format!("{} on no branch, up to {newest}", count(commits.lines().count(), "commit"))
    }))
}

/// A submodule's repository is removed with the worktree, even that of one which is no longer checked out.
pub(super) fn unpushed(modules: &Path) -> Result<Option<String>, Refusal> {
    let entries = std::fs::read_dir(modules).into_iter().flatten().flatten();
    for folder in entries.map(|entry| entry.path()).filter(|path| path.is_dir()) {
        let is_repository = folder.join("HEAD").is_file();
        if is_repository {
            let own = ["--git-dir=.", "--work-tree=.", "rev-list", "--all", "--not", "--remotes"];
            let commits = git(&folder, &own)?.lines().count();
            if commits > 0 {
                let name = folder.file_name().unwrap_or_default().display();
                return Ok(Some(format!(
                    "{} in the submodule {name}",
                    count(commits, "unpushed commit")
                )));
            }
        }
        let inner = if is_repository { folder.join("modules") } else { folder };
        if let Some(work) = unpushed(&inner)? {
            return Ok(Some(work));
        }
    }
    Ok(None)
}
