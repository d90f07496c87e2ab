//! A Telegram bot, tied to one chat and one user. hailer fetches their messages by long polling, and opens no port.

use std::time::{Duration, Instant};

use hailer_core::config::NotifierConfig;
use hailer_core::human::push::{Answers, Push, PushToken, Reply};
use hailer_core::{Priority, Refusal, Timestamp, refusal};
use serde_json::{Value, json};
use ureq::tls::TlsConfig;

use crate::http::{self, Answer};
use crate::kinds::{Entry, Kind};
use crate::{Failure, Hear, Notifier};

pub const SERVER: &str = "https://api.telegram.org";
/// In UTF-16 units.
const LONGEST: usize = 4096;
const POLL: Duration = Duration::from_secs(25);
/// Anyone can write to a bot, and must not be able to make an answer too long to read.
const UPDATES: usize = 1;

pub(crate) const KIND: Kind = Kind {
    name: "telegram",
    keys: &["token", "token_file", "chat", "user", "url", "ca_file", "allow"],
    open,
};

/// The token is part of every address, so no error repeats one.
pub struct Bot {
    address: String,
    tls: TlsConfig,
    timeout: Duration,
}

struct Telegram {
    bot: Bot,
    chat: i64,
    user: i64,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, Refusal> {
    let number = |key: &str| {
        entry
            .need(key)?
            .split([' ', '#'])
            .next()
            .and_then(|it| it.parse().ok())
            .ok_or_else(|| refusal!(BadConfig, "'{key}' must be a number"))
    };
    Ok(Box::new(Telegram { bot: Bot::of(entry)?, chat: number("chat")?, user: number("user")? }))
}

impl Bot {
    pub fn of(entry: &Entry) -> Result<Self, Refusal> {
        let server = entry.get("url").unwrap_or(SERVER).trim_end_matches('/');
        http::host(server)?;
        let is_token = |token: &String| {
            token.contains(':')
                && token.chars().all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c))
        };
        let token = entry.secret("token")?.filter(is_token);
        let token = token.ok_or_else(|| {
            refusal!(BadConfig, "'token' must be a bot's token, as @BotFather gives it")
        })?;
        Ok(Self {
            address: format!("{server}/bot{token}"),
            tls: entry.tls()?,
            timeout: entry.config.push_timeout,
        })
    }

    fn call(&self, method: &str, request: &Value) -> Result<Value, Failure> {
        let wait = Duration::from_secs(request["timeout"].as_u64().unwrap_or(0));
        let post =
            http::agent(&self.tls, self.timeout + wait).post(format!("{}/{method}", self.address));
        let mut answer =
            Answer::to(post.content_type("application/json").send(request.to_string()))?;
        let pause = answer.body["parameters"]["retry_after"].as_u64().map(Duration::from_secs);
        match answer.status {
            _ if answer.body["ok"] == true => Ok(answer.body["result"].take()),
            // A captive portal answers 200 to anything.
            200..300 => Err(Failure::passing("what answered is not Telegram")),
            403 => Err(Failure::lasting("the bot is blocked, or is not in the chat (HTTP 403)")),
            409 => Err(Failure::lasting(
                "a webhook or another program takes this bot's messages (HTTP 409)",
            )),
            _ => Err(Failure { retry: pause.or(answer.failure().retry), ..answer.failure() }),
        }
    }

    /// Asking from an `offset` on has Telegram forget the updates before it.
    fn updates(&self, offset: Option<i64>, wait: Duration) -> Result<Vec<Value>, Failure> {
        let kinds = ["message", "callback_query"];
        let mut request =
            json!({ "limit": UPDATES, "timeout": wait.as_secs(), "allowed_updates": kinds });
        offset.into_iter().for_each(|offset| request["offset"] = offset.into());
        Ok(serde_json::from_value(self.call("getUpdates", &request)?).unwrap_or_default())
    }

    /// The link that opens a chat with the bot, and sends it the code.
    pub fn link(&self, code: &str) -> Result<String, Failure> {
        let name = self.call("getMe", &json!({}))?["username"].take();
        Ok(format!("https://t.me/{}?start={code}", name.as_str().unwrap_or_default()))
    }

    /// Waits for the code, and returns the table with the private chat and the user that it came from.
    pub fn pair(
        &self,
        table: NotifierConfig,
        code: &str,
        patience: Duration,
    ) -> Result<NotifierConfig, Failure> {
        let (start, mut offset) = (Instant::now(), None);
        while start.elapsed() < patience {
            for update in self.updates(offset, POLL)? {
                offset = update["update_id"].as_i64().map(|id| id + 1);
                let (message, chat) = (&update["message"], &update["message"]["chat"]);
                if chat["type"] == "private"
                    && message["text"].as_str().is_some_and(|text| text.ends_with(code))
                {
                    self.updates(offset, Duration::ZERO)?;
                    return Ok(table
                        .with("chat", &chat["id"].to_string())
                        .with("user", &message["from"]["id"].to_string()));
                }
            }
        }
        Err(Failure::lasting("the link was not opened in time"))
    }
}

