//! A push token is the proof that an answer from the phone is the human's, and says what it answers.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Card;
use crate::human::answer::{Response, is_acknowledgement};
use crate::human::escalation::Matter;
use crate::{Config, MessageId, Timestamp};

const MARK: &str = "hailer:";
const CODE_CHARS: usize = 4;
const CLOSED: &str = "is settled already, or has expired";

/// One push.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushToken {
    pub secret: String,
    /// The key of the notifier that took it.
    pub notifier: String,
    pub issued_at: Timestamp,
    pub expires_at: Timestamp,
    /// The service's handle for a push that it repeats until it is acknowledged.
    pub receipt: Option<String>,
    pub stubs: Vec<Stub>,
}

/// One of the escalations that a push carries.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stub {
    #[serde(rename = "page")]
    pub escalation: MessageId,
    pub matter: Matter,
    /// Of the card as it was pushed. The store is open to sandboxed commands, and this is not.
    digest: String,
    pub spent: bool,
    /// The push listed its choices.
    #[serde(default)]
    shows_choices: bool,
    /// The push showed all of a dialog, and offered Allow.
    #[serde(default)]
    pub allows: bool,
}

fn digest(card: &Card) -> String {
    let Card { id, matter, agent, text, choices, .. } = card;
    let hash = Sha256::digest(format!("{id} {matter} {agent:?} {choices:?} {text}"));
    crate::text::hex(&hash)
}

impl Stub {
    pub fn new(card: &Card) -> Self {
        Self {
            escalation: card.id.clone(),
            matter: card.matter,
            digest: digest(card),
            spent: false,
            shows_choices: false,
            allows: false,
        }
    }

    /// For a push that [`Push::of`](super::Push::of) makes of the cards.
    pub fn all(cards: &[Card], config: &Config) -> Vec<Self> {
        let shows_choices = config.push_text && matches!(cards, [card] if !card.offers_allow());
        cards.iter().map(|card| Self { shows_choices, ..Self::new(card) }).collect()
    }

    fn response(&self, words: &str) -> Response {
        match self.shows_choices {
            true => Response::WordsOrNumber(words.into()),
            false => Response::Words(words.into()),
        }
    }

    pub fn is_for(&self, card: &Card) -> bool {
        self.digest == digest(card)
    }

    /// What the human types before their words to say which escalation they mean.
    pub fn code_of(escalation: &MessageId) -> &str {
        crate::text::prefix(escalation.as_str(), CODE_CHARS)
    }
}

impl PushToken {
    /// The escalations that it can still answer.
    pub fn live(&self, now: Timestamp) -> impl Iterator<Item = &Stub> {
        self.stubs.iter().filter(move |stub| !stub.spent && now < self.expires_at)
    }
}

/// What came back from the phone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    Button {
        secret: String,
        response: Response,
    },
    /// `after` is the secret of the latest push before it.
    Text {
        text: String,
        after: Option<String>,
    },
    /// From a service that says when it was written, and not what came before it.
    Dated {
        text: String,
        at: Timestamp,
    },
}

impl Reply {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Button { .. } => None,
            Self::Text { text, .. } | Self::Dated { text, .. } => Some(text.trim()),
        }
    }

    /// What a button sends.
    pub fn code(secret: &str, response: &Response) -> String {
        match response {
            Response::Choice(place) => format!("{MARK}{secret}:{place}"),
            _ => format!("{MARK}{secret}:ack"),
        }
    }

    /// The secret and the response in a text whose last line is a button's code.
    pub fn decode(text: &str) -> Option<(String, Response)> {
        let (secret, what) = text.trim().lines().last()?.strip_prefix(MARK)?.split_once(':')?;
        let response = match what {
            "ack" => Response::Acknowledge,
            place => Response::Choice(place.parse().ok()?),
        };
        Some((secret.to_owned(), response))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    Answers(Vec<Stub>, Response),
    /// It is passed to nobody, and the human is told why.
    Refused(String),
    /// It is not for this machine.
    Ignored,
}

