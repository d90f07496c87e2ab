//! ntfy, hosted or one's own. Buttons and typed answers are published to the same topic, which hailer reads.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use hailer_core::config::NotifierConfig;
use hailer_core::human::push::{Answers, Button, Push, PushToken, Reply};
use hailer_core::{Priority, Refusal, Timestamp, refusal};
use qrcode::render::unicode::Dense1x2;
use serde_json::{Value, json};
use ureq::RequestBuilder;
use ureq::tls::TlsConfig;

use crate::http::{self, Answer};
use crate::kinds::{Entry, Kind};
use crate::{Failure, Hear, Notifier};

/// With much more than this in all, Apple drops the push on its way to an iPhone, and nobody is told.
const REQUEST_BYTES: usize = 2800;
const MOST_BUTTONS: usize = 3;
const DAILY_QUOTA_SPENT: u64 = 42908;
/// The server allows one more request every five seconds.
const REPLENISH: Duration = Duration::from_secs(5);
/// It sends a line every 45 seconds, so a stream that is silent for longer is dead.
const SILENCE: Duration = Duration::from_secs(100);
/// Replies are read from this long before the first push, as the server has its own clock.
const SKEW: i64 = 600;
const LONGEST_LINE: u64 = 64 << 10;
/// Marks hailer's own messages.
const TAG: &str = "hailer";

pub(crate) const KIND: Kind = Kind {
    name: "ntfy",
    keys: &["url", "token", "token_file", "reply_token", "reply_token_file", "ca_file", "allow"],
    open,
};

