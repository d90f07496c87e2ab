//! How a tool is declared. One table gives both the schema that a model reads and the check of its arguments.

use hailer_ops::Result;
use serde_json::{Map, Value, json};

use super::call::Call;

pub struct Toolset {
    /// Its name for `--tools`.
    pub name: &'static str,
    pub tools: &'static [Tool],
}

pub struct Tool {
    pub name: &'static str,
    /// A model pays for these words on every turn.
    pub about: &'static str,
    pub parameters: &'static [Parameter],
    /// Runs on a thread of its own, so it may block. It replies through the call, or returns a refusal.
    pub run: fn(&Call) -> Result<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Text,
    Flag,
    /// Never negative.
    Number,
    /// Of texts. A single text passes too.
    List,
}

pub struct Parameter {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    about: &'static str,
}

pub const fn required(name: &'static str, shape: Shape, about: &'static str) -> Parameter {
    Parameter { name, shape, required: true, about }
}

pub const fn optional(name: &'static str, shape: Shape, about: &'static str) -> Parameter {
    Parameter { name, shape, required: false, about }
}

impl Parameter {
    fn schema(&self) -> Value {
        let mut schema = match self.shape {
            Shape::Text => json!({ "type": "string" }),
            Shape::Flag => json!({ "type": "boolean" }),
            Shape::Number => json!({ "type": "number" }),
            Shape::List => json!({ "type": "array", "items": { "type": "string" } }),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }
}

impl Tool {
    pub fn listing(&self) -> rmcp::model::Tool {
        let each = self.parameters.iter();
        let properties: Map<_, _> = each.clone().map(|it| (it.name.into(), it.schema())).collect();
        let required: Vec<_> = each.filter(|it| it.required).map(|it| it.name).collect();
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), properties.into());
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        rmcp::model::Tool::new(self.name, self.about, schema)
    }
}
