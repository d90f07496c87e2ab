//! Finds whom a text tags, and whom it seems to speak to without a tag.

use std::collections::{HashMap, HashSet};

use crate::Address;
use crate::name::is_name_char;

const TOKEN_START: &str = "[@TeamMember:";

/// The names written as `@name`, `@project/name` or `[@TeamMember:Name:id]` outside code, each once and in order.
pub fn mentions(text: &str) -> Vec<Address> {
    if !text.contains('@') {
        return Vec::new();
    }
    let prose = prose(text);
    let mut seen = HashSet::new();
    prose
        .match_indices('@')
        .filter_map(|(at, _)| mention_at(&prose, at))
        .filter(|name| seen.insert(name.clone()))
        .collect()
}

fn mention_at(prose: &str, at: usize) -> Option<Address> {
    let before = prose[..at].chars().next_back();
    if before == Some('[') && prose[at - 1..].starts_with(TOKEN_START) {
        let rest = crate::text::prefix(&prose[at - 1 + TOKEN_START.len()..], 200);
        let (name, _id) = rest.split_once(']')?.0.split_once(':')?;
        return name.trim().replace(' ', "-").parse().ok();
    }
    // An address (a@b.example), a URL's part (/@a) and an escape (\@a) are no mentions.
    if before
        .is_some_and(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '/' | '\\' | '@' | '='))
    {
        return None;
    }
    let rest = &prose[at + 1..];
    // Reading stops at a second '@', so no character is read for more than two mentions.
    let mut after = rest.trim_start_matches(is_name_char);
    if let Some(name) = after.strip_prefix('/').filter(|name| name.starts_with(is_name_char)) {
        after = name.trim_start_matches(is_name_char);
    }
    if let Some(machine) = after.strip_prefix('@') {
        after = machine.trim_start_matches(is_name_char);
    }
    let name = &rest[..rest.len() - after.len()];
    // Nor is a longer path or a decorator (@cache(1)). A scoped package (@types/node) names no project that exists.
    let is_path = after.starts_with('/') && after[1..].starts_with(is_name_char);
    if is_path || after.starts_with(['(', '@']) || name.starts_with('@') {
        return None;
    }
    name.trim_end_matches(['.', '-']).parse().ok()
}

/// The text less its fenced blocks and code spans.
fn prose(text: &str) -> String {
    let mut outside = String::new();
    let mut fence: Option<&str> = None;
    for line in text.lines() {
        let line = line.trim_start();
        let run = |mark: char| &line[..line.len() - line.trim_start_matches(mark).len()];
        let marks = [run('`'), run('~')].into_iter().find(|marks| marks.len() >= 3);
        match (fence, marks) {
            (None, Some(marks)) if !line[marks.len()..].contains('`') => fence = Some(marks),
            (Some(open), Some(marks)) if marks.starts_with(open) => fence = None,
            (Some(_), _) => {}
            (None, _) => outside.push_str(line),
        }
        outside.push('\n');
    }
    outside.split("\n\n").map(without_spans).collect::<Vec<_>>().join("\n")
}

/// A span opens with a run of backticks and closes with one as long; a run with no match is plain text.
fn without_spans(paragraph: &str) -> String {
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    for (at, _) in paragraph.match_indices('`') {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let last_of_length: HashMap<usize, usize> = runs.iter().map(|it| it.len()).zip(0..).collect();
    let (mut kept, mut from, mut next) = (String::new(), 0, 0);
    while let Some(open) = runs.get(next) {
        next += 1;
        if last_of_length[&open.len()] >= next
            && let Some(skip) = runs[next..].iter().position(|close| close.len() == open.len())
        {
            kept.push_str(&paragraph[from..open.start]);
            kept.push(' ');
            from = runs[next + skip].end;
            next += skip + 1;
        }
    }
    kept + &paragraph[from..]
}

/// How an untagged post seems to be meant for someone.
#[derive(Debug, PartialEq, Eq)]
pub struct Appeal {
    /// Words that are the addressee if an agent has that name.
    pub candidates: Vec<Address>,
    /// It asks something of a "you", so it is meant for someone even if no name is found.
    pub asks_someone: bool,
}

/// Looks for "api, ..." at the start, and for names within a question or a request.
pub fn appeal(text: &str) -> Appeal {
    const REQUESTS: [&str; 6] =
        ["can you", "could you", "would you", "will you", "your turn", "over to you"];
    const CUES: [&str; 4] = ["?", "please", "over to ", "handing "];
    let prose = prose(crate::text::prefix(text, 1000)).to_lowercase();
    let asks_someone = REQUESTS.iter().any(|request| prose.contains(request));
    let scope = if asks_someone || CUES.iter().any(|cue| prose.contains(cue)) {
        prose.as_str()
    } else {
        let opening = prose.split_once([',', ':']).map_or("", |(opening, _)| opening);
        let greeted =
            ["hey ", "hi ", "hello "].iter().find_map(|hello| opening.strip_prefix(hello));
        Some(greeted.unwrap_or(opening)).filter(|word| !word.contains(' ')).unwrap_or("")
    };
    let mut candidates: Vec<Address> = scope
        .split(|c| !is_name_char(c))
        .filter_map(|word| word.trim_end_matches('.').parse().ok())
        .collect();
    candidates.sort();
    candidates.dedup();
    Appeal { candidates, asks_someone }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags(text: &str) -> String {
        crate::text::list(mentions(text))
    }

    #[test]
    fn a_mention_is_found_among_punctuation() {
        assert_eq!(tags("@API, then (@web) and @db-1. Again @api!"), "api, web, db-1");
        assert_eq!(tags("@a/@b"), "a");
        assert_eq!(tags("ask @api@box."), "api@box");
        assert_eq!(tags("请@api看看"), "api");
        assert_eq!(tags("[@TeamMember:Code Review:6f1c-9ab2] look"), "code-review");
    }

    #[test]
    fn code_addresses_and_paths_tag_nobody() {
        for text in [
            "`@api` and ``a ` @web``",
            "```py\n@api\n```",
            "~~~\n@api\n",
            "me@api.example",
            "see @types/node/index.d.ts",
            "https://example.com/@api",
            "@cache(1) \\@api @",
        ] {
            assert_eq!(tags(text), "", "{text}");
        }
    }

    #[test]
    fn a_stray_backtick_hides_nothing() {
        assert_eq!(tags("it`s done @api"), "api");
        assert_eq!(tags("```x``` @api\n```\n@no\n```\n@web"), "api, web");
    }

    #[test]
    fn an_opening_name_or_a_request_is_an_address() {
        let names_api = |text| appeal(text).candidates.contains(&"api".parse().unwrap());
        assert!(names_api("API, the schema is ready"));
        assert!(names_api("hey api: ready"));
        assert!(names_api("is api done with the schema?"));
        assert!(!names_api("I changed the api, tests pass"));
        assert!(appeal("Could you rerun it").asks_someone);
    }
}
