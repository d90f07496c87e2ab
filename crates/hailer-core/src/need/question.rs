//! Whether an agent's last words ask something.

/// The most bytes of a question that are kept. Its end is what counts.
const LONGEST: usize = 2000;

/// The last paragraph if it holds a question, with any list of options that follows it.
pub fn closing_question(words: &str) -> Option<String> {
    let words = words.trim_end();
    let mut start = words.len();
    for paragraph in words.rsplit("\n\n") {
        start = start.saturating_sub(paragraph.len());
        if paragraph.contains("```") {
            return None;
        } else if asks(paragraph) {
            let from = start.max(words.ceil_char_boundary(words.len().saturating_sub(LONGEST)));
            return Some(words[from..].trim().to_owned());
        } else if !paragraph.lines().filter(|line| !line.starts_with(' ')).all(is_list_item) {
            return None;
        }
        start = start.saturating_sub(2);
    }
    None
}

/// A mark within a word or a code span, as in an address or an operator, asks nothing.
fn asks(paragraph: &str) -> bool {
    let ends_question = |word: &str| {
        word.trim_end_matches(['*', '_', ')']).ends_with('?') || word.contains(['？', '؟'])
    };
    paragraph.split('`').step_by(2).flat_map(str::split_whitespace).any(ends_question)
}

fn is_list_item(line: &str) -> bool {
    let marker = line.split(' ').next().unwrap_or_default();
    matches!(marker, "" | "-" | "*" | "•")
        || (marker.len() <= 4
            && marker.ends_with(['.', ')'])
            && marker.starts_with(|c: char| c.is_ascii_digit() || marker.len() == 2))
}
