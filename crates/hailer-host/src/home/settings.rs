//! Reading `config.toml`, and the copy of its last good text that stands in while it cannot be used.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use hailer_core::config::{self, Loaded};
use hailer_core::{Config, Refusal, refusal};

use super::Home;

/// An editor empties the file or moves it away, then writes. It gets this long before the file is believed.
const SAVING: Duration = Duration::from_millis(250);
/// A file that only lacks its end replaces the last good copy once it is this old.
const SAVED: Duration = Duration::from_secs(5);

impl Home {
    fn good_config_file(&self) -> PathBuf {
        self.root.join("config.good.toml")
    }

    /// A file that is not there reads as empty. A link to one that is not there is an error.
    fn read_config(&self) -> io::Result<Vec<u8>> {
        let path = &self.config_file;
        match fs::metadata(path) {
            Ok(file) if file.is_file() || path.canonicalize()?.as_os_str() == "/dev/null" => {
                fs::read(path)
            }
            Ok(_) => Err(io::Error::other("it is not a file")),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                    && !path.is_symlink() =>
            {
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }

    /// What is left of `time` since the file was written, if `text` is only the start of `good`.
    fn may_be_half_saved(&self, text: &[u8], good: &str, time: Duration) -> Option<Duration> {
        if text.len() >= good.len() || !good.as_bytes().starts_with(text) {
            return None;
        }
        let changed = self.config_file.ancestors().find_map(|path| path.metadata().ok())?;
        time.checked_sub(changed.modified().ok()?.elapsed().ok()?)
    }

    /// The settings in force. Whatever a faulty file does not clearly set stays as it last was.
    pub fn load_config(&self) -> Loaded {
        let good = fs::read_to_string(self.good_config_file()).ok();
        let mut read = self.read_config();
        if let (Ok(text), Some(good)) = (&read, &good)
            && let Some(left) = self.may_be_half_saved(text, good, SAVING)
        {
            std::thread::sleep(left);
            read = self.read_config();
        }
        let name = self.config_file.display().to_string();
        let text = read.as_deref().map(String::from_utf8_lossy).unwrap_or_default();
        let earlier = good.filter(|good| *good != text).map(|it| config::parse(&it, &name).config);
        let bad = |what: String, fix: &str| Some(refusal!(BadConfig, "{what}").hint(fix));
        let unusable = match &read {
            Err(error) => bad(format!("cannot read {name}: {error}"), "make it a readable file"),
            Ok(bytes) if str::from_utf8(bytes).is_err() => {
                bad(format!("{name} is not in UTF-8"), "save it again as UTF-8")
            }
            Ok(_) if text.is_empty() && earlier.as_ref().is_some_and(Config::guards_anything) => {
                let copy = self.good_config_file();
                let fix = format!("copy {} there, or delete that for the defaults", copy.display());
                bad(format!("{name} is missing or empty"), &fix)
            }
            Ok(_) => None,
        };
        let mut loaded = config::parse(&text, &name);
        if let Some(earlier) = earlier {
            let notifiers = earlier.notifiers.clone();
            if unusable.is_some() || !loaded.faults.is_empty() {
                loaded = config::parse_over(earlier, &text, &name);
            }
            loaded.config.earlier_notifiers = notifiers;
        }
        if let Some(fault) = unusable {
            loaded.faults = vec![fault];
        }
        loaded
    }

    /// Makes the file the last good copy, if it has changed, has no fault, and `works` agrees.
    pub fn keep_good_config(&self, works: impl FnOnce(&Config) -> bool) {
        let copy = self.good_config_file();
        let (Ok(Ok(text)), good) = (
            self.read_config().map(String::from_utf8),
            fs::read_to_string(&copy).unwrap_or_default(),
        ) else {
            return;
        };
        let is_lost = || text.is_empty() && config::parse(&good, "").config.guards_anything();
        if text == good
            || is_lost()
            || self.may_be_half_saved(text.as_bytes(), &good, SAVED).is_some()
        {
            return;
        }
        let loaded = config::parse(&text, "");
        if loaded.faults.is_empty() && self.mail_dir().exists() && works(&loaded.config) {
            // A sandbox cannot write here, and the daemon then does.
            self.write_file(&copy, text.as_bytes()).ok();
        }
    }

    /// For a change that took something out on purpose, which must not come back from the copy.
    pub fn forget_good_config(&self) -> Result<(), Refusal> {
        self.remove_file(&self.good_config_file()).map(drop)
    }
}
