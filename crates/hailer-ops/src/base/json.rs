//! What crosses a link, as text.

use hailer_core::{ErrorCode, Refusal, refusal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

pub(crate) fn write(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Refusal::new(ErrorCode::NotJson, error.to_string()))
}

/// The parser's own words are left out, for they may quote a secret.
pub(crate) fn read<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|_| {
        refusal!(Malformed, "{what} is malformed or too long")
            .hint("check that both machines run the same version of hailer")
    })
}
