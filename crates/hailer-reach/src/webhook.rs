//! A POST of JSON to any address.

use hailer_core::push::Push;
use serde_json::json;

use crate::http::{self, Answer};
use crate::kinds::{Entry, Kind};
use crate::{Failure, Notifier};

pub(crate) const KIND: Kind =
    Kind { name: "webhook", keys: &["url", "url_file", "token", "token_file"], open };

struct Webhook {
    agent: ureq::Agent,
    host: String,
    url: String,
    token: Option<String>,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, String> {
    let url = entry.secret("url")?.ok_or("'url' is missing")?;
    let agent = http::agent(entry.config.push_timeout);
    Ok(Box::new(Webhook { agent, host: http::host(&url)?, url, token: entry.secret("token")? }))
}

/// A receiver can tell a repeat by its `ids`.
pub(crate) fn document(push: &Push) -> String {
    let text = push.body(|_| true);
    json!({ "ids": push.pages, "title": push.title, "text": text, "priority": push.priority })
        .to_string()
}

impl Notifier for Webhook {
    fn label(&self) -> String {
        format!("webhook at {}", self.host)
    }

    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let answer = Answer::to(request.send(document(push)))?;
        if answer.is_success() { Ok(None) } else { Err(answer.failure()) }
    }
}
