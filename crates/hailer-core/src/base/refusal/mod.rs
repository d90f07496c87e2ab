//! The one error that a user sees: a cause and the next step.

mod code;

pub use code::{Category, ErrorCode};
use serde::Serialize;

/// A [`Refusal`] with that code, and a message in the form that `format!` takes.
#[macro_export]
macro_rules! refusal {
    ($code:ident, $($message:tt)+) => {
        $crate::Refusal::new($crate::ErrorCode::$code, format!($($message)+))
    };
}

/// Why something was not done. `code` is stable for programs; the rest is for people and models.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
    pub hint: Option<String>,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds what the refusal means for the caller, as in "nothing was sent".
    #[must_use]
    pub fn so(mut self, consequence: &str) -> Self {
        self.message = format!("{}; {consequence}", self.message);
        self
    }

    /// Sets the hint to `next_step`, led by the known word nearest to a misspelt one.
    #[must_use]
    pub fn suggest<'a>(
        self,
        typed: &str,
        known: impl IntoIterator<Item = &'a str>,
        next_step: &str,
    ) -> Self {
        match nearest(typed, known) {
            Some(near) => self.hint(format!("did you mean '{near}'? {next_step}")),
            None => self.hint(next_step),
        }
    }
}

/// The known word that `typed` most resembles, if any is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known
        .into_iter()
        .map(|word| (strsim::damerau_levenshtein(typed, word), word))
        .filter(|&(distance, word)| {
            let starts_alike = typed.len() >= 3 && word.starts_with(typed);
            distance <= word.len().max(typed.len()).div_ceil(3) || starts_alike
        })
        .min()
        .map(|(_, word)| word)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn a_slip_finds_its_word_and_a_stranger_finds_none() {
        let known = ["reviewer", "api", "web"];
        assert_eq!(nearest("reviwer", known), Some("reviewer"));
        assert_eq!(nearest("aip", known), Some("api"));
        assert_eq!(nearest("rev", known), Some("reviewer"));
        assert_eq!(nearest("database", known), None);
    }
}
