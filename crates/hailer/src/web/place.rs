//! The addresses of the page's parts.

use std::time::Duration;

use axum::extract::Query;
use axum::http::Uri;
use hailer_core::time::parse_duration;
use hailer_core::{Address, MessageId, RoomName, refusal, words};
use hailer_ops::Result;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    Overview,
    /// With the filter.
    Agents(String),
    /// With the number of turns that its transcript shows.
    Agent(Address, Tab, Option<usize>),
    /// With how many closed ones.
    Tasks(Option<u32>),
    Tokens(Option<Duration>),
    Run(String),
    Timeline(Option<Duration>),
    Controls,
    Room(RoomName, Window),
    Thread {
        id: MessageId,
        raw: bool,
    },
    Search {
        words: String,
        room: Option<RoomName>,
        page: usize,
    },
}

words! {
    /// The parts of an agent's view.
    pub enum Tab {
        Conversation = "Conversation",
        Transcript = "Transcript",
        Screen = "Screen",
        Tasks = "Tasks",
        Runs = "Runs",
    }
}

/// Which of a room's messages are shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    /// An open page keeps the messages that it began with as new ones come.
    pub from: Option<i64>,
    pub before: Option<i64>,
    /// The message that stands out.
    pub at: Option<MessageId>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    from: Option<i64>,
    before: Option<i64>,
    at: Option<String>,
    last: Option<String>,
    q: String,
    room: String,
    page: usize,
    raw: Option<String>,
    tab: Option<String>,
    turns: Option<usize>,
    closed: Option<u32>,
}

impl Place {
    pub fn of(uri: &Uri) -> Result<Self> {
        let unknown =
            || refusal!(UnknownPage, "there is no such page").hint("check the address for a slip");
        let Query(Asked { from, before, at, last, q, room, page, raw, tab, turns, closed }) =
            Query::try_from_uri(uri).map_err(|_| unknown())?;
        let tab = tab.map_or(Ok(Tab::Conversation), |tab| tab.parse()).map_err(|_| unknown())?;
        Ok(match uri.path().split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>()[..] {
            [] => Self::Overview,
            ["agents"] => Self::Agents(q),
            ["agents", name] => Self::Agent(name.parse()?, tab, turns),
            ["agents", project, name] => {
                Self::Agent(format!("{project}/{name}").parse()?, tab, turns)
            }
            ["tasks"] => Self::Tasks(closed),
            ["tokens"] => Self::Tokens(last.as_deref().map(parse_duration).transpose()?),
            ["runs", id] => Self::Run(id.to_owned()),
            ["timeline"] => Self::Timeline(last.as_deref().map(parse_duration).transpose()?),
            ["controls"] => Self::Controls,
            ["rooms", name] => {
                let at = at.map(|id| id.parse()).transpose()?;
                Self::Room(name.parse()?, Window { from, before, at })
            }
            ["messages", id] => Self::Thread { id: id.parse()?, raw: raw.is_some() },
            ["search"] => Self::Search {
                words: q,
                room: (!room.is_empty()).then(|| room.parse()).transpose()?,
                page: page.max(1),
            },
            _ => return Err(unknown()),
        })
    }
}
