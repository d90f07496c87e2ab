//! A call's arguments, checked against its tool's parameters before anything is done.

use std::str::FromStr;
use std::time::Duration;

use hailer_core::text::{list, quoted};
use hailer_core::{Body, Refusal, refusal};
use hailer_host::mcp::SESSION_ARGUMENT;
use hailer_ops::Result;
use serde_json::{Map, Value};

use super::tool::{Shape, Tool};

pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn new(mut given: Map<String, Value>) -> Self {
        // Models write null for an argument that they leave out.
        given.retain(|_, value| !value.is_null());
        Self(given)
    }

    /// A misspelt argument is refused, since dropping `to` would turn mail into a post that wakes nobody.
    pub fn check(&self, tool: &Tool) -> Result<()> {
        let names = || tool.parameters.iter().map(|parameter| parameter.name);
        let takes = match tool.parameters {
            [] => format!("{} takes no arguments", tool.name),
            _ => format!("{} takes: {}", tool.name, list(names())),
        };
        for (name, value) in self.0.iter().filter(|(name, _)| *name != SESSION_ARGUMENT) {
            let Some(parameter) = tool.parameters.iter().find(|it| it.name == name) else {
                let text = format!("there is no argument {}", quoted(name));
                return Err(refusal!(UnknownArgument, "{text}").suggest(name, names(), &takes));
            };
            let (fits, wanted) = match parameter.shape {
                Shape::Text => (value.is_string(), "a string"),
                Shape::Flag => (value.is_boolean(), "true or false"),
                Shape::Number => (value.as_f64().is_some_and(|n| n >= 0.0), "a number, 0 or more"),
                Shape::List => (items(value).iter().all(Value::is_string), "a list of strings"),
            };
            if !fits {
                return Err(refusal!(BadArgument, "'{name}' must be {wanted}")
                    .hint("correct it and call again"));
            }
        }
        let is_given = |name| self.0.get(name).is_some_and(|value| !items(value).is_empty());
        match tool.parameters.iter().find(|it| it.required && !is_given(it.name)) {
            Some(parameter) => Err(missing(parameter.name).hint(takes)),
            None => Ok(()),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Value::Bool(true))
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    pub fn seconds(&self, name: &str) -> Option<Duration> {
        self.number(name).map(|n| Duration::try_from_secs_f64(n).unwrap_or(Duration::MAX))
    }

    /// A name, a room, an id or the like, if it was given.
    pub fn maybe<T: FromStr<Err = Refusal>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(str::parse).transpose()
    }

    pub fn one<T: FromStr<Err = Refusal>>(&self, name: &str) -> Result<T> {
        self.maybe(name)?.ok_or_else(|| missing(name))
    }

    pub fn list<T: FromStr<Err = Refusal>>(&self, name: &str) -> Result<Vec<T>> {
        self.texts(name).iter().map(|text| text.parse()).collect()
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        let given = self.0.get(name).map(items).unwrap_or_default();
        given.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub fn body(&self, name: &str) -> Result<Body> {
        Body::new(self.text(name).ok_or_else(|| missing(name))?.as_bytes())
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn missing(name: &str) -> Refusal {
    refusal!(MissingArgument, "'{name}' is missing").hint("give it and call again")
}
