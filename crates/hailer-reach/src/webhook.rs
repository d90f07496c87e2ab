//! A POST of JSON to any address.

use hailer_core::human::push::Push;
use hailer_core::{Refusal, refusal};
use serde_json::json;

use crate::http::{self, Answer};
use crate::kinds::{Entry, Kind};
use crate::{Failure, Notifier};

pub(crate) const KIND: Kind =
    Kind { name: "webhook", keys: &["url", "url_file", "token", "token_file", "ca_file"], open };

struct Webhook {
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, Refusal> {
    let url = entry.secret("url")?.ok_or_else(|| refusal!(BadConfig, "'url' is missing"))?;
    http::host(&url)?;
    let agent = http::agent(&entry.tls()?, entry.config.push_timeout);
    Ok(Box::new(Webhook { agent, url, token: entry.secret("token")? }))
}

/// A receiver can tell a repeat by its `ids`.
pub(crate) fn document(push: &Push) -> String {
    let text = push.body(|_| true);
    json!({ "ids": push.escalations, "title": push.title, "text": text, "priority": push.priority })
        .to_string()
}

impl Notifier for Webhook {
    /// Even its host may be the secret.
    fn label(&self) -> String {
        "webhook".to_owned()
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
