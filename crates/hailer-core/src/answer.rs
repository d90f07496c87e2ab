//! The choices of a question, and what the human's words mean.

use serde::{Deserialize, Serialize};

use crate::text::quoted;
use crate::{Body, Refusal};

const HEADING: &str = "\nChoices:\n";
const MOST_CHOICES: usize = 9;
const LONGEST_CHOICE: usize = 100;

/// What the human does about a page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Acknowledge,
    /// Counted from 0.
    Choice(usize),
    Words(String),
}

/// The question with its choices. They are part of its text, so they go wherever it does.
pub fn with_choices(question: Body, choices: &[String]) -> Result<Body, Refusal> {
    let bad = |why: String| {
        Err(Refusal::new("bad_choice", why).hint(format!(
            "give up to {MOST_CHOICES} different choices, each one line of up to {LONGEST_CHOICE} characters"
        )))
    };
    if choices.is_empty() {
        return Ok(question);
    } else if choices.len() > MOST_CHOICES {
        return bad(format!("{} choices are too many", choices.len()));
    }
    let mut text = format!("{}{HEADING}", question.as_str());
    for (place, choice) in choices.iter().map(|choice| choice.trim()).enumerate() {
        let fits = (1..=LONGEST_CHOICE).contains(&choice.chars().count());
        if !fits || choice.contains(char::is_control) {
            return bad(format!("{} cannot be a choice", quoted(choice)));
        } else if choices[..place].iter().any(|earlier| earlier.trim() == choice) {
            return bad(format!("the choice {} is given twice", quoted(choice)));
        }
        text += &format!("{}. {choice}\n", place + 1);
    }
    Body::new(text.as_bytes())
}

/// A question's own text, and its choices.
pub fn split_choices(text: &str) -> (&str, Vec<String>) {
    let split = || {
        let (question, lines) = text.rsplit_once(HEADING)?;
        let choice = |(place, line): (usize, &str)| {
            let choice = line.strip_prefix(&format!("{}. ", place + 1))?;
            (place < MOST_CHOICES && choice.chars().count() <= LONGEST_CHOICE)
                .then(|| choice.into())
        };
        Some((question, lines.lines().enumerate().map(choice).collect::<Option<_>>()?))
    };
    split().unwrap_or((text, Vec::new()))
}

/// The choice that the words name, by its text or its number.
pub fn pick(choices: &[String], words: &str) -> Option<usize> {
    let said = plain(words);
    let exact = choices.iter().position(|choice| choice == words.trim());
    let alike = || choices.iter().position(|choice| !said.is_empty() && plain(choice) == said);
    let number = || words.trim().trim_end_matches('.').parse::<usize>().ok()?.checked_sub(1);
    exact.or_else(alike).or_else(|| number().filter(|&place| place < choices.len()))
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
            assert_eq!(ask(bad).unwrap_err().code, "bad_choice", "{bad:?}");
        }
    }

    #[test]
    fn a_choice_is_named_by_its_words_before_its_number() {
        let choices = ["Ship it".to_owned(), "1".to_owned(), "C++".to_owned(), "C".to_owned()];
        let picked = ["ship it!", "1", "3.", "C", "5", "0", "ship"].map(|it| pick(&choices, it));
        assert_eq!(picked, [Some(0), Some(1), Some(2), Some(3), None, None, None]);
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
