//! The lines of one card, or of one agent's turns or screen.

use hailer_core::Priority;
use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::checkout::wording::some_of;
use hailer_core::text::prefix;
use hailer_ops::views::cards::{Card, Tone};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::looker::{Detail, Subject, Tab};
use super::state::State;
use super::text::{self, BOLD, DIM, PLAIN, cell, lines, wrap};

const MARGIN: usize = 8;
const MOST_ENTRIES: usize = 200;
const MOST_BYTES: usize = 8000;

pub fn card_title(card: &Card) -> Line<'static> {
    let priority = (card.priority != Priority::Normal).then(|| format!("({}) ", card.priority));
    Line::styled(
        format!(" {} {}", card.topic, priority.unwrap_or_default()),
        text::tone(card.tone).bold(),
    )
    .not_dim()
}

/// A bar sets its author's words apart, so that they cannot pass for hailer's.
pub fn card(card: &Card, width: usize) -> Vec<Line<'static>> {
    let name = card.agent.as_ref().map(|name| format!("{name} ")).unwrap_or_default();
    let own = |text: &str, style| {
        wrap(text, width).into_iter().map(move |line| Line::styled(line, style))
    };
    let quoted = wrap(&card.text, width.saturating_sub(2)).into_iter();
    let quoted = quoted.map(|line| Line::from(vec![Span::styled("│ ", DIM), line.into()]));
    let notes = card.notes.iter().flat_map(|note| own(note, DIM));
    own(&format!("{name}{}", card.headline), BOLD).chain(quoted).chain(notes).collect()
}

pub fn agent_title(subject: &Subject) -> Line<'static> {
    let tab = |tab, label| {
        Span::styled(label, if subject.tab == tab { BOLD.reversed().not_dim() } else { DIM })
    };
    let name = Span::styled(format!(" {} ", subject.name), BOLD.not_dim());
    Line::from(vec![name, tab(Tab::Turns, " turns "), tab(Tab::Screen, " screen ")])
}

pub fn agent(state: &State, subject: &Subject) -> Vec<Line<'static>> {
    let is_current = |(it, _): &&(Subject, _)| (&it.name, it.tab) == (&subject.name, subject.tab);
    match state.detail.as_ref().filter(is_current).map(|(_, detail)| detail) {
        None => Vec::new(),
        Some(Err(refusal)) => wrap(&refusal.message, state.width)
            .into_iter()
            .map(|it| Line::styled(it, DIM))
            .collect(),
        Some(Ok(Detail::Screen(screen))) => lines(&screen.join("\n"), PLAIN),
        Some(Ok(Detail::Turns(turns, edited))) if turns.is_empty() && edited.is_empty() => {
            lines("Its session has had no turn yet.", DIM)
        }
        Some(Ok(Detail::Turns(turns, edited))) => {
            let last = &turns[turns.len().saturating_sub(MOST_ENTRIES)..];
            let width = state.width.saturating_sub(MARGIN);
            let edited = (!edited.is_empty()).then(|| {
                let files = format!("{} (not committed)", some_of(edited));
                Line::from(vec![cell("edited", MARGIN, BOLD), cell(&files, width, PLAIN)])
            });
            last.iter().flat_map(|it| entry(it, width)).chain(edited).collect()
        }
    }
}

/// Only hailer's own words stand in the margin. A tool call and its output get one line each.
fn entry(it: &Entry, width: usize) -> Vec<Line<'static>> {
    let (label, style) = match it.role {
        Role::User => (BOLD, BOLD),
        Role::Model => (BOLD, PLAIN),
        Role::Error => (BOLD, text::tone(Tone::Bad)),
        Role::Tool => (DIM, PLAIN),
        Role::Context | Role::Output => (DIM, DIM),
    };
    let shown = match it.role {
        Role::User | Role::Model | Role::Error => {
            let cut = if it.text.len() > MOST_BYTES { "…" } else { "" };
            let words = wrap(&format!("{}{cut}", prefix(&it.text, MOST_BYTES).trim()), width);
            words.into_iter().map(|line| Span::styled(line, style)).collect()
        }
        _ => vec![cell(&it.text, width, style)],
    };
    let speakers =
        [it.tool.as_deref().unwrap_or(it.role.as_str())].into_iter().chain(std::iter::repeat(""));
    let line =
        |(speaker, words)| Line::from(vec![cell(speaker, MARGIN - 1, label), " ".into(), words]);
    speakers.zip(shown).map(line).collect()
}
