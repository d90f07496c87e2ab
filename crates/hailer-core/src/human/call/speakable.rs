//! Turns text that was written for a screen into text for the ear: no ids, logs or URLs.

/// About half a minute of speech.
const LONGEST_SUMMARY: usize = 400;
const LEVELS: [&str; 7] = ["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL"];

/// The sentences that are worth hearing. It is empty if there are none.
pub fn speakable(text: &str) -> String {
    let mut sentences = Vec::new();
    let mut fenced = false;
    for line in text.lines() {
        if line.trim_start().starts_with("```") {
            fenced = !fenced;
        } else if !fenced && !is_log(line) {
            let words: Vec<_> = line.split_whitespace().filter_map(spoken).collect();
            let sentence = words.join(" ").replace(" .", ".").replace(" ,", ",");
            if sentence.contains(char::is_alphanumeric) {
                sentences.push(sentence);
            }
        }
    }
    let last = sentences.pop().unwrap_or_default();
    sentences.iter().map(|sentence| closed(sentence) + " ").chain([last]).collect()
}

/// The start of what is speakable, as whole sentences where it can be. It is never empty.
pub fn summary(text: &str) -> String {
    let all = speakable(text);
    if all.is_empty() {
        return "The details cannot be read aloud.".to_owned();
    }
    let start = crate::text::prefix(&all, LONGEST_SUMMARY);
    if start.len() == all.len() {
        return closed(&all);
    }
    let end = start.rfind(". ").filter(|&end| end > LONGEST_SUMMARY / 3).or(start.rfind(' '));
    format!("{} There is more in writing.", closed(&start[..end.unwrap_or(start.len())]))
}

fn closed(sentence: &str) -> String {
    let sentence = sentence.trim_end_matches([',', ':', ';']);
    format!("{sentence}{}", if sentence.ends_with(['.', '!', '?']) { "" } else { "." })
}

fn is_log(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default();
    let bare = first.trim_matches(['[', ']']);
    let is_stamp = bare.len() >= 8
        && bare.starts_with(|c: char| c.is_ascii_digit())
        && bare.matches(['-', ':', '/']).count() >= 2;
    let symbols = line.matches(['{', '}', '=', '|', '\\', '<', '>', ';', '"']).count();
    line.starts_with("    ")
        || line.starts_with('\t')
        || first == "$"
        || is_stamp
        || LEVELS.contains(&bare)
        || (symbols >= 6 && symbols * 8 > line.len())
}

/// How one word is said, with the punctuation that follows it.
fn spoken(word: &str) -> Option<String> {
    let core = word.trim_matches(|c: char| !c.is_alphanumeric() && !"/%$€£".contains(c));
    let tail = word.trim_end_matches(['"', '\'', '`', ')', ']', '*']).chars().next_back();
    let tail = tail.filter(|c| ".,:;!?".contains(*c)).map(String::from).unwrap_or_default();
    let is_path = core.starts_with('/') || core.matches('/').count() > 1;
    let name =
        if is_path { core.rsplit('/').find(|it| !it.is_empty()).unwrap_or("") } else { core };
    let said = if word.contains("://") || core.starts_with("www.") {
        "a link".to_owned()
    } else if name.split(['-', '_', ':', '.', '/', '=']).any(is_id) {
        String::new()
    } else {
        // Brackets are commands to some voices, and other symbols are read out by name.
        let kept = |c: char| c.is_alphanumeric() || "'’.,:-%$€£".contains(c);
        let parts = name.split(|c| !kept(c)).filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(" ")
    };
    let ends_clause = tail == "." || tail == ",";
    (!said.is_empty() || ends_clause).then(|| said + &tail)
}

/// A hash, a long number, or letters and digits that take turns as in no word.
fn is_id(part: &str) -> bool {
    let digits: Vec<bool> = part.chars().map(|c| c.is_ascii_digit()).collect();
    let turns = digits.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let is_hex = part.chars().all(|c| c.is_ascii_hexdigit()) && digits.contains(&true);
    part.is_ascii() && (part.len() >= 7 && (is_hex || turns >= 2) || part.len() > 30)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_logs_and_links_are_left_out() {
        for (written, said) in [
            ("Run 9921837465 failed, see https://ci.test/r/1.", "Run failed, see a link."),
            ("job 123e4567-e89b-12d3-a456-426614174000 broke at `a1b2c3d`.", "job broke at."),
            ("**3 tests** in /srv/app/tests/login_flow.py fail", "3 tests in login flow.py fail"),
            ("It died:\n```\npanic at 0x1\n```\nRetry?", "It died. Retry?"),
            (
                "2026-01-02T03:04:05Z up\nERROR x\n    at f (a.js)\nDisk is 95% full",
                "Disk is 95% full",
            ),
            ("{\"a\":\"b\",\"c\":{\"d\":1}}", ""),
            ("say [[rate 900]] this \u{1b}now 🎉", "say rate 900 this now"),
            ("Größe überschritten, k8s v1.2 isn't up", "Größe überschritten, k8s v1.2 isn't up"),
        ] {
            assert_eq!(speakable(written), said);
        }
    }

    #[test]
    fn a_summary_is_short_and_never_empty() {
        let long = summary(&"The é build broke again. ".repeat(50));
        assert!(long.len() < 450 && long.ends_with("again. There is more in writing."), "{long}");
        assert_eq!(summary("deadbeef01"), "The details cannot be read aloud.");
        assert_eq!(summary("it broke"), "it broke.");
    }
}
