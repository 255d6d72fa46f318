//! JSON schemas, of which each provider enforces a different subset.

use std::borrow::Cow;

use crate::json::{Node, Patch};

const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const BOUNDS: [&str; 8] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
];

/// The schema of a tool that takes no arguments.
pub const NO_ARGUMENTS: &str = r#"{"type":"object","properties":{}}"#;

/// A union at the top, which Messages does not take for a tool.
pub fn root_combinator<'a>(schema: &'a Node<'a>) -> Option<&'a Node<'a>> {
    COMBINATORS.iter().find_map(|name| schema.get(name))
}

/// The schema with the `type` and `properties` that providers demand of a tool's arguments.
pub fn as_arguments<'a>(schema: &Node<'a>) -> Cow<'a, str> {
    let demanded = [("type", Some(r#""object""#)), ("properties", Some("{}"))];
    let missing: Vec<_> =
        demanded.into_iter().filter(|(name, _)| schema.get(name).is_none()).collect();
    let mut patch = Patch::new(schema.raw());
    patch.set_fields(schema, &missing);
    patch.apply()
}

/// The schema with other properties ruled out wherever it lists some and is silent on the rest.
/// Whatever meets the result meets the original.
pub fn closed<'a>(schema: &'a Node<'a>) -> Cow<'a, str> {
    let mut patch = Patch::new(schema.raw());
    for node in subschemas(schema) {
        if !properties(node).is_empty() && node.get("additionalProperties").is_none() {
            patch.set_fields(node, &[("additionalProperties", Some("false"))]);
        }
    }
    patch.apply()
}

/// Whether OpenAI can enforce it: every object is closed, and has no optional property.
pub fn openai_can_enforce(schema: &Node) -> bool {
    subschemas(schema).into_iter().all(|node| !is_open(node) && optional_properties(node) == 0)
}

/// What is left of Anthropic's limits on the strict tools of one request.
pub struct StrictAllowance {
    tools: usize,
    optional_properties: usize,
    unions: usize,
}

impl StrictAllowance {
    pub fn new() -> Self {
        Self { tools: 20, optional_properties: 24, unions: 16 }
    }

    /// Takes what the schema needs, or nothing if Anthropic cannot enforce it.
    pub fn admit(&mut self, schema: &Node) -> bool {
        self.after(schema).map(|rest| *self = rest).is_some()
    }

    fn after(&self, schema: &Node) -> Option<Self> {
        let nodes = subschemas(schema);
        let is_bounded = |node: &Node| BOUNDS.iter().any(|name| node.get(name).is_some());
        if may_recurse(schema) || nodes.iter().any(|node| is_open(node) || is_bounded(node)) {
            return None;
        }
        let is_union = |node: &Node| node.get("anyOf").is_some() || !node.list("type").is_empty();
        let optional = nodes.iter().map(|node| optional_properties(node)).sum();
        Some(Self {
            tools: self.tools.checked_sub(1)?,
            optional_properties: self.optional_properties.checked_sub(optional)?,
            unions: self.unions.checked_sub(nodes.iter().filter(|node| is_union(node)).count())?,
        })
    }
}

/// True for a reference to the root, or from one definition to any.
fn may_recurse(schema: &Node) -> bool {
    subschemas(schema).iter().any(|node| node.string("$ref") == "#")
        || definitions(schema).flat_map(subschemas).any(|node| node.get("$ref").is_some())
}

fn is_open(node: &Node) -> bool {
    let is_object = node.string("type") == "object" || node.get("properties").is_some();
    is_object && node.get("additionalProperties").is_none_or(|others| others.raw() != "false")
}

fn optional_properties(node: &Node) -> usize {
    properties(node).len().saturating_sub(node.list("required").len())
}

fn properties<'a>(node: &'a Node<'a>) -> &'a [Node<'a>] {
    node.get("properties").map_or(&[], Node::fields)
}

fn definitions<'a>(node: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    ["$defs", "definitions"].into_iter().filter_map(|name| node.get(name)).flat_map(Node::fields)
}

/// The schema and all those within it.
fn subschemas<'a>(schema: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    let mut all = vec![schema];
    let mut next = 0;
    while let Some(&node) = all.get(next) {
        all.extend(properties(node).iter().chain(definitions(node)).chain(node.get("items")));
        all.extend(COMBINATORS.iter().chain(&["prefixItems"]).flat_map(|name| node.list(name)));
        next += 1;
    }
    all
}
