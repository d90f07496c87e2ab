//! What a client goes by to find its files: its variables, its user's home and the folder that it starts in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Variables<'a> {
    /// With none, this process's own.
    given: Option<&'a BTreeMap<String, String>>,
    cwd: &'a Path,
}

impl<'a> Variables<'a> {
    /// For a client that this process's shell would start.
    pub fn own() -> Self {
        Self::own_in(Path::new(""))
    }

    /// The same, had it been started in `cwd`.
    pub fn own_in(cwd: &'a Path) -> Self {
        Self { given: None, cwd }
    }

    pub fn of(env: &'a BTreeMap<String, String>, cwd: &'a Path) -> Self {
        Self { given: Some(env), cwd }
    }

    /// Every client takes an empty variable for one that is not set.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let value = match self.given {
            Some(env) => env.get(name).map(OsString::from),
            None => std::env::var_os(name),
        };
        value.filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        let words = ["1", "true", "yes", "on"];
        self.get(name)
            .is_some_and(|value| words.iter().any(|word| value.eq_ignore_ascii_case(word)))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.resolve(self.get(name)?)
    }

    /// The same, for a client that expands `~`.
    pub fn path_from_home(&self, name: &str) -> Option<PathBuf> {
        match Path::new(&self.get(name)?).strip_prefix("~") {
            Ok(rest) => Some(self.home().join(rest)),
            Err(_) => self.path(name),
        }
    }

    /// A relative path starts where the client does.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        std::path::absolute(self.cwd.join(path)).ok()
    }

    pub fn home(&self) -> PathBuf {
        self.path("HOME").or_else(|| crate::home::user_home().ok()).unwrap_or_default()
    }
}
