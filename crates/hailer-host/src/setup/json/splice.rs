//! Cuts and inserts JSON text at the positions that the parser reports.
//!
//! `remove` undoes `append` byte for byte. The parser's own editor cannot: it drops blank lines and
//! unfolds one-line objects.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, parse_to_ast};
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
        let (inside, last) = (self.inside(), self.members.last().map(|(_, span)| span));
        // It goes after any trailing comma and comments, so that those stay with what they follow.
        let tail = last.map_or(inside.start, |last| last.end)..inside.end;
        let filled = self.file[tail.clone()].trim_end();
        let at = tail.start + filled.len();
        let must_break = has_comment(filled) && self.file[at..tail.end].contains(LINE_ENDS);
        let indent = self.indent_at(self.span.start);
        let deeper = format!("{indent}{step}");
        let member = match last {
            Some(last) if self.starts_line(last.start) => on_own_line(self.indent_at(last.start)),
            _ if must_break => on_own_line(&deeper),
            None if filled.is_empty() && self.in_one_line_parent => {
                return self.splice(inside, &format!("{key}{value}"));
            }
            None if filled.is_empty() => {
                return self.splice(inside, &format!("{}{newline}{indent}", on_own_line(&deeper)));
            }
            _ => format!(" {key}{value}"),
        };
        let text = match (last, self.comma(tail.clone())) {
            (None, _) => format!("{filled}{member}"),
            (Some(_), None) => format!(",{filled}{member}"),
            (Some(_), Some(_)) => format!("{filled}{member},"),
        };
        self.splice(tail.start..at, &text)
    }

    /// The file without the member of this key or index. The comments around it stay.
    pub fn remove(&self, key: &str) -> String {
        let (members, inside) = (&self.members, self.inside());
        let Some(index) = members.iter().rposition(|(name, _)| name == key) else {
            return self.file.to_owned();
        };
        let own = members[index].1.clone();
        let before = members[..index].last().map_or(inside.start, |it| it.1.end)..own.start;
        let after = own.end..members.get(index + 1).map_or(inside.end, |it| it.1.start);
        if [&before, &after].into_iter().any(|gap| has_comment(&self.file[gap.clone()])) {
            return self.remove_among_comments(before, after);
        }
        let cut = match index {
            0 if members.len() == 1 => inside,
            0 => own.start..after.end,
            _ => before.start..own.end,
        };
        self.splice(cut, "")
    }

    /// Cuts the member between two gaps, one comma, and the space that leads up to it.
    fn remove_among_comments(&self, before: Range<usize>, after: Range<usize>) -> String {
        let comma = self.comma(after.clone()).or_else(|| self.comma(before.clone()));
        let rest = self.file[after.start..].trim_start_matches([',', ' ', '\t']);
        // Whatever else is on its line must not end up in the comment above.
        let start = match self.starts_line(before.end) && !rest.starts_with(LINE_ENDS) {
            true => before.end,
            false => self.file[..before.end].trim_end().len(),
        };
        let mut cuts = Vec::from_iter(comma.into_iter().chain(Some(start..after.start)));
        cuts.sort_by_key(|cut| cut.start);
        let mut file = self.file.to_owned();
        cuts.into_iter().rev().for_each(|cut| file.replace_range(cut, ""));
        file
    }

    /// The comma in a gap between members.
    fn comma(&self, gap: Range<usize>) -> Option<Range<usize>> {
        let (_, at) = tokens(&self.file[gap.clone()]).find(|(token, _)| *token == Token::Comma)?;
        Some(gap.start + at..gap.start + at + 1)
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.file[..offset].trim_end_matches([' ', '\t']).ends_with(LINE_ENDS)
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

/// Each with its offset.
fn tokens(text: &str) -> impl Iterator<Item = (Token<'_>, usize)> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    std::iter::from_fn(move || Some((scanner.scan().ok()??, scanner.token_start())))
}

pub(super) fn has_comment(text: &str) -> bool {
    tokens(text).any(|(token, _)| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)))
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
