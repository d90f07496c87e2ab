//! A JSON settings file, edited so that every byte that is not ours stays as it is.
//!
//! A place in the file is a JSON pointer, such as `/hooks/Stop/0`; the empty one is the whole.

mod splice;

use std::path::{Path, PathBuf};

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::{Map, Value, json};
use splice::Layout;

use super::{BOM, Backups, Change, SetupError, read_text};

/// What a client allows in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Strict,
    /// JSONC, which has comments and trailing commas.
    Commented,
}

#[derive(Debug, Clone)]
pub struct JsonFile {
    path: PathBuf,
    dialect: Dialect,
    /// As it was read; `None` if there was no file.
    before: Option<String>,
    /// As it will be written; `None` if there is to be no file.
    after: Option<String>,
    /// The text being edited: never blank, and without a byte order mark.
    body: String,
    value: Value,
}

/// The pointer to a key or an index of the container at `parent`.
pub fn child(parent: &str, key: impl ToString) -> String {
    format!("{parent}/{}", key.to_string().replace('~', "~0").replace('/', "~1"))
}

fn split(pointer: &str) -> Option<(&str, String)> {
    pointer.rsplit_once('/').map(|(parent, key)| (parent, unescape(key)))
}

fn unescape(key: &str) -> String {
    key.replace("~1", "/").replace("~0", "~")
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
}

impl JsonFile {
    /// Reads a file that holds one object. A missing or blank file counts as `{}`.
    pub fn read(path: &Path) -> Result<Self, SetupError> {
        Self::parse(path, read_text(path)?)
    }

    /// The same, for a client that allows comments.
    pub fn read_commented(path: &Path) -> Result<Self, SetupError> {
        Self::parse_as(Dialect::Commented, path, read_text(path)?)
    }

    pub fn parse(path: &Path, text: Option<String>) -> Result<Self, SetupError> {
        Self::parse_as(Dialect::Strict, path, text)
    }

