//! Small private files beside `mail/`, for what the daemon trusts, and changes to the config file.

use hailer_core::config::Change;
use std::io::ErrorKind;
use std::path::PathBuf;

use hailer_core::config::NotifierConfig;
use hailer_core::{Refusal, refusal};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::{Home, fault, make_folder};

impl Home {
    fn named_note(&self, name: &str) -> PathBuf {
        self.root.join(format!("{name}.json"))
    }

    /// `None` if it is missing or damaged.
    pub fn read_note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.read_json(&self.named_note(name))
    }

    /// A note of entries that each stand alone, less those that are damaged.
    pub fn read_entries<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        self.read_json_entries(&self.named_note(name)).unwrap_or_default()
    }

    pub fn write_note(&self, name: &str, note: &impl Serialize) -> Result<(), Refusal> {
        self.write_json(&self.named_note(name), note)
    }

    /// Reads a note and removes it. Of several who try, one gets it.
    pub fn take_note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.read_note(name).filter(|_| self.remove_file(&self.named_note(name)).unwrap_or(false))
    }

    pub fn remove_note(&self, name: &str) -> Result<(), Refusal> {
        self.remove_file(&self.named_note(name)).map(drop)
    }

    /// Changes `config.toml`, keeping its comments. It may hold secrets after that, so it is made private.
    fn edit_config(&self, edit: impl FnOnce(&mut DocumentMut)) -> Result<(), Refusal> {
        let path = self.config_file.canonicalize().unwrap_or_else(|_| self.config_file.clone());
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| fault("read", &path, &error))?,
        };
        let mut document = text.parse::<DocumentMut>().map_err(|_| {
            refusal!(BadConfig, "{} is not valid TOML", path.display())
                .hint("`hailer config` names the line")
        })?;
        edit(&mut document);
        make_folder(path.parent().unwrap_or(&path))
            .map_err(|error| fault("write", &path, &error))?;
        self.syncing(true).write_file(&path, document.to_string().as_bytes())
    }

    pub fn change_config(&self, changes: &[Change]) -> Result<(), Refusal> {
        self.edit_config(|document| changes.iter().for_each(|change| change.apply(document)))
    }

    pub fn add_notifier(&self, notifier: &NotifierConfig) -> Result<(), Refusal> {
        let fields = notifier.fields.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let table: Table = [("kind", notifier.kind.as_str())].into_iter().chain(fields).collect();
        self.edit_config(|document| {
            let all = document.entry("notify").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
            all.as_array_of_tables_mut().into_iter().for_each(|all| all.push(table.clone()));
        })
    }

    /// `place` counts from 0.
    pub fn remove_notifier(&self, place: usize) -> Result<(), Refusal> {
        self.edit_config(|document| {
            let all = document.get_mut("notify").and_then(Item::as_array_of_tables_mut);
            if let Some(all) = all.filter(|all| place < all.len()) {
                all.remove(place);
            }
        })
    }
}
