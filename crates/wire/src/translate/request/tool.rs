//! The tools that a request declares.

use std::borrow::Cow;

use crate::json::Node;
use crate::translate::error::{Dropped, Refusal};
use crate::translate::fields::{self, Read};
use crate::translate::text::Text;
use crate::translate::value::{Value, object};
use crate::translate::{names, schema};

pub struct Tool<'a> {
    /// Its name upstream.
    pub name: Cow<'a, str>,
    pub declared: DeclaredTool,
    pub description: Text<'a>,
    pub schema: Option<&'a Node<'a>>,
    pub strict: Option<&'a Node<'a>>,
    /// Hidden from the model until a result refers to it.
    pub deferred: bool,
    pub breakpoint: Option<&'a str>,
}

/// A tool as the client knows it.
#[derive(Debug, Clone, PartialEq)]
pub struct DeclaredTool {
    pub kind: ToolKind,
    pub namespace: Option<String>,
    pub name: String,
}

/// Upstream, every kind is a function.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ToolKind {
    Function,
    FreeText,
    /// The search for deferred tools that a client of Responses runs itself.
    Search,
}

pub enum ToolChoice<'a> {
    Auto,
    None,
    Required,
    Named(Cow<'a, str>),
}

/// The one parameter of a function that stands for a free-text tool.
pub const FREE_TEXT_PARAMETER: &str = "input";
const FREE_TEXT_SCHEMA: &str = r#"{"type":"object","properties":{"input":{"type":"string","description":"The tool's whole input, as plain text."}},"required":["input"],"additionalProperties":false}"#;

impl<'a> Tool<'a> {
    /// Reads a definition whose schema, if it has one, is in `schema_field`.
    pub fn read(node: &'a Node<'a>, declared: DeclaredTool, schema_field: &str) -> Read<'a, Self> {
        let schema = node.get(schema_field);
        if let Some(schema) = schema.filter(|schema| !schema.is_object()) {
            return Err(Refusal::new(schema, "must be an object"));
        }
        Ok(Self {
            name: names::flat_name(declared.namespace.as_deref(), declared.name.clone().into()),
            declared,
            description: fields::optional_text(node, "description")?.unwrap_or_default(),
            schema,
            strict: node.get("strict").filter(|strict| strict.is_true()),
            deferred: node.get("defer_loading").is_some_and(Node::is_true),
            breakpoint: None,
        })
    }

    /// Its name and description, which every API spells alike.
    pub fn heading(&self) -> Value<'a> {
        let description = (!self.description.is_empty()).then_some(&self.description);
        object! { "name": self.name.clone(), "description": description }
    }

    pub fn parameters(&self) -> Value<'a> {
        Value::Raw(match self.schema {
            _ if self.declared.kind == ToolKind::FreeText => FREE_TEXT_SCHEMA.into(),
            Some(schema) => schema::as_arguments(schema),
            None => schema::NO_ARGUMENTS.into(),
        })
    }

    /// Whether to ask for strict arguments. If the upstream cannot enforce them, that is noted.
    pub fn is_strict(
        &self,
        can_enforce: impl FnOnce(&Node) -> bool,
        dropped: &Dropped<'a>,
    ) -> bool {
        let strict = self.strict.is_some() && self.schema.is_some_and(can_enforce);
        dropped.note(self.strict.filter(|_| !strict));
        strict
    }
}

impl DeclaredTool {
    pub fn new(kind: ToolKind, namespace: Option<&str>, name: &str) -> Self {
        Self { kind, namespace: namespace.map(str::to_owned), name: name.to_owned() }
    }
}
