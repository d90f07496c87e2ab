//! What Gemini CLI's screen shows, as of 0.72.0: a rule, its mode, its input box and a footer.

use hailer_core::wake::typing::Look;

use crate::terminal::Screen;

const HINT: &str = "Type your message or @path/to/file";

/// The rows of the rule and of the input box's first line.
fn input_box(screen: &Screen) -> Option<(usize, usize)> {
    let rule = screen.lines.iter().rposition(|line| line.starts_with("──"))?;
    let has_prompt = |line: &String| matches!(inside(line).split(' ').next(), Some(">" | "*"));
    Some((rule, rule + screen.lines[rule..].iter().take(6).position(has_prompt)?))
}

/// Its box has a border or a shade, as its terminal allows.
fn inside(line: &str) -> &str {
    line.trim_matches(|c| " │╭╮╰╯─▀▄".contains(c))
}

pub fn read(screen: &Screen) -> Look {
    let Some((rule, top)) = input_box(screen) else { return Look::default() };
    let rows: Vec<_> = screen.lines[top..]
        .iter()
        .map(|line| inside(line))
        .take_while(|it| !it.is_empty())
        .collect();
    // With more than a footer below it, it is only a picture of a box, in output or a dialog.
    let below = screen.lines[top + rows.len()..].iter().filter(|line| !inside(line).is_empty());
    // An Enter that it takes for a part of a paste leaves the cursor in an empty row.
    let has_cursor = screen.cursor.is_none_or(|(_, row)| (top..=top + rows.len()).contains(&row));
    let text = rows.join(" ");
    let text = Some(text[1..].trim()).filter(|text| *text != HINT).unwrap_or_default();
    Look {
        spinner: screen.lines[rule.saturating_sub(5)..top]
            .iter()
            .any(|line| line.contains("esc to cancel") || line.contains("Resuming session")),
        input: (below.count() <= 3 && has_cursor).then(|| text.to_owned()),
    }
}

pub fn shown_mode(screen: &Screen) -> Option<&'static str> {
    let (rule, top) = input_box(screen)?;
    let line =
        screen.lines[rule + 1..top].iter().map(|line| inside(line)).find(|it| !it.is_empty())?;
    let modes = [
        ("plan", "--approval-mode plan"),
        ("Shift+Tab to accept edits", "--approval-mode default"),
        ("auto-accept edits", "--approval-mode auto_edit"),
        ("YOLO", "--approval-mode yolo"),
    ];
    modes.into_iter().find(|(shown, _)| line.starts_with(shown)).map(|(_, words)| words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(rows: &str, below: &str) -> Option<String> {
        read(&Screen::parse(&format!(" > old\n────\n plan\n\n{rows}\n\n{below}"), None)).input
    }

    #[test]
    fn only_the_box_above_the_footer_takes_a_line() {
        assert_eq!(input(&format!(" >   {HINT}"), " workspace").unwrap(), "");
        assert_eq!(input(" > half a\n   thought", " workspace").unwrap(), "half a thought");
        assert_eq!(input(" ! ls", " workspace"), None);
        assert_eq!(input(" > quoted", "Allow?\n1. Yes\n2. Always\n3. No"), None);
    }
}
