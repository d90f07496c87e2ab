//! Which uncommitted changes a shell command would discard or hide.

use std::path::{Path, PathBuf};

use super::shell::{Folder, Word, git_commands};

const VERBS: [&str; 6] = ["checkout", "clean", "reset", "restore", "stash", "switch"];
/// The path that git takes for the whole checkout.
const EVERYTHING: &str = ":/";

/// The ways in which a file differs from the last commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Changes {
    pub staged: bool,
    pub unstaged: bool,
    pub untracked: bool,
}

impl Changes {
    const UNTRACKED: Self = Self { staged: false, unstaged: false, untracked: true };

    const fn tracked(staged: bool) -> Self {
        Self { staged, unstaged: true, untracked: false }
    }

    /// From the two letters of `git status --porcelain`.
    pub fn of_status(letters: &str) -> Self {
        match letters {
            "??" => Self::UNTRACKED,
            _ => Self {
                staged: !letters.starts_with(' '),
                unstaged: !letters.ends_with(' '),
                untracked: false,
            },
        }
    }

    pub fn meets(self, other: Self) -> bool {
        (self.staged && other.staged)
            || (self.unstaged && other.unstaged)
            || (self.untracked && other.untracked)
    }
}

/// One git command that would take changes out of the working tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Discard {
    pub folder: PathBuf,
    /// As git would be given them in that folder.
    pub paths: Vec<String>,
    pub takes: Changes,
    /// False for a `clean` that leaves untracked folders alone.
    pub enters_new_folders: bool,
    /// Its one path may be a branch instead, and then nothing is discarded.
    pub may_be_branch: bool,
    /// The git command that does the same to named files only.
    pub narrower: &'static str,
}

/// A quick test, which spares nearly every command the parser.
pub fn may_discard(line: &str) -> bool {
    line.contains("git") && VERBS.iter().any(|verb| line.contains(verb))
}

/// Those of a line of shell that runs in `folder`. `home` is what `~` stands for.
pub fn discards(line: &str, folder: &Path, home: &Path) -> Vec<Discard> {
    let commands = git_commands(line, folder, home).into_iter();
    commands.filter_map(|(folder, words)| of_git(folder, &words)).collect()
}

/// What follows git's subcommand.
#[derive(Default)]
struct Arguments {
    options: Vec<String>,
    operands: Vec<Word>,
    /// What follows `--`, if that is there.
    paths: Option<Vec<Word>>,
}

impl Arguments {
    /// The options in `valued` take a value. Short options are taken apart.
    fn of<'a>(mut words: impl Iterator<Item = &'a Word>, valued: &str) -> Self {
        let mut it = Self::default();
        let takes_value = |option: &str| valued.split(' ').any(|name| name == option);
        while let Some(word) = words.next() {
            let mut value_follows = false;
            match word.as_deref() {
                Some("--") => it.paths = Some(words.by_ref().cloned().collect()),
                Some(long) if long.starts_with("--") => {
                    it.options.extend(long.split('=').next().map(Into::into));
                    value_follows = takes_value(long);
                }
                Some(short) if short.starts_with('-') && short.len() > 1 => {
                    for (at, letter) in short.char_indices().skip(1) {
                        it.options.push(format!("-{letter}"));
                        if takes_value(&format!("-{letter}")) {
                            value_follows = at + 1 == short.len();
                            break;
                        }
                    }
                }
                _ => it.operands.push(word.clone()),
            }
            if value_follows {
                words.next();
            }
        }
        it
    }

    fn has(&self, names: &str) -> bool {
        names.split(' ').any(|name| self.options.iter().any(|it| it == name))
    }

    fn all_paths(&self) -> Vec<Word> {
        let from_file = self.has("--pathspec-from-file").then_some(None);
        self.operands.iter().chain(self.paths.iter().flatten()).cloned().chain(from_file).collect()
    }
}

