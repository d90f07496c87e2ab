//! The changes that setup would make, as a value that can be shown before it is applied.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;

use super::{Backups, Contested, SetupError, backup, disk};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    /// Empty when everything is as it should be.
    pub changes: Vec<Change>,
    /// Changes to setup's own records, which wait until the rest is done.
    #[serde(skip)]
    pub last: Vec<Change>,
    /// What the user should know besides.
    pub notes: Vec<String>,
    /// What the user would gain by agreeing to a client's experimental features, and at what price.
    #[serde(skip)]
    pub experimental_offer: Option<&'static str>,
    /// The settings hold hooks of agent-chat, which stay.
    pub has_agent_chat: bool,
}

/// One file, created, edited or deleted. Its whole text is not serialized, as it may hold keys.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub path: PathBuf,
    /// `None` if the file does not exist.
    #[serde(skip)]
    pub before: Option<String>,
    /// `None` if the file is to be deleted.
    #[serde(skip)]
    pub after: Option<String>,
    /// One line, without the path.
    pub summary: String,
    /// A unified diff.
    pub diff: String,
    /// Where the present text will be kept.
    pub backup: Option<PathBuf>,
    #[serde(skip)]
    tidy_below: Option<PathBuf>,
    #[serde(skip)]
    contested: Option<Contested>,
}

impl Change {
    /// The change from `before` to `after`, or `None` if they are the same.
    pub fn new(
        path: &Path,
        before: Option<String>,
        after: Option<String>,
        summary: impl Into<String>,
    ) -> Option<Self> {
        if before == after {
            return None;
        }
        let name = path.display().to_string();
        let label = |text: &Option<String>| if text.is_some() { &name } else { "/dev/null" };
        let (old, new) = (before.as_deref().unwrap_or(""), after.as_deref().unwrap_or(""));
        let diff = TextDiff::from_lines(old, new)
            .unified_diff()
            .context_radius(2)
            .header(label(&before), label(&after))
            .to_string();
        let (path, summary) = (path.to_owned(), summary.into());
        Some(Self {
            path,
            before,
            after,
            summary,
            diff,
            backup: None,
            tidy_below: None,
            contested: None,
        })
    }

    /// Keeps the present text, if there is one, among `backups`.
    pub fn backed_up(mut self, backups: &Backups) -> Self {
        self.backup = self.before.as_ref().map(|text| backups.place_for(&self.path, text));
        self
    }

    /// If the file is deleted, so are the folders below `root` that this leaves empty.
    pub fn tidying_below(mut self, root: &Path) -> Self {
        self.tidy_below = Some(root.to_owned());
        self
    }

    /// Makes it that edit of a file which others rewrite. Its diff shows the entry alone, as keys lie beside it.
    pub fn contested(mut self, edit: Contested, before: Option<&Value>) -> Self {
        let text = |entry: Option<&Value>| entry.map(|entry| format!("{entry:#}\n"));
        let name = format!("{} at {}", self.path.display(), edit.pointer);
        let entry = Self::new(Path::new(&name), text(before), text(edit.entry.as_ref()), "");
        self.diff = entry.map(|entry| entry.diff).unwrap_or_default();
        self.contested = Some(edit);
        self
    }

    /// The file to write, once it is known to be as planned and writable.
    fn checked_target(&self) -> Result<PathBuf, SetupError> {
        if self.contested.is_none() && disk::read_text(&self.path)? != self.before {
            return Err(SetupError::ChangedMeanwhile { path: self.path.clone() });
        }
        let target = disk::target(&self.path)?;
        disk::check_writable(&target)?;
        Ok(target)
    }

    fn write(&self, target: &Path) -> Result<(), SetupError> {
        if let Some(edit) = &self.contested {
            return edit.write(&self.path, target);
        }
        if let Some(text) = &self.after {
            return disk::replace(target, text).map_err(SetupError::io("write", target));
        }
        fs::remove_file(target).map_err(SetupError::io("delete", target))?;
        if let Some(root) = &self.tidy_below {
            disk::remove_empty_folders(&self.path, root);
        }
        Ok(())
    }
}

impl Plan {
    /// Makes the changes. Every file is checked and backed up before the first is written.
    pub fn apply(&self) -> Result<(), SetupError> {
        let targets: Vec<PathBuf> =
            self.changes.iter().map(Change::checked_target).collect::<Result<_, _>>()?;
        for change in &self.changes {
            if let (Some(path), Some(text)) = (&change.backup, &change.before) {
                backup::keep(path, text).map_err(SetupError::io("write the backup", path))?;
            }
        }
        self.changes.iter().zip(&targets).try_for_each(|(change, target)| change.write(target))?;
        self.last.iter().try_for_each(|change| change.write(&change.path))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn writing(path: &Path, text: &str) -> Plan {
        let change = Change::new(path, disk::read_text(path).unwrap(), Some(text.into()), "test");
        let backups = Backups::new(path.with_file_name("backups"));
        Plan { changes: Vec::from_iter(change.map(|c| c.backed_up(&backups))), ..Plan::default() }
    }

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_link_and_its_targets_mode_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        let (link, real) = (dir.path().join("link"), dir.path().join("real"));
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
        symlink("real", &link).unwrap();
        writing(&link, "new").apply().unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "new");
        assert_eq!(mode(&real), 0o640);
    }

    #[test]
    fn dangling_links_to_files_and_folders_get_their_targets() {
        let dir = tempfile::tempdir().unwrap();
        symlink("dotfiles/file", dir.path().join("file")).unwrap();
        symlink("dotfiles/folder", dir.path().join("folder")).unwrap();
        for name in ["file", "folder/inner"] {
            writing(&dir.path().join(name), "new").apply().unwrap();
            assert_eq!(fs::read_to_string(dir.path().join("dotfiles").join(name)).unwrap(), "new");
        }
    }

    #[test]
    fn every_earlier_text_keeps_a_private_backup() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("file");
        fs::write(&file, "one").unwrap();
        let first = writing(&file, "two");
        first.apply().unwrap();
        writing(&file, "three").apply().unwrap();
        writing(&file, "three").apply().unwrap();
        let backups = Backups::new(dir.path().join("backups"));
        assert_eq!(backups.history(&file).collect::<Vec<_>>(), ["two", "one"]);
        assert_eq!(mode(first.changes[0].backup.as_ref().unwrap()), 0o600);
    }

    #[test]
    fn a_file_changed_since_planning_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("file");
        let plan = writing(&file, "ours");
        fs::write(&file, "theirs").unwrap();
        assert!(matches!(plan.apply(), Err(SetupError::ChangedMeanwhile { .. })));
        assert_eq!(fs::read_to_string(&file).unwrap(), "theirs");
    }

    #[test]
    fn one_read_only_file_stops_the_whole_plan() {
        let dir = tempfile::tempdir().unwrap();
        let locked = dir.path().join("locked");
        fs::write(&locked, "old").unwrap();
        fs::set_permissions(&locked, PermissionsExt::from_mode(0o444)).unwrap();
        let mut plan = writing(&dir.path().join("other"), "new");
        plan.changes.extend(writing(&locked, "new").changes);
        assert!(matches!(plan.apply(), Err(SetupError::ReadOnly { path }) if path == locked));
        assert_eq!(dir.path().read_dir().unwrap().count(), 1);
    }
}
