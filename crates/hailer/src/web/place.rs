//! The addresses of the page's parts.

use std::time::Duration;

use axum::extract::Query;
use axum::http::Uri;
use hailer_core::time::parse_duration;
use hailer_core::{Address, MessageId, RoomName, refusal};
use hailer_ops::Result;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    Overview,
    Agents,
    Agent(Address),
    Timeline(Option<Duration>),
    Controls,
    /// With `from`, an open page keeps the messages that it began with as new ones come.
    Room {
        name: RoomName,
        from: Option<i64>,
        before: Option<i64>,
    },
    Thread(MessageId),
    Search {
        words: String,
        room: Option<RoomName>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    from: Option<i64>,
    before: Option<i64>,
    last: Option<String>,
    q: String,
    room: String,
}

impl Place {
    pub fn of(uri: &Uri) -> Result<Self> {
        let unknown =
            || refusal!(UnknownPage, "there is no such page").hint("check the address for a slip");
        let Query(Asked { from, before, last, q, room }) =
            Query::try_from_uri(uri).map_err(|_| unknown())?;
        Ok(match uri.path().split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>()[..] {
            [] => Self::Overview,
            ["agents"] => Self::Agents,
            ["agents", name] => Self::Agent(name.parse()?),
            ["agents", project, name] => Self::Agent(format!("{project}/{name}").parse()?),
            ["timeline"] => Self::Timeline(last.as_deref().map(parse_duration).transpose()?),
            ["controls"] => Self::Controls,
            ["rooms", name] => Self::Room { name: name.parse()?, from, before },
            ["messages", id] => Self::Thread(id.parse()?),
            ["search"] => Self::Search {
                words: q,
                room: (!room.is_empty()).then(|| room.parse()).transpose()?,
            },
            _ => return Err(unknown()),
        })
    }
}
