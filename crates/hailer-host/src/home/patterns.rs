//! The user's screen patterns. They lie beside the config, where no sandboxed command can write.

use std::io::{ErrorKind, Read};

use hailer_core::refusal;
use hailer_core::watch::patterns::Patterns;

use super::Home;

const LARGEST: u64 = 64 << 10;

impl Home {
    /// The built-in patterns, with as many of the user's as can be used.
    pub fn load_patterns(&self) -> Patterns {
        self.users_patterns().after_built_in()
    }

    pub fn users_patterns(&self) -> Patterns {
        let (path, mut text) = (self.config_file.with_file_name("patterns.toml"), String::new());
        let read = std::fs::File::open(&path)
            .and_then(|file| file.take(LARGEST + 1).read_to_string(&mut text));
        let why = match read {
            Ok(size) if size as u64 > LARGEST => "it is over 64 KiB".to_owned(),
            Err(error) if error.kind() != ErrorKind::NotFound => error.to_string(),
            _ => return Patterns::of_user(&text, &path.display().to_string()),
        };
        let mut patterns = Patterns::default();
        let fault = refusal!(BadPattern, "cannot read {}: {why}", path.display());
        patterns.faults.push(fault.hint("make it a small file in UTF-8, or remove it"));
        patterns
    }
}
