//! The process that runs a session's turns, whichever way it is reached, and the routes that follow from it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::wake::Route;
use hailer_core::{Refusal, refusal};
use serde::Deserialize;
use serde_json::Value;

use super::plugin::Plugin;
use super::service::Service;
use super::{folder, window};
use crate::adapter::{Target, WakeRoute};
use crate::injector::{Fate, Injection, Injector};
use crate::os::process::{Process, ancestors};

/// For one request. A server that takes longer is stuck.
pub const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Names the server: [`SERVICE`], or the pid of a process that may hold the plugin.
const CLUE: &str = "opencode_server";
const SERVICE: &str = "service";

/// Times are milliseconds since 1970.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub busy: bool,
    pub since: Option<i64>,
    pub dialog: Option<String>,
    /// The open request for permission or question, in OpenCode's own form.
    pub asked: Option<Value>,
    pub prompted_at: Option<i64>,
}

/// Each method takes a session's id. The injection methods are those of an [`Injector`].
pub trait Server {
    /// The session whose sub-agent it is, or else itself.
    fn root(&self, session: &str) -> Result<String, Refusal>;

    fn activity(&self, session: &str) -> Result<Activity, Refusal>;

    /// The latest messages in version 2's form, oldest first.
    fn messages(&self, session: &str, count: usize) -> Result<Vec<Value>, Refusal>;

    /// What its window calls the conversation.
    fn title(&self, session: &str) -> Result<String, Refusal>;

    fn hand(&self, session: &str, injection: Injection) -> Result<(), Refusal>;

    fn fate(&self, session: &str, injection: &str) -> Result<Fate, Refusal>;

    fn recall(&self, session: &str, injection: &str) -> Result<(), Refusal>;

    fn rides_free(&self, session: &str) -> bool;

    /// Answers the open request `asked` with a body in its own version's form.
    fn reply(&self, session: &str, asked: &Value, body: Value) -> Result<(), Refusal>;

    /// False if it has no way to answer a question.
    fn answers_questions(&self, asked: &Value) -> bool;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Service,
    /// Version 1, or the private server of `--standalone`.
    Process(u32),
}

impl Host {
    /// The server that runs this command. Only ancestry tells: the service also accepts the id of a
    /// standalone session, and would run its turns unseen (2.2.5).
    pub fn of_caller(client: hailer_core::Client) -> Option<(Self, Process)> {
        let server = ancestors().find(|process| window::runs(process, client))?;
        let is_service = Service::find().is_ok_and(|service| service.pid == server.pid);
        Some((if is_service { Self::Service } else { Self::Process(server.pid) }, server))
    }

    pub fn of(session: &Session) -> Result<Self, Refusal> {
        // The id comes from the store, and becomes part of a request's path.
        let key = SessionKey::new(session.key.client, &session.key.id);
        let host = key.and(session.clues.get(CLUE)).and_then(|clue| match clue.as_str() {
            SERVICE => Some(Self::Service),
            pid => pid.parse().ok().map(Self::Process),
        });
        host.ok_or_else(|| {
            refusal!(
                Unreachable,
                "its client could not be seen when it registered: have it register again"
            )
        })
    }

    pub fn note(self, clues: &mut BTreeMap<String, String>) {
        let clue = match self {
            Self::Service => SERVICE.to_owned(),
            Self::Process(pid) => pid.to_string(),
        };
        clues.insert(CLUE.to_owned(), clue);
    }

    pub fn server_of(session: &Session) -> Result<Box<dyn Server>, Refusal> {
        Self::of(session)?.server(&folder::state_of(session))
    }

    /// `state` is OpenCode's state folder.
    pub fn server(self, state: &Path) -> Result<Box<dyn Server>, Refusal> {
        Ok(match self {
            Self::Service => Box::new(Service::find_in(state)?),
            Self::Process(pid) => Box::new(Plugin::find(state, pid)?),
        })
    }
}

/// Reaches any session through its server.
pub struct ByServer;

impl ByServer {
    fn server(session: &Session, injection: &str) -> Result<Box<dyn Server>, Refusal> {
        if !injection.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(refusal!(
                Unreachable,
                "the store holds an injection id that hailer did not make"
            ));
        }
        Host::server_of(session)
    }
}

impl Injector for ByServer {
    fn rings_by(&self, route: Route) -> bool {
        matches!(route, Route::Api | Route::Plugin)
    }

    fn hand(&self, session: &Session, injection: Injection) -> Result<(), Refusal> {
        if injection.wakes && window::is_closed(session) {
            return Err(refusal!(Unreachable, "its window was closed"));
        }
        Self::server(session, injection.id)?.hand(&session.key.id, injection)
    }

    fn fate(&self, session: &Session, id: &str) -> Result<Fate, Refusal> {
        Self::server(session, id)?.fate(&session.key.id, id)
    }

    fn recall(&self, session: &Session, id: &str) -> Result<(), Refusal> {
        Self::server(session, id)?.recall(&session.key.id, id)
    }

    fn rides_free(&self, session: &Session) -> bool {
        Self::server(session, "").is_ok_and(|server| server.rides_free(&session.key.id))
    }
}

/// [`Route::Api`] or [`Route::Plugin`]. A session has one of the two.
pub struct Way(pub Route);

impl WakeRoute for Way {
    fn route(&self) -> Route {
        self.0
    }

    fn check(&self, target: Target) -> Result<(), Refusal> {
        match (Host::of(target.session)?, self.0) {
            (Host::Service, Route::Api) | (Host::Process(_), Route::Plugin) => {
                Host::server_of(target.session).map(drop)
            }
            (Host::Service, _) => Err(refusal!(Unreachable, "the shared service needs no plugin")),
            (Host::Process(_), _) => {
                Err(refusal!(Unreachable, "it does not run in OpenCode's shared service"))
            }
        }
    }

    /// For mail that is in the conversation already, though no turn has run.
    fn ring(&self, target: Target, doorbell: &str) -> Result<(), Refusal> {
        let id = format!("ring{}", hailer_core::Timestamp::now().as_microsecond());
        let injection =
            Injection { id: &id, text: doorbell, label: "hailer: unread mail", wakes: true };
        self.check(target).and_then(|()| ByServer.hand(target.session, injection))
    }
}
