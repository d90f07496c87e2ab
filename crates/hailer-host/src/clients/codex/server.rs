//! A short conversation with Codex's app server: JSON-RPC over a WebSocket on a Unix socket.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hailer_core::{Refusal, refusal};
use serde::Deserialize;
use serde_json::{Value, json};
use socket2::{Domain, SockAddr, Socket, Type};
use tungstenite::{Message, WebSocket};

use crate::os::patience;

/// For each answer. A frozen server must not freeze a sender or the daemon.
const TIMEOUT: Duration = Duration::from_secs(2);

fn silent() -> Refusal {
    refusal!(Unreachable, "Codex's app server does not answer")
}

pub struct Server {
    socket: WebSocket<UnixStream>,
    serial: u64,
    /// Its socket's path.
    name: String,
    /// What it has sent unasked.
    unasked: Vec<Value>,
}

/// What the server says of a thread. Times are in seconds.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub id: String,
    pub status: ThreadStatus,
    #[serde(default)]
    pub cwd: PathBuf,
    /// When its latest turn began.
    pub recency_at: Option<i64>,
    pub updated_at: Option<i64>,
    #[serde(default)]
    ephemeral: bool,
    parent_thread_id: Option<String>,
    thread_source: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadStatus {
    pub r#type: String,
    #[serde(default)]
    pub active_flags: Vec<String>,
}

impl ThreadInfo {
    pub fn is_loaded(&self) -> bool {
        self.status.r#type != "notLoaded"
    }

    /// False for sub-agents, and for side threads such as the one that finds a title.
    pub fn is_conversation(&self) -> bool {
        let by_user = self.thread_source.as_deref().is_none_or(|source| source == "user");
        by_user && !self.ephemeral && self.parent_thread_id.is_none()
    }
}

/// The server's socket, if it has one. The link is resolved, as its own path may be too long to dial.
pub fn socket(folder: &Path) -> Option<PathBuf> {
    folder.join("app-server-control/app-server-control.sock").canonicalize().ok()
}

fn dial(path: &Path, limit: Duration) -> std::io::Result<UnixStream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_write_timeout(Some(limit))?;
    socket.set_read_timeout(Some(limit))?;
    socket.connect(&SockAddr::unix(path)?)?;
    Ok(std::os::fd::OwnedFd::from(socket).into())
}

impl Server {
    pub fn connect(folder: &Path) -> Result<Self, Refusal> {
        let path = socket(folder)
            .ok_or_else(|| refusal!(Unreachable, "Codex's app server is not running"))?;
        let name = path.to_string_lossy().into_owned();
        let open = |limit| {
            let stream = dial(&path, limit).map_err(|error| {
                refusal!(Unreachable, "Codex's app server is unreachable ({error})")
            })?;
            tungstenite::client("ws://localhost/", stream).map_err(|_| silent())
        };
        let (socket, _) = patience::ask(&name, TIMEOUT, open).ok_or_else(silent)??;
        let mut server = Self { socket, serial: 0, name, unasked: Vec::new() };
        let client = json!({"name": "hailer", "version": env!("CARGO_PKG_VERSION")});
        server.call("initialize", &json!({"clientInfo": client}))?;
        server.send(&json!({"method": "initialized"}))?;
        Ok(server)
    }

    pub fn send(&mut self, message: &Value) -> Result<(), Refusal> {
        let sent = self.socket.send(Message::text(message.to_string()));
        sent.map_err(|error| refusal!(Unreachable, "Codex's app server hung up ({error})"))
    }

    pub fn call(&mut self, method: &str, params: &Value) -> Result<Value, Refusal> {
        let name = self.name.clone();
        patience::ask(&name, TIMEOUT, |limit| self.call_within(limit, method, params))
            .ok_or_else(silent)?
    }

    fn call_within(
        &mut self,
        limit: Duration,
        method: &str,
        params: &Value,
    ) -> Result<Value, Refusal> {
        self.socket.get_ref().set_read_timeout(Some(limit)).map_err(|_| silent())?;
        self.serial += 1;
        self.send(&json!({"id": self.serial, "method": method, "params": params}))?;
        let start = Instant::now();
        // Notifications come unasked, so the time limit is on the whole wait too.
        while start.elapsed() < limit
            && let Ok(message) = self.socket.read()
        {
            let mut reply: Value = serde_json::from_slice(&message.into_data()).unwrap_or_default();
            if reply.get("method").is_some() {
                self.unasked.push(reply);
                continue;
            } else if reply["id"] != self.serial {
                continue;
            }
            return match reply.get("error") {
                None => Ok(reply["result"].take()),
                Some(error) => {
                    let why =
                        hailer_core::text::excerpt(error["message"].as_str().unwrap_or(""), 160);
                    Err(refusal!(ServerRefused, "Codex's app server refused {method}: {why}"))
                }
            };
        }
        Err(refusal!(Unreachable, "Codex's app server did not answer {method}"))
    }

    /// The first request or notification that is `wanted`, if one has come or soon does.
    pub fn await_unasked(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let start = Instant::now();
        while !self.unasked.iter().any(&wanted) && start.elapsed() < TIMEOUT {
            let message = self.socket.read().ok()?.into_data();
            self.unasked.extend(serde_json::from_slice(&message).ok());
        }
        self.unasked.iter().find(|it| wanted(it)).cloned()
    }

    pub fn thread(&mut self, id: &str) -> Result<ThreadInfo, Refusal> {
        let read = self.call("thread/read", &json!({"threadId": id}))?;
        ThreadInfo::deserialize(&read["thread"]).map_err(|error| {
            refusal!(Unreachable, "Codex's app server is not understood ({error})")
        })
    }

    /// The conversations that it has loaded.
    pub fn conversations(&mut self) -> Result<Vec<ThreadInfo>, Refusal> {
        Ok(self.loaded()?.into_iter().filter(ThreadInfo::is_conversation).collect())
    }

    /// The thread, or a sub-agent of its, that waits for a person.
    pub fn waiting_in(&mut self, id: &str) -> Result<Option<String>, Refusal> {
        let waits =
            |it: &ThreadInfo| it.status.active_flags.iter().any(|flag| flag.starts_with("waiting"));
        if waits(&self.thread(id)?) {
            return Ok(Some(id.to_owned()));
        }
        Ok(self
            .loaded()?
            .into_iter()
            .find(|it| waits(it) && it.parent_thread_id.as_deref() == Some(id))
            .map(|it| it.id))
    }

    fn loaded(&mut self) -> Result<Vec<ThreadInfo>, Refusal> {
        let listed = self.call("thread/loaded/list", &json!({}))?;
        let ids = listed["data"].as_array().into_iter().flatten().filter_map(Value::as_str);
        // One may be unloaded between the list and the look.
        let threads = ids.map(|id| self.thread(id)).filter_map(Result::ok);
        Ok(threads.filter(ThreadInfo::is_loaded).collect())
    }

    /// The port on which the TUI that last opened the thread serves it its own tools (0.177.3).
    pub fn window_port(&mut self, id: &str) -> Result<Option<u16>, Refusal> {
        let params =
            json!({"threadId": id, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"});
        let listed = match self.call("mcpServerStatus/list", &params) {
            Err(why) if why.code == hailer_core::ErrorCode::ServerRefused => return Ok(None),
            listed => listed?,
        };
        let mut servers = listed["data"].as_array().into_iter().flatten();
        let tui = servers.find(|server| server["name"] == "codex_tui");
        Ok(tui.and_then(|tui| {
            tui["httpOrigin"].as_str()?.strip_prefix("http://127.0.0.1:")?.parse().ok()
        }))
    }
}
