//! The folder of the link: this machine's keys, its pairings, and its broker. A sandbox cannot write here.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use hailer_core::link::LinkConfig;
use hailer_core::{Refusal, refusal};

use super::lock::Lock;
use super::signal::Topic;
use super::{Home, fault};

const LINK_CONFIG: &str = "links.json";

impl Home {
    pub fn link_file(&self, name: &str) -> PathBuf {
        self.root.join("link").join(name)
    }

    /// `None` if there is no such file.
    pub fn read_link_file(&self, name: &str) -> Result<Option<String>, Refusal> {
        let path = self.link_file(name);
        match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| fault("read", &path, &error)),
        }
    }

    /// Other machines rely on it, so it is flushed to disk whatever the settings say.
    pub fn write_link_file(&self, name: &str, text: &str) -> Result<(), Refusal> {
        self.syncing(true).write_file(&self.link_file(name), text.as_bytes())
    }

    /// The file's text, which `make` gives the first time.
    pub fn link_secret(
        &self,
        name: &str,
        make: impl FnOnce() -> Result<String, Refusal>,
    ) -> Result<String, Refusal> {
        let _lock = self.lock_links()?;
        match self.read_link_file(name)? {
            Some(text) => Ok(text),
            None => make().and_then(|text| self.write_link_file(name, &text).map(|()| text)),
        }
    }

    /// It is empty on a machine that was never linked.
    pub fn link_config(&self) -> Result<LinkConfig, Refusal> {
        let Some(text) = self.read_link_file(LINK_CONFIG)? else {
            return Ok(LinkConfig::default());
        };
        let path = self.link_file(LINK_CONFIG);
        self.sound_entries(&path, text.as_bytes()).map_err(|error| {
            refusal!(LinksDamaged, "{} is damaged at line {}", path.display(), error.line())
                .hint("mend it, or move it away and pair again")
        })
    }

    /// Makes all of the change or none of it, and tells the daemon.
    pub fn change_link_config<T>(
        &self,
        change: impl FnOnce(&mut LinkConfig) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let _lock = self.lock_links()?;
        let mut link_config = self.link_config()?;
        let result = change(&mut link_config)?;
        self.write_link_file(LINK_CONFIG, &format!("{:#}\n", serde_json::json!(link_config)))?;
        self.signal(Topic::Link);
        self.signal(Topic::Daemon);
        Ok(result)
    }

    fn lock_links(&self) -> Result<Lock, Refusal> {
        Lock::take(&self.link_file("lock"), Duration::from_secs(10))?.ok_or_else(|| {
            refusal!(LinksBusy, "another process is changing the links").hint("try again")
        })
    }
}
