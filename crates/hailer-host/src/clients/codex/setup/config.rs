//! Codex's `config.toml`, edited so that the user's comments, order and spelling stay.

use std::path::{Path, PathBuf};

use similar::{Algorithm, capture_diff_slices};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use crate::setup::{BOM, Backups, Change, SetupError, read_text};

/// A key within a top-level table.
pub type Place = [&'static str; 2];

pub const GRANTS: Place = ["sandbox_workspace_write", "writable_roots"];
pub const TITLE: Place = ["tui", "terminal_title"];

pub struct ConfigFile {
    path: PathBuf,
    before: Option<String>,
    document: DocumentMut,
    /// The document as it printed before any edit.
    untouched: String,
}

impl ConfigFile {
    pub fn read(folder: &Path) -> Result<Self, SetupError> {
        let path = folder.join("config.toml");
        Self::parse(&path, read_text(&path)?)
    }

    fn parse(path: &Path, before: Option<String>) -> Result<Self, SetupError> {
        let text = before.as_deref().unwrap_or("");
        let document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            let start = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
            let (line, problem) = (start.matches('\n').count() + 1, error.message().to_owned());
            SetupError::BrokenToml { path: path.to_owned(), line, problem }
        })?;
        Ok(Self { path: path.to_owned(), before, untouched: document.to_string(), document })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    pub fn table_mut(&mut self, keys: &[&str]) -> Option<&mut dyn TableLike> {
        let root: &mut dyn TableLike = self.document.as_table_mut();
        keys.iter().try_fold(root, |table, key| table.get_mut(key)?.as_table_like_mut())
    }

    pub fn list(&self, place: Place) -> Option<Vec<String>> {
        let items = self.get(&place)?.as_array()?;
        Some(items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect())
    }

    fn holds(&self, place: Place, item: &str) -> bool {
        self.list(place).is_some_and(|list| list.iter().any(|it| it == item))
    }

    /// Appends those of `items` that the list lacks, and says whether there were any.
    pub fn add(&mut self, place @ [table, key]: Place, items: &[&str]) -> Result<bool, SetupError> {
        let missing: Vec<_> = items.iter().filter(|item| !self.holds(place, item)).collect();
        let text = self.before.as_deref().unwrap_or("");
        let line =
            [key, table].iter().find_map(|word| text.lines().position(|it| it.contains(word)));
        let wrong = SetupError::WrongType {
            path: self.path.clone(),
            line: line.unwrap_or(0) + 1,
            what: format!("`{table}.{key}`"),
            expected: "an array",
        };
        let table = self.document.entry(table).or_insert(Item::Table(Table::new()));
        let list = table.as_table_like_mut().map(|it| it.entry(key).or_insert(Array::new().into()));
        let list = list.and_then(Item::as_array_mut).ok_or(wrong)?;
        for item in &missing {
            list.push(**item);
        }
        Ok(!missing.is_empty())
    }

    /// The newest backup whose list lacks `item`: the file as it was before setup added that.
    pub fn without(&self, place: Place, item: &str, backups: &Backups) -> Option<Self> {
        let texts = backups.history(&self.path);
        texts
            .filter_map(|it| Self::parse(&self.path, Some(it)).ok())
            .find(|it| !it.holds(place, item))
    }

    /// Removes `items`, then the list and its table if setup made them and they are now empty.
    pub fn withdraw(&mut self, place: Place, items: &[&str], backups: &Backups) -> bool {
        let Some(present) = items.iter().find(|item| self.holds(place, item)) else {
            return false;
        };
        let original = self.without(place, present, backups);
        if let Some(table) = self.table_mut(&place[..1])
            && let Some(list) = table.get_mut(place[1]).and_then(Item::as_array_mut)
        {
            list.retain(|item| !item.as_str().is_some_and(|item| items.contains(&item)));
        }
        self.prune(&place, original.as_ref());
        true
    }

    /// Drops the list or table at `keys`, and those around it, while they are empty and not `original`'s.
    pub fn prune(&mut self, keys: &[&str], original: Option<&Self>) {
        let empty = self.get(keys).is_some_and(|item| {
            item.as_array().is_some_and(Array::is_empty)
                || item.as_table_like().is_some_and(|table| table.iter().next().is_none())
        });
        if empty
            && original.is_none_or(|original| original.get(keys).is_none())
            && let Some((key, outer)) = keys.split_last()
            && let Some(table) = self.table_mut(outer)
        {
            table.remove(key);
            self.prune(outer, original);
        }
    }

    pub fn into_change(self, summary: &str, backups: &Backups) -> Option<Change> {
        let text = self.document.to_string();
        if text == self.untouched {
            return None;
        }
        let was_empty = || backups.history(&self.path).any(|earlier| earlier.is_empty());
        let stays = !text.is_empty() || self.path.is_symlink() || was_empty();
        let after = stays.then(|| saved_like(self.before.as_deref().unwrap_or(""), &text));
        let change = Change::new(&self.path, self.before, after, summary)?;
        Some(if change.after.is_some() { change.backed_up(backups) } else { change })
    }
}

/// `text` with what the TOML editor forgets of `before`: its byte order mark, the end of each line,
/// and the lack of a last one. A new line ends as the one above it does.
fn saved_like(before: &str, text: &str) -> String {
    let (mark, before) = before.strip_prefix(BOM).map_or(("", before), |rest| (BOM, rest));
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), text.lines().collect());
    let ends = before.split_inclusive('\n').zip(&old).map(|(whole, line)| &whole[line.len()..]);
    let old_ends: Vec<_> = ends.filter(|end| !end.is_empty()).collect();
    let mut ends = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let mut kept = old_ends.iter().take(step.old_range().end).skip(step.old_range().start);
        for _ in step.new_range() {
            ends.push(*kept.next().or(ends.last()).or(old_ends.first()).unwrap_or(&"\n"));
        }
    }
    if let Some(last) = ends.last_mut().filter(|_| old_ends.len() < old.len()) {
        *last = "";
    }
    let lines = new.into_iter().zip(ends).flat_map(|(line, end)| [line, end]);
    [mark].into_iter().chain(lines).collect()
}
