//! A scripted HTTP server on loopback, which stands in for a webhook or a push service.

use std::collections::HashMap;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use crate::model::http::{Incoming, Response};
use crate::sealed::lock;
use crate::{Sealed, eventually};

pub struct Endpoint {
    address: String,
    hits: Arc<Mutex<Vec<Hit>>>,
}

/// One request.
#[derive(Debug, Clone)]
pub struct Hit {
    pub path: String,
    pub query: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
}

impl Hit {
    /// Null unless the body is JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// A field of its form or its query.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = self.body.split('&').chain(self.query.split('&'));
        let value =
            fields.find_map(|field| field.strip_prefix(name)?.strip_prefix('='))?.replace('+', " ");
        let mut pieces = value.split('%');
        let mut bytes = pieces.next()?.as_bytes().to_vec();
        for piece in pieces {
            bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
            bytes.extend(&piece.as_bytes()[2..]);
        }
        String::from_utf8(bytes).ok()
    }
}

impl Endpoint {
    /// `script` gives each request its status and body. The world comes first, for its network.
    pub fn start(
        _world: &Sealed,
        mut script: impl FnMut(&Hit) -> (u16, Value) + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let address = listener.local_addr().expect("name the port").to_string();
        let hits = Arc::<Mutex<Vec<Hit>>>::default();
        let log = Arc::downgrade(&hits);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(log) = log.upgrade() else { return };
                let Ok(Incoming { path, query, headers, body }) = Incoming::read(&stream) else {
                    continue;
                };
                let body = String::from_utf8_lossy(&body).into_owned();
                let hit = Hit { path, query, headers, body, at: Instant::now() };
                let (status, answer) = script(&hit);
                lock(&log).push(hit);
                Response::json(status, &answer).write(&stream).ok();
            }
        });
        Self { address, hits }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn hits(&self) -> Vec<Hit> {
        lock(&self.hits).clone()
    }

    /// The first request whose path or body holds `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Hit {
        let has_it = |hit: &Hit| hit.path.contains(text) || hit.body.contains(text);
        eventually(&format!("a request with {text:?}"), || self.hits().into_iter().find(has_it))
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // The next connection then ends its thread.
        self.hits = Arc::default();
        TcpStream::connect(&self.address).ok();
    }
}
