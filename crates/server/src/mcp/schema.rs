//! Finds the fields of a structured result that stay valid whatever text they hold.
//!
//! Only keywords known to be harmless are accepted, so an unknown one keeps a field whole.

use germane_wire::json::Node;

const ANNOTATIONS: &[&str] =
    &["$schema", "$comment", "title", "description", "default", "examples"];
const OF_AN_OBJECT: &[&str] =
    &["type", "properties", "required", "additionalProperties", "$defs", "definitions"];

/// The names of the top-level fields that an output schema allows to be any string.
pub fn free_text_fields(schema: &Node) -> Vec<String> {
    let properties = schema.get("properties").filter(|_| uses_only(schema, OF_AN_OBJECT));
    let fields = properties.map_or(&[][..], Node::fields).iter();
    fields.filter(|field| allows_any_string(field)).map(|field| field.name().into()).collect()
}

fn allows_any_string(schema: &Node) -> bool {
    let is_string = |kind: &Node| kind.escaped() == "string";
    let typed = schema
        .get("type")
        .is_some_and(|kind| is_string(kind) || kind.items().iter().any(is_string));
    (typed && uses_only(schema, &["type"]))
        || (uses_only(schema, &["anyOf"]) && schema.list("anyOf").iter().any(allows_any_string))
}

fn uses_only(schema: &Node, keywords: &[&str]) -> bool {
    schema.fields().iter().map(Node::name).all(|name| {
        keywords.contains(&&*name) || ANNOTATIONS.contains(&&*name) || name.starts_with("x-")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free(schema: &str) -> Vec<String> {
        free_text_fields(&germane_wire::json::parse(schema).unwrap())
    }

    #[test]
    fn a_string_with_any_constraint_is_not_free() {
        let schema = r##"{"type": "object", "properties": {
            "plain": {"type": "string", "title": "Plain"},
            "optional": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "either": {"type": ["null", "string"]},
            "long": {"type": "string", "minLength": 900},
            "encoded": {"type": "string", "contentEncoding": "base64"},
            "shared": {"$ref": "#/$defs/text"},
            "count": {"type": "integer"}}}"##;
        assert_eq!(free(schema), ["plain", "optional", "either"]);
    }

    #[test]
    fn a_constraint_on_the_whole_object_binds_every_field() {
        assert!(free(r#"{"properties": {"a": {"type": "string"}}, "allOf": [{}]}"#).is_empty());
    }
}
