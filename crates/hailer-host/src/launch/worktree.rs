//! A git worktree of an agent's own.

mod create;
mod furnish;
mod unsaved;
mod untracked;
mod users;

use std::fmt;
use std::path::{Path, PathBuf};

use hailer_core::text::{count, list, quoted, visible};
use hailer_core::{Refusal, Timestamp, refusal};
use serde::{Deserialize, Serialize};
use untracked::Untracked;

use crate::git::git;
use crate::project;

/// How many files or processes a sentence names.
const NAMED: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The main checkout.
    pub repository: PathBuf,
    /// The branch was made for it, and goes with it.
    pub own_branch: bool,
}

/// What became of the files that git did not track in a worktree that was removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leftovers {
    /// The folder that has them now. hailer never touches it again.
    pub set_aside_in: Option<PathBuf>,
    pub set_aside: Vec<String>,
    /// Folders that their tools fill again.
    pub deleted_caches: Vec<String>,
}

fn some_of(names: &[String]) -> String {
    let more = (names.len() > NAMED).then(|| format!("{} more", names.len() - NAMED));
    list(names.iter().take(NAMED).map(|name| visible(name).to_string()).chain(more))
}

/// Each sentence begins a new line.
impl fmt::Display for Leftovers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(folder) = &self.set_aside_in {
            let (files, folder) = (some_of(&self.set_aside), folder.to_string_lossy());
            write!(f, "\nMoved what git does not track ({files}) to {}.", visible(&folder))?;
        }
        if !self.deleted_caches.is_empty() {
            write!(f, "\nDeleted what can be built again: {}.", some_of(&self.deleted_caches))?;
        }
        Ok(())
    }
}

fn kept(why: String) -> Refusal {
    refusal!(WorktreeKept, "{why}")
}

fn holds(work: Option<String>) -> Result<(), Refusal> {
    work.map_or(Ok(()), |work| Err(kept(format!("it holds {work}"))))
}

impl Worktree {
    /// Runs git in the repository. It is named outright, as `safe.bareRepository` may ask.
    fn git(&self, words: &[&str]) -> Result<String, Refusal> {
        let is_checkout = self.repository.join(".git").exists();
        git(
            &self.repository,
            &[if is_checkout { &[][..] } else { &["--git-dir=."] }, words].concat(),
        )
    }

    /// The checkout that has its branch.
    fn checkout_of_branch(&self) -> Option<PathBuf> {
        let listed = self.git(&[
            "for-each-ref",
            "--format=%(worktreepath)",
            &format!("refs/heads/{}", self.branch),
        ]);
        listed.ok().map(PathBuf::from).filter(|path| path.is_dir())
    }

    /// The place in it that `folder` has in its own checkout.
    pub fn place_of(&self, folder: &Path) -> PathBuf {
        let within = folder.strip_prefix(project::checkout(folder)).ok();
        let same = within.map(|within| self.path.iter().chain(within).collect::<PathBuf>());
        same.filter(|same| same.is_dir()).unwrap_or_else(|| self.path.clone())
    }

    /// Refuses a worktree whose work has not reached another local branch.
    pub fn require_merged(&self) -> Result<(), Refusal> {
        if !self.path.exists() {
            return Ok(());
        }
        self.require_own()?;
        holds(unsaved::uncommitted(&self.path)?)?;
        // Its agent may have gone on to another branch, or to none.
        let current = git(&self.path, &["branch", "--show-current"])?;
        let [own, current] = [&self.branch, &current].map(|branch| format!("--exclude={branch}"));
        let tip = format!("refs/heads/{}", self.branch);
        let words =
            ["rev-list", "--ignore-missing", "HEAD", &tip, "--not", &own, &current, "--branches"];
        let unmerged = git(&self.path, &words)?.lines().count();
        holds((unmerged > 0).then(|| count(unmerged, "unmerged commit")))
    }

