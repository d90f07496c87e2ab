//! Version 2's shared service, through its HTTP API. hailer never starts it.
//!
//! Its address and password are read afresh from OpenCode's own file.
//! The password goes nowhere but into a request's header.

use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use hailer_core::text::excerpt;
use hailer_core::{Refusal, refusal};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{Method, Request, Response, StatusCode};

use super::record::{self, Entry, message_id};
use super::server::{Activity, Server, TIME_LIMIT};
use super::{folder, window};
use crate::dialogs::settled;
use crate::injector::{Fate, Injection};
use crate::journal::text;
use crate::os::patience;
use crate::os::process::Process;

/// Sub-agents nest no deeper than this.
const DEPTH: usize = 8;

#[derive(Deserialize)]
struct Registration {
    url: String,
    pid: u32,
    password: String,
}

pub struct Service {
    pub pid: u32,
    address: SocketAddr,
    authorization: String,
    http: ureq::Agent,
}

impl Service {
    pub fn find() -> Result<Self, Refusal> {
        Self::find_in(&folder::own_state(super::CLIENT))
    }

    /// The one that has registered in that state folder.
    pub fn find_in(state: &Path) -> Result<Self, Refusal> {
        let path = state.join("service.json");
        let (Ok(file), Ok(text)) = (path.metadata(), std::fs::read(&path)) else {
            return Err(down());
        };
        let unfit = |why: &str| refusal!(Unreachable, "{} {why}", path.display());
        if file.uid() != rustix::process::geteuid().as_raw() || file.mode() & 0o022 != 0 {
            return Err(unfit("can be written by another user"));
        }
        // A parser's error may quote the password.
        let Registration { url, pid, password } = serde_json::from_slice(&text)
            .map_err(|_| unfit("is not in a form that hailer knows"))?;
        // After a crash the file stays, and its port may be anyone's.
        if !Process::find(pid).is_some_and(|process| window::is_opencode(&process)) {
            return Err(down());
        }
        let address = loopback(&url).ok_or_else(|| unfit("names no loopback address"))?;
        let secret = base64::prelude::BASE64_STANDARD.encode(format!("opencode:{password}"));
        let config =
            ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        Ok(Self {
            pid,
            address,
            authorization: format!("Basic {secret}"),
            http: config.build().into(),
        })
    }

    /// Whether it answers, and takes the password.
    pub fn check(&self) -> Result<(), Refusal> {
        self.get::<Value>("active").map(drop)
    }

    /// Ends the session's turn, if one is running.
    pub fn interrupt(&self, session: &str) -> Result<(), Refusal> {
        if !self.get::<serde_json::Map<String, Value>>("active")?.contains_key(session) {
            return Ok(());
        }
        self.call(Method::POST, &format!("{session}/interrupt"), Some(json!({}))).map(drop)
    }

    /// The answer's `data`; `None` for a 404.
    fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<Value>, Refusal> {
        let call = |limit| self.call_within(limit, method, path, body);
        patience::ask(&self.address.to_string(), TIME_LIMIT, call)
            .unwrap_or_else(|| Err(refusal!(Unreachable, "OpenCode's service does not answer")))
    }

    fn call_within(
        &self,
        limit: Duration,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<Value>, Refusal> {
        let silent = |error: ureq::Error| {
            refusal!(Unreachable, "OpenCode's service does not answer ({error})")
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}/api/session/{path}", self.address))
            .header("authorization", &self.authorization)
            .header("content-type", "application/json");
        let response = match body {
            Some(body) => request.body(body.to_string()).map(|it| self.run(it, limit)),
            None => request.body(()).map(|it| self.run(it, limit)),
        };
        let mut response = response.map_err(|error| silent(error.into()))?.map_err(silent)?;
        let bytes =
            response.body_mut().with_config().limit(1 << 28).read_to_vec().map_err(silent)?;
        let mut answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => {
                Ok(Some(answer.get_mut("data").map(Value::take).unwrap_or_default()))
            }
            status => {
                let kind = excerpt(answer["_tag"].as_str().unwrap_or_default(), 40);
                Err(refusal!(
                    ServerRefused,
                    "OpenCode's service answered {}",
                    format!("{status} {kind}").trim_end()
                ))
            }
        }
    }