struct Ntfy {
    host: String,
    server: String,
    topic: String,
    token: Option<String>,
    reply_token: Option<String>,
    tls: TlsConfig,
    timeout: Duration,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, Refusal> {
    let url = entry.need("url")?.trim_end_matches('/');
    let host = http::host(url)?;
    let is_topic = |topic: &str| {
        topic.len() <= 64 && topic.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let parts =
        url.rsplit_once('/').filter(|(server, topic)| !server.ends_with('/') && is_topic(topic));
    let (server, topic) = parts.filter(|_| !url.contains('@')).ok_or_else(|| {
        refusal!(BadConfig, "'url' must be a server and a topic, as in https://ntfy.sh/TOPIC")
    })?;
    Ok(Box::new(Ntfy {
        host,
        server: server.to_owned(),
        topic: topic.to_owned(),
        token: entry.secret("token")?,
        reply_token: entry.secret("reply_token")?,
        tls: entry.tls()?,
        timeout: entry.config.push_timeout,
    }))
}

impl Ntfy {
    fn agent(&self) -> ureq::Agent {
        http::agent(&self.tls, self.timeout)
    }

    fn url(&self, rest: &str) -> String {
        format!("{}/{}{rest}", self.server, self.topic)
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    /// Whoever can read the topic can read its buttons, so `token` goes into them only if strangers cannot.
    /// If the server does not say, the push fails for now, as buttons that lack a needed token do nothing.
    fn button_token(&self) -> Result<Option<&str>, Failure> {
        if self.reply_token.is_some() || self.token.is_none() {
            return Ok(self.reply_token.as_deref());
        }
        let stranger = Answer::to(self.agent().get(self.url("/auth")).call())?;
        match stranger.failure().retry {
            Some(_) => Err(failure(&stranger)),
            None => Ok(self.token.as_deref().filter(|_| matches!(stranger.status, 401 | 403))),
        }
    }

    /// As JSON, since a header could hold neither a line break nor an emoji.
    fn request(&self, push: &Push, token: Option<&str>, body: &str) -> String {
        let buttons = push.buttons.iter().take(MOST_BUTTONS);
        let mut actions: Vec<Value> = buttons.map(|button| self.action(button, token)).collect();
        // It has no choices, and the iPhone app cannot send words. The topic's web page can.
        if actions.len() == 1 && !push.footer.is_empty() {
            actions.push(json!({ "action": "view", "label": "Reply", "url": self.url("") }));
        }
        let priority = match push.priority {
            Priority::Critical => 5,
            Priority::Medium => 4,
            Priority::Low | Priority::Normal => 3,
        };
        let (topic, title) = (&self.topic, &push.title);
        json!({ "topic": topic, "title": title, "message": body, "priority": priority, "tags": [TAG], "actions": actions })
            .to_string()
    }

    fn action(&self, button: &Button, token: Option<&str>) -> Value {
        // The press comes back to the phone as a message, which must not ring it.
        let mut headers = json!({ "X-Priority": "1" });
        if let Some(token) = token {
            headers["Authorization"] = format!("Bearer {token}").into();
        }
        json!({
            "action": "http",
            "label": button.label,
            "url": self.url(""),
            "method": "POST",
            "headers": headers,
            "body": format!("{}\n{}", button.label, button.code),
            "clear": true,
        })
    }
}

fn failure(answer: &Answer) -> Failure {
    match answer.failure() {
        _ if answer.body["code"] == DAILY_QUOTA_SPENT => {
            Failure::lasting("its daily quota is spent (HTTP 429)")
        }
        failure if answer.status == 429 => {
            Failure { retry: failure.retry.max(Some(REPLENISH)), ..failure }
        }
        failure => failure,
    }
}

impl Notifier for Ntfy {
    fn label(&self) -> String {
        format!("ntfy at {}", self.host)
    }

    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let token = if push.buttons.is_empty() { None } else { self.button_token()? };
        let request = |body: &str| self.request(push, token, body);
        let body = push.body(|body| request(body).len() <= REQUEST_BYTES);
        let post = self.signed(self.agent().post(format!("{}/", self.server)));
        match Answer::to(post.content_type("application/json").send(request(&body)))? {
            answer if !answer.is_success() => Err(failure(&answer)),
            answer if answer.body["id"].is_string() => Ok(None),
            // A captive portal answers 200 to anything.
            _ => Err(Failure::passing("what answered is no ntfy server")),
        }
    }

    fn check(&self) -> Result<(), Failure> {
        let answer = Answer::to(self.signed(self.agent().get(self.url("/auth"))).call())?;
        if answer.is_success() { Ok(()) } else { Err(failure(&answer)) }
    }

    fn answers(&self) -> Answers {
        Answers::Words
    }

    fn is_chat(&self) -> bool {
        true
    }

    fn shows_whole(&self, push: &Push) -> bool {
        let token = self.reply_token.as_deref().or(self.token.as_deref());
        self.request(push, token, &push.body(|_| true)).len() <= REQUEST_BYTES
    }

    fn listen(&self, since: Timestamp, _: &[PushToken], hear: Hear) -> Result<Duration, Failure> {
        let url = self.url(&format!("/json?since={}", (since.as_second() - SKEW).max(1)));
        let patience = Some(self.timeout);
        let config = http::config(&self.tls).timeout_resolve(patience).timeout_connect(patience);
        let agent: ureq::Agent = config.timeout_per_read(Some(SILENCE)).build().into();
        let response = self.signed(agent.get(url)).call().map_err(http::unreachable)?;
        if !response.status().is_success() {
            return Err(failure(&Answer::to(Ok(response))?));
        }
        let (mut stream, mut after) = (BufReader::new(response.into_body().into_reader()), None);
        loop {
            let mut line = Vec::new();
            if !matches!(stream.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line), Ok(1..)) {
                return Ok(REPLENISH);
            }
            let event: Value = serde_json::from_slice(&line).unwrap_or_default();
            if !hear(event["id"].as_str().zip(reply(&event, &mut after))) {
                return Ok(Duration::ZERO);
            }
        }
    }
}

/// Keeps the secret of the latest push in `after`.
fn reply(event: &Value, after: &mut Option<String>) -> Option<Reply> {
    let text = event["message"].as_str().filter(|_| event["event"] == "message")?;
    if let Some((secret, _)) = event["actions"][0]["body"].as_str().and_then(Reply::decode) {
        *after = Some(secret);
        return None;
    }
    // The app's message bar sets none of these, and a program that shares the topic usually does.
    if ["title", "tags", "actions", "attachment"].iter().any(|key| !event[key].is_null()) {
        return None;
    }
    Some(match Reply::decode(text) {
        Some((secret, response)) => Reply::Button { secret, response },
        None => Reply::Text { text: text.to_owned(), after: after.clone() },
    })
}

/// A table for a topic that nobody can guess.
pub fn new_topic(server: &str) -> Result<NotifierConfig, Refusal> {
    let url = format!("{}/hailer-{}", server.trim().trim_end_matches('/'), crate::secret()?);
    Ok(NotifierConfig::new(KIND.name).with("url", &url))
}

/// The link on which the Android app subscribes, drawn as light on dark.
pub fn qr_code(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let link = format!("ntfy://{rest}{}", if scheme == "http" { "?secure=false" } else { "" });
    let code = qrcode::QrCode::with_error_correction_level(link, qrcode::EcLevel::L).ok()?;
    Some(code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())
}
