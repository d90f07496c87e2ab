//! Cuts and inserts JSON text at the positions that the parser reports.
//!
//! `remove` undoes `append` byte for byte. The parser's own editor cannot: it drops blank lines and
//! unfolds one-line objects.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::Value;

use super::unescape;

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Where one value, and each of its members, lies in a file's text.
pub(super) struct Layout<'a> {
    file: &'a str,
    span: Range<usize>,
    /// Each member's key or index, and its span, key included.
    members: Vec<(String, Range<usize>)>,
    in_one_line_parent: bool,
}

impl<'a> Layout<'a> {
    pub fn of(file: &'a str, pointer: &str) -> Option<Self> {
        let parsed = parse_to_ast(file, &CollectOptions::default(), &ParseOptions::default());
        let root = parsed.ok()?.value?;
        let mut node = &root;
        let mut in_one_line_parent = false;
        for key in pointer.split('/').skip(1).map(unescape) {
            in_one_line_parent = !file[span(node)].contains(LINE_ENDS);
            // Of two equal keys, clients take the last.
            node = members(node).into_iter().rfind(|(name, ..)| *name == key)?.2;
        }
        let members = members(node).into_iter().map(|(name, span, _)| (name, span)).collect();
        Some(Self { file, span: span(node), members, in_one_line_parent })
    }

    pub fn text(&self) -> &'a str {
        &self.file[self.span.clone()]
    }

    pub fn line(&self) -> usize {
        self.file[..self.span.start].matches('\n').count() + 1
    }

    /// The file with `text` in place of this value.
    pub fn replace(&self, text: &str) -> String {
        self.splice(self.span.clone(), text)
    }

    /// The file with one more member, laid out like the one before it.
    pub fn append(&self, key: Option<&str>, value: &Value) -> String {
        let key = key.map_or(String::new(), |key| format!("{}: ", Value::from(key)));
        let (newline, step) = (self.newline(), self.indent_step());
        let on_own_line = |indent: &str| {
            let lines: Vec<String> = format!("{key}{value:#}")
                .lines()
                .map(|line| {
                    let text = line.trim_start_matches(' ');
                    let depth = (line.len() - text.len()) / 2;
                    format!("{newline}{indent}{}{text}", step.repeat(depth))
                })
                .collect();
            lines.concat()
        };
        if let Some((_, last)) = self.members.last() {
            let starts_line =
                self.file[..last.start].trim_end_matches([' ', '\t']).ends_with(LINE_ENDS);
            let member = match starts_line {
                true => on_own_line(self.indent_at(last.start)),
                false => format!(" {key}{value}"),
            };
            return self.splice(last.end..last.end, &format!(",{member}"));
        }
        if self.in_one_line_parent {
            return self.splice(self.inside(), &format!("{key}{value}"));
        }
        let indent = self.indent_at(self.span.start);
        let member = on_own_line(&format!("{indent}{step}"));
        self.splice(self.inside(), &format!("{member}{newline}{indent}"))
    }

    /// The file without the member of this key or index.
    pub fn remove(&self, key: &str) -> String {
        let members = &self.members;
        let cut = match members.iter().rposition(|(name, _)| name == key) {
            None => 0..0,
            Some(0) if members.len() == 1 => self.inside(),
            Some(0) => members[0].1.start..members[1].1.start,
            Some(index) => members[index - 1].1.end..members[index].1.end,
        };
        self.splice(cut, "")
    }

    fn inside(&self) -> Range<usize> {
        self.span.start + 1..self.span.end - 1
    }

    fn splice(&self, cut: Range<usize>, text: &str) -> String {
        [&self.file[..cut.start], text, &self.file[cut.end..]].concat()
    }

    fn newline(&self) -> &'static str {
        let first = self.file.find(LINE_ENDS).map_or("", |at| &self.file[at..]);
        ["\r\n", "\r"].into_iter().find(|end| first.starts_with(end)).unwrap_or("\n")
    }

    /// One level of indentation: that of the first indented key.
    fn indent_step(&self) -> &'a str {
        let keys = self.file.split(LINE_ENDS).filter(|line| line.trim_start().starts_with('"'));
        keys.map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn indent_at(&self, offset: usize) -> &'a str {
        indent_of(self.file[..offset].rsplit(LINE_ENDS).next().unwrap_or(""))
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn members<'n, 't>(node: &'n Node<'t>) -> Vec<(String, Range<usize>, &'n Node<'t>)> {
    match node {
        Node::Object(object) => {
            let properties = object.properties.iter();
            properties.map(|it| (it.name.clone().into_string(), span(it), &it.value)).collect()
        }
        Node::Array(array) => {
            let items = array.elements.iter().enumerate();
            items.map(|(index, item)| (index.to_string(), span(item), item)).collect()
        }
        _ => Vec::new(),
    }
}
