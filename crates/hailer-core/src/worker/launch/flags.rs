//! A client's command-line options: which of them carry over to another session, and what they permit.

use serde::{Deserialize, Serialize};

use super::Breadth;
use crate::Client;

/// hailer's own option for a folder that was added inside a session. It is on no command line.
pub const ADDED_FOLDER: &str = "--added-folder";

/// How many of the words after an option are its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arity {
    None,
    One,
    Optional,
    Many,
}

/// What is known of a client's options. Each list is of words; `-m=--model` gives a short name its long one.
#[derive(Default)]
pub struct Options {
    pub aliases: &'static str,
    pub none: &'static str,
    pub one: &'static str,
    pub optional: &'static str,
    pub many: &'static str,
    /// They pick, name, place or prompt one session, or shape a headless run's input and output.
    pub own: &'static str,
    /// The client's headless command refuses them.
    pub interactive: &'static str,
    /// Their values may be paths.
    pub paths: &'static str,
    /// They may bring the hooks, or the trust in them.
    pub bring_hooks: &'static str,
    /// They forbid something in a way that no other client can be told.
    pub restricting: &'static str,
    /// Those that choose a permission mode: the name, a value or `*` for any, and how wide that mode is.
    /// The first that fits counts. A setting's value is written `key=value` or `key=*`.
    pub modes: &'static [(&'static str, &'static str, Breadth)],
    /// Those that choose no mode, but take a starter at least this wide.
    pub guarded: &'static [(&'static str, Breadth)],
}

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

impl Options {
    fn of(client: Client) -> &'static Self {
        &client.profile().options
    }

    /// An option's long name, and the value that is joined to it.
    fn split<'a>(&self, word: &'a str) -> (&'a str, Option<&'a str>) {
        let (name, joined) = match (word.starts_with("--"), word.split_at_checked(2)) {
            (false, Some((short, rest))) if !rest.is_empty() => {
                (short, Some(rest.strip_prefix('=').unwrap_or(rest)))
            }
            _ => word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))),
        };
        let mut aliases = self.aliases.split(' ').filter_map(|pair| pair.split_once('='));
        (aliases.find(|(alias, _)| *alias == name).map_or(name, |(_, long)| long), joined)
    }

    fn arity(&self, name: &str) -> Option<Arity> {
        let all = [
            (self.none, Arity::None),
            (self.one, Arity::One),
            (self.optional, Arity::Optional),
            (self.many, Arity::Many),
        ];
        all.into_iter().find(|(list, _)| lists(list, name)).map(|(_, arity)| arity)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flag {
    /// The long name, with its dashes.
    pub name: String,
    pub values: Vec<String>,
}

impl Flag {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), values: vec![value.to_owned()] }
    }

    pub fn words(&self) -> Vec<String> {
        match self.values.as_slice() {
            [value] if value.starts_with('-') => vec![format!("{}={value}", self.name)],
            values => [&self.name].into_iter().chain(values).cloned().collect(),
        }
    }

    /// What it sets. Of two flags with one subject, the later takes the place of the earlier.
    pub(super) fn subject(&self, client: Client) -> &str {
        match (self.mode(client), self.name.as_str(), self.values.first()) {
            (Some(_), ..) => "permissions",
            (None, "--config", Some(pair)) => pair.split('=').next().unwrap_or_default().trim(),
            (None, name, _) => name,
        }
    }

    /// The permission mode that it chooses, if it chooses one.
    pub(super) fn mode(&self, client: Client) -> Option<Breadth> {
        let value = self.values.first().map_or("", String::as_str).replace(['"', '\''], "");
        let value = value.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let fits = |known: &str| {
            known.strip_suffix('*').map_or(known == value, |start| value.starts_with(start))
        };
        let mut modes = Options::of(client).modes.iter();
        modes
            .find(|(name, known, _)| *name == self.name && fits(known))
            .map(|(.., breadth)| *breadth)
    }

    /// The breadth that a starter must have to give this flag, when it was not given the flag itself.
    pub(super) fn needs(&self, client: Client) -> Breadth {
        let guarded = Options::of(client).guarded.iter().find(|(name, _)| *name == self.name);
        self.mode(client).or(guarded.map(|(_, breadth)| *breadth)).unwrap_or(Breadth::ReadOnly)
    }
}

/// The options of a command line that suit any session of its client.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags(pub(super) Vec<Flag>);

