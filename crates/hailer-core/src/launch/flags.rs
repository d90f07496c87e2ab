//! A client's command-line options: which of them carry over to another session, and what they permit.

use serde::{Deserialize, Serialize};

use super::Breadth;
use crate::session::Client;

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
struct Options {
    aliases: &'static str,
    none: &'static str,
    one: &'static str,
    optional: &'static str,
    many: &'static str,
    /// They pick, name, place or prompt one session, or shape a headless run's input and output.
    own: &'static str,
    /// The client's headless command refuses them.
    interactive: &'static str,
    /// Their values may be paths.
    paths: &'static str,
}

/// As of 2.1.358.
const CLAUDE: Options = Options {
    aliases: "-c=--continue -d=--debug -n=--name -p=--print -r=--resume -w=--worktree \
              --background=--bg --allowed-tools=--allowedTools --disallowed-tools=--disallowedTools",
    none: "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bg --bare \
           --brief --chrome --continue --dangerously-skip-permissions --desktop --disable-slash-commands \
           --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide \
           --include-hook-events --include-partial-messages --no-chrome --no-session-persistence --print \
           --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose",
    one: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file \
          --effort --environment --fallback-model --input-format --json-schema --max-budget-usd \
          --max-turns --model --name --output-format --permission-mode --permission-prompt-tool \
          --permission-prompts --plugin-dir --plugin-url --remote-control-session-name-prefix \
          --session-id --setting-sources --settings --system-prompt --system-prompt-file \
          --system-prompt-snapshot",
    optional: "--cloud --debug --from-pr --prompt-suggestions --remote-control --resume --teleport \
               --worktree",
    many: "--add-dir --allowedTools --betas --disallowedTools --file --mcp-config --tools",
    own: "--bg --cloud --continue --debug-file --desktop --environment --file --fork-session \
          --forward-subagent-text --from-pr --include-hook-events --include-partial-messages \
          --input-format --json-schema --name --no-session-persistence --output-format \
          --permission-prompt-tool --permission-prompts --print --remote-control \
          --replay-user-messages --resume --session-id --teleport --tmux --worktree",
    interactive: "--ide",
    paths: "--add-dir --agents --append-system-prompt-file --mcp-config --plugin-dir --settings \
            --system-prompt-file",
};

/// As of 0.177.3.
const CODEX: Options = Options {
    aliases: "-a=--ask-for-approval -c=--config -C=--cd -i=--image -m=--model \
              -o=--output-last-message -p=--profile -s=--sandbox \
              --yolo=--dangerously-bypass-approvals-and-sandbox",
    none: "--all --approve-for-me --cloud --dangerously-bypass-approvals-and-sandbox \
           --dangerously-bypass-hook-trust --ephemeral --full-auto --ignore-rules --ignore-user-config \
           --include-non-interactive --json --last --no-alt-screen --no-daemon --oss --search \
           --skip-git-repo-check --strict-config --trust --worktree",
    one: "--add-dir --ask-for-approval --cd --color --config --disable --enable --env --local-provider \
          --model --output-last-message --output-schema --profile --remote --remote-auth-token-env \
          --sandbox --thread-source",
    optional: "",
    many: "--image",
    own: "--all --cd --cloud --color --env --ephemeral --ignore-rules --ignore-user-config --image \
          --include-non-interactive --json --last --output-last-message --output-schema \
          --skip-git-repo-check --thread-source --trust --worktree",
    interactive: "--ask-for-approval --no-alt-screen --no-daemon --search",
    paths: "--add-dir",
};

/// As of 1.19.5 and 2.2.5.
const OPENCODE: Options = Options {
    aliases: "-c=--continue -f=--file -m=--model -s=--session",
    none: "--auto --continue --fork --mdns --mini --no-replay --print-logs --pure --standalone --thinking",
    one: "--agent --cors --file --format --hostname --log-level --mdns-domain --model --port --prompt \
          --replay-limit --server --session --title",
    optional: "",
    many: "",
    own: "--continue --file --fork --format --port --prompt --session --thinking --title",
    interactive: "--cors --hostname --mdns --mdns-domain --mini --no-replay --replay-limit",
    paths: "",
};

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

impl Options {
    fn of(client: Client) -> &'static Self {
        match client {
            Client::Claude => &CLAUDE,
            Client::Codex => &CODEX,
            Client::OpenCode => &OPENCODE,
        }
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
        let value = self.values.first().map_or("", String::as_str);
        let sandbox = |mode: &str| match mode.trim().trim_matches(['"', '\'']) {
            "read-only" => Breadth::ReadOnly,
            "workspace-write" => Breadth::Usual,
            _ => Breadth::Unchecked,
        };
        Some(match (client, self.name.as_str()) {
            (Client::Claude, "--permission-mode") => match value {
                "plan" => Breadth::ReadOnly,
                "default" | "manual" | "dontAsk" => Breadth::Usual,
                "acceptEdits" => Breadth::Edits,
                "auto" => Breadth::Reviewed,
                _ => Breadth::Unchecked,
            },
            (Client::Claude, "--dangerously-skip-permissions") => Breadth::Unchecked,
            (Client::Codex, "--sandbox") => sandbox(value),
            (Client::Codex, "--config") => {
                sandbox(value.strip_prefix("sandbox_mode")?.trim_start().strip_prefix('=')?)
            }
            (Client::Codex, "--full-auto") => Breadth::Usual,
            (Client::Codex, "--approve-for-me") => Breadth::Reviewed,
            (Client::Codex, "--dangerously-bypass-approvals-and-sandbox") => Breadth::Unchecked,
            (Client::OpenCode, "--agent") if value == "plan" => Breadth::ReadOnly,
            (Client::OpenCode, "--auto") => Breadth::Unchecked,
            _ => return None,
        })
    }

    /// The breadth that a starter must have to give this flag, when it was not given the flag itself.
    pub(super) fn needs(&self, client: Client) -> Breadth {
        self.mode(client).unwrap_or(match self.name.as_str() {
            "--allow-dangerously-skip-permissions" | "--dangerously-bypass-hook-trust" => {
                Breadth::Unchecked
            }
            "--allowedTools" => Breadth::Reviewed,
            "--add-dir" => Breadth::Edits,
            _ => Breadth::ReadOnly,
        })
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

    /// For `claude -p`, `codex exec` or `opencode run`.
    pub fn headless_words(&self, client: Client) -> Vec<String> {
        let fits = |flag: &&Flag| !lists(Options::of(client).interactive, &flag.name);
        let words = self.0.iter().filter(fits).flat_map(Flag::words);
        words.map(|word| if word == ADDED_FOLDER { "--add-dir".to_owned() } else { word }).collect()
    }

    /// The widest mode that it chooses; with none, the client's own settings decide.
    pub fn breadth(&self, client: Client) -> Breadth {
        self.0.iter().filter_map(|flag| flag.mode(client)).max().unwrap_or(Breadth::Usual)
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
