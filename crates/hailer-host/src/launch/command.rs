//! A command that the user wrote out, in place of a client's usual one.

use std::path::Path;

use hailer_core::text::quoted;
use hailer_core::worker::launch::Flags;
use hailer_core::{Client, Refusal, refusal};

use super::{Environment, find_program};

#[derive(Debug, Clone)]
pub struct Custom {
    /// More words may follow these.
    pub words: Vec<String>,
    /// The client that it names, if any.
    pub client: Option<Client>,
    /// The options that it gives that client.
    pub flags: Flags,
    /// Its program is not the client, but may start one.
    pub wraps: bool,
}

/// The path of a program, or the refusal for one that is not installed.
pub fn require_program(name: &str, env: &Environment) -> Result<String, Refusal> {
    let found = find_program(name, env).and_then(|path| path.to_str().map(str::to_owned));
    found.ok_or_else(|| {
        refusal!(NoClient, "no program {} is on PATH", quoted(name))
            .hint("install it, or choose another with --client or --cmd")
    })
}

impl Custom {
    /// Plain words are run as they are. Anything more is left to `sh`, in `cwd`.
    pub fn parse(
        text: &str,
        client: Option<Client>,
        cwd: &Path,
        env: &Environment,
    ) -> Result<Self, Refusal> {
        let words = shlex::split(text).filter(|words| !words.is_empty() && !text.contains('\0'));
        let mut words = words.ok_or_else(|| {
            refusal!(BadCommand, "{} is no command", quoted(text))
                .hint("write it as for a shell, with every quote closed")
        })?;
        let named = |word: &String| word.rsplit('/').next()?.parse::<Client>().ok();
        let client = client.or_else(|| words.iter().find_map(named));
        let flags = client.map(|client| Flags::of(client, &words)).unwrap_or_default();
        let find = |word: &str| match word.contains('/') {
            true => require_program(&cwd.join(word).to_string_lossy(), env),
            false => require_program(word, env),
        };
        if words[0].contains('=') || text.contains(['$', '`', '|', '&', ';', '<', '>', '~']) {
            let script = format!("{} \"$@\"", text.trim());
            let words = ["/bin/sh", "-c", &script, "sh"].map(str::to_owned).into();
            return Ok(Self { words, client, flags, wraps: true });
        }
        let wraps = client.is_none() || named(&words[0]) != client;
        words[0] = find(&words[0])?;
        Ok(Self { words, client, flags, wraps })
    }
}
