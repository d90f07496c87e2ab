//! A git worktree of an agent's own.

use std::path::{Path, PathBuf};

use hailer_core::text::{count, quoted};
use hailer_core::{AgentName, Refusal};
use serde::{Deserialize, Serialize};

use crate::project;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The main checkout.
    pub repository: PathBuf,
    /// The branch was made for it, and goes with it.
    pub own_branch: bool,
}

fn git(folder: &Path, words: &[&str]) -> Result<String, Refusal> {
    let mut env = super::own_environment();
    // In a git hook these name the repository that the hook runs for.
    env.retain(|name, _| !matches!(name.as_str(), "GIT_DIR" | "GIT_INDEX_FILE" | "GIT_WORK_TREE"));
    // An agent may have written the repository's settings, and this one runs a program.
    let words = ["git", "-c", "core.fsmonitor=false"].iter().chain(words).map(|&word| word.into());
    super::run(&words.collect::<Vec<String>>(), folder, &env).map(|said| said.trim().to_owned())
}

impl Worktree {
    /// Works out the worktree for an agent that starts from `folder`, and changes nothing.
    pub fn plan(folder: &Path, name: &AgentName, branch: Option<&str>) -> Result<Self, Refusal> {
        git(folder, &["rev-parse", "--verify", "HEAD"]).map_err(|fault| {
            let why = format!("{} has no commit to make a worktree from", folder.display());
            Refusal::new("no_repository", format!("{why}: {fault}"))
                .hint("give a git checkout with --dir, or leave out --worktree")
        })?;
        let branch = branch.map_or_else(|| format!("agent/{name}"), str::to_owned);
        let reference = format!("refs/heads/{branch}");
        if branch.starts_with('-') || git(folder, &["check-ref-format", &reference]).is_err() {
            return Err(Refusal::new(
                "bad_branch",
                format!("{} cannot name a branch", quoted(&branch)),
            )
            .hint("use a name such as 'fix-login'"));
        }
        let repository = project::root(folder);
        let mut beside = repository.clone().into_os_string();
        beside.push(".worktrees");
        let path = Path::new(&beside).join(name.as_str());
        let own_branch = git(folder, &["show-ref", "--verify", &reference]).is_err();
        Ok(Self { path, branch, repository, own_branch })
    }

    /// A new branch starts at the commit that `folder` is on.
    pub fn create(&self, folder: &Path) -> Result<(), Refusal> {
        let path = self.path.to_string_lossy();
        let words: &[&str] = match self.own_branch {
            true => &["worktree", "add", "--quiet", "-b", &self.branch, "--", &path],
            false => &["worktree", "add", "--quiet", "--", &path, &self.branch],
        };
        git(folder, words)
            .map(drop)
            .map_err(|fault| fault.hint("`git worktree list` shows the others"))
    }

    /// The place in it that `folder` has in its own checkout.
    pub fn place_of(&self, folder: &Path) -> PathBuf {
        let within = folder.strip_prefix(project::checkout(folder)).ok();
        let same = within.map(|within| self.path.iter().chain(within).collect::<PathBuf>());
        same.filter(|same| same.is_dir()).unwrap_or_else(|| self.path.clone())
    }

    /// The work that only it holds, if any.
    pub fn unsaved(&self) -> Result<Option<String>, Refusal> {
        if !self.path.exists() {
            return Ok(None);
        }
        let status = ["status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"];
        let changed = git(&self.path, &status)?.lines().count();
        if changed > 0 {
            return Ok(Some(count(changed, "uncommitted change")));
        }
        // Its agent may have gone on to another branch, or to none.
        let current = git(&self.path, &["branch", "--show-current"])?;
        let [own, current] = [&self.branch, &current].map(|branch| format!("--exclude={branch}"));
        let tip = format!("refs/heads/{}", self.branch);
        let words =
            ["rev-list", "--ignore-missing", "HEAD", &tip, "--not", &own, &current, "--branches"];
        let unmerged = git(&self.path, &words)?.lines().count();
        Ok((unmerged > 0).then(|| count(unmerged, "unmerged commit")))
    }

    pub fn has_branch(&self) -> bool {
        git(&self.repository, &["show-ref", "--verify", &format!("refs/heads/{}", self.branch)])
            .is_ok()
    }

    /// git itself refuses one with changes. A branch is deleted only if the main checkout has all of it.
    pub fn remove(&self) -> Result<(), Refusal> {
        // If the folder was deleted by hand, git may or may not still have its record.
        let words = ["worktree", "remove", "--", &self.path.to_string_lossy()];
        if let Err(fault) = git(&self.repository, &words)
            && self.path.exists()
        {
            return Err(fault);
        }
        // Neither is a fault: the folder may hold other worktrees, and the branch may have to stay.
        self.path.parent().and_then(|folder| std::fs::remove_dir(folder).ok());
        if self.own_branch {
            git(&self.repository, &["branch", "--delete", "--", &self.branch]).ok();
        }
        Ok(())
    }
}
