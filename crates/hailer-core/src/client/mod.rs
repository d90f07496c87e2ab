//! A client, known only by its profile. The list of clients is `hailer-host`'s, and reaches this crate as the program is linked.

pub mod ability;

use crate::checkout::Tools;
use std::fmt;

use crate::Refusal;
use crate::client::ability::Lack;
use crate::text::{list, quoted};
use crate::worker::launch::Options;

/// What differs between clients and is only data.
pub struct Profile {
    /// Its program's name, which is also its word in commands, settings and the store.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// The npm package from which Node.js runs it, if its process is not named after it.
    pub package: Option<&'static str>,
    pub variables: Variables,
    pub options: Options,
    pub tools: Tools,
    /// A process serves one session at a time, so a later session replaces the earlier, and an MCP server's
    /// variables are that session's.
    pub one_session_per_process: bool,
    /// A server that many sessions share runs its hooks, with its own variables, while windows come and go.
    pub hooks_run_in_server: bool,
    /// A session gets its name as it starts, and not at its first prompt.
    pub named_at_start: bool,
    /// Its command line depends on its options, so hailer writes that anew from the options of a `--cmd`.
    pub rewrites_command: bool,
    /// It reads a hook's time limit as milliseconds, and not as seconds.
    pub hook_limits_in_milliseconds: bool,
    /// The hooks that it allows only 3 seconds.
    pub short_hooks: &'static [&'static str],
    /// The hooks that hailer holds open while a dialog shows, to answer it.
    pub held_hooks: &'static [&'static str],
    /// What its screen shows of a filter or a limit, in the form of `patterns.toml`.
    pub patterns: &'static str,
    pub lacks: &'static [Lack],
}

/// A client's environment variables. Each list is of words, and a `*` at either end of one stands for anything.
#[derive(Default)]
pub struct Variables {
    /// The one in which it tells its commands their session.
    pub session: &'static str,
    /// One that names the thread instead, which is the session unless a sub-agent runs the command.
    pub thread: Option<&'static str>,
    /// One that holds its own pid, for a program that is not named after the client.
    pub pid: Option<&'static str>,
    /// They belong to one session, and would make another pass for it.
    pub of_a_session: &'static str,
    /// hailer sets them for one launch, so the shell that follows it must not keep them. No `*` works here.
    pub of_a_launch: &'static str,
    /// They say where its files are, and hold no secret.
    pub locating: &'static str,
    /// It sets them for its own shared server.
    pub of_its_server: &'static str,
}

/// Gives the client at each place in the list of all.
pub struct Registry(pub fn(usize) -> Option<Client>);

inventory::collect!(Registry);

/// A client that only runs, and that no command offers: it stands for any program that speaks some protocol.
pub struct Unlisted(pub Client);

inventory::collect!(Unlisted);

/// A program that runs a model.
#[derive(Clone, Copy)]
pub struct Client(&'static Profile);

impl Client {
    pub const fn new(profile: &'static Profile) -> Self {
        Self(profile)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        inventory::iter::<Registry>.into_iter().flat_map(|registry| (0..).map_while(registry.0))
    }

    /// The one that is meant where none is named.
    pub fn usual() -> Self {
        Self::all().next().expect("the program is linked with its clients")
    }

    pub fn profile(self) -> &'static Profile {
        self.0
    }

    pub fn as_str(self) -> &'static str {
        self.0.name
    }
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for Client {}

impl std::hash::Hash for Client {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.name.hash(state);
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name)
    }
}

impl std::str::FromStr for Client {
    type Err = Refusal;

    fn from_str(word: &str) -> Result<Self, Refusal> {
        let unlisted = inventory::iter::<Unlisted>.into_iter().map(|it| it.0);
        Self::all()
            .chain(unlisted)
            .find(|known| known.as_str().eq_ignore_ascii_case(word))
            .ok_or_else(|| {
                refusal!(UnknownWord, "{} is not known", quoted(word))
                    .hint(format!("use one of: {}", list(Self::all())))
            })
    }
}

impl serde::Serialize for Client {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.name)
    }
}

impl<'de> serde::Deserialize<'de> for Client {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    inventory::submit! {
        Registry(|place| (place == 0).then(|| Client(&PROFILE)))
    }

    static PROFILE: std::sync::LazyLock<Profile> = std::sync::LazyLock::new(|| Profile {
        name: "any",
        title: "Any",
        package: None,
        variables: Variables::default(),
        options: Options::default(),
        tools: Tools::default(),
        one_session_per_process: false,
        hooks_run_in_server: false,
        named_at_start: false,
        rewrites_command: false,
        hook_limits_in_milliseconds: false,
        short_hooks: &[],
        held_hooks: &[],
        patterns: "",
        lacks: &[],
    });

    #[test]
    fn only_a_listed_client_is_known() {
        assert_eq!("ANY".parse(), Ok(Client::usual()));
        assert_eq!("other".parse::<Client>().unwrap_err().hint.unwrap(), "use one of: any");
    }
}
