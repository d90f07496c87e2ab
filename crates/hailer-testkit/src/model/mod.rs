//! The scripted model server: it records what clients send and answers as the test says.

mod chat_api;
mod gemini_api;
pub(crate) mod http;
mod messages_api;
mod reply;
mod request;
mod responses_api;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use http::{Incoming, Response};
use reply::Step;
pub use reply::{Call, Gate, Reply};
pub use request::{Request, Requests};
use serde_json::Value;

use crate::Sealed;
use crate::sealed::lock;

/// One vendor's model API. Another is one more file and one more entry in [`APIS`].
struct Api {
    /// How its path ends.
    path: &'static str,
    /// `None` for a side request, such as one for a title, which no script sees.
    read: fn(&Incoming, &Value) -> Option<Request>,
    /// The number is unique to the request, for ids.
    write: fn(&Step, &Value, u64) -> Response,
}

const APIS: &[Api] = &[chat_api::API, gemini_api::API, messages_api::API, responses_api::API];

/// The tokens of one answer.
pub struct Usage {
    pub input: u64,
    /// Input as well, which came from the cache.
    pub cached: u64,
    pub output: u64,
    /// A part of the output.
    pub reasoning: u64,
}

/// What every answer says that it used.
pub const USAGE: Usage = Usage { input: 100, cached: 900, output: 20, reasoning: 5 };

type Script = Box<dyn FnMut(&Request) -> Reply + Send>;

/// A model on loopback. It answers by the first matching [`on`](Self::on), else by its
/// [`script`](Self::script), else with "ok". It dereferences to the [`Requests`] of all sessions.
pub struct Model {
    address: SocketAddr,
    server: Arc<Server>,
}

#[derive(Default)]
struct Server {
    requests: Requests,
    cues: Mutex<Vec<(String, Reply)>>,
    script: Mutex<Option<Script>>,
    refused: Mutex<Vec<String>>,
    serial: AtomicU64,
    stopped: AtomicBool,
}

impl Model {
    /// Takes the world so that it listens on the world's loopback.
    pub fn start(_world: &Sealed) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let address = listener.local_addr().expect("the listener's address");
        let server = Arc::new(Server::default());
        let model = Self { address, server: server.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if server.stopped.load(Ordering::SeqCst) {
                    return;
                }
                let server = server.clone();
                // A client that is interrupted hangs up, so a failed write is no fault.
                thread::spawn(move || server.serve(&stream).ok());
            }
        });
        model
    }

    /// Such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Gives this reply once, to the next request whose newest input holds `text`.
    pub fn on(&self, text: &str, reply: Reply) {
        lock(&self.server.cues).push((text.into(), reply));
    }

    /// Replaces the script.
    pub fn script(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) {
        *lock(&self.server.script) = Some(Box::new(script));
    }

    /// What clients asked for elsewhere. This server is also their proxy, and forwards nothing.
    pub fn refused(&self) -> Vec<String> {
        lock(&self.server.refused).clone()
    }
}

impl std::ops::Deref for Model {
    type Target = Requests;

    fn deref(&self) -> &Requests {
        &self.server.requests
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if thread::panicking() {
            eprint!("--- the model's requests\n{}", self.server.requests);
        }
        self.server.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener; if that fails, it has ended already.
        TcpStream::connect(self.address).ok();
    }
}

impl Server {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        let incoming = Incoming::read(stream)?;
        if !incoming.path.starts_with('/') {
            lock(&self.refused).push(incoming.path);
            return Response::empty(403).write(stream);
        }
        let api = APIS.iter().find(|api| incoming.path.ends_with(api.path));
        let (Some(api), Ok(body)) = (api, serde_json::from_slice(&incoming.body)) else {
            return Response::empty(404).write(stream);
        };
        let reply = match (api.read)(&incoming, &body) {
            Some(request) => self.answer(request),
            None => Reply::text("ok"),
        };
        if let Some(gate) = &reply.gate {
            gate.pass(|| self.stopped.load(Ordering::SeqCst));
        }
        (api.write)(&reply.step, &body, self.serial.fetch_add(1, Ordering::Relaxed)).write(stream)
    }

    fn answer(&self, request: Request) -> Reply {
        let mut cues = lock(&self.cues);
        let mut script = lock(&self.script);
        // Recorded under both locks: a test that sees it can only script later requests.
        self.requests.record(request.clone());
        match (cues.iter().position(|(text, _)| request.has(text)), script.as_mut()) {
            (Some(cue), _) => cues.remove(cue).1,
            (None, Some(script)) => script(&request),
            (None, None) => Reply::text("ok"),
        }
    }
}
