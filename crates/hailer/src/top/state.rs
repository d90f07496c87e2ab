//! What the dashboard knows, what is selected, and what is being typed.

use hailer_core::AgentName;
use hailer_core::agent::status;
use hailer_ops::Result;
use hailer_ops::actions::Outcome;
use hailer_ops::views::agents::AgentView;
use hailer_ops::views::cards::{Button, Card, Tone};
use hailer_ops::views::dashboard::Dashboard;
use tui_input::Input;

use super::looker::{Detail, Subject, Tab};
use super::rows::{Item, Row, rows};
use crate::access::Access;

pub struct State {
    pub access: Access,
    /// Absent until the first look.
    pub team: Option<Result<Dashboard>>,
    pub filter: String,
    pub rows: Vec<Row>,
    pub selected: usize,
    /// The first row that is shown, how many fit, and how wide they are.
    pub top: usize,
    pub height: usize,
    pub width: usize,
    pub tab: Tab,
    pub detail: Option<(Subject, Result<Detail>)>,
    pub reader: Option<Reader>,
    pub prompt: Option<Prompt>,
    pub notice: Option<Outcome>,
}

/// One card or agent on the whole screen.
pub struct Reader {
    /// As it was when it was opened, so that no update changes what a key does.
    pub card: Option<Card>,
    /// In lines, from a card's start or from the end of an agent's turns.
    pub scroll: usize,
    pub height: usize,
    pub has_shown_end: bool,
}

pub enum Prompt {
    Filter(Input),
    Write(Button, Input),
    Confirm(Button),
}

impl State {
    pub fn new(access: Access, filter: String) -> Self {
        Self {
            access,
            team: None,
            filter,
            rows: Vec::new(),
            selected: 0,
            top: 0,
            height: 1,
            width: 0,
            tab: Tab::Turns,
            detail: None,
            reader: None,
            prompt: None,
            notice: None,
        }
    }

    pub fn team(&self) -> Option<&Dashboard> {
        self.team.as_ref()?.as_ref().ok()
    }

    pub fn show(&mut self, team: Result<Dashboard>) {
        self.team = Some(team);
        self.lay_out();
    }

    /// Makes the rows anew. The selection stays on its item, wherever that has moved.
    pub fn lay_out(&mut self) {
        let item = self.item().cloned();
        self.rows =
            self.team().map(|team| rows(team, &self.filter, self.width)).unwrap_or_default();
        let place = self.rows.iter().position(|row| row.item.is_some() && row.item == item);
        self.select(place.unwrap_or(self.selected), true);
    }

    /// Selects the item at that row, or else the nearest in that direction.
    pub fn select(&mut self, row: usize, downwards: bool) {
        let items = (0..self.rows.len()).filter(|&place| self.rows[place].item.is_some());
        let (below, above) =
            (items.clone().find(|&it| it >= row), items.clone().rfind(|&it| it <= row));
        self.selected = if downwards { below.or(above) } else { above.or(below) }.unwrap_or(0);
    }

    pub fn item(&self) -> Option<&Item> {
        self.rows.get(self.selected)?.item.as_ref()
    }

    /// The card that is open or selected, or else the selected agent's trouble.
    pub fn card(&self) -> Option<&Card> {
        if let Some(reader) = &self.reader {
            return reader.card.as_ref();
        }
        let team = self.team()?;
        match self.item()? {
            Item::Card(key) => team.cards.iter().find(|card| card.key == *key),
            Item::Agent(name) => team.member(team.agent(name)?).trouble,
        }
    }

    pub fn is_settled(&self, card: &Card) -> bool {
        self.team().is_some_and(|team| team.all_cards().all(|it| it.key != card.key))
    }

    pub fn agent(&self) -> Option<&AgentView> {
        let name: &AgentName =
            match (self.reader.as_ref().and_then(|it| it.card.as_ref()), self.item()) {
                (None, Some(Item::Agent(name))) => name,
                _ => self.card()?.agent.as_ref()?,
            };
        self.team()?.agent(name)
    }

    /// Whose turns or screen are on view.
    pub fn subject(&self) -> Option<Subject> {
        let is_card = self.reader.as_ref().is_some_and(|it| it.card.is_some());
        let agent =
            self.agent().filter(|_| !is_card && matches!(self.item(), Some(Item::Agent(_))))?;
        let moves = agent.status.state == status::State::Busy;
        Some(Subject { name: agent.name.clone(), tab: self.tab, moves })
    }

    /// Words that were not sent come back to be mended.
    pub fn report(&mut self, outcome: Outcome, button: Button, words: String) {
        if outcome.tone == Tone::Bad && !words.is_empty() && self.prompt.is_none() {
            self.prompt = Some(Prompt::Write(button, Input::new(words)));
        }
        self.notice = Some(outcome);
    }
}
