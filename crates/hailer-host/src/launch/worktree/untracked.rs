//! What a worktree holds besides the files that git tracks. The disk is read, as git lists neither a
//! repository inside a tracked folder nor what lies in the folder of a submodule that is not checked out.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use hailer_core::text::quoted;

use super::kept;
use crate::git::git_with;

/// How a `CACHEDIR.TAG` begins, by which cargo, uv, pytest and others mark a folder that they can fill again.
const CACHE_TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
/// What npm, pnpm and yarn leave in a `node_modules` that they installed.
const INSTALLED: [&str; 4] =
    [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/// Each path is a whole file, link or folder. No link is followed.
#[derive(Debug, Default)]
pub(super) struct Untracked {
    root: PathBuf,
    /// These cannot be made again.
    pub files: Vec<PathBuf>,
    pub caches: Vec<PathBuf>,
    /// The worktree, and each submodule that is checked out in it.
    pub checkouts: Vec<PathBuf>,
}

/// What one checkout tracks, by whole paths.
#[derive(Default)]
struct Tracked {
    files: HashSet<PathBuf>,
    folders: HashSet<PathBuf>,
    submodules: HashSet<PathBuf>,
}

/// As git's listing reads, so that a name which is not UTF-8 is found in it.
fn as_listed(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

impl Tracked {
    fn of(checkout: &Path) -> Result<Self, Refusal> {
        let mut tracked = Self::default();
        for entry in git_with(checkout, &["ls-files", "--stage", "-z"], None)?.split('\0') {
            let Some((mode, name)) = entry.split_once('\t') else { continue };
            let path = as_listed(&checkout.join(name));
            tracked.folders.extend(path.ancestors().skip(1).map(Path::to_owned));
            let is_submodule = mode.starts_with("160000");
            if is_submodule { &mut tracked.submodules } else { &mut tracked.files }.insert(path);
        }
        Ok(tracked)
    }
}

fn is_cache(folder: &Path) -> bool {
    let (tag, mut start) = (folder.join("CACHEDIR.TAG"), [0; CACHE_TAG.len()]);
    let read =
        tag.is_file() && fs::File::open(tag).and_then(|mut it| it.read_exact(&mut start)).is_ok();
    let is_installed = folder.ends_with("node_modules")
        && folder.with_file_name("package.json").is_file()
        && INSTALLED.iter().any(|mark| folder.join(mark).exists());
    (read && start == CACHE_TAG) || is_installed || folder.ends_with("__pycache__")
}

/// What lies in an untracked folder, at any depth.
#[derive(Default)]
struct Contents {
    files: bool,
    repository: bool,
}

impl Untracked {
    /// Refuses a worktree that holds something which would be harmed by a move.
    pub fn of(root: &Path) -> Result<Self, Refusal> {
        let mut found = Self { root: root.to_owned(), ..Self::default() };
        found.add_checkout(root)?;
        Ok(found)
    }

    /// The path from the worktree's top, for people.
    pub fn short(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn add_checkout(&mut self, checkout: &Path) -> Result<(), Refusal> {
        self.checkouts.push(checkout.to_owned());
        self.add_folder(checkout, &Tracked::of(checkout)?, true)
    }

    fn add_folder(&mut self, folder: &Path, tracked: &Tracked, top: bool) -> Result<(), Refusal> {
        for (path, is_folder) in self.entries(folder)? {
            let listed = as_listed(&path);
            let is_git = path.ends_with(".git");
            if (top && is_git) || (!is_folder && tracked.files.contains(&listed)) {
                continue;
            }
            if is_folder && tracked.folders.contains(&listed) {
                self.add_folder(&path, tracked, false)?;
            } else if is_folder
                && tracked.submodules.contains(&listed)
                && path.join(".git").is_file()
            {
                self.add_checkout(&path)?;
            } else {
                let mut contents = Contents::default();
                self.look_into(&path, is_folder, &mut contents)?;
                if is_folder && !contents.repository && is_cache(&path) {
                    self.caches.push(path);
                } else if contents.files {
                    self.files.push(path);
                }
            }
        }
        Ok(())
    }

    fn look_into(&self, path: &Path, is_folder: bool, seen: &mut Contents) -> Result<(), Refusal> {
        if path.ends_with(".git") {
            (seen.files, seen.repository) = (true, true);
            // A worktree and its repository know each other by their paths.
            let link = (!is_folder).then(|| fs::read_to_string(path).ok()).flatten();
            let own = link.as_deref().and_then(|it| it.trim().strip_prefix("gitdir: "));
            let is_worktree =
                own.is_some_and(|it| path.with_file_name(it).join("commondir").exists());
            let name = quoted(&self.short(path.parent().unwrap_or(path)));
            return match (is_worktree, path.join("worktrees").is_dir()) {
                (true, _) => Err(kept(format!("it holds another worktree, {name}"))),
                (_, true) => Err(kept(format!("it holds a repository with worktrees, {name}"))),
                _ => Ok(()),
            };
        }
        if !is_folder {
            seen.files = true;
            return Ok(());
        }
        let entries = self.entries(path)?;
        entries.iter().try_for_each(|(path, is_folder)| self.look_into(path, *is_folder, seen))
    }

    /// Each entry in order, and whether it is a folder.
    fn entries(&self, folder: &Path) -> Result<Vec<(PathBuf, bool)>, Refusal> {
        let name = || quoted(&self.short(folder));
        let unread = |error: io::Error| kept(format!("{} cannot be read: {error}", name()));
        let device = |path: &Path| path.metadata().map(|it| it.dev()).map_err(unread);
        if device(folder)? != device(&self.root)? {
            return Err(kept(format!("another file system is mounted on {}", name())));
        }
        let describe = |entry: io::Result<fs::DirEntry>| {
            entry.and_then(|entry| Ok((entry.path(), entry.file_type()?.is_dir())))
        };
        let listed = fs::read_dir(folder).and_then(|entries| entries.map(describe).collect());
        let mut entries: Vec<_> = listed.map_err(unread)?;
        entries.sort();
        Ok(entries)
    }

    /// Moves the files into a new folder, each to the place that it had in the worktree.
    pub fn move_to(&self, folder: &Path) -> io::Result<()> {
        fs::DirBuilder::new().mode(0o700).create(folder)?;
        self.files.iter().try_for_each(|file| {
            let target = folder.join(file.strip_prefix(&self.root).map_err(io::Error::other)?);
            fs::create_dir_all(target.parent().unwrap_or(folder))?;
            fs::rename(file, target)
        })
    }
}
