//! hailer's plugin, through the socket that it opens in OpenCode's own state folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hailer_core::text::excerpt;
use hailer_core::{Refusal, refusal};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::record::{self, Entry};
use super::server::{Activity, Server, TIME_LIMIT};
use crate::injector::{Fate, Injection};
use crate::os::socket;

pub struct Plugin {
    socket: PathBuf,
}

#[derive(Deserialize)]
struct Record {
    waiting: bool,
    entries: Vec<Entry>,
}

impl Plugin {
    /// The plugin in the process with that pid. Its socket outlives a crash.
    pub fn find(state: &Path, pid: u32) -> Result<Self, Refusal> {
        let socket = state.join(format!("hailer/{pid}.sock"));
        match socket.symlink_metadata() {
            Ok(file) if file.uid() == rustix::process::geteuid().as_raw() => Ok(Self { socket }),
            _ => Err(refusal!(
                Unreachable,
                "its client runs without hailer's plugin: run `hailer setup` and restart it"
            )),
        }
    }

    fn ask<T: DeserializeOwned>(
        &self,
        op: &str,
        session: &str,
        mut request: Value,
    ) -> Result<T, Refusal> {
        (request["op"], request["session"]) = (op.into(), session.into());
        let answer = socket::ask(&self.socket, TIME_LIMIT, &request)
            .map_err(|error| refusal!(Unreachable, "hailer's plugin does not answer ({error})"))?;
        match answer["error"].as_str() {
            Some(error) => Err(refusal!(
                Unreachable,
                "hailer's plugin says: {}",
                excerpt(error, 200)
            )),
            None => T::deserialize(&answer["data"]).map_err(|_| {
                refusal!(
                    Unreachable,
                    "hailer's plugin is of another version: run `hailer setup` and restart its client"
                )
            }),
        }
    }
}

impl Server for Plugin {
    fn root(&self, session: &str) -> Result<String, Refusal> {
        self.ask("root", session, json!({}))
    }

    fn activity(&self, session: &str) -> Result<Activity, Refusal> {
        self.ask("status", session, json!({}))
    }

    fn messages(&self, session: &str, count: usize) -> Result<Vec<Value>, Refusal> {
        self.ask("messages", session, json!({"count": count}))
    }

    fn title(&self, session: &str) -> Result<String, Refusal> {
        self.ask("title", session, json!({}))
    }

    fn hand(&self, session: &str, injection: Injection) -> Result<(), Refusal> {
        let Injection { id, text, label, wakes } = injection;
        let request = json!({"parcel": {"id": id, "text": text, "label": label}, "wakes": wakes});
        self.ask::<Value>("hand", session, request).map(drop)
    }

    fn fate(&self, session: &str, injection: &str) -> Result<Fate, Refusal> {
        Ok(match self.ask("record", session, json!({"parcel": injection}))? {
            Record { waiting: true, .. } => Fate::Waiting,
            Record { entries, .. } if entries.is_empty() => Fate::Absent,
            Record { entries, .. } => record::fate(&entries, injection),
        })
    }

    fn recall(&self, session: &str, injection: &str) -> Result<(), Refusal> {
        self.ask::<Value>("recall", session, json!({"parcel": injection})).map(drop)
    }

    fn reply(&self, session: &str, asked: &Value, body: Value) -> Result<(), Refusal> {
        self.ask::<Value>("reply", session, json!({"asked": asked, "body": body})).map(drop)
    }

    /// Version 2 gives a plugin no call for its forms (2.2.5).
    fn answers_questions(&self, asked: &Value) -> bool {
        !asked["fields"].is_array()
    }

    /// It holds an injection until a tool call ends or a prompt comes.
    fn rides_free(&self, _session: &str) -> bool {
        true
    }
}
