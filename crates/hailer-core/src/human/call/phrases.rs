//! What a few English phrases mean on the phone. Whatever is not recognised is passed on as it is.

use crate::human::answer::is_acknowledgement;

pub const DIGITS: [&str; 9] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
/// Hesitation, and what Whisper makes of a cough.
const FILLING: &str = "oh, ah, um, uh, hmm, well, and, you, bye, goodbye, good bye";
const PUZZLED: &str = "hello, hi, hey, what, huh, sorry, pardon, who is this, who's this, again, \
    say again, say that again, come again, repeat, repeat that, can you repeat that, please, what was that";

/// One of these turns round whatever it is added to.
const CORRECTING: &str = "no, not, don't, never, stop, wait, cancel, but, instead, actually";

/// Nobody says these to an agent.
const VOICEMAIL: &str = "leave a message, leave me a message, leave your message, leave your name, \
    record your message, after the tone, at the tone, after the beep, take your call, \
    come to the phone, the person you are calling, the person you have called, \
    the number you have dialed, the number you have dialled, finished recording, to re record, \
    reached the voicemail, reached the voice mail, mailbox is full";
/// A person may say these in an answer, but hardly on picking up.
const GREETING_OF_A_MACHINE: &str = "voicemail, voice mail, mailbox, not available, unavailable, \
    you have reached, you've reached, thanks for calling, thank you for calling, call you back, \
    get back to you, try again later, your call";

/// Lower-case words, each followed by one space.
fn plain(text: &str) -> String {
    let text = text.to_lowercase().replace('’', "'");
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'');
    words.filter(|word| !word.is_empty()).flat_map(|word| [word, " "]).collect()
}

fn has(text: &str, phrases: &str) -> bool {
    let text = format!(" {}", plain(text));
    phrases.split(", ").any(|phrase| text.contains(&format!(" {phrase} ")))
}

/// True if the text is nothing but `phrases` and filling, with at least one of the former.
fn is_only(text: &str, phrases: &str) -> bool {
    let words = plain(text);
    let mut reached = vec![false; words.len() + 1];
    reached[0] = true;
    for start in 0..words.len() {
        if !reached[start] {
            continue;
        }
        for phrase in phrases.split(", ").chain(FILLING.split(", ")) {
            if words[start..].strip_prefix(phrase).is_some_and(|rest| rest.starts_with(' ')) {
                reached[start + phrase.len() + 1] = true;
            }
        }
    }
    reached[words.len()] && has(text, phrases)
}

/// A lone "bye" is none, as Whisper hears that in a cough.
pub fn acknowledges(text: &str) -> bool {
    is_acknowledgement(text) && !is_filling(text)
}

/// The key that was said instead of pressed.
pub fn digit(text: &str) -> Option<char> {
    let word = plain(text);
    let mut digits = DIGITS.iter().zip('1'..='9');
    digits.find(|(name, key)| [**name, &key.to_string()].contains(&word.trim())).map(|(_, key)| key)
}

pub fn is_puzzled(text: &str) -> bool {
    is_only(text, PUZZLED)
}

pub fn is_filling(text: &str) -> bool {
    is_only(text, FILLING)
}

pub fn is_voicemail(text: &str, before_summary_ended: bool) -> bool {
    has(text, VOICEMAIL) || (before_summary_ended && has(text, GREETING_OF_A_MACHINE))
}

/// True if `heard` is mostly word pairs of `said`, as when a speakerphone plays it back, and corrects nothing.
pub fn echoes(heard: &str, said: &str) -> bool {
    if CORRECTING.split(", ").any(|word| has(heard, word) && !has(said, word)) {
        return false;
    }
    let (heard, said) = (plain(heard), format!(" {}", plain(said)));
    let words: Vec<_> = heard.split_whitespace().collect();
    let known = |pair: &&[&str]| said.contains(&format!(" {} ", pair.join(" ")));
    words.len() >= 3 && words.windows(2).filter(known).count() * 3 >= (words.len() - 1) * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_acknowledgement_is_one() {
        for text in
            ["Okay, thanks.", "O.K.", "Got it!", "I’ll look at it later, bye", "oh, alright"]
        {
            assert!(acknowledges(text), "{text}");
        }
        for text in [
            "",
            "um",
            "Bye.",
            "no",
            "not okay",
            "okay, retry the deploy",
            "thanks, now stop it",
            "is it okay",
            "ökay",
        ] {
            assert!(!acknowledges(text), "{text}");
        }
    }

    #[test]
    fn a_service_that_is_not_available_is_no_voicemail() {
        assert!(is_voicemail("Sam is not available.", true));
        assert!(!is_voicemail("If staging is not available, use the other one", false));
        assert!(is_voicemail("Okay, thanks. Please leave a message.", false));
    }

    #[test]
    fn an_answer_that_shares_words_is_no_echo() {
        let said = "The deploy failed. Press one to acknowledge, or say what to pass on.";
        assert!(echoes("press one to acknowledge or say", said));
        assert!(!echoes("retry the deploy", said));
        assert!(!echoes("acknowledge", said));
        assert!(!echoes("Don’t delete the old table", "I heard: delete the old table"));
        assert!(echoes("do not delete the table", "I heard: do not delete the table"));
    }
}
