//! Running git, and looking at a checkout without running anything that an agent may have set there.

use crate::terminal::program;
use hailer_core::checkout::discard::Changes;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use hailer_core::team::result::{Checkout, Sample};
use hailer_core::{Refusal, Timestamp, refusal};

use crate::environment::{Environment, For, own_environment};
use crate::{launch, project};

const LIMIT: Duration = Duration::from_secs(30);
/// With more files than this, git is quicker over the whole checkout.
const MOST_NAMED: usize = 200;

pub(crate) fn environment() -> Environment {
    let mut env = own_environment();
    // In a git hook these name the repository that the hook runs for.
    env.retain(|name, _| !matches!(name.as_str(), "GIT_DIR" | "GIT_INDEX_FILE" | "GIT_WORK_TREE"));
    env
}

fn run(folder: &Path, words: &[&str], env: &Environment) -> Result<String, Refusal> {
    // An agent may have written the repository's settings, and this one runs a program.
    let words = ["git", "-c", "core.fsmonitor=false"].iter().chain(words).map(|&word| word.into());
    launch::run(&words.collect::<Vec<String>>(), folder, env)
}

pub(crate) fn git(folder: &Path, words: &[&str]) -> Result<String, Refusal> {
    git_with(folder, words, None).map(|said| said.trim().to_owned())
}

/// All that git prints. `index` takes the place of the checkout's own.
pub(crate) fn git_with(
    folder: &Path,
    words: &[&str],
    index: Option<&Path>,
) -> Result<String, Refusal> {
    let mut env = environment();
    env.extend(index.map(|file| ("GIT_INDEX_FILE".into(), file.to_string_lossy().into_owned())));
    run(folder, words, &env)
}

/// Git in one folder, kept from refreshing the index, from fetching, and from running the repository's own filters and hooks.
pub struct Git<'a> {
    folder: &'a Path,
    env: Environment,
}

impl<'a> Git<'a> {
    pub fn at(folder: &'a Path) -> Result<Self, Refusal> {
        let git = Self { folder, env: environment() };
        let listed = git.run(&["config", "--list", "--show-scope", "--name-only", "-z"])?;
        let words: Vec<_> = listed.split('\0').collect();
        let is_own =
            |it: &&[&str]| matches!(it[0], "local" | "worktree") && it[1].starts_with("filter.");
        let filters = words.chunks_exact(2).filter(is_own).map(|it| (it[1], ""));
        let settings: Vec<_> =
            filters.chain([("core.hooksPath", "/dev/null"), ("core.fsmonitor", "false")]).collect();
        let git = settings.iter().enumerate().fold(git, |git, (n, (key, value))| {
            git.with(&format!("GIT_CONFIG_KEY_{n}"), key)
                .with(&format!("GIT_CONFIG_VALUE_{n}"), value)
        });
        Ok(git
            .with("GIT_CONFIG_COUNT", &settings.len().to_string())
            .with("GIT_OPTIONAL_LOCKS", "0")
            .with("GIT_ALLOW_PROTOCOL", ""))
    }

    pub(crate) fn with(mut self, variable: &str, value: &str) -> Self {
        self.env.insert(variable.to_owned(), value.to_owned());
        self
    }

    pub(crate) fn run(&self, words: &[&str]) -> Result<String, Refusal> {
        self.feed(words, &[])
    }

    pub(crate) fn feed(&self, words: &[&str], input: &[u8]) -> Result<String, Refusal> {
        let mut command = For::Owner(&self.env).command("git");
        let said = program::finish(command.args(words).current_dir(self.folder), input, LIMIT);
        let said = said.map_err(|error| error.to_string()).and_then(|said| said);
        said.map_err(|why| refusal!(CommandFailed, "git failed: {why}"))
    }

    /// The id of the commit that the word names, if it names one.
    pub fn commit(&self, word: &str) -> Option<String> {
        let id = self.run(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{word}^{{commit}}"),
        ]);
        id.ok().map(|id| id.trim().to_owned())
    }

    /// The changed files among `paths`, or all, from the top of the checkout. Without `in_new_folders`, an untracked
    /// folder stands for its files.
    pub fn status(
        &self,
        paths: &[String],
        in_new_folders: bool,
    ) -> Result<BTreeMap<String, Changes>, Refusal> {
        let untracked = if in_new_folders { "-uall" } else { "-unormal" };
        let mut words = vec![
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=dirty",
            untracked,
            "--",
        ];
        words.extend(paths.iter().map(String::as_str));
        let entry = |it: &str| Some((it.get(3..)?.to_owned(), Changes::of_status(it.get(..2)?)));
        Ok(self.run(&words)?.split('\0').filter_map(entry).collect())
    }

    /// The same for files by their exact names. It may list others too.
    pub fn status_of(
        &self,
        files: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, Changes>, Refusal> {
        let named = files
            .iter()
            .filter(|_| files.len() <= MOST_NAMED)
            .map(|file| format!(":(literal){file}"));
        self.status(&named.collect::<Vec<_>>(), true)
    }
}

/// The checkout that holds `folder`, with the commits made there `since`. `None` outside git.
pub fn checkout(folder: &Path, since: Timestamp) -> Option<Checkout> {
    let (branch, git) = (project::branch(folder)?, Git::at(folder).ok()?);
    let changed = git.status(&[], false).ok()?;
    let since = format!("--since=@{}", since.as_second());
    // A repository with no commit has no log.
    let log = git.run(&["log", "--first-parent", "--no-show-signature", "--format=%h %s", &since]);
    Some(Checkout {
        branch,
        commits: Sample::of(log.unwrap_or_default().lines()),
        uncommitted: Sample::of(changed.keys().map(String::as_str)),
    })
}
