//! Cuts a file that is not valid TOML into pieces that can be read one by one.

use toml_edit::Document;

pub(super) enum Piece {
    /// Valid TOML, with the line at which its table starts.
    Sound { text: String, line: usize },
    /// A line that is not, with the name of its table before the key.
    Broken { key: String, written: String },
}

/// A `[[notify]]` table comes whole or not at all: with a line left out it might push to another address.
pub(super) fn pieces(text: &str) -> Vec<Piece> {
    let lines: Vec<_> = text.lines().map(str::trim).zip(1..).collect();
    let mut pieces = Vec::new();
    for table in lines.chunk_by(|_, (next, _)| !next.starts_with('[')) {
        let (first, line) = table[0];
        let whole: String = table.iter().map(|(text, _)| format!("{text}\n")).collect();
        if Document::parse(&whole).is_ok() {
            pieces.push(Piece::Sound { text: whole, line });
            continue;
        }
        let header = first.strip_prefix('[').and_then(|rest| rest.split([']', '#']).next());
        let name = header.map(|name| name.trim_matches(['[', ' ']));
        for (text, _) in table.iter().filter(|(text, _)| !text.starts_with(['#', '['])) {
            let text = name.map_or_else(|| (*text).to_owned(), |name| format!("{name}.{text}"));
            if name != Some("notify") && Document::parse(&text).is_ok() {
                pieces.push(Piece::Sound { text, line });
            } else if let Some((key, written)) = text.split_once(['=', ':', ' ']) {
                pieces.push(Piece::Broken { key: key.to_owned(), written: written.to_owned() });
            }
        }
    }
    pieces
}
