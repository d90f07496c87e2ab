//! A dialog that holds an agent up, and the answers that it takes, in no client's format.

use serde::{Deserialize, Serialize};

use super::Kind;
use crate::Refusal;
use crate::human::answer::Response;
use crate::text::{count, prefix};

/// The most bytes of a dialog's text that are shown.
const LONGEST: usize = 32 << 10;
pub const ALLOW: &str = "Allow";
const DENY: &str = "Deny";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialog {
    /// No other dialog of its session has it.
    pub id: String,
    pub kind: Kind,
    /// The tool and its input, the questions with their options, or the plan.
    pub text: String,
    pub questions: Vec<Question>,
    /// The text holds all that an Allow would permit.
    pub is_whole: bool,
    /// Its client takes an answer from hailer.
    pub has_way_in: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// Each option's label, and what it means.
    pub options: Vec<(String, String)>,
    pub takes_several: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    Deny(Option<String>),
    /// For each question, the options that were chosen, or the human's own words.
    Chosen(Vec<Vec<String>>),
}

impl Dialog {
    pub fn new(id: String, kind: Kind, text: &str) -> Self {
        let shown = prefix(text, LONGEST);
        let is_whole = shown.len() == text.len();
        let text = if is_whole { text.to_owned() } else { format!("{shown}…") };
        Self { id, kind, text, questions: Vec::new(), is_whole, has_way_in: true }
    }

    pub fn asking(id: String, questions: Vec<Question>) -> Self {
        let option =
            |(label, meaning): &(String, String)| match meaning.is_empty() || meaning == label {
                true => format!("\n- {label}"),
                false => format!("\n- {label}: {meaning}"),
            };
        let each = questions
            .iter()
            .map(|it| it.text.clone() + &it.options.iter().map(option).collect::<String>());
        let mut text = each.collect::<Vec<_>>().join("\n");
        if questions.len() > 1 {
            text += "\nAnswer them in order, with a semicolon between the answers.";
        }
        Self { questions, is_whole: true, ..Self::new(id, Kind::Choice, &text) }
    }

    pub fn takes_answers(&self) -> bool {
        self.has_way_in && self.kind == Kind::Choice
    }

    pub fn takes_allow(&self) -> bool {
        self.has_way_in && self.is_whole && self.kind != Kind::Choice
    }

    /// What gets a button.
    pub fn choices(&self) -> Vec<String> {
        match &self.questions[..] {
            _ if !self.has_way_in => Vec::new(),
            [] => self
                .takes_allow()
                .then_some(ALLOW)
                .into_iter()
                .chain([DENY])
                .map(Into::into)
                .collect(),
            [only] => only.labels(),
            _ => Vec::new(),
        }
    }

    /// What the human's response means here. It never guesses.
    pub fn read(&self, response: &Response) -> Result<Answer, Refusal> {
        let choices = self.choices();
        let picked = response.pick(&choices).map(|place| choices.get(place).map(String::as_str));
        let words = picked
            .unwrap_or(response.words())
            .ok_or_else(|| refusal!(BadChoice, "it has no such choice"))?;
        if self.kind == Kind::Choice {
            return self.read_answers(words.trim(), picked.is_some());
        }
        let (first, rest) =
            words.trim().split_once(char::is_whitespace).unwrap_or((words.trim(), ""));
        let reason = Some(rest.trim().to_owned()).filter(|reason| !reason.is_empty());
        match (first.trim_end_matches(['.', ',', '!', ':']).to_lowercase().as_str(), reason) {
            ("deny" | "no" | "n", reason) => Ok(Answer::Deny(reason)),
            ("allow" | "approve" | "yes" | "y", None) if self.takes_allow() => Ok(Answer::Allow),
            ("allow" | "approve" | "yes" | "y", None) => Err(refusal!(
                NotApproved,
                "not all of it can be shown, so it can be allowed only at its own keyboard"
            )
            .hint("deny it, or go there with `hailer attach`")),
            _ => Err(refusal!(BadChoice, "this dialog takes no words of your own")
                .hint("answer with allow, or with deny and your reason")),
        }
    }

    fn read_answers(&self, words: &str, is_option: bool) -> Result<Answer, Refusal> {
        let parts: Vec<_> = match self.questions.len() {
            1 if is_option => return Ok(Answer::Chosen(vec![vec![words.to_owned()]])),
            1 => vec![words],
            _ => words.split([';', '\n']).map(str::trim).filter(|part| !part.is_empty()).collect(),
        };
        if parts.len() != self.questions.len() || words.is_empty() {
            let (asked, given) = (count(self.questions.len(), "question"), parts.len());
            return Err(refusal!(BadChoice, "it asks {asked}, and that answers {given}")
                .hint("answer them in order, with a semicolon between the answers"));
        }
        Ok(Answer::Chosen(
            self.questions.iter().zip(parts).map(|(question, part)| question.read(part)).collect(),
        ))
    }
}

impl Question {
    fn labels(&self) -> Vec<String> {
        self.options.iter().map(|(label, _)| label.clone()).collect()
    }

    /// The options that the words name, or else the words as they are.
    fn read(&self, words: &str) -> Vec<String> {
        let labels = self.labels();
        let option = |part: &str| {
            Response::Words(part.into()).pick(&labels).map(|place| labels[place].clone())
        };
        let several = || {
            words.split(',').map(option).collect::<Option<Vec<_>>>().filter(|_| self.takes_several)
        };
        option(words)
            .map(|label| vec![label])
            .or_else(several)
            .unwrap_or_else(|| vec![words.to_owned()])
    }
}
