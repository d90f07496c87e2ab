//! Reads Markdown so that no character of a path, a sum, a diff or a column of figures is taken for a mark.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::is_web_address;

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

pub struct Faithful(String);

impl Faithful {
    /// A line such as `[ERROR]: timeout` would define a link and not be shown, so its colon is escaped.
    pub fn of(text: &str) -> Self {
        if !text.contains("]:") {
            return Self(text.to_owned());
        }
        let mut shown = vec![false; text.len()];
        for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
            if matches!(
                event,
                Event::Text(_) | Event::Code(_) | Event::Html(_) | Event::InlineHtml(_)
            ) {
                shown[range].fill(true);
            }
        }
        let mut escaped = String::new();
        for (place, c) in text.char_indices() {
            if c == ':' && !shown[place] && escaped.ends_with(']') {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        Self(escaped)
    }

    /// The author's HTML comes as text, so any HTML is ours, and every link is to a web address.
    /// `DisplayMath` holds lines to be shown as they are.
    pub fn events(&self) -> Vec<Event<'_>> {
        let source = self.0.as_str();
        let lines =
            |range: Range<usize>| Event::DisplayMath(source[range].replace("]\\:", "]:").into());
        if is_diff(source) {
            return vec![lines(0..source.len())];
        }
        let mut parser = Parser::new_ext(source, OPTIONS).into_offset_iter();
        let (mut events, mut open, mut read_to) = (Vec::new(), Vec::new(), 0);
        while let Some((event, range)) = parser.next() {
            let own = &source[range.clone()];
            let is_in = |tag| open.contains(&tag);
            let shown = match event.clone() {
                Event::Start(Tag::Paragraph) if open.is_empty() && has_columns(own) => {
                    parser.find(|(event, _)| *event == Event::End(TagEnd::Paragraph));
                    let line_start = source[..range.start].trim_end_matches(' ').len();
                    events.push(lines(line_start..range.end));
                    continue;
                }
                // This may be `handlers[name](args)`, or a link that a browser would run.
                Event::Start(
                    Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. },
                ) if !is_web_address(&url) => {
                    parser.find(|(event, other)| matches!(event, Event::End(_)) && *other == range);
                    events.push(Event::Text(own.into()));
                    continue;
                }
                Event::Start(Tag::Item) => {
                    match own.trim_start().split(['.', ')']).next().map(str::parse::<u32>) {
                        Some(Ok(number)) => {
                            Event::InlineHtml(format!("<li value=\"{number}\">").into())
                        }
                        _ => event.clone(),
                    }
                }
                Event::Start(ref tag) => {
                    mark(source, &range, tag.to_end()).unwrap_or(event.clone())
                }
                Event::End(tag) => mark(source, &range, tag).unwrap_or(event.clone()),
                Event::Text(_) if !is_in(TagEnd::CodeBlock) && !is_in(TagEnd::HtmlBlock) => {
                    let before = &source[read_to.min(range.start)..range.start];
                    let is_ours = own.starts_with(':') && source[..range.start].ends_with("]\\");
                    let is_needed = own.starts_with('|') && is_in(TagEnd::Table);
                    let is_escaped = before.ends_with('\\') && !is_ours && !is_needed;
                    read_to = range.end;
                    Event::Text(source[range.start - usize::from(is_escaped)..range.end].into())
                }
                Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
                Event::HardBreak | Event::SoftBreak => {
                    events.extend(own.starts_with('\\').then(|| Event::Text("\\".into())));
                    Event::HardBreak
                }
                other => other,
            };
            match event {
                Event::Start(tag) => open.push(tag.to_end()),
                Event::End(_) => drop(open.pop()),
                _ => {}
            }
            events.push(shown);
        }
        events
    }
}

/// The characters of a mark of emphasis, unless it stands around whole words as emphasis does.
fn mark<'a>(source: &'a str, range: &Range<usize>, tag: TagEnd) -> Option<Event<'a>> {
    let own = &source[range.clone()];
    let length = match tag {
        TagEnd::Emphasis => 1,
        TagEnd::Strong => 2,
        TagEnd::Strikethrough => 1 + usize::from(own.starts_with("~~")),
        _ => return None,
    };
    let (mark, inside) = (&own[..length], own.trim_matches(['*', '~']));
    let before = source[..range.start].trim_end_matches(['*', '~', '(', '[', '"', '\'', '“']);
    let mut after = source[range.end..].chars().skip_while(|c| "*~)]\"'”.,:;!?".contains(*c));
    // Scripts with no spaces between their words have none around emphasis either.
    let is_apart =
        |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || c == '|' || !c.is_ascii());
    let is_emphasis = matches!(mark, "*" | "**" | "~~")
        && is_apart(before.chars().next_back())
        && is_apart(after.next())
        && !inside.starts_with(['/', '.'])
        && !inside.ends_with('/');
    (!is_emphasis).then(|| Event::Text(mark.into()))
}

/// True if lines outside any fence are those of a diff.
fn is_diff(text: &str) -> bool {
    let mut is_fenced = false;
    let outside = text.lines().filter(|line| {
        is_fenced ^= line.trim_start().starts_with("```");
        !is_fenced
    });
    let lines: Vec<_> = outside.collect();
    lines.iter().any(|line| line.starts_with("@@ -") || line.starts_with("diff --git "))
        || lines.windows(2).any(|pair| pair[0].starts_with('-') && pair[1].starts_with('+'))
}

/// True if several lines have gaps that are wider than those between words.
fn has_columns(paragraph: &str) -> bool {
    let has_gap =
        |line: &&str| line.trim().replace(".  ", "").contains("  ") || line.trim().contains('\t');
    paragraph.lines().filter(has_gap).count() > 1
}