impl Flags {
    /// Reads the words after the program. Subcommands, prompts and session selectors are dropped.
    ///
    /// An option that this version does not know is kept, since it may be a restriction.
    pub fn of(client: Client, words: &[String]) -> Self {
        let Self(mut flags) = Self::all(client, words);
        flags.retain(|flag| !lists(Options::of(client).own, &flag.name));
        Self(flags)
    }

    /// The value that those words give an option, however it is spelled there. `name` is its long one.
    pub fn value_in(client: Client, words: &[String], name: &str) -> Option<String> {
        Self::all(client, words).take(name)
    }

    pub fn has_in(client: Client, words: &[String], name: &str) -> bool {
        Self::all(client, words).has(name)
    }

    /// The first word of a whole command line, after its program, that is no option and no option's value.
    pub fn subcommand(client: Client, line: &[String]) -> Option<&str> {
        let (options, mut words) =
            (Options::of(client), line.iter().skip(1).take_while(|word| *word != "--"));
        while let Some(word) = words.next() {
            match options.split(word) {
                _ if !word.starts_with('-') => return Some(word),
                (name, None) if options.arity(name) == Some(Arity::One) => drop(words.next()),
                _ => {}
            }
        }
        None
    }

    /// With those that suit only the one session.
    fn all(client: Client, words: &[String]) -> Self {
        let options = Options::of(client);
        let is_option = |word: &str| word.starts_with('-') && word.len() > 1;
        let mut words = words.iter().take_while(|word| *word != "--").peekable();
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let (name, joined) = options.split(word);
            if !is_option(word) || name.contains(char::is_whitespace) {
                continue;
            }
            let values: Vec<&String> = match options.arity(name) {
                _ if joined.is_some() => Vec::new(),
                Some(Arity::None) => Vec::new(),
                Some(Arity::One) => words.next().into_iter().collect(),
                Some(Arity::Optional) => words.next_if(|it| !is_option(it)).into_iter().collect(),
                Some(Arity::Many) => {
                    std::iter::from_fn(|| words.next_if(|it| !is_option(it))).collect()
                }
                // Several words are more likely a prompt than a value.
                None => {
                    let is_value = |it: &&String| !is_option(it) && !it.contains([' ', '\n']);
                    words.next_if(is_value).into_iter().collect()
                }
            };
            let values = joined.map(str::to_owned).into_iter().chain(values.into_iter().cloned());
            flags.push(Flag { name: name.to_owned(), values: values.collect() });
        }
        Self(flags)
    }

    /// For the client's interactive command.
    pub fn words(&self) -> Vec<String> {
        self.0.iter().flat_map(Flag::words).collect()
    }

    /// For the client's headless command.
    pub fn headless_words(&self, client: Client) -> Vec<String> {
        let fits = |flag: &&Flag| !lists(Options::of(client).interactive, &flag.name);
        let words = self.0.iter().filter(fits).flat_map(Flag::words);
        words.map(|word| if word == ADDED_FOLDER { "--add-dir".to_owned() } else { word }).collect()
    }

    /// The widest mode that it chooses; with none, the client's own settings decide.
    pub fn breadth(&self, client: Client) -> Breadth {
        self.0.iter().filter_map(|flag| flag.mode(client)).max().unwrap_or(Breadth::Usual)
    }

    /// True if they may bring hailer's hooks, or the trust in them.
    pub fn bring_hooks(&self, client: Client) -> bool {
        self.0.iter().any(|flag| lists(Options::of(client).bring_hooks, &flag.name))
    }

    /// The first that forbids something in a way that no other client can be told.
    pub fn restriction(&self, client: Client) -> Option<&Flag> {
        self.0.iter().find(|flag| lists(Options::of(client).restricting, &flag.name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|flag| flag.name == name)
    }

    /// Removes the option, and returns its last value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.extract_if(.., |flag| flag.name == name).flat_map(|flag| flag.values).last()
    }

    /// Rewrites each value that may be a path, so that it still holds in another folder.
    #[must_use]
    pub fn rooted(mut self, client: Client, root: impl Fn(&str) -> Option<String>) -> Self {
        let paths = self.0.iter_mut().filter(|flag| lists(Options::of(client).paths, &flag.name));
        for value in paths.flat_map(|flag| &mut flag.values) {
            if let Some(rooted) = root(value) {
                *value = rooted;
            }
        }
        self
    }
}
