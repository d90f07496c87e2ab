//! The list: what needs the human, and then the agents by project with their open tasks.

use hailer_core::agent::usage::short;
use hailer_core::text::count;
use hailer_core::{AgentName, Timestamp};
use hailer_ops::views::cards::Card;
use hailer_ops::views::dashboard::{Dashboard, Member, Project};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{self, BOLD, DIM, PLAIN, age, cell};

/// From this width on, an agent's row has its client and branch.
const WIDE: usize = 110;
const LONGEST_NAME: usize = 24;

/// What can be selected.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    /// With its key.
    Card(String),
    Agent(AgentName),
}

pub struct Row {
    pub item: Option<Item>,
    pub line: Line<'static>,
}

struct Columns {
    width: usize,
    name: usize,
    now: Timestamp,
}

pub fn rows(team: &Dashboard, filter: &str, width: usize) -> Vec<Row> {
    let projects = team.projects(filter);
    let names = team.agents().iter().map(|agent| agent.name.to_string().len());
    let columns =
        Columns { width, name: names.max().unwrap_or(0).clamp(8, LONGEST_NAME), now: team.now };
    let plain = |line: Line<'static>| Row { item: None, line };
    let is_shown = |card: &&Card| {
        let mut shown = projects.iter().flat_map(|it| &it.members).map(|it| &it.agent.name);
        filter.is_empty() || shown.any(|name| card.agent.as_ref() == Some(name))
    };
    let cards: Vec<_> = team.cards.iter().filter(is_shown).collect();
    let mut rows = Vec::new();
    rows.extend((!cards.is_empty()).then(|| plain(Line::styled("Needs you", BOLD))));
    rows.extend(
        cards
            .iter()
            .map(|it| Row { item: Some(Item::Card(it.key.clone())), line: columns.card(it) }),
    );
    for project in &projects {
        rows.push(plain(columns.project(project)));
        for member in &project.members {
            rows.push(Row {
                item: Some(Item::Agent(member.agent.name.clone())),
                line: columns.agent(member),
            });
            rows.extend(member.tasks.iter().map(|task| {
                let label = Span::styled(format!("    └ task, {}: ", task.progress), DIM);
                plain(columns.ending(vec![label], &task.text, PLAIN))
            }));
        }
    }
    rows
}

impl Columns {
    /// The cells, and then as much of the text as fits.
    fn ending(&self, mut cells: Vec<Span<'static>>, text: &str, style: Style) -> Line<'static> {
        let used: usize = cells.iter().map(Span::width).sum();
        cells.push(cell(text, self.width.saturating_sub(used), style));
        Line::from(cells)
    }

    fn card(&self, card: &Card) -> Line<'static> {
        let name = card.agent.as_ref().map(ToString::to_string).unwrap_or_default();
        let cells = vec![
            "  ".into(),
            cell(&name, self.name, BOLD),
            " ".into(),
            cell(card.topic.as_str(), 11, text::tone(card.tone).bold()),
            Span::styled(format!("{:>4} ", age(card.since, self.now)), DIM),
        ];
        self.ending(cells, &card.gist(), PLAIN)
    }

    fn project(&self, project: &Project) -> Line<'static> {
        let name = Span::styled(format!("#{} ", project.name), BOLD);
        let has_tokens = project.members.iter().any(|it| it.tokens.is_some());
        let (size, room) =
            (count(project.members.len(), "agent"), (self.name + 18).saturating_sub(name.width()));
        Line::from(vec![
            name,
            Span::styled(format!("{size:room$} {}", if has_tokens { "tokens" } else { "" }), DIM),
        ])
    }

    fn agent(&self, member: &Member) -> Line<'static> {
        let (agent, status) = (member.agent, &member.agent.status);
        let mut cells = vec![
            "  ".into(),
            cell(&agent.name.to_string(), self.name, PLAIN),
            " ".into(),
            cell(status.state.as_str(), 11, text::state(status.state)),
            Span::styled(format!("{:>4} ", age(status.since, self.now)), DIM),
        ];
        let tokens = member.tokens.map(|it| short(it.total)).unwrap_or_default();
        cells.push(Span::styled(format!("{tokens:>6}  "), DIM));
        if self.width >= WIDE {
            cells.push(cell(member.client().unwrap_or_default(), 9, DIM));
            cells.extend([cell(agent.branch.as_deref().unwrap_or_default(), 16, DIM), " ".into()]);
        }
        match member.trouble {
            Some(card) => {
                let style = text::tone(card.tone);
                self.ending(cells, &format!("{}: {}", card.topic, card.gist()), style)
            }
            None => self.ending(cells, agent.last_words.as_deref().unwrap_or_default(), DIM),
        }
    }
}
