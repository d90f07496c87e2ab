//! Adding a chat log to the history. It becomes nobody's mail, so it wakes nobody.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;

use hailer_core::{Address, AgentName, Kind, MessageId, Refusal, RoomName, Timestamp, refusal};
use hailer_host::chat_log;
use hailer_host::chat_log::Entry;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{AgentId, NewMessage, Room};
use serde::Serialize;

use crate::agents::identity::require_human;
use crate::agents::names::meant;
use crate::agents::rooms;
use crate::{Hailer, Result, Work};

/// Lines in one transaction, so that no hook waits long for the store.
const BATCH: usize = 500;

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub imported: usize,
    /// Messages that the store had already.
    pub known: usize,
    pub rooms: BTreeSet<RoomName>,
    /// What became of each name that hailer cannot take as it is.
    pub renamed: BTreeMap<String, String>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub line: usize,
    pub why: String,
}

struct Import<'a> {
    room: Option<&'a RoomName>,
    by_human: bool,
    /// The log's ids, and what each has become.
    ids: HashMap<String, MessageId>,
    /// For a line with no time of its own.
    last_time: Timestamp,
    result: Imported,
}

impl Import<'_> {
    fn name<T: FromStr<Err = Refusal>>(&mut self, name: &str) -> Result<T> {
        name.parse().or_else(|_| {
            let plain = chat_log::plain_name(name);
            self.result.renamed.insert(name.to_owned(), plain.clone());
            plain.parse()
        })
    }

    fn add(&mut self, work: &Work, entry: &Entry) -> Result<()> {
        let room: RoomName = match self.room {
            Some(room) => room.clone(),
            None => self.name(entry.room.as_deref().unwrap_or_default())?,
        };
        // hailer's own ids are unique across machines, so they stay unless this is a copy in another room.
        let keeps_ids = entry.own.is_some() && entry.room.as_deref() == Some(room.as_str());
        let kept =
            |id: &String| id.parse().ok().filter(|_| keeps_ids && id.len() == MessageId::LENGTH);
        let id = entry.id.as_ref().and_then(kept).unwrap_or_else(|| {
            MessageId::from_random(chat_log::hash(&format!("{room} {}", entry.fingerprint)))
        });
        let [reply_to, caused_by] = [&entry.reply_to, &entry.caused_by]
            .map(|id| id.as_ref().and_then(|id| self.ids.get(id).cloned().or_else(|| kept(id))));
        self.ids.extend(entry.id.clone().map(|written| (written, id.clone())));
        self.last_time = entry.sent_at.unwrap_or(self.last_time);

        let mut from = known(work, &room, &self.name(&entry.from)?);
        if from.is_human() && !self.by_human {
            self.result.renamed.insert(entry.from.clone(), AgentName::script().to_string());
            from = AgentName::script();
        }
        let message = NewMessage {
            room: &rooms::existing_or_new(work, &room)?.0,
            from: &from,
            post: entry.own.map_or(entry.to.is_empty(), |own| own.post),
            kind: entry.own.map_or(Kind::Chat, |own| own.kind),
            priority: entry.own.map(|own| own.priority).unwrap_or_default(),
            text: entry.text.as_str(),
            reply_to: reply_to.as_ref(),
            caused_by: caused_by.as_ref(),
        };
        self.result.rooms.insert(room.clone());
        let Some(seq) = work.append(&id, &message, self.last_time)? else {
            self.result.known += 1;
            return Ok(());
        };
        work.shelve_post(seq)?;
        for name in &entry.to {
            let agent = recipient(work, &known(work, &room, &self.name(name)?))?;
            work.shelve_receipt(seq, agent, self.last_time)?;
        }
        if entry.own.is_some_and(|own| own.withdrawn) {
            work.withdraw_message(seq, self.last_time)?;
        }
        self.result.imported += 1;
        if from.is_human() { work.seal(&work.message(seq)?) } else { Ok(()) }
    }
}

impl Hailer {
    /// Adds the log's messages to `room`, or else each to the room that it names.
    pub fn import(
        &mut self,
        caller: &Caller,
        log: &[u8],
        room: Option<&RoomName>,
    ) -> Result<Imported> {
        let lines = chat_log::read(log, &hailer_host::os::zone::find(None)?.1)?;
        let mut entries = lines.iter().filter_map(|(_, entry)| entry.as_ref().ok());
        if room.is_none() && entries.any(|entry| entry.room.is_none()) {
            return Err(refusal!(NoRoom, "not every line names a room; nothing was imported")
                .hint("give one with --room"));
        }
        let mut import = Import {
            room,
            by_human: require_human(caller, "import their messages").is_ok(),
            ids: HashMap::new(),
            last_time: self.now(),
            result: Imported::default(),
        };
        for batch in lines.chunks(BATCH) {
            self.write(|work| {
                work.signal(Topic::Log);
                batch.iter().try_for_each(|(line, entry)| match entry {
                    Ok(entry) => import.add(work, entry),
                    Err(why) => {
                        import
                            .result
                            .skipped
                            .push(Skipped { line: *line, why: why.message.clone() });
                        Ok(())
                    }
                })
            })?;
        }
        Ok(import.result)
    }
}

/// A name that is new here is kept as one that has left, so `who` does not show it.
fn recipient(work: &Work, name: &AgentName) -> Result<AgentId> {
    if let Some(agent) = work.agent_ever_named(name)? {
        return Ok(agent.id);
    }
    let agent = if name.is_remote() {
        work.enrol_remote(name, work.now)?
    } else {
        work.enrol(name, Room::general().id, work.now)?
    };
    work.retire(agent.id, work.now)?;
    Ok(agent.id)
}

/// The agent that a log's name means in that room, or else the name as it is.
fn known(work: &Work, room: &RoomName, address: &Address) -> AgentName {
    meant(work, room, address).unwrap_or_else(|_| AgentName::as_typed(address))
}