    fn run(
        &self,
        request: Request<impl ureq::AsSendBody>,
        limit: Duration,
    ) -> Result<Response<ureq::Body>, ureq::Error> {
        self.http.run(self.http.configure_request(request).timeout_global(Some(limit)).build())
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Refusal> {
        serde_json::from_value(self.call(Method::GET, path, None)?.ok_or_else(unknown)?).map_err(
            |_| {
                refusal!(
                    Unreachable,
                    "OpenCode's service answered in a form that hailer does not know"
                )
            },
        )
    }

    /// Oldest first.
    fn latest<T: DeserializeOwned>(&self, session: &str, count: usize) -> Result<Vec<T>, Refusal> {
        let mut entries: Vec<T> =
            self.get(&format!("{session}/message?order=desc&limit={count}"))?;
        entries.reverse();
        Ok(entries)
    }

    fn dialog(&self, session: &str) -> Result<Option<(String, Value)>, Refusal> {
        for (list, word) in [("permission", "permission"), ("form", "question")] {
            if let Some(asked) =
                self.get::<Vec<Value>>(&format!("{session}/{list}"))?.into_iter().next()
            {
                return Ok(Some((word.to_owned(), asked)));
            }
        }
        Ok(None)
    }
}

fn down() -> Refusal {
    refusal!(ServerDown, "OpenCode's service is not running")
}

fn unknown() -> Refusal {
    refusal!(Unreachable, "OpenCode's service does not know the session")
}

impl Server for Service {
    fn root(&self, session: &str) -> Result<String, Refusal> {
        let mut root = session.to_owned();
        for _ in 0..DEPTH {
            match self.get::<Value>(&root)?["parentID"].as_str() {
                Some(parent) => root = parent.to_owned(),
                None => break,
            }
        }
        Ok(root)
    }

    fn activity(&self, session: &str) -> Result<Activity, Refusal> {
        let active: serde_json::Map<String, Value> = self.get("active")?;
        let (busy, info) = (active.contains_key(session), self.get::<Value>(session)?);
        let mut dialog = None;
        // A sub-agent's dialog holds its parent up too.
        for id in active.keys().filter(|_| busy) {
            if dialog.is_none()
                && (id == session || self.root(id).is_ok_and(|root| root == session))
            {
                dialog = self.dialog(id)?;
            }
        }
        let prompts: Value =
            self.get(&format!("{session}/message?order=desc&limit=1&type=user"))?;
        let time = &info["time"];
        let (dialog, asked) = dialog.unzip();
        Ok(Activity {
            busy,
            asked,
            dialog,
            since: time[if busy { "busy" } else { "idle" }].as_i64(),
            prompted_at: prompts[0]["time"]["created"].as_i64(),
        })
    }

    fn messages(&self, session: &str, count: usize) -> Result<Vec<Value>, Refusal> {
        self.latest(session, count)
    }

    fn title(&self, session: &str) -> Result<String, Refusal> {
        Ok(self.get::<Value>(session)?["title"].as_str().unwrap_or_default().to_owned())
    }

    fn hand(&self, session: &str, injection: Injection) -> Result<(), Refusal> {
        let Injection { id, text, label, wakes } = injection;
        let body =
            json!({"id": message_id(id), "text": text, "description": label, "resume": wakes});
        let taken = self.call(Method::POST, &format!("{session}/synthetic"), Some(body))?;
        taken.map(drop).ok_or_else(unknown)
    }

    fn fate(&self, session: &str, injection: &str) -> Result<Fate, Refusal> {
        // An injection moves from the inbox to the conversation, so that is the order in which to look.
        let id = message_id(injection);
        let Some(inbox) = self.call(Method::GET, &format!("{session}/inbox"), None)? else {
            return Ok(Fate::Absent);
        };
        if inbox.as_array().into_iter().flatten().any(|item| item["id"] == id.as_str()) {
            return Ok(Fate::Waiting);
        }
        match self.call(Method::GET, &format!("{session}/message/{id}"), None)? {
            Some(_) => Ok(record::fate(&self.latest::<Entry>(session, 12)?, injection)),
            None => Ok(Fate::Absent),
        }
    }

    fn recall(&self, session: &str, injection: &str) -> Result<(), Refusal> {
        self.call(Method::DELETE, &format!("{session}/inbox/{}", message_id(injection)), None)
            .map(drop)
    }

    fn reply(&self, _session: &str, asked: &Value, body: Value) -> Result<(), Refusal> {
        let kind = if asked["fields"].is_array() { "form" } else { "permission" };
        let path = format!("{}/{kind}/{}/reply", text(&asked["sessionID"]), text(&asked["id"]));
        self.call(Method::POST, &path, Some(body))?.map(drop).ok_or_else(settled)
    }

    fn answers_questions(&self, _asked: &Value) -> bool {
        true
    }

    fn rides_free(&self, session: &str) -> bool {
        self.latest::<Entry>(session, 2).is_ok_and(|entries| record::awaits_tool(&entries))
    }
}

/// No name is looked up. A service that listens on every address is reached on loopback.
fn loopback(url: &str) -> Option<SocketAddr> {
    let (host, port) = url.strip_prefix("http://")?.trim_end_matches('/').rsplit_once(':')?;
    let host = match host {
        "localhost" | "0.0.0.0" => "127.0.0.1",
        "[::]" => "[::1]",
        host => host,
    };
    format!("{host}:{port}").parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_loopback_address_is_taken() {
        let taken = |url| super::loopback(url).map(|address| address.to_string());
        assert_eq!(taken("http://localhost:9/").as_deref(), Some("127.0.0.1:9"));
        assert_eq!(taken("http://[::1]:9").as_deref(), Some("[::1]:9"));
        for url in [
            "http://192.0.2.1:9",
            "http://127.0.0.1.test:9",
            "http://127.0.0.1:9@a.test:9",
            "https://127.0.0.1:9",
        ] {
            assert_eq!(taken(url), None, "{url}");
        }
    }
}
