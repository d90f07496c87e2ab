//! Pushover. A critical push has emergency priority: the phone repeats it until it is acknowledged, which
//! its receipt then tells.

use std::time::Duration;

use hailer_core::human::answer::Response;
use hailer_core::human::push::{Answers, Push, PushToken, Reply};
use hailer_core::text::{excerpt, list};
use hailer_core::{Priority, Refusal, Timestamp, refusal};
use serde_json::Value;

use crate::http::{self, Answer};
use crate::kinds::{Entry, Kind};
use crate::{Failure, Hear, Notifier};

const API: &str = "https://api.pushover.net";
const MESSAGE_CHARS: usize = 1024;
/// Neither a retry nor a poll of a receipt may come sooner.
const PAUSE: Duration = Duration::from_secs(5);
const SHORTEST_REPEAT: u64 = 30;
const LONGEST_EMERGENCY: u64 = 10_800;

pub(crate) const KIND: Kind = Kind {
    name: "pushover",
    keys: &["token", "token_file", "user", "user_file", "device", "url"],
    open,
};

struct Pushover {
    agent: ureq::Agent,
    api: String,
    token: String,
    user: String,
    device: Option<String>,
    repeat: u64,
    expire: u64,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, Refusal> {
    let api = entry.get("url").unwrap_or(API).trim_end_matches('/');
    http::host(api)?;
    let key = |key| {
        let is_plain = |text: &String| text.chars().all(|c| c.is_ascii_alphanumeric());
        entry
            .secret(key)?
            .filter(is_plain)
            .ok_or_else(|| refusal!(BadConfig, "'{key}' must be its 30 letters and digits"))
    };
    Ok(Box::new(Pushover {
        agent: http::agent(&entry.tls()?, entry.config.push_timeout),
        api: api.to_owned(),
        token: key("token")?,
        user: key("user")?,
        device: entry.get("device").map(str::to_owned),
        repeat: entry.config.push_repeat.as_secs().max(SHORTEST_REPEAT),
        expire: entry.config.push_answer_within.as_secs().clamp(SHORTEST_REPEAT, LONGEST_EMERGENCY),
    }))
}

impl Pushover {
    fn post(&self, path: &str, fields: &[(&str, &str)]) -> Result<Value, Failure> {
        let fields = fields.iter().copied().chain([("token", self.token.as_str())]);
        self.judge(Answer::to(
            self.agent.post(format!("{}/1/{path}.json", self.api)).send_form(fields),
        ))
    }

    fn recipient(&self) -> Vec<(&str, &str)> {
        let device = self.device.as_deref().map(|device| ("device", device));
        [("user", self.user.as_str())].into_iter().chain(device).collect()
    }

    /// Only a `status` of 1 is success. A refused request must never be repeated, or the address gets blocked.
    fn judge(&self, answer: Result<Answer, Failure>) -> Result<Value, Failure> {
        let later = |failure: Failure| Failure { retry: failure.retry.max(Some(PAUSE)), ..failure };
        let answer = answer.map_err(later)?;
        let errors =
            answer.body["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let said = list(errors).replace(&self.token, "[token]").replace(&self.user, "[user]");
        match (answer.status, answer.body["status"].as_u64()) {
            (200, Some(1)) => Ok(answer.body),
            (429, _) => Err(Failure::lasting("its monthly quota is spent (HTTP 429)")),
            (status @ 400..500, _) | (status @ 200, Some(_)) => Err(Failure::lasting(format!(
                "it refused: {} (HTTP {status})",
                excerpt(&said, 200)
            ))),
            _ => Err(later(answer.failure())),
        }
    }
}

impl Notifier for Pushover {
    fn label(&self) -> String {
        "Pushover".to_owned()
    }

    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let body = push.body(|body| body.chars().count() <= MESSAGE_CHARS);
        let (repeat, expire) = (self.repeat.to_string(), self.expire.to_string());
        let mut fields = self.recipient();
        fields.extend([("title", push.title.as_str()), ("message", body.as_str())]);
        if push.priority == Priority::Critical {
            fields.extend([("priority", "2"), ("retry", &repeat), ("expire", &expire)]);
        }
        let answer = self.post("messages", &fields)?;
        let is_plain = |receipt: &&str| receipt.chars().all(|c| c.is_ascii_alphanumeric());
        Ok(answer["receipt"].as_str().filter(is_plain).map(str::to_owned))
    }

    fn check(&self) -> Result<(), Failure> {
        self.post("users/validate", &self.recipient()).map(drop)
    }

    fn answers(&self) -> Answers {
        Answers::Acknowledgement
    }

    fn listen(
        &self,
        _since: Timestamp,
        push_tokens: &[PushToken],
        hear: Hear,
    ) -> Result<Duration, Failure> {
        for push_token in push_tokens {
            let Some(receipt) = &push_token.receipt else { continue };
            let url = format!("{}/1/receipts/{receipt}.json?token={}", self.api, self.token);
            if self.judge(Answer::to(self.agent.get(url).call()))?["acknowledged"] == 1 {
                let secret = push_token.secret.clone();
                hear(Some((receipt, Reply::Button { secret, response: Response::Acknowledge })));
            }
        }
        Ok(PAUSE)
    }

    fn cancel(&self, receipt: &str) -> Result<(), Failure> {
        self.post(&format!("receipts/{receipt}/cancel"), &[]).map(drop)
    }
}
