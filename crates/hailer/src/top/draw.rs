//! The screen: a head line, the list, the selected card or agent, and the foot.

use hailer_core::text::{count, excerpt};
use hailer_ops::views::cards::Tone;
use hailer_ops::views::dashboard::tally;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};

use super::state::State;
use super::text::{self, BOLD, DIM, PLAIN};
use super::{detail, foot};

const NOBODY: &str = "No agent has joined yet.

1. Connect your clients, once:  hailer setup
2. Start a client:              HAILER_NAME=api claude

It shows up here by itself. To see a whole team first: hailer demo --top";

fn wrapped(lines: Vec<Line<'static>>) -> Paragraph<'static> {
    Paragraph::new(lines).wrap(Wrap { trim: false })
}

fn short(number: usize) -> u16 {
    number.try_into().unwrap_or(u16::MAX)
}

pub fn draw(frame: &mut Frame, state: &mut State) {
    let area = frame.area();
    if std::mem::replace(&mut state.width, area.width.into()) != state.width {
        state.lay_out();
    }
    let above = wrapped(foot::above(state));
    let needed = short(above.line_count(area.width)).min(area.height / 2);
    let [head_area, body, above_area, last_area] =
        Layout::vertical([Length(1), Fill(1), Length(needed), Length(1)]).areas(area);
    frame.render_widget(head(state), head_area);
    if state.reader.is_some() {
        selected(frame, state, body);
    } else if state.rows.is_empty() {
        frame.render_widget(
            wrapped(nothing(state)).block(Block::new().borders(Borders::TOP).border_style(DIM)),
            body,
        );
    } else {
        // The list's height does not depend on the foot's, so that no notice moves it.
        let height = short(state.rows.len()).min(area.height.saturating_sub(2) * 3 / 5).max(1);
        let [list_area, detail_area] = Layout::vertical([Length(height), Fill(1)]).areas(body);
        list(frame, state, list_area);
        selected(frame, state, detail_area);
    }
    frame.render_widget(above, above_area);
    let (last, cursor) = foot::last(state);
    frame.render_widget(last, last_area);
    if let Some(column) = cursor {
        frame.set_cursor_position((short(column), last_area.y));
    }
}

fn head(state: &State) -> Line<'static> {
    let mut parts = vec![Span::styled("hailer", BOLD)];
    parts.extend(state.access.limit().map(|_| Span::styled(" read-only ", BOLD.reversed())));
    if let Some(team) = state.team() {
        parts.push(match team.cards.len() {
            0 => Span::styled("nothing needs you", text::tone(Tone::Good)),
            needs => Span::styled(count(needs, "need"), text::tone(Tone::Ask).bold()),
        });
        parts.extend(team.is_away.then(|| Span::styled("you are away", text::tone(Tone::Warn))));
        parts.extend(
            (!state.filter.is_empty())
                .then(|| format!("filter: {}", excerpt(&state.filter, 20)).into()),
        );
        parts.push(Span::styled(tally(team.agents()), DIM));
    }
    parts.into_iter().flat_map(|part| [part, "  ".into()]).collect()
}

fn nothing(state: &State) -> Vec<Line<'static>> {
    match &state.team {
        None => text::lines("Looking…", DIM),
        Some(Err(refusal)) => {
            let hint = refusal.hint.as_deref().unwrap_or_default();
            [text::lines(&refusal.message, text::tone(Tone::Bad)), text::lines(hint, PLAIN)]
                .concat()
        }
        Some(Ok(team)) if team.agents().is_empty() => text::lines(NOBODY, PLAIN),
        Some(Ok(_)) => text::lines("No agent matches the filter.", PLAIN),
    }
}

fn list(frame: &mut Frame, state: &mut State, area: Rect) {
    let (height, total) = (usize::from(area.height), state.rows.len());
    // A heading or a task beside the selection stays in view too.
    let margin = usize::from(height > 2);
    let top = state.top.max((state.selected + 1 + margin).saturating_sub(height));
    state.top = top.min(state.selected.saturating_sub(margin)).min(total.saturating_sub(height));
    state.height = height;
    for ((place, row), line_area) in state.rows.iter().enumerate().skip(state.top).zip(area.rows())
    {
        let mut line = row.line.clone();
        if place == state.selected && row.item.is_some() {
            line.spans[0] = "> ".into();
            line.spans.iter_mut().for_each(|span| span.style = BOLD.reversed());
        }
        frame.render_widget(line, line_area);
    }
}

fn selected(frame: &mut Frame, state: &mut State, area: Rect) {
    let subject = state.subject();
    let (title, lines) = match (&subject, state.card()) {
        (Some(subject), _) => (detail::agent_title(subject), detail::agent(state, subject)),
        (None, Some(card)) => (detail::card_title(card), detail::card(card, state.width)),
        (None, None) => Default::default(),
    };
    let height = usize::from(area.height.saturating_sub(1));
    let (hidden, mut scroll) = (lines.len().saturating_sub(height), 0);
    let mut more = match state.rows.len().saturating_sub(state.top + state.height) {
        0 => String::new(),
        below => format!(" ↓ {} ", count(below, "more row")),
    };
    if let Some(reader) = &mut state.reader {
        scroll = reader.scroll.min(hidden);
        (reader.scroll, reader.height) = (scroll, height);
        reader.has_shown_end |= scroll == hidden && height > 0;
        let below = if subject.is_some() { scroll } else { hidden - scroll };
        more =
            if below == 0 { String::new() } else { format!(" ↓ {} ", count(below, "more line")) };
    }
    let rule = Block::new()
        .borders(Borders::TOP)
        .border_style(DIM)
        .title(title)
        .title(Line::from(more).right_aligned());
    let first = if subject.is_some() { hidden - scroll } else { scroll };
    let shown: Vec<_> = lines.into_iter().skip(first).take(height).collect();
    frame.render_widget(Paragraph::new(shown).block(rule), area);
}
