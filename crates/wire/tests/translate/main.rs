//! Translation between the three APIs, seen from outside the crate.

mod accumulate;
mod agents;
mod damaged;
mod errors;
#[path = "../fuzz/mod.rs"]
mod fuzz;
mod reasoning;
mod refusals;
mod replies;
mod requests;
mod streams;
mod upstream;

use germane_wire::Surface::{self, Chat, Messages, Responses};
use germane_wire::translate::{self, Error, Replies, Target};
use serde_json::{Value, json};

const SURFACES: [Surface; 3] = [Chat, Responses, Messages];

/// Every client with every upstream of another API.
fn directions() -> impl Iterator<Item = (Surface, Surface)> {
    let pairs = SURFACES.into_iter().flat_map(|client| SURFACES.map(|upstream| (client, upstream)));
    pairs.filter(|(client, upstream)| client != upstream)
}

fn usual_model(upstream: Surface) -> &'static str {
    match upstream {
        Chat => "qwen3",
        Responses => "gpt-5.6",
        Messages => "claude-sonnet-5",
    }
}

/// A short request, with `fields` added or put in place of its own.
fn asking(client: Surface, fields: Value) -> Value {
    let mut body = json!({"model": "alias", client.entries_field(): [user("Hi")]});
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

fn attempt(
    body: &Value,
    client: Surface,
    upstream: Surface,
    target: &Target,
) -> Result<(Value, Replies), Error> {
    let (sent, replies) =
        translate::request(body.to_string().as_bytes(), client, upstream, target)?;
    Ok((serde_json::from_slice(&sent).unwrap(), replies))
}

fn translated(body: &Value, client: Surface, upstream: Surface) -> (Value, Replies) {
    attempt(body, client, upstream, &Target::new(usual_model(upstream))).unwrap()
}

fn whole(replies: &Replies, reply: &Value) -> Value {
    serde_json::from_slice(&replies.whole(reply.to_string().as_bytes()).unwrap()).unwrap()
}

/// `value` without any field of that name, at any depth.
fn without(name: &str, value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| without(name, item)).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| *key != name);
            kept.map(|(key, value)| (key.clone(), without(name, value))).collect()
        }
        _ => value.clone(),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Value {
    items(list).iter().map(|item| item[field].clone()).collect()
}
