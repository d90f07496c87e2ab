//! What the live page and `hailer top` both show: the cards, and the agents by project with trouble first.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::agent::status::State;
use hailer_core::agent::usage::Used;
use hailer_core::text::list;
use hailer_core::{AgentName, Timestamp};
use hailer_host::identity::Caller;

use super::agents::{AgentView, at_one_moment};
use super::board::Board;
use super::cards::{Action, Button, Card, Topic, cards, need_card};
use super::messages::is_output;
use crate::team::task_list::TaskView;
use crate::{Hailer, Result};

/// An agent's row has the tokens of this long.
pub const TOKENS_OF: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug)]
pub struct Dashboard {
    pub now: Timestamp,
    pub board: Board,
    pub cards: Vec<Card>,
    /// Those that are open, or wait for others.
    pub tasks: Vec<TaskView>,
    pub is_away: bool,
    /// A silent link and a stopped daemon give no signal, so it may be wrong after this long.
    pub lasts: Duration,
    /// The needs that the human has dismissed, and that still hold.
    dismissed: Vec<Card>,
    tokens: BTreeMap<AgentName, Used>,
}

#[derive(Debug)]
pub struct Project<'a> {
    /// With its machine, if that is another.
    pub name: String,
    pub members: Vec<Member<'a>>,
}

#[derive(Debug)]
pub struct Member<'a> {
    pub agent: &'a AgentView,
    /// The most pressing of its cards, other than plain mail.
    pub trouble: Option<&'a Card>,
    pub tasks: Vec<&'a TaskView>,
    /// Absent if its client has recorded none.
    pub tokens: Option<Used>,
}

impl Member<'_> {
    pub fn client(&self) -> Option<&str> {
        let agent = self.agent;
        agent.session.as_ref().map(|it| it.client.as_str()).or(agent.work.runs_with)
    }

    fn rank(&self) -> impl Ord + use<> {
        let state = self.agent.status.state;
        let trouble = self.trouble.map(|card| card.tone);
        (trouble.is_none(), trouble, state.is_gone(), state != State::Busy, self.tasks.is_empty())
    }

    /// True if each word is found in something that its row shows.
    fn matches(&self, words: &[String]) -> bool {
        let agent = self.agent;
        let own = [&agent.full_name, agent.project.as_str(), agent.status.state.as_str()];
        let more = [self.client(), agent.branch.as_deref(), agent.last_words.as_deref()];
        let trouble = self.trouble.into_iter().flat_map(|it| [it.topic.as_str(), &it.headline]);
        let tasks = self.tasks.iter().map(|task| task.text.as_str());
        let texts = own.into_iter().chain(more.into_iter().flatten()).chain(trouble).chain(tasks);
        words.iter().all(|word| texts.clone().any(|text| text.to_lowercase().contains(word)))
    }
}

impl Dashboard {
    pub fn agents(&self) -> &[AgentView] {
        &self.board.overview.agents
    }

    pub fn agent(&self, name: &AgentName) -> Option<&AgentView> {
        self.agents().iter().find(|agent| agent.name == *name)
    }

    /// The agent's cards, with a need that the human has dismissed.
    pub fn cards_of<'a>(&'a self, name: &AgentName) -> impl Iterator<Item = &'a Card> {
        self.all_cards().filter(move |card| card.agent.as_ref() == Some(name))
    }

    pub fn all_cards(&self) -> impl Iterator<Item = &Card> {
        self.cards.iter().chain(&self.dismissed)
    }

    pub fn member<'a>(&'a self, agent: &'a AgentView) -> Member<'a> {
        let cards = self.cards_of(&agent.name).filter(|card| card.topic != Topic::Message);
        Member {
            agent,
            tokens: self.tokens.get(&agent.name).copied(),
            trouble: cards.min_by_key(|card| card.tone),
            tasks: self.tasks.iter().filter(|task| task.to == agent.name).collect(),
        }
    }

    /// The agents that match the filter. Projects in trouble come first, and in each the agents in trouble.
    pub fn projects(&self, filter: &str) -> Vec<Project<'_>> {
        let words: Vec<_> = filter.split_whitespace().map(str::to_lowercase).collect();
        let mut members: Vec<_> = self.agents().iter().map(|agent| self.member(agent)).collect();
        members.retain(|member| member.matches(&words));
        members.sort_by_cached_key(|it| {
            (it.agent.name.machine(), &it.agent.project, it.rank(), &it.agent.full_name)
        });
        let mut projects: Vec<Project> = Vec::new();
        for member in members {
            let machine = member.agent.name.machine().map(|it| format!(" on {it}"));
            let name = format!("{}{}", member.agent.project, machine.unwrap_or_default());
            match projects.last_mut().filter(|it| it.name == name) {
                Some(project) => project.members.push(member),
                None => projects.push(Project { name, members: vec![member] }),
            }
        }
        projects.sort_by_key(|it| {
            it.members[0].trouble.map_or((true, None), |it| (false, Some(it.tone)))
        });
        projects
    }
}

/// "2 busy, 3 idle".
pub fn tally<'a>(agents: impl IntoIterator<Item = &'a AgentView>) -> String {
    let mut states: Vec<_> = agents.into_iter().map(|agent| agent.status.state).collect();
    states.sort();
    list(states.chunk_by(PartialEq::eq).map(|same| format!("{} {}", same.len(), same[0])))
}

impl Hailer {
    /// Like the board, it writes nothing and asks no other machine.
    pub fn dashboard(&mut self) -> Result<Dashboard> {
        let mut board = at_one_moment(self, Self::board)?;
        board.overview.add_faults(self.faults());
        let (tasks, is_away) = (self.tasks(&Caller::default(), true)?, self.presence().is_away());
        let (tx, mut outputs) = (self.store.read()?, Vec::new());
        for message in &board.inbox {
            outputs.extend(is_output(&tx, message)?.then_some(message.seq));
        }
        let (now, mut tokens) = (self.world.now(), BTreeMap::new());
        for agent in tx.agents()? {
            let used = tx.used(agent.id, now - TOKENS_OF..Timestamp::MAX)?;
            tokens.extend((used.calls > 0).then_some((agent.name, used)));
        }
        let cards = cards(&board, &tasks, &outputs);
        let needs = board.overview.agents.iter().filter_map(|agent| need_card(agent, &tasks));
        let mut dismissed: Vec<_> =
            needs.filter(|need| cards.iter().all(|it| it.key != need.key)).collect();
        for card in &mut dismissed {
            card.buttons.retain(|it| it.action != Action::Read);
            // Its message to the human may be closed.
            card.reply = card
                .reply
                .take()
                .zip(card.agent.as_ref())
                .map(|(reply, name)| Button::new(Action::Send, name.full(), &reply.label));
        }
        // While a link's beats come, they are sooner than this.
        let silence = board.links.iter().any(|it| it.up).then_some(self.config.link_beat * 4);
        let lasts = self.config.events_round.min(silence.unwrap_or(Duration::MAX));
        Ok(Dashboard { now, board, cards, tasks, is_away, lasts, dismissed, tokens })
    }
}