    pub fn parse_as(
        dialect: Dialect,
        path: &Path,
        text: Option<String>,
    ) -> Result<Self, SetupError> {
        let body = text.as_deref().unwrap_or("");
        let body = body.strip_prefix(BOM).unwrap_or(body);
        let body = if body.trim().is_empty() { "{}\n" } else { body }.to_owned();
        let value = dialect.parse(path, &body)?;
        let file =
            Self { path: path.to_owned(), dialect, before: text.clone(), after: text, body, value };
        file.object("")?;
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As it will be written; `None` if there is to be no file.
    pub fn text(&self) -> Option<&str> {
        self.after.as_deref()
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    /// The object at `pointer`, if any. Something else there, or on the way there, is an error.
    pub fn object(&self, pointer: &str) -> Result<Option<&Map<String, Value>>, SetupError> {
        self.typed(pointer, "an object", Value::as_object)
    }

    /// The items of the array at `pointer`; none if it is missing. Another type is an error.
    pub fn array(&self, pointer: &str) -> Result<&[Value], SetupError> {
        Ok(self.typed(pointer, "an array", Value::as_array)?.map_or(&[], Vec::as_slice))
    }

    fn typed<T>(
        &self,
        pointer: &str,
        expected: &'static str,
        cast: fn(&Value) -> Option<&T>,
    ) -> Result<Option<&T>, SetupError> {
        let Some(value) = self.get(pointer) else {
            if let Some((parent, _)) = split(pointer) {
                self.object(parent)?;
            }
            return Ok(None);
        };
        cast(value).map(Some).ok_or_else(|| SetupError::WrongType {
            path: self.path.clone(),
            line: Layout::of(&self.body, pointer).map_or(1, |layout| layout.line()),
            what: match pointer.strip_prefix('/') {
                Some(keys) => format!("`{}`", keys.replace('/', ".")),
                None => "the whole file".into(),
            },
            expected,
        })
    }

    /// Replaces the value at `pointer`, or adds it last in its object, which is made if need be.
    pub fn set(&mut self, pointer: &str, value: &Value) -> Result<(), SetupError> {
        match (self.get(pointer), split(pointer)) {
            (Some(present), _) if present == value => Ok(()),
            (None, Some((parent, key))) => {
                if self.object(parent)?.is_none() {
                    self.set(parent, &json!({}))?;
                }
                self.edit(parent, |layout| layout.append(Some(&key), value))
            }
            _ => self.edit(pointer, |layout| layout.replace(&value.to_string())),
        }
    }

    /// Adds `value` last in the array at `pointer`, which is made if need be.
    pub fn push(&mut self, pointer: &str, value: &Value) -> Result<(), SetupError> {
        self.array(pointer)?;
        if self.get(pointer).is_none() {
            self.set(pointer, &json!([]))?;
        }
        self.edit(pointer, |layout| layout.append(None, value))
    }

    /// Removes the value at `pointer`, if there is one.
    pub fn remove(&mut self, pointer: &str) -> Result<(), SetupError> {
        match split(pointer) {
            Some((parent, key)) if self.get(pointer).is_some() => {
                self.edit(parent, |layout| layout.remove(&key))
            }
            _ => Ok(()),
        }
    }

    /// After a removal from the container at `pointer`: drops it and those around it, up to the
    /// file itself, while they are empty. One that the user's `original` had stays, as it was,
    /// and so does one with a comment.
    pub fn prune(&mut self, pointer: &str, original: Option<&Self>) -> Result<(), SetupError> {
        let has_comment = || match pointer {
            "" => splice::has_comment(&self.body),
            _ => Layout::of(&self.body, pointer).is_some_and(|it| splice::has_comment(it.text())),
        };
        if !self.get(pointer).is_some_and(is_empty) || has_comment() {
            return Ok(());
        }
        let Some((parent, _)) = split(pointer) else {
            if original.is_none_or(|original| is_empty(&original.value)) {
                self.after = original.and_then(|original| original.before.clone());
            }
            return Ok(());
        };
        match original.filter(|original| original.get(pointer).is_some_and(is_empty)) {
            Some(original) => {
                let spelling = Layout::of(&original.body, pointer).map(|layout| layout.text());
                self.edit(pointer, |layout| layout.replace(spelling.unwrap_or(layout.text())))
            }
            None => {
                self.remove(pointer)?;
                self.prune(parent, original)
            }
        }
    }

    /// What the edits amount to. A file is deleted only when it held nothing of the user's, so
    /// that needs no backup.
    pub fn into_change(self, summary: &str, backups: &Backups) -> Option<Change> {
        let change = Change::new(&self.path, self.before, self.after, summary)?;
        Some(if change.after.is_some() { change.backed_up(backups) } else { change })
    }

    fn edit(
        &mut self,
        pointer: &str,
        new_text: impl FnOnce(&Layout) -> String,
    ) -> Result<(), SetupError> {
        let layout = Layout::of(&self.body, pointer).ok_or_else(|| SetupError::WrongType {
            path: self.path.clone(),
            line: 1,
            what: format!("`{pointer}`"),
            expected: "plain JSON",
        })?;
        let body = new_text(&layout);
        self.value = self.dialect.parse(&self.path, &body)?;
        let had_bom = self.before.as_ref().is_some_and(|text| text.starts_with(BOM));
        self.after = Some(format!("{}{body}", if had_bom { BOM } else { "" }));
        self.body = body;
        Ok(())
    }
}

impl Dialect {
    fn parse(self, path: &Path, body: &str) -> Result<Value, SetupError> {
        const JSONC: ParseOptions = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let broken = |line, column, problem| SetupError::BrokenJson {
            path: path.to_owned(),
            line,
            column,
            problem,
        };
        match self {
            Self::Strict => parse_strictly(path, body),
            Self::Commented => match parse_to_serde_value(body, &JSONC) {
                Ok(Some(value)) => Ok(value),
                Ok(None) => Err(broken(1, 1, "it holds no value".into())),
                Err(it) => {
                    Err(broken(it.line_display(), it.column_display(), it.kind().to_string()))
                }
            },
        }
    }
}

fn parse_strictly(path: &Path, body: &str) -> Result<Value, SetupError> {
    serde_json::from_str(body).map_err(|error| {
        let message = error.to_string();
        let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
        let (line, column) = (error.line(), error.column());
        SetupError::BrokenJson { path: path.to_owned(), line, column, problem: problem.into() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commented(text: &str) -> JsonFile {
        JsonFile::parse_as(Dialect::Commented, "file".as_ref(), Some(text.into())).unwrap()
    }

    #[test]
    fn a_member_goes_after_comments_and_its_removal_undoes_that() {
        for (before, after) in [
            ("{\n  \"a\": 1 // x, y\n}", "{\n  \"a\": 1, // x, y\n  \"n\": 0\n}"),
            ("{\r\n\t\"a\": 1, // x\r\n}", "{\r\n\t\"a\": 1, // x\r\n\t\"n\": 0,\r\n}"),
            ("{\n  \"a\": 1,\n}", "{\n  \"a\": 1,\n  \"n\": 0,\n}"),
            ("{\n  // \"a\": 1,\n}", "{\n  // \"a\": 1,\n  \"n\": 0\n}"),
            ("{\"a\": 1 // x\n}", "{\"a\": 1, // x\n  \"n\": 0\n}"),
            ("{\"a\": 1 /* , */}", "{\"a\": 1, /* , */ \"n\": 0}"),
            ("{\"a\": 1 /* x\n*/}", "{\"a\": 1, /* x\n*/ \"n\": 0}"),
            ("{ /* é */ }", "{ /* é */ \"n\": 0 }"),
        ] {
            let mut file = commented(before);
            file.set("/n", &json!(0)).unwrap();
            assert_eq!(file.text(), Some(after));
            file.remove("/n").unwrap();
            file.prune("", None).unwrap();
            assert_eq!(file.text(), Some(before));
        }
    }

    #[test]
    fn a_removal_keeps_the_comments_and_members_around_it() {
        for (before, after) in [
            ("{\n  \"n\": 0,\n  // x\n  \"a\": 1\n}", "{\n  // x\n  \"a\": 1\n}"),
            ("{ // x\n  \"n\": 0, \"a\": 1\n}", "{ // x\n   \"a\": 1\n}"),
            ("{\"a\": 1, // x\n\"n\": 0}", "{\"a\": 1 // x\n}"),
            ("// x\n{\"n\": 0}", "// x\n{}"),
        ] {
            let mut file = commented(before);
            file.remove("/n").unwrap();
            file.prune("", None).unwrap();
            assert_eq!(file.text(), Some(after));
        }
    }
}
