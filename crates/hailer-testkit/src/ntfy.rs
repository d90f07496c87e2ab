//! A real ntfy server on loopback, and the part that a phone plays.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use serde_json::Value;

use crate::{Run, Running, Sealed, eventually, programs, until};

pub struct Ntfy {
    address: String,
    /// The `ntfy` command, before its arguments.
    program: Run,
    settings: PathBuf,
    /// With which the phone reads and writes.
    token: Option<String>,
    _server: Running,
}

impl Ntfy {
    /// `settings` are lines of its `server.yml`. Without the program, a loud skip.
    pub fn start(world: &Sealed, settings: &str) -> Option<Self> {
        let program = world.program(programs::from_conda("ntfy")?);
        let free = TcpListener::bind("127.0.0.1:0").and_then(|port| port.local_addr());
        let address = free.expect("find a free port").to_string();
        let settings =
            format!("listen-http: {address}\nvisitor-request-limit-burst: 1000000\n{settings}");
        let settings = world.write(format!("kit/ntfy-{address}.yml"), settings);
        let server = program.clone().args(["serve", "--config"]).arg(&settings).spawn();
        until("ntfy to listen", || {
            assert!(server.is_running(), "ntfy has ended: {}", server.stderr());
            TcpStream::connect(&address).is_ok()
        });
        Some(Self { address, program, settings, token: None, _server: server })
    }

    /// One that lets nobody in without its [`token`](Self::token).
    pub fn start_private(world: &Sealed) -> Option<Self> {
        let users = world.root().join("kit/ntfy-users.db");
        let settings = format!("auth-file: {}\nauth-default-access: deny-all", users.display());
        let mut ntfy = Self::start(world, &settings)?;
        let admin = |area| ntfy.program.clone().args([area, "--config"]).arg(&ntfy.settings);
        admin("user").args(["add", "--role=admin", "owner"]).env("NTFY_PASSWORD", "made-up").ok();
        let made = admin("token").args(["add", "owner"]).ok();
        let said = made.stdout + &made.stderr;
        ntfy.token = said.split_whitespace().find(|word| word.starts_with("tk_")).map(Into::into);
        Some(ntfy)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn token(&self) -> &str {
        self.token.as_deref().expect("only a private server has a token")
    }

    /// hailer's messages in the topic, oldest first.
    pub fn pushes(&self, topic: &str) -> Vec<Value> {
        let lines = self.ask("GET", &format!("/{topic}/json?poll=1"), &self.signature(), "");
        let all =
            lines.lines().map(|line| serde_json::from_str::<Value>(line).expect("a line of JSON"));
        all.filter(|message| message["tags"][0] == "hailer").collect()
    }

    #[track_caller]
    pub fn wait_for(&self, topic: &str, text: &str) -> Value {
        let has_it = |push: &Value| format!("{} {}", push["title"], push["message"]).contains(text);
        eventually(&format!("a push with {text:?}"), || self.pushes(topic).into_iter().find(has_it))
    }

    /// Makes the request that the button describes, with no credentials of the phone's own.
    #[track_caller]
    pub fn press(&self, push: &Value, label: &str) {
        let mut actions = push["actions"].as_array().into_iter().flatten();
        let action = actions
            .find(|it| it["label"] == label)
            .unwrap_or_else(|| panic!("no {label} in {push}"));
        let text = |value: &Value| value.as_str().expect("a text").to_owned();
        let headers = action["headers"].as_object().into_iter().flatten();
        let headers: String =
            headers.map(|(name, value)| format!("{name}: {}\r\n", text(value))).collect();
        let url = text(&action["url"]);
        let path = url.strip_prefix(&self.url()).expect("a button leads to its own server");
        self.ask(&text(&action["method"]), path, &headers, &text(&action["body"]));
    }

    /// Sends a text from the app's message bar.
    #[track_caller]
    pub fn write(&self, topic: &str, text: &str) {
        self.ask("POST", &format!("/{topic}"), &self.signature(), text);
    }

    fn signature(&self) -> String {
        self.token.iter().map(|token| format!("Authorization: Bearer {token}\r\n")).collect()
    }

    /// HTTP/1.0, so that the answer is not in chunks.
    #[track_caller]
    fn ask(&self, method: &str, path: &str, headers: &str, body: &str) -> String {
        let request = format!(
            "{method} {path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        // Its cache in memory fails a read that meets a write.
        let answer = crate::eventually("ntfy to answer", || {
            let mut stream = TcpStream::connect(&self.address).expect("connect to ntfy");
            let mut answer = String::new();
            stream
                .write_all(request.as_bytes())
                .and_then(|()| stream.read_to_string(&mut answer))
                .expect("ask ntfy");
            Some(answer).filter(|answer| !answer.starts_with("HTTP/1.0 500"))
        });
        assert!(answer.starts_with("HTTP/1.0 200"), "{method} {path}: {answer}");
        answer.split_once("\r\n\r\n").map(|(_, body)| body.to_owned()).unwrap_or_default()
    }
}
