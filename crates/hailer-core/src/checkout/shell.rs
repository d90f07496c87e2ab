//! Finds the git commands that a line of shell would run, and the folder of each.

use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

/// Programs that run the command among their arguments.
const WRAPPERS: &str = "builtin command env exec nice nohup stdbuf sudo time timeout xargs";
const SHELLS: &str = "bash dash ksh sh zsh";
/// No real command nests this deeply.
const DEPTH: usize = 200;

/// `None` where only running the shell would tell.
pub type Word = Option<String>;

/// Where a command runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder {
    pub path: PathBuf,
    /// False once it has moved to a folder that is computed. That may be anywhere in the same checkout.
    pub is_exact: bool,
}

impl Folder {
    pub fn enter(&mut self, word: &Word) {
        match word {
            Some(path) if self.is_exact || Path::new(path).is_absolute() => {
                *self = Self { path: self.path.join(path), is_exact: true };
            }
            _ => self.is_exact = false,
        }
    }
}

struct Walk<'a> {
    home: &'a Path,
    found: Vec<(Folder, Vec<Word>)>,
}

/// The arguments of each. `home` is what `~` stands for.
pub fn git_commands(line: &str, folder: &Path, home: &Path) -> Vec<(Folder, Vec<Word>)> {
    let mut walk = Walk { home, found: Vec::new() };
    walk.script(line, &mut Folder { path: folder.to_owned(), is_exact: true }, 0);
    walk.found
}

fn is_among(list: &str, program: &str) -> bool {
    list.split(' ').any(|it| it == program)
}

fn program(word: &Word) -> &str {
    word.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

impl Walk<'_> {
    fn script(&mut self, text: &str, folder: &mut Folder, depth: usize) {
        let mut parser = Parser::new();
        let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
        if let Some(tree) = language.ok().and_then(|()| parser.parse(text, None)) {
            self.node(tree.root_node(), text, folder, depth + 1);
        }
    }

    fn node(&mut self, node: Node, text: &str, folder: &mut Folder, depth: usize) {
        if depth > DEPTH {
            return;
        }
        let is_subshell = matches!(node.kind(), "subshell" | "command_substitution");
        let mut own = folder.clone();
        let folder = if is_subshell { &mut own } else { folder };
        for child in node.named_children(&mut node.walk()) {
            self.node(child, text, folder, depth + 1);
        }
        if node.kind() == "command" {
            let name = node.child_by_field_name("name").and_then(|it| it.named_child(0));
            let mut cursor = node.walk();
            let parts =
                name.into_iter().chain(node.children_by_field_name("argument", &mut cursor));
            let words: Vec<_> = parts.map(|part| self.word(part, text)).collect();
            self.command(&words, folder, depth);
        }
    }

    fn word(&self, node: Node, text: &str) -> Word {
        let written = text.get(node.byte_range())?;
        let mut cursor = node.walk();
        let mut parts = node.named_children(&mut cursor);
        match node.kind() {
            "word" if written == "~" || written.starts_with("~/") => {
                Some(format!("{}{}", self.home.display(), shlex::split(&written[1..])?.concat()))
            }
            "word" | "number" | "raw_string" => Some(shlex::split(written)?.concat()),
            "string" if parts.all(|part| part.kind() == "string_content") => {
                Some(shlex::split(written)?.concat())
            }
            "concatenation" => parts.map(|part| self.word(part, text)).collect(),
            _ => None,
        }
    }

    fn command(&mut self, words: &[Word], folder: &mut Folder, depth: usize) {
        let Some((first, rest)) = words.split_first() else { return };
        let is_option =
            |word: &&Word| word.as_ref().is_some_and(|it| it.starts_with('-') && it != "-");
        match program(first) {
            "git" => self.found.push((folder.clone(), rest.to_vec())),
            "cd" | "pushd" => match rest.iter().find(|word| !is_option(word)) {
                Some(word) => folder.enter(&word.clone().filter(|it| it != "-")),
                None => folder.enter(&self.home.to_str().map(Into::into)),
            },
            "popd" => folder.enter(&None),
            "eval" => {
                let known: Vec<_> = rest.iter().map(|it| it.as_deref().unwrap_or("$_")).collect();
                self.script(&known.join(" "), folder, depth);
            }
            shell if is_among(SHELLS, shell) => {
                let takes_script =
                    |it: &String| it.starts_with('-') && !it.starts_with("--") && it.contains('c');
                let mut after =
                    rest.iter().skip_while(|word| !word.as_ref().is_some_and(takes_script));
                if let Some(Some(script)) = after.find(|word| !is_option(word)) {
                    self.script(script, &mut folder.clone(), depth);
                }
            }
            wrapper if is_among(WRAPPERS, wrapper) => {
                let is_next =
                    |word: &Word| program(word) == "git" || is_among(SHELLS, program(word));
                let inner = rest.iter().skip_while(|word| !is_next(word)).cloned();
                let from_input = (wrapper == "xargs").then_some(None);
                self.command(&inner.chain(from_input).collect::<Vec<_>>(), folder, depth);
            }
            _ => {}
        }
    }
}
