//! Changes one setting in the text of `config.toml`. Comments and layout stay.

use toml_edit::{DocumentMut, Item, Value};

use super::Config;
use super::parse::nearest_key;
use crate::Refusal;
use crate::text::quoted;

/// A known key, with a value that it can have, or with none to go back to the default.
#[derive(Debug)]
pub struct Change {
    key: &'static str,
    value: Option<Value>,
}

impl Change {
    /// A value is read as TOML if that fits the key. Otherwise it is text, or for a list, words as a shell splits them.
    pub fn new(key: &str, typed: Option<&str>) -> Result<Self, Refusal> {
        let key = Config::keys().find(|known| known.eq_ignore_ascii_case(key.trim())).ok_or_else(
            || {
                let near = nearest_key(&key.to_lowercase());
                refusal!(BadConfig, "there is no setting {}", quoted(key)).suggest(
                    near,
                    [near],
                    "`hailer config` lists them",
                )
            },
        )?;
        let Some(typed) = typed else { return Ok(Self { key, value: None }) };
        let words = shlex::split(typed).filter(|_| !typed.starts_with('[')).map(Value::from_iter);
        let mut wanted = "".into();
        for value in
            [typed.trim().parse().ok(), Some(Value::from(typed)), words].into_iter().flatten()
        {
            match Config::default().set(key, &value) {
                Some(Err(what)) => wanted = what,
                _ => return Ok(Self { key, value: Some(value) }),
            }
        }
        Err(refusal!(BadConfig, "{} will not do for {key}", quoted(typed))
            .hint(format!("it must be {wanted}")))
    }

    pub fn key(&self) -> &'static str {
        self.key
    }

    pub fn apply(&self, document: &mut DocumentMut) {
        let (table, name) = self.key.split_once('.').unwrap_or_default();
        let Some(mut value) = self.value.clone() else {
            document
                .get_mut(table)
                .and_then(Item::as_table_like_mut)
                .and_then(|it| it.remove(name));
            return;
        };
        let Some(table) = document.entry(table).or_insert(toml_edit::table()).as_table_like_mut()
        else {
            return;
        };
        match table.get_mut(name).and_then(Item::as_value_mut) {
            Some(earlier) => {
                *value.decor_mut() = earlier.decor().clone();
                *earlier = value;
            }
            None => drop(table.insert(name, value.into())),
        }
    }
}