fn text(push: &Push, body: &str) -> String {
    format!("{}\n{body}", push.title)
}

fn fits(push: &Push, body: &str) -> bool {
    text(push, body).encode_utf16().count() <= LONGEST
}

impl Telegram {
    /// `None` for what anyone else sends, and for a message that the user has only forwarded.
    fn reply(&self, update: &Value) -> Option<Reply> {
        let (press, message) = (&update["callback_query"], &update["message"]);
        let is_theirs = |from: &Value, message: &Value| {
            from["id"] == self.user && message["chat"]["id"] == self.chat
        };
        if is_theirs(&press["from"], &press["message"]) {
            // Until this, the button spins.
            self.bot.call("answerCallbackQuery", &json!({ "callback_query_id": press["id"] })).ok();
            return Reply::decode(press["data"].as_str()?)
                .map(|(secret, response)| Reply::Button { secret, response });
        }
        let text = message["text"].as_str().filter(|_| {
            is_theirs(&message["from"], message) && message["forward_origin"].is_null()
        })?;
        let text = if matches!(text, "/status" | "/start") { "status" } else { text }.to_owned();
        let button =
            &message["reply_to_message"]["reply_markup"]["inline_keyboard"][0][0]["callback_data"];
        Some(match button.as_str().and_then(Reply::decode) {
            Some((secret, _)) => Reply::Text { text, after: Some(secret) },
            None => {
                Reply::Dated { text, at: Timestamp::from_second(message["date"].as_i64()?).ok()? }
            }
        })
    }
}

impl Notifier for Telegram {
    fn label(&self) -> String {
        "Telegram".to_owned()
    }

    /// With no parse mode, all of it stays text.
    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let rows: Vec<_> = push
            .buttons
            .iter()
            .map(|it| [json!({ "text": it.label, "callback_data": it.code })])
            .collect();
        let request = json!({
            "chat_id": self.chat,
            "text": text(push, &push.body(|body| fits(push, body))),
            "link_preview_options": { "is_disabled": true },
            "disable_notification": push.priority < Priority::Medium,
            "reply_markup": { "inline_keyboard": rows },
        });
        self.bot.call("sendMessage", &request).map(|_| None)
    }

    fn check(&self) -> Result<(), Failure> {
        self.bot.call("getChat", &json!({ "chat_id": self.chat })).map(drop)
    }

    fn answers(&self) -> Answers {
        Answers::Words
    }

    fn is_chat(&self) -> bool {
        true
    }

    fn shows_whole(&self, push: &Push) -> bool {
        fits(push, &push.body(|_| true))
    }

    fn listen(&self, _since: Timestamp, _: &[PushToken], hear: Hear) -> Result<Duration, Failure> {
        let mut offset = None;
        while hear(None) {
            for update in self.bot.updates(offset, POLL)? {
                let id = update["update_id"].as_i64().unwrap_or_default();
                if !self.reply(&update).is_none_or(|reply| hear(Some((&id.to_string(), reply)))) {
                    return Ok(Duration::ZERO);
                }
                offset = Some(id + 1);
            }
        }
        Ok(Duration::ZERO)
    }
}
