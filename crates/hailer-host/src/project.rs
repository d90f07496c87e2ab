//! Which project a folder belongs to, found without running git.

use std::path::{Path, PathBuf};

fn is_top(folder: &&Path) -> bool {
    folder.join(".git/HEAD").exists() || folder.join(".git").is_file()
}

/// The top of the checkout that holds `folder`, or else the folder itself.
pub fn checkout(folder: &Path) -> PathBuf {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());

    folder.ancestors().find(is_top).unwrap_or(&folder).to_owned()
}

/// What all subfolders and worktrees of one repository share: the main checkout, or the bare repository.
pub fn root(folder: &Path) -> PathBuf {
    let top = checkout(folder);
    shared_repository(&top).unwrap_or(top)
}

/// The folder that a checkout's `.git` names, if that is a file.
fn linked_git_dir(top: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(top.join(".git")).ok()?;
    Some(top.join(link.strip_prefix("gitdir:")?.trim()))
}

fn shared_repository(worktree: &Path) -> Option<PathBuf> {
    let own = linked_git_dir(worktree)?;
    let shared = match std::fs::read_to_string(own.join("commondir")) {
        Ok(path) => own.join(path.trim()),
        Err(_) => own,
    };
    let shared = shared.canonicalize().ok()?;
    // A hidden repository, `.git` or `.bare`, stands for the folder that holds it.
    let hidden = shared.file_name()?.as_encoded_bytes().starts_with(b".");
    Some(if hidden { shared.parent()?.to_owned() } else { shared })
}

/// The branch that is checked out at `folder`, or the start of the commit if there is none.
pub fn branch(folder: &Path) -> Option<String> {
    let top = checkout(folder);
    let own = linked_git_dir(&top).unwrap_or_else(|| top.join(".git"));
    let head = Some(own.join("HEAD")).filter(|file| file.is_file())?;
    let head = std::fs::read_to_string(head).ok()?;
    let name = head
        .trim()
        .strip_prefix("ref: refs/heads/")
        .unwrap_or(hailer_core::text::prefix(head.trim(), 8));
    Some(hailer_core::text::excerpt(name, 60)).filter(|name| !name.is_empty())
}

/// The top of the checkout that holds a file, and the file's real path. The file need not exist. `None` outside git.
pub fn place_of(file: &Path) -> Option<(PathBuf, PathBuf)> {
    let real = file.ancestors().find_map(|known| {
        let (mut real, rest) = (known.canonicalize().ok()?, file.strip_prefix(known).ok()?);
        real.extend(rest);
        Some(real)
    })?;
    Some((real.ancestors().skip(1).find(is_top)?.to_owned(), real))
}

/// False if git has staged and committed nothing there since the file was written.
pub fn is_index_newer(top: &Path, file: &Path) -> bool {
    let index = linked_git_dir(top).unwrap_or_else(|| top.join(".git")).join("index");
    let written = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    written(&index) >= written(file)
}
