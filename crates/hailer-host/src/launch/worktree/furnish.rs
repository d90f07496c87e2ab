//! Giving a new worktree the files that git leaves out and its agent needs.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use hailer_core::{Refusal, refusal};

use super::Worktree;
use crate::git::git_with;
use crate::project;
use crate::registry::ADAPTERS;

/// Its lines are patterns, as in `.gitignore`.
const LIST: &str = ".worktreeinclude";

/// The ignored files of a checkout that its list names.
fn listed(checkout: &Path) -> Result<Vec<String>, Refusal> {
    let unread = |error: io::Error| refusal!(BadFile, "{error}");
    let bytes = match fs::read(checkout.join(LIST)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.map_err(unread)?,
    };
    let patterns = tempfile::NamedTempFile::new().map_err(unread)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace('\r', "\n");
    fs::write(&patterns, text).map_err(unread)?;
    let others = |words: &[&str]| {
        git_with(checkout, &[&["ls-files", "-z", "--others", "--ignored"], words].concat(), None)
    };
    let named = others(&[&format!("--exclude-from={}", patterns.path().display())])?;
    let ignored = others(&["--exclude-standard"])?;
    let ignored: HashSet<_> = ignored.split_terminator('\0').collect();
    // A name that ends in a slash is another repository.
    Ok(named
        .split_terminator('\0')
        .filter(|it| ignored.contains(it) && !it.ends_with('/'))
        .map(str::to_owned)
        .collect())
}

/// False if the worktree has such a file already. A link stays a link.
fn copy(from: &Path, to: &Path) -> io::Result<bool> {
    if to.symlink_metadata().is_ok() {
        return Ok(false);
    }
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to).map(|()| true),
        Err(_) => fs::copy(from, to).map(|_| true),
    }
}

/// Copies a file of hailer's own, which is then no change to commit.
fn copy_ignored(from: &Path, to: &Path) -> io::Result<()> {
    let (list, name) = (to.with_file_name(".gitignore"), to.file_name().unwrap_or_default());
    if copy(from, to)? && !list.exists() {
        fs::write(list, format!("/.gitignore\n/{}\n", name.display()))?;
    }
    Ok(())
}

impl Worktree {
    /// Copies from the checkout that holds `folder`. Returns a warning if something is missing.
    pub fn furnish(&self, folder: &Path) -> Option<String> {
        let checkout = project::checkout(folder);
        let files = match listed(&checkout) {
            Ok(files) => files,
            Err(why) => return Some(format!("nothing of {LIST} was copied: {why}")),
        };
        let wanted = files.iter().map(|file| {
            (file.as_str(), copy(&checkout.join(file), &self.path.join(file)).map(drop))
        });
        let own = ADAPTERS
            .iter()
            .flat_map(|it| it.files_for_worktree())
            .filter(|file| checkout.join(file).is_file());
        let own =
            own.map(|&file| (file, copy_ignored(&checkout.join(file), &self.path.join(file))));
        let failed: Vec<_> = wanted
            .chain(own)
            .filter_map(|(file, copied)| Some(format!("{file:?} ({})", copied.err()?)))
            .collect();
        (!failed.is_empty()).then(|| format!("its worktree lacks {}", super::some_of(&failed)))
    }
}
