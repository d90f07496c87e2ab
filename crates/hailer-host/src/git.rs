//! Running git, and looking at a checkout without running anything that an agent may have set there.

use std::path::Path;

use hailer_core::team::result::{Checkout, Sample};
use hailer_core::{Refusal, Timestamp};

use crate::environment::{Environment, own_environment};
use crate::{launch, project};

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

/// The variables under which git writes no index, fetches nothing, and runs no filter of the repository's own.
fn only_looking(folder: &Path) -> Result<Environment, Refusal> {
    let listed =
        git_with(folder, &["config", "--list", "--show-scope", "--name-only", "-z"], None)?;
    let words: Vec<_> = listed.split('\0').collect();
    let own = words
        .chunks_exact(2)
        .filter(|it| matches!(it[0], "local" | "worktree") && it[1].starts_with("filter."));
    let mut env = environment();
    let mut settings = 0;
    for setting in own {
        env.insert(format!("GIT_CONFIG_KEY_{settings}"), setting[1].to_owned());
        env.insert(format!("GIT_CONFIG_VALUE_{settings}"), String::new());
        settings += 1;
    }
    let fixed = [
        ("GIT_CONFIG_COUNT", settings.to_string()),
        ("GIT_OPTIONAL_LOCKS", "0".into()),
        ("GIT_ALLOW_PROTOCOL", String::new()),
    ];
    env.extend(fixed.map(|(name, value)| (name.to_owned(), value)));
    Ok(env)
}

/// The checkout that holds `folder`, with the commits made there `since`. `None` outside git.
pub fn checkout(folder: &Path, since: Timestamp) -> Option<Checkout> {
    let (branch, env) = (project::branch(folder)?, only_looking(folder).ok()?);
    let status = [
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=normal",
        "--ignore-submodules=dirty",
    ];
    let changed = run(folder, &status, &env).ok()?;
    let since = format!("--since=@{}", since.as_second());
    // A repository with no commit has no log.
    let log = run(
        folder,
        &["log", "--first-parent", "--no-show-signature", "--format=%h %s", &since],
        &env,
    );
    Some(Checkout {
        branch,
        commits: Sample::of(log.unwrap_or_default().lines()),
        uncommitted: Sample::of(changed.split('\0').filter_map(|entry| entry.get(3..))),
    })
}
