//! From a `[[notify]]` table to its notifier.

use hailer_core::config::NotifierConfig;
use hailer_core::text::{list, quoted};
use hailer_core::{Config, Refusal, refusal};
use hailer_host::home::{Home, user_home};
use sha2::{Digest, Sha256};
use ureq::tls::TlsConfig;

use crate::{Notifier, command, http, ntfy, pushover, sip, telegram, webhook};

pub(crate) struct Kind {
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub open: fn(&Entry) -> Result<Box<dyn Notifier>, Refusal>,
}

const KINDS: &[Kind] =
    &[ntfy::KIND, telegram::KIND, pushover::KIND, webhook::KIND, command::KIND, sip::KIND];

const LONGEST_FILE: u64 = 1 << 20;

/// One table, and what its notifier may need besides.
pub struct Entry<'a> {
    pub home: &'a Home,
    pub config: &'a Config,
    pub table: &'a NotifierConfig,
}

impl Entry<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.table.get(key)
    }

    pub fn need(&self, key: &str) -> Result<&str, Refusal> {
        self.get(key).ok_or_else(|| refusal!(BadConfig, "'{key}' is missing"))
    }

    /// The value of `key`, or else the text of the file that `KEY_file` names.
    pub fn secret(&self, key: &str) -> Result<Option<String>, Refusal> {
        let text = match (self.get(key), self.get(&format!("{key}_file"))) {
            (Some(text), _) => text.to_owned(),
            (None, None) => return Ok(None),
            (None, Some(path)) => self.read(&format!("{key}_file"), path)?.trim().into(),
        };
        match text.bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Ok(Some(text)),
            false => Err(refusal!(BadConfig, "'{key}' must be one word of ASCII")),
        }
    }

    /// Whom to trust. That is a key and no variable, since the daemon inherits none.
    pub(crate) fn tls(&self) -> Result<TlsConfig, Refusal> {
        let Some(path) = self.get("ca_file") else { return Ok(TlsConfig::default()) };
        let tls = http::trusting(self.read("ca_file", path)?.as_bytes());
        tls.ok_or_else(|| refusal!(BadConfig, "its ca_file holds no certificate in PEM"))
    }

    /// The file at `path`, which is the value of `key` and counts from the config's folder.
    fn read(&self, key: &str, path: &str) -> Result<String, Refusal> {
        let file = match (path.strip_prefix("~/"), user_home()) {
            (Some(rest), Ok(home)) => home.join(rest),
            _ => self.home.config_file().with_file_name("").join(path),
        };
        // A device or a FIFO may never end, and would hold up every push.
        if file.metadata().is_ok_and(|it| !it.is_file() || it.len() > LONGEST_FILE) {
            return Err(refusal!(BadConfig, "its {key} must be a plain file of at most 1 MiB"));
        }
        std::fs::read_to_string(file)
            .map_err(|error| refusal!(BadConfig, "cannot read its {key}: {error}"))
    }
}

/// A place in the order of notifiers.
pub struct Slot {
    pub label: String,
    /// Stays the same for as long as its table does, and gives nothing of it away.
    pub key: String,
    /// The human has agreed that an answer by it may allow a tool to run.
    pub may_allow: bool,
    /// The error says what is wrong with its table.
    pub notifier: Result<Box<dyn Notifier>, Refusal>,
}

/// A value that is not text comes with any comment that follows it.
fn may_allow(table: &NotifierConfig) -> Option<bool> {
    table.get("allow").map_or(Some(false), |value| value.split('#').next()?.trim().parse().ok())
}

pub fn open(entry: &Entry) -> Slot {
    let table = entry.table;
    let kind = KINDS.iter().find(|kind| kind.name == table.kind).ok_or_else(|| {
        let known = list(KINDS.iter().map(|kind| kind.name));
        refusal!(BadConfig, "'kind' is {}, and must be one of: {known}", quoted(&table.kind))
    });
    let notifier = kind.and_then(|kind| {
        match table.fields.keys().find(|key| !kind.keys.contains(&key.as_str())) {
            Some(key) => Err(refusal!(
                BadConfig,
                "{} is none of its keys ({})",
                quoted(key),
                list(kind.keys)
            )),
            None if may_allow(table).is_none() => {
                Err(refusal!(BadConfig, "'allow' must be true or false"))
            }
            None => (kind.open)(entry),
        }
    });
    let hash = Sha256::digest(format!("{} {:?}", table.kind, table.fields));
    Slot {
        label: match &notifier {
            Ok(notifier) => notifier.label(),
            Err(_) => format!("the notifier on line {} of config.toml", table.line),
        },
        key: hailer_core::text::hex(&hash[..6]),
        may_allow: may_allow(table) == Some(true),
        notifier,
    }
}
