//! The foot of the screen: an open card's buttons, what came of the last action, and the keys or a prompt.

use hailer_core::text::{excerpt, visible};
use hailer_ops::views::cards::{Card, Tone};
use ratatui::text::{Line, Span};
use tui_input::Input;

use super::state::{Prompt, State};
use super::text::{self, BOLD, DIM, PLAIN};

/// What stands above the last line.
pub fn above(state: &State) -> Vec<Line<'static>> {
    let open = state.reader.as_ref().and_then(|reader| reader.card.as_ref());
    let mut shown = match (&state.prompt, open) {
        (Some(Prompt::Confirm(button)), _) => text::lines(
            button.confirm.as_deref().unwrap_or_default(),
            text::tone(Tone::Warn).bold(),
        ),
        (_, Some(card)) if state.is_settled(card) => {
            vec![Line::styled("This has been settled.", BOLD)]
        }
        (_, Some(card)) if state.access.limit().is_none() => buttons(card, state.width),
        _ => Vec::new(),
    };
    shown.extend(state.notice.iter().map(|it| {
        let mark = if it.tone == Tone::Bad { "Not done: " } else { "" };
        Line::styled(format!("{mark}{}", excerpt(&it.line, 300)), text::tone(it.tone))
    }));
    shown
}

/// On one line if they fit, and else each on its own.
fn buttons(card: &Card, width: usize) -> Vec<Line<'static>> {
    let each = ('1'..='9').zip(&card.buttons).chain(card.reply.iter().map(|it| ('w', it)));
    let each = each.map(|(key, it)| {
        vec![
            Span::styled(format!(" {key} "), BOLD.reversed()),
            format!(" {}  ", excerpt(&it.label, 200)).into(),
        ]
    });
    let one = Line::from(each.clone().flatten().collect::<Vec<_>>());
    if one.width() <= width { vec![one] } else { each.map(Line::from).collect() }
}

/// The last line, with the cursor's column if something is being typed.
pub fn last(state: &State) -> (Line<'static>, Option<usize>) {
    match &state.prompt {
        Some(Prompt::Filter(input)) => typed("Filter", input, state.width),
        Some(Prompt::Write(button, input)) => typed(&button.label, input, state.width),
        Some(Prompt::Confirm(_)) => {
            (hints(&[("y", "yes"), ("any other key", "no")], state.width), None)
        }
        None => (hints(&keys(state), state.width), None),
    }
}

fn typed(label: &str, input: &Input, width: usize) -> (Line<'static>, Option<usize>) {
    let shown = |text: String| visible(&text).replace('\n', "↵").replace('\t', " ");
    let label = Span::styled(format!("{} › ", excerpt(label, width / 2)), BOLD);
    let (chars, room) = (input.value().chars(), width.saturating_sub(label.width() + 1));
    let start = input.cursor().saturating_sub(room);
    let mut before = shown(chars.clone().take(input.cursor()).skip(start).collect());
    while Span::raw(&before).width() > room {
        before.remove(0);
    }
    let cursor = label.width() + Span::raw(&before).width();
    let after = match input.value() {
        "" => Span::styled("Enter when done, Esc to cancel", DIM),
        _ => Span::styled(shown(chars.skip(input.cursor()).take(room).collect()), PLAIN),
    };
    (Line::from(vec![label, before.into(), after]), Some(cursor))
}

/// The most needed come first, since a narrow screen loses the last.
fn keys(state: &State) -> Vec<(&'static str, &'static str)> {
    let (is_open, acts) =
        (state.reader.is_some(), state.access.limit().is_none() && state.agent().is_some());
    let (has_card, has_turns) = (state.card().is_some(), state.subject().is_some());
    let keys = [
        (true, "q", "quit"),
        (is_open, "esc", "back"),
        (!is_open && !state.filter.is_empty(), "esc", "all"),
        (
            !is_open && state.item().is_some(),
            "enter",
            if has_card && state.access.limit().is_none() { "answer" } else { "open" },
        ),
        (acts && !(is_open && has_card), "w", "write"),
        (acts, "a", "attach"),
        (acts, "r", "respawn"),
        (acts, "s", "stop"),
        (has_turns, "tab", "view"),
        (!is_open, "/", "filter"),
        (true, "↑↓", if is_open { "scroll" } else { "move" }),
        (!is_open && has_card && has_turns, "o", "open"),
    ];
    keys.into_iter().filter(|it| it.0).map(|(_, key, what)| (key, what)).collect()
}

fn hints(keys: &[(&'static str, &'static str)], width: usize) -> Line<'static> {
    let mut line = Line::default();
    for (key, what) in keys {
        if line.width() + Span::raw(*key).width() + 1 + what.len() <= width {
            line.extend([Span::styled(*key, BOLD), Span::styled(format!(" {what}  "), DIM)]);
        }
    }
    line
}