fn of_git(mut folder: Folder, words: &[Word]) -> Option<Discard> {
    let mut words = words.iter();
    let verb = loop {
        match words.next()?.as_deref()? {
            "-C" | "--work-tree" => folder.enter(words.next()?),
            "-c" | "--git-dir" | "--namespace" => drop(words.next()),
            word if word.starts_with('-') => {
                word.strip_prefix("--work-tree=").inspect(|it| folder.enter(&Some(it.to_string())));
            }
            verb => break verb,
        }
    };
    let valued = match verb {
        "checkout" => "-b -B --orphan",
        "clean" => "-e --exclude",
        "restore" => "-s --source",
        "stash" => "-m --message",
        "switch" => "-c -C --create --force-create",
        _ => "",
    };
    let it = Arguments::of(words, valued);
    let (takes, paths, narrower) = match verb {
        _ if it.has("-h --help") => return None,
        "checkout" => checkout(&it)?,
        "clean" if !it.has("-n --dry-run -X") => {
            let paths = it.all_paths();
            (
                Changes::UNTRACKED,
                if paths.is_empty() { vec![Some(".".into())] } else { paths },
                "git clean -f",
            )
        }
        "reset" if it.has("--hard") => (Changes::tracked(true), Vec::new(), RESTORE_ALL),
        "restore"
            if !it.all_paths().is_empty()
                && (it.has("-W --worktree") || !it.has("-S --staged")) =>
        {
            (Changes::tracked(it.has("-S --staged -s --source")), it.all_paths(), "git restore")
        }
        "stash" => stash(&it)?,
        "switch" if it.has("-f --force --discard-changes") => {
            (Changes::tracked(true), Vec::new(), RESTORE_ALL)
        }
        _ => return None,
    };
    let known: Option<Vec<String>> = paths.into_iter().collect();
    let known = known.filter(|paths| folder.is_exact && !paths.is_empty());
    Some(Discard {
        may_be_branch: verb == "checkout"
            && it.paths.is_none()
            && known.as_ref().is_some_and(|it| it.len() == 1),
        enters_new_folders: verb != "clean" || it.has("-d") || !it.all_paths().is_empty(),
        paths: known.unwrap_or_else(|| vec![EVERYTHING.into()]),
        folder: folder.path,
        takes,
        narrower,
    })
}

/// The changes that are taken, from which paths (all, if none is named), and the narrower command.
type Effect = (Changes, Vec<Word>, &'static str);

const RESTORE_ALL: &str = "git restore --staged --worktree";

fn checkout(it: &Arguments) -> Option<Effect> {
    let is_forced = it.has("-f --force");
    let after_dashes = it.paths.clone().filter(|paths| !paths.is_empty());
    let (from_commit, paths) = match (after_dashes, &it.operands[..]) {
        (Some(paths), before) => (!before.is_empty(), paths),
        _ if it.has("--pathspec-from-file") => (true, Vec::new()),
        (None, [] | [_]) if is_forced => (true, Vec::new()),
        _ if it.has("-b -B --orphan -d --detach -t --track") || it.paths.is_some() => return None,
        // One word that is computed is most often a branch.
        (None, [] | [None]) => return None,
        (None, [None, paths @ ..]) => (true, paths.to_vec()),
        // If the first is a commit, it names no file.
        (None, paths) => (paths.len() > 1, paths.to_vec()),
    };
    Some((
        Changes::tracked(from_commit),
        paths,
        if from_commit { RESTORE_ALL } else { "git restore" },
    ))
}

fn stash(it: &Arguments) -> Option<Effect> {
    let paths = match it.operands.first().map(Option::as_deref) {
        None => it.all_paths(),
        Some(Some("push")) => it.all_paths().split_off(1),
        Some(Some("save")) => Vec::new(),
        _ => return None,
    };
    let takes = Changes {
        staged: !it.has("-k --keep-index"),
        unstaged: !it.has("-S --staged"),
        untracked: it.has("-u --include-untracked -a --all"),
    };
    Some((takes, paths, if takes.untracked { "git stash push -u" } else { "git stash push" }))
}
