//! Making a worktree: where, on which commits, and leaving nothing if git fails.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hailer_core::text::{list, quoted};
use hailer_core::{AgentName, Refusal, refusal};

use super::Worktree;
use crate::environment::For;
use crate::git::{self, git};
use crate::os::bounded;
use crate::project;

/// For asking a remote whether it has a branch.
const ASKING: Duration = Duration::from_secs(15);

/// The folder for a repository's worktrees. A submodule's lies inside its project's `.git`.
fn beside(repository: &Path) -> PathBuf {
    let outermost = repository.ancestors().filter(|it| it.ends_with(".git")).last();
    let mut folder = outermost.and_then(Path::parent).unwrap_or(repository).as_os_str().to_owned();
    folder.push(".worktrees");
    folder.into()
}

impl Worktree {
    /// Works out the worktree for an agent that starts from `folder`, and changes nothing.
    pub fn plan(folder: &Path, name: &AgentName, branch: Option<&str>) -> Result<Self, Refusal> {
        git(folder, &["rev-parse", "--verify", "HEAD"]).map_err(|fault| {
            refusal!(
                NoRepository,
                "{} has no commit to make a worktree from: {fault}",
                folder.display()
            )
            .hint("give a git checkout with --dir, or leave out --worktree")
        })?;
        let exists = |branch: &str| {
            git(folder, &["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_ok()
        };
        // Git cannot have both a branch and others below it.
        let usual = || format!("agent{}{}", if exists("agent") { '-' } else { '/' }, name.plain());
        let branch = branch.map_or_else(usual, str::to_owned);
        if branch.starts_with('-')
            || git(folder, &["check-ref-format", &format!("refs/heads/{branch}")]).is_err()
        {
            return Err(refusal!(BadBranch, "{} cannot name a branch", quoted(&branch))
                .hint("use a name such as 'fix-login'"));
        }
        let repository = project::root(folder);
        Ok(Self {
            path: beside(&repository).join(name.plain()),
            own_branch: !exists(&branch),
            branch,
            repository,
        })
    }

    /// The remote's branch of that name, fetched if need be. A remote that cannot be asked is a warning.
    fn on_remote(
        &self,
        folder: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<Option<String>, Refusal> {
        let (branch, remotes) = (&self.branch, git(folder, &["remote"])?);
        let tracking = |remote: &str| format!("refs/remotes/{remote}/{branch}");
        let mut having: Vec<_> = remotes
            .lines()
            .filter(|it| git(folder, &["show-ref", "--verify", &tracking(it)]).is_ok())
            .collect();
        let preferred = git(folder, &["config", "checkout.defaultRemote"])
            .unwrap_or_else(|_| "origin".to_owned());
        let asked = remotes
            .lines()
            .find(|it| *it == preferred || remotes == *it)
            .filter(|_| having.is_empty());
        if let Some(remote) = asked {
            let (head, env) = (format!("refs/heads/{branch}"), git::environment());
            let mut ask = For::Owner(&env).command("git");
            ask.args(["ls-remote", "--", remote, &head])
                .current_dir(folder)
                .env("GIT_TERMINAL_PROMPT", "0");
            match bounded::output(&mut ask, ASKING) {
                None => warnings.push(format!(
                    "{remote} could not be asked whether it has {branch}, so that is a new branch"
                )),
                Some(found) if found.trim_end().ends_with(&format!("\t{head}")) => {
                    git(
                        folder,
                        &[
                            "fetch",
                            "--quiet",
                            "--",
                            remote,
                            &format!("{head}:{}", tracking(remote)),
                        ],
                    )?;
                    having.push(remote);
                }
                Some(_) => {}
            }
        }
        match having.as_slice() {
            [] | [_] => Ok(having.first().map(|remote| tracking(remote))),
            _ if having.contains(&preferred.as_str()) => Ok(Some(tracking(&preferred))),
            _ => Err(refusal!(BadBranch, "{} each have a branch {branch}", list(&having))
                .hint(format!("choose one first: git branch {branch} {}/{branch}", having[0]))),
        }
    }

    /// A new branch starts at the commit that `folder` is on, unless it was `chosen` and a remote has it. Returns warnings.
    pub fn create(&self, folder: &Path, chosen: bool) -> Result<Vec<String>, Refusal> {
        let (path, branch, mut warnings) = (self.path.to_string_lossy(), &self.branch, Vec::new());
        if let Some(other) = self.checkout_of_branch() {
            return Err(refusal!(
                BadBranch,
                "the branch {branch} is checked out in {}",
                other.display()
            )
            .hint("name another with --worktree BRANCH, or work there with --dir"));
        }
        let remote =
            if self.own_branch && chosen { self.on_remote(folder, &mut warnings)? } else { None };
        // Git still lists a worktree whose folder was deleted by hand.
        let forget = || self.git(&["worktree", "remove", "--force", "--", &path]).ok();
        forget();
        if self.own_branch {
            git(
                folder,
                &["branch", "--no-track", "--", branch, remote.as_deref().unwrap_or("HEAD")],
            )
            .map_err(|fault| fault.hint("name another branch with --worktree BRANCH"))?;
            // A clone of a single branch cannot track another, which is no harm.
            remote.and_then(|remote| {
                git(folder, &["branch", &format!("--set-upstream-to={remote}"), "--", branch]).ok()
            });
        }
        git(folder, &["worktree", "add", "--quiet", "--", &path, branch]).map_err(|fault| {
            // A hook that fails does so after the checkout. All that is there was made just now.
            forget();
            self.path.parent().and_then(|folder| std::fs::remove_dir(folder).ok());
            self.own_branch.then(|| self.git(&["branch", "--delete", "--force", "--", branch]).ok());
            fault.hint("mend what git says, which may come from its post-checkout hook; nothing was left behind")
        })?;
        Ok(warnings)
    }
}
