//! Text from others is data: these functions make it safe to show.

use std::borrow::Cow;

/// True for a character that moves the cursor, breaks a line or reorders what is shown.
fn acts(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with control characters spelt out. Line feeds and tabs stay, and CRLF counts as a line feed.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if acts(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// The start of the text on one safe line of at most `chars` characters and an ellipsis.
pub fn excerpt(text: &str, chars: usize) -> String {
    let mut words =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = words.by_ref().take(chars).collect();
    let more = if words.next().is_some() { "…" } else { "" };
    format!("{}{more}", visible(&start))
}

/// Bad input, safe and short enough to repeat in an error.
pub fn quoted(text: &str) -> String {
    format!("'{}'", excerpt(text, 70))
}

/// The longest start of the text that fits in `bytes`.
pub fn prefix(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rev().find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// "1 post", "2 posts".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Two lower-case hexadecimal digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The items, separated by commas.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(visible("a\x1b[2Jb\rc\r\nd\te\u{202e}"), "a\\u{1b}[2Jb\\rc\nd\te\\u{202e}");
    }

    #[test]
    fn an_excerpt_is_one_line_and_says_when_it_is_cut() {
        assert_eq!(excerpt(" one\n two ", 7), "one two");
        assert_eq!(excerpt("één twee", 5), "één t…");
    }

    #[test]
    fn a_prefix_ends_between_characters() {
        assert_eq!(prefix("aé", 2), "a");
        assert_eq!(prefix("aé", 9), "aé");
    }
}
