//! The choices of a question, and what the human's words mean.

use serde::{Deserialize, Serialize};

use crate::human::call::DIGITS;
use crate::text::quoted;
use crate::{Body, Refusal};

const HEADING: &str = "\nChoices:\n";
const MOST_CHOICES: usize = 9;
const LONGEST_CHOICE: usize = 100;

/// What the human does about an escalation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Acknowledge,
    /// Counted from 0.
    Choice(usize),
    /// They go as typed, whatever the choices are.
    Verbatim(String),
    /// They may be the text of a choice.
    Words(String),
    /// The same, from a place that shows the choices' [labels](labelled), so they may be a number too.
    WordsOrNumber(String),
}

impl Response {
    pub fn words(&self) -> Option<&str> {
        match self {
            Self::Acknowledge | Self::Choice(_) => None,
            Self::Verbatim(it) | Self::Words(it) | Self::WordsOrNumber(it) => Some(it),
        }
    }

    /// The place of the choice that it means.
    pub fn pick(&self, choices: &[String]) -> Option<usize> {
        match self {
            Self::Acknowledge | Self::Verbatim(_) => None,
            Self::Choice(place) => Some(*place),
            Self::Words(words) => by_text(choices, words),
            Self::WordsOrNumber(words) => {
                by_text(choices, words).or_else(|| by_number(choices, words))
            }
        }
    }
}

/// False if a number could be meant as an answer in itself, as with the choices `4` and `8 GB`.
pub fn are_numbered(choices: &[String]) -> bool {
    let is_number = |choice: &String| {
        let words = plain(choice);
        words.starts_with(char::is_numeric) || DIGITS.contains(&&*words) || words == "zero"
    };
    !choices.iter().any(is_number)
}

/// A line for each choice, with its number if that picks it.
pub fn labelled(choices: &[String]) -> impl Iterator<Item = String> {
    let are_numbered = are_numbered(choices);
    choices.iter().zip(1..).map(move |(choice, n)| match are_numbered {
        true => format!("{n}. {choice}"),
        false => format!("- {choice}"),
    })
}

/// The question with its choices. They are part of its text, so they go wherever it does.
pub fn with_choices(question: Body, choices: &[String]) -> Result<Body, Refusal> {
    let bad = |why: String| {
        Err(refusal!(BadChoice, "{why}").hint(format!(
            "give up to {MOST_CHOICES} different choices, each one line of up to {LONGEST_CHOICE} characters"
        )))
    };
    if choices.is_empty() {
        return Ok(question);
    } else if choices.len() > MOST_CHOICES {
        return bad(format!("{} choices are too many", choices.len()));
    }
    let choices: Vec<String> = choices.iter().map(|choice| choice.trim().into()).collect();
    for (place, choice) in choices.iter().enumerate() {
        let fits = (1..=LONGEST_CHOICE).contains(&choice.chars().count());
        if !fits || choice.contains(char::is_control) {
            return bad(format!("{} cannot be a choice", quoted(choice)));
        } else if choices[..place].contains(choice) {
            return bad(format!("the choice {} is given twice", quoted(choice)));
        }
    }
    let lines: String = labelled(&choices).map(|line| line + "\n").collect();
    Body::new(format!("{}{HEADING}{lines}", question.as_str()).as_bytes())
}

/// A question's own text, and its choices.
pub fn split_choices(text: &str) -> (&str, Vec<String>) {
    let split = || {
        let (question, lines) = text.rsplit_once(HEADING)?;
        let choice = |(place, line): (usize, &str)| {
            let numbered = line.strip_prefix(&format!("{}. ", place + 1));
            let choice = numbered.or(line.strip_prefix("- "))?;
            (place < MOST_CHOICES && choice.chars().count() <= LONGEST_CHOICE)
                .then(|| choice.into())
        };
        let choices: Vec<String> = lines.lines().enumerate().map(choice).collect::<Option<_>>()?;
        // A list of somebody's own is part of the question.
        (!lines.starts_with('-') || !are_numbered(&choices)).then_some((question, choices))
    };
    split().unwrap_or((text, Vec::new()))
}

/// Case and a final full stop count for nothing, unless another choice has the same letters, as `C` and `C++` do.
fn by_text(choices: &[String], words: &str) -> Option<usize> {
    let bare = |text: &str| text.trim().trim_end_matches(['.', '!']).to_lowercase();
    let (said, letters) = (bare(words), plain(words));
    let mut alike = choices.iter().enumerate().filter(|(_, it)| plain(it) == letters);
    match (alike.next(), alike.next()) {
        (Some((place, choice)), None) if !letters.is_empty() && bare(choice) == said => Some(place),
        _ => choices.iter().position(|choice| choice == words.trim()),
    }
}

fn by_number(choices: &[String], words: &str) -> Option<usize> {
    let said = words.trim();
    let said = said.strip_suffix('.').unwrap_or(said);
    (1..=choices.len()).position(|n| n.to_string() == said).filter(|_| are_numbered(choices))
}

