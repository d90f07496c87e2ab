//! What each key does.

use hailer_core::AgentName;
use hailer_ops::actions::Outcome;
use hailer_ops::views::cards::{Action, Button, Tone, Topic, controls};
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::looker::Tab;
use super::state::{Prompt, Reader, State};

/// What a key asks of the world outside the state.
pub enum Effect {
    Quit,
    Redraw,
    Suspend,
    Attach(AgentName),
    /// With the human's words.
    Perform(Button, String),
}

pub fn take(state: &mut State, event: &Event) -> Option<Effect> {
    let key = event.as_key_press_event();
    let is_chord =
        key.is_some_and(|it| it.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT));
    if key.is_some() {
        state.notice = None;
    }
    let code = key.map(|it| it.code);
    match (code, state.prompt.take()) {
        (Some(KeyCode::Char('c')), prompt) if is_chord => prompt.is_none().then_some(Effect::Quit),
        (Some(KeyCode::Char(letter @ ('l' | 'z'))), prompt) if is_chord => {
            state.prompt = prompt;
            Some(if letter == 'l' { Effect::Redraw } else { Effect::Suspend })
        }
        (_, Some(prompt)) => in_prompt(state, prompt, event),
        (Some(code), None) if !is_chord => command(state, code),
        _ => None,
    }
}

fn in_prompt(state: &mut State, prompt: Prompt, event: &Event) -> Option<Effect> {
    let code = event.as_key_press_event().map(|it| it.code);
    let edited = |mut input: Input| {
        if let Event::Paste(text) = event {
            let text = text.replace("\r\n", "\n").replace('\r', "\n");
            let place = input.value().char_indices().nth(input.cursor()).map(|(place, _)| place);
            let (before, after) = input.value().split_at(place.unwrap_or(input.value().len()));
            let cursor = input.cursor() + text.chars().count();
            input = Input::new(format!("{before}{text}{after}")).with_cursor(cursor);
        }
        input.handle_event(event);
        input
    };
    match (prompt, code) {
        (Prompt::Confirm(button), Some(KeyCode::Char('y' | 'Y'))) => {
            return perform(state, button, String::new());
        }
        (prompt @ Prompt::Confirm(_), None) => state.prompt = Some(prompt),
        (Prompt::Confirm(_), _) | (Prompt::Write(..), Some(KeyCode::Esc)) => {}
        (Prompt::Write(button, input), Some(KeyCode::Enter))
            if !input.value().trim().is_empty() =>
        {
            return perform(state, button, input.value().to_owned());
        }
        (Prompt::Write(button, input), _) => {
            state.prompt = Some(Prompt::Write(button, edited(input)))
        }
        (Prompt::Filter(_), Some(KeyCode::Enter)) => {}
        (Prompt::Filter(_), Some(KeyCode::Esc)) => filter(state, ""),
        (Prompt::Filter(input), _) => {
            let input = edited(input);
            filter(state, input.value());
            state.prompt = Some(Prompt::Filter(input));
        }
    }
    None
}

fn filter(state: &mut State, words: &str) {
    words.clone_into(&mut state.filter);
    state.lay_out();
}

fn perform(state: &mut State, button: Button, words: String) -> Option<Effect> {
    state.reader.take_if(|reader| reader.card.is_some());
    state.notice = Some(Outcome { tone: Tone::Plain, line: "Working on it…".to_owned() });
    Some(Effect::Perform(button, words))
}

fn command(state: &mut State, code: KeyCode) -> Option<Effect> {
    let is_open = state.reader.is_some();
    match code {
        KeyCode::Char('q') => return Some(Effect::Quit),
        KeyCode::Esc if is_open => state.reader = None,
        KeyCode::Esc => filter(state, ""),
        KeyCode::Char('/') if !is_open => {
            state.prompt = Some(Prompt::Filter(Input::new(state.filter.clone())))
        }
        KeyCode::Tab => state.tab = if state.tab == Tab::Turns { Tab::Screen } else { Tab::Turns },
        KeyCode::Enter | KeyCode::Char('o') if !is_open && state.item().is_some() => {
            let card = state
                .card()
                .filter(|_| code == KeyCode::Enter || state.subject().is_none())
                .cloned();
            state.reader = Some(Reader { card, scroll: 0, height: 1, has_shown_end: false });
        }
        KeyCode::Char(key @ ('w' | 'a' | 'r' | 's' | '1'..='9')) => {
            return act(state, key).unwrap_or_else(|line| {
                state.notice = Some(Outcome { tone: Tone::Warn, line });
                None
            });
        }
        _ => scroll(state, code),
    }
    None
}

fn scroll(state: &mut State, code: KeyCode) {
    let page = state.reader.as_ref().map_or(state.height, |it| it.height).max(2) as isize - 1;
    let by = match code {
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::PageUp => -page,
        KeyCode::PageDown | KeyCode::Char(' ') => page,
        // A card has no way to its end but through all of it.
        KeyCode::Home | KeyCode::Char('g') if state.reader.is_none() => -isize::MAX,
        KeyCode::End | KeyCode::Char('G') if state.reader.is_none() => isize::MAX,
        _ => return,
    };
    match &mut state.reader {
        Some(it) => {
            it.scroll = it.scroll.saturating_add_signed(if it.card.is_some() { by } else { -by })
        }
        None => state.select(state.selected.saturating_add_signed(by), by > 0),
    }
}

/// The error says why the key does nothing.
fn act(state: &mut State, key: char) -> Result<Option<Effect>, String> {
    state.access.require_human().map_err(|it| it.message)?;
    let open = state.reader.as_ref().and_then(|reader| Some((reader, reader.card.as_ref()?)));
    let agent = || state.agent().ok_or("No agent is selected");
    let control = |actions: [Action; 2]| {
        let found = controls(agent()?).into_iter().find(|it| actions.contains(&it.action));
        found.ok_or(format!("{} has no session for that", agent()?.name))
    };
    let button = match (key, open) {
        ('a', _) => return Ok(Some(Effect::Attach(agent()?.name.clone()))),
        ('r', _) => control([Action::Respawn, Action::RespawnBusy])?,
        ('s', _) => control([Action::Stop, Action::StopBusy])?,
        (_, Some((_, card))) if state.is_settled(card) => {
            return Err("That has been settled".into());
        }
        (_, Some((reader, card)))
            if !reader.has_shown_end && matches!(card.topic, Topic::Dialog | Topic::Approval) =>
        {
            return Err("Read it to its end first; Space turns the page".into());
        }
        ('w', Some((_, card))) if let Some(reply) = &card.reply => reply.clone(),
        ('w', _) => {
            Button::new(Action::Send, agent()?.name.full(), &format!("To {}", agent()?.name))
        }
        (_, Some((_, card))) => card
            .buttons
            .get(key as usize - '1' as usize)
            .ok_or(format!("There is no {key} here"))?
            .clone(),
        (_, None) => return Err("Enter opens a need, and a number then settles it".into()),
    };
    state.prompt = Some(match button.confirm {
        _ if key == 'w' => Prompt::Write(button, Input::default()),
        Some(_) => Prompt::Confirm(button),
        None => return Ok(perform(state, button, String::new())),
    });
    Ok(None)
}