/// Which escalations a reply answers. `push_tokens` are those of the notifier that it came through. It never guesses.
pub fn claim(push_tokens: &[PushToken], reply: &Reply, now: Timestamp) -> Claim {
    let find = |secret: &str| push_tokens.iter().find(|push_token| push_token.secret == secret);
    let live = || push_tokens.iter().flat_map(|push_token| push_token.live(now));
    let (text, after) = match reply {
        Reply::Text { text, after } => (text.trim(), after.as_deref()),
        Reply::Dated { text, at } => {
            let latest = push_tokens.iter().rfind(|it| it.issued_at.as_second() <= at.as_second());
            (text.trim(), latest.map(|it| it.secret.as_str()))
        }
        Reply::Button { secret, response } => {
            let Some(pushed) = find(secret) else { return Claim::Ignored };
            let stubs: Vec<_> = pushed.live(now).cloned().collect();
            let fits = stubs.len() == 1 || (stubs.len() > 1 && *response == Response::Acknowledge);
            return if fits {
                Claim::Answers(stubs, response.clone())
            } else {
                Claim::Refused(format!("That {CLOSED}."))
            };
        }
    };
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let code = first.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_named = |stub: &&Stub| Stub::code_of(&stub.escalation) == code;
    if push_tokens.iter().flat_map(|push_token| &push_token.stubs).any(|stub| is_named(&stub)) {
        return match (live().find(is_named), rest.trim()) {
            (None, _) => Claim::Refused(format!("{code} {CLOSED}.")),
            (Some(stub), _)
                if live().filter(is_named).any(|other| other.escalation != stub.escalation) =>
            {
                Claim::Refused(format!("Two pushes have the code {code}; use their buttons."))
            }
            (Some(stub), "") => Claim::Answers(vec![stub.clone()], Response::Acknowledge),
            (Some(stub), words) => Claim::Answers(vec![stub.clone()], stub.response(words)),
        };
    }
    if after.is_some_and(|secret| find(secret).is_none()) {
        return Claim::Ignored;
    }
    // A push may have come while the words were typed, so without its code they allow nothing.
    let meant = after.and_then(find).into_iter().flat_map(|latest| latest.live(now));
    let meant: Vec<Stub> = meant.map(|stub| Stub { allows: false, ..stub.clone() }).collect();
    let wants_words =
        |stub: &&Stub| matches!(stub.matter, Matter::Question | Matter::Watchdog | Matter::Dialog);
    let has_rival = live()
        .filter(wants_words)
        .any(|it| meant.iter().all(|own| own.escalation != it.escalation));
    if !has_rival && (meant.len() == 1 || (meant.len() > 1 && is_acknowledgement(text))) {
        let response = meant[0].response(text);
        return Claim::Answers(meant, response);
    }
    let codes = crate::text::list(live().map(|stub| Stub::code_of(&stub.escalation)).take(20));
    Claim::Refused(match codes.as_str() {
        "" => "Nothing waits for an answer. To write to an agent, start with @NAME. For the overview, send: status".to_owned(),
        codes => format!("Start with the code of the push that you mean. Open: {codes}."),
    })
}

#[cfg(test)]
mod tests {
    use super::super::tests::card;
    use super::*;
    use crate::time::at;

    fn push_token(secret: &str, escalations: &[(u64, Matter)]) -> PushToken {
        PushToken {
            secret: secret.to_owned(),
            notifier: String::new(),
            issued_at: at(0),
            expires_at: at(100),
            receipt: None,
            stubs: escalations
                .iter()
                .map(|&(bits, matter)| Stub::new(&card(bits, matter, "")))
                .collect(),
        }
    }

    /// The codes of the escalations that it answers, or what else becomes of it.
    fn outcome(push_tokens: &[PushToken], text: &str, after: &str, now: u64) -> String {
        let reply = match Reply::decode(text) {
            Some((secret, response)) => Reply::Button { secret, response },
            None => Reply::Text { text: text.to_owned(), after: Some(after.to_owned()) },
        };
        match claim(push_tokens, &reply, at(now)) {
            Claim::Answers(stubs, _) => {
                crate::text::list(stubs.iter().map(|it| Stub::code_of(&it.escalation)))
            }
            Claim::Refused(_) => "refused".to_owned(),
            Claim::Ignored => "ignored".to_owned(),
        }
    }

    #[test]
    fn a_reply_answers_only_the_page_that_it_is_tied_to() {
        let mut push_tokens = [
            push_token("a", &[(1, Matter::Question)]),
            push_token("b", &[(2, Matter::Mail), (3, Matter::Unheard)]),
            push_token("c", &[(4, Matter::Question)]),
        ];
        for (text, after, expected) in [
            ("Yes\nhailer:a:0", "c", "1000"),
            ("hailer:b:ack", "c", "2000, 3000"),
            ("hailer:b:0", "c", "refused"),
            ("hailer:forged:0", "c", "ignored"),
            ("[1000] use the old key", "c", "1000"),
            ("use the old key", "c", "refused"),
            ("use the old key", "another machine's", "ignored"),
        ] {
            assert_eq!(outcome(&push_tokens, text, after, 1), expected, "{text}");
        }
        assert_eq!(outcome(&push_tokens, "hailer:a:0", "", 100), "refused");
        assert_eq!(outcome(&push_tokens, "1000 late", "", 100), "refused");

        push_tokens[0].stubs[0].spent = true;
        assert_eq!(outcome(&push_tokens, "hailer:a:1", "", 1), "refused");
        assert_eq!(outcome(&push_tokens, "use the old key", "c", 1), "4000");
        assert_eq!(outcome(&push_tokens, "an afterthought", "a", 1), "refused");
    }

    #[test]
    fn a_stub_does_not_fit_a_card_that_was_changed() {
        let pushed = card(1, Matter::Question, "Run the tests?");
        assert!(Stub::new(&pushed).is_for(&pushed));
        let swapped = Card { choices: vec!["no".into(), "hush-yes".into()], ..pushed.clone() };
        assert!(!Stub::new(&pushed).is_for(&swapped));
    }
}