/// True if the words take note and ask for nothing: "okay, thanks".
pub fn is_acknowledgement(words: &str) -> bool {
    const PHRASES: &str = "ok,okay,k,ack,acknowledge,acknowledged,thanks,thank you,thx,got it,noted,\
        understood,roger,alright,all right,fine,cool,great,good,sounds good,on it,will do,seen,bye,goodbye,\
        ill look later,i will look later,ill look,ill take a look,ill look at it later,very much,a lot,\
        so much,for letting me know,o k,oh,ah,um,uh,cheers,i got it,ive got it,roger that,im on it,i know,\
        i see,no problem,thats all,i will look,ill have a look,ill check";
    let said = plain(words);
    (words.trim() == "👍" || !said.is_empty()) && consists_of(&said, PHRASES)
}

/// True if the words end a watch, and ask for nothing else: "thanks, you can stop now".
pub fn is_stop(words: &str) -> bool {
    const STOPS: [&str; 8] = [
        "stop the watchdog",
        "stop watchdog",
        "stop watching",
        "disarm the watchdog",
        "were done",
        "we are done",
        "disarm",
        "stop",
    ];
    const AROUND: &str = "ok,okay,thanks,thank you,got it,please,you can,now,bye";
    let said = plain(words);
    let around = |stop| said.split_once(stop).map(|(before, after)| [before, after]);
    STOPS
        .into_iter()
        .filter_map(around)
        .flatten()
        .collect::<Vec<_>>()
        .chunks(2)
        .any(|sides| sides.iter().all(|side| consists_of(side.trim(), AROUND)))
}

/// True if the text is a run of the phrases, which commas separate.
fn consists_of(text: &str, phrases: &str) -> bool {
    let mut rest = text;
    while !rest.is_empty() {
        let after = |phrase: &str| {
            rest.strip_prefix(phrase).filter(|after| after.is_empty() || after.starts_with(' '))
        };
        match phrases.split(',').filter_map(after).min_by_key(|after| after.len()) {
            Some(after) => rest = after.trim_start(),
            None => return false,
        }
    }
    true
}

/// Its words in lower case, with no punctuation.
fn plain(text: &str) -> String {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    fn ask(choices: &[&str]) -> Result<Body, Refusal> {
        let choices: Vec<String> = choices.iter().map(|&choice| choice.into()).collect();
        with_choices(Body::new(b"Ship?\nChoices:\nfew").unwrap(), &choices)
    }

    #[test]
    fn choices_read_back_from_the_text() {
        let body = ask(&["Yes 🚀", " 2. no "]).unwrap();
        let (question, choices) = split_choices(body.as_str());
        assert_eq!(
            (question, choices.join("|").as_str()),
            ("Ship?\nChoices:\nfew", "Yes 🚀|2. no")
        );
        assert!(split_choices(question).1.is_empty());
        for bad in [&["a", "a "][..], &[""], &["a\nb"], &["x"; 10]] {
            assert_eq!(ask(bad).unwrap_err().code, ErrorCode::BadChoice, "{bad:?}");
        }
    }

    #[test]
    fn words_pick_a_choice_only_if_they_can_mean_nothing_else() {
        for (choices, words, picked) in [
            ("Ship it|Wait", "ship it!", Some(0)),
            ("Ship it|Wait", "2.", Some(1)),
            ("Ship it|Wait", "ship it?", None),
            ("Ship it|Wait", "+1", None),
            ("Ship it|Wait", "0", None),
            ("Ship it|Wait", "3", None),
            ("4|8|16", "2", None),
            ("4|8|16", "8", Some(1)),
            ("4|8|16", "-8", None),
            ("2 workers|1 worker", "1", None),
            ("$5|None", "2", None),
            ("Two|One", "1", None),
            ("C|C++|C#", "c++", None),
            ("C|C++|C#", "C#", Some(2)),
            ("C|Rust", "c++", None),
        ] {
            let choices: Vec<String> = choices.split('|').map(Into::into).collect();
            assert_eq!(Response::WordsOrNumber(words.into()).pick(&choices), picked, "{words}");
        }
    }

    #[test]
    fn an_instruction_is_neither_an_acknowledgement_nor_a_stop() {
        for words in ["Okay, thanks.", "got it", "I'll look later", "👍", "OK thank you very much"]
        {
            assert!(is_acknowledgement(words) && !is_stop(words), "{words}");
        }
        for words in ["stop", "Stop the watchdog.", "thanks, you can stop now", "We’re done"] {
            assert!(is_stop(words) && !is_acknowledgement(words), "{words}");
        }
        for words in ["", "?", "ok, retry it", "stop the deploy", "don't stop", "okapi", "no"] {
            assert!(!is_stop(words) && !is_acknowledgement(words), "{words}");
        }
    }
}
