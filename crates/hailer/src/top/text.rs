//! Styles, and others' text made safe for the terminal. Colour never stands alone.

use hailer_core::Timestamp;
use hailer_core::agent::status::State;
use hailer_core::text::visible;
use hailer_core::time::{between, rough};
use hailer_ops::views::cards::Tone;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();

/// The terminal's own colours, which suit its background whether that is light or dark.
pub fn tone(tone: Tone) -> Style {
    PLAIN.fg(match tone {
        Tone::Ask => Color::Magenta,
        Tone::Bad => Color::Red,
        Tone::Warn => Color::Yellow,
        Tone::Good => Color::Green,
        Tone::Plain => Color::Reset,
    })
}

pub fn state(state: State) -> Style {
    match state {
        State::Busy => tone(Tone::Good),
        State::Waiting => tone(Tone::Warn),
        State::Dead => tone(Tone::Bad),
        State::Idle => PLAIN,
        _ => DIM,
    }
}

/// Each line of the text, with nothing in it that a terminal would act on.
pub fn lines(text: &str, style: Style) -> Vec<Line<'static>> {
    visible(text).lines().map(|line| Line::styled(line.replace('\t', "    "), style)).collect()
}

/// The safe lines of the text, broken after spaces to fit. No character is left out.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut wrapped = Vec::new();
    for whole in lines(text, PLAIN) {
        let (mut line, mut used) = (String::new(), 0);
        for grapheme in whole.styled_graphemes(PLAIN) {
            let wide = Span::raw(grapheme.symbol).width();
            while used + wide > width && !line.is_empty() {
                let rest = line.split_off(line.rfind(' ').map_or(line.len(), |space| space + 1));
                used = Span::raw(&rest).width();
                wrapped.push(std::mem::replace(&mut line, rest));
            }
            line += grapheme.symbol;
            used += wide;
        }
        wrapped.push(line);
    }
    wrapped
}

/// The text on one line, in exactly that many columns.
pub fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    let whole = Span::raw(hailer_core::text::excerpt(text, width * 2));
    let (is_cut, mut shown, mut used) = (whole.width() > width, String::new(), 0);
    for grapheme in whole.styled_graphemes(PLAIN) {
        let wide = Span::raw(grapheme.symbol).width();
        if used + wide + usize::from(is_cut) > width {
            break;
        }
        shown += grapheme.symbol;
        used += wide;
    }
    let end = if is_cut && width > 0 { "…" } else { "" };
    Span::styled(format!("{shown}{end:0$}", width - used), style)
}

/// Never in seconds, since an idle screen is drawn only once a minute.
pub fn age(since: Option<Timestamp>, now: Timestamp) -> String {
    match since.map(|since| between(since, now)) {
        Some(age) if age.as_secs() < 60 => "<1m".to_owned(),
        age => age.map(rough).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_every_character_within_the_width() {
        assert_eq!(
            wrap("rm -r  世界世界\n\nabcdefgh\x1b", 7),
            ["rm -r  ", "世界世", "界", "", "abcdefg", "h\\u{1b}"]
        );
    }

    #[test]
    fn a_cell_has_its_width_whatever_is_in_it() {
        for (text, shown) in [
            ("ab", "ab   "),
            ("abcdef", "abcd…"),
            ("世界世", "世界…"),
            ("a世界世", "a世… "),
            ("\x07", "\\u{7}"),
        ] {
            assert_eq!(cell(text, 5, PLAIN).content, shown);
        }
        assert_eq!(cell("ab", 0, PLAIN).content, "");
    }
}