    /// The folder may have been replaced since, and git would then answer for whatever is there or above it.
    fn require_own(&self) -> Result<(), Refusal> {
        let real = |path: &Path| path.canonicalize().ok();
        let is_own = !self.path.is_symlink()
            && self.path.join(".git").is_file()
            && real(&project::root(&self.path)) == real(&self.repository);
        if is_own {
            Ok(())
        } else {
            Err(kept("it is no longer the worktree that hailer made".into()))
        }
    }

    pub fn has_branch(&self) -> bool {
        self.git(&["show-ref", "--verify", &format!("refs/heads/{}", self.branch)]).is_ok()
    }

    /// Its untracked files, unless it is in use or holds work that only its git folder or checkout has.
    fn require_removable(&self) -> Result<Untracked, Refusal> {
        self.require_own()?;
        let users = users::working_in(&self.path)
            .map_err(|error| kept(format!("hailer cannot tell whether it is in use: {error}")))?;
        if !users.is_empty() {
            let users: Vec<_> =
                users.iter().map(|it| format!("{} (pid {})", it.name, it.pid)).collect();
            return Err(kept(format!("it is in use by {}", some_of(&users))));
        }
        let own = unsaved::git_folder(&self.path)?;
        if own.join("locked").exists() {
            return Err(kept("it is locked, until `git worktree unlock`".into()));
        }
        let untracked = Untracked::of(&self.path)?;
        for checkout in &untracked.checkouts {
            holds(unsaved::uncommitted(checkout)?.map(|work| match *checkout == self.path {
                true => work,
                false => format!("{work} in the submodule {}", quoted(&untracked.short(checkout))),
            }))?;
        }
        holds(unsaved::on_no_branch(&self.path)?)?;
        holds(unsaved::unpushed(&own.join("modules"))?)?;
        Ok(untracked)
    }

    /// Moves them beside the worktree, which takes no time or space, and is outside hailer's home and its backups.
    fn set_aside(&self, untracked: &Untracked, now: Timestamp) -> Result<Leftovers, Refusal> {
        let mut folder = self.path.clone().into_os_string();
        // No agent's name has a plus sign.
        folder.push(now.strftime("+set-aside-%Y-%m-%d-%H%M%S%.3f").to_string());
        let folder = Some(PathBuf::from(folder)).filter(|_| !untracked.files.is_empty());
        if let Some(folder) = &folder {
            untracked.move_to(folder).map_err(|error| {
                let folder = folder.display();
                kept(format!("not all of its untracked files could be moved to {folder}: {error}"))
            })?;
        }
        let short = |paths: &[PathBuf]| paths.iter().map(|path| untracked.short(path)).collect();
        let (set_aside, deleted_caches) = (short(&untracked.files), short(&untracked.caches));
        Ok(Leftovers { set_aside_in: folder, set_aside, deleted_caches })
    }

    /// Deletes only what git or a build can make again. The error says why the worktree stays.
    /// A branch is deleted only if the main checkout has all of it.
    pub fn remove(&self, now: Timestamp) -> Result<Leftovers, Refusal> {
        let is_there = self.path.symlink_metadata().is_ok();
        if let Some(moved) =
            self.checkout_of_branch().filter(|it| !is_there && *it != self.repository)
        {
            return Err(kept(format!(
                "it has been moved to {}, where `git worktree remove` removes it",
                moved.display()
            )));
        }
        let left = is_there.then(|| self.set_aside(&self.require_removable()?, now));
        let left = left.transpose()?.unwrap_or_default();
        // Unforced, git refuses any submodule. If the folder was deleted by hand, git may have forgotten it.
        let words = ["worktree", "remove", "--force", "--", &self.path.to_string_lossy()];
        if let Err(fault) = self.git(&words)
            && self.path.exists()
        {
            let moved = left
                .set_aside_in
                .map(|it| format!("; its untracked files are in {}", it.display()));
            return Err(kept(fault.message + &moved.unwrap_or_default()));
        }
        // Neither is a fault: the folder may hold other worktrees, and the branch may have to stay.
        self.path.parent().and_then(|folder| std::fs::remove_dir(folder).ok());
        if self.own_branch {
            self.git(&["branch", "--delete", "--", &self.branch]).ok();
        }
        Ok(left)
    }
}
