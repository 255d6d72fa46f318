//! OpenAI's Responses.

mod read_reply;
mod read_request;
mod write_reply;
mod write_request;

use std::sync::Arc;

use super::Protocol;
use super::client::Client;
use super::failure::Failure;
use super::fields::Read;
use super::model::Model;
use super::openai::{self, UsageFields};
use super::reply::Reply;
use super::request::Request;
use super::stream::Writer;
use super::value::Value;
use crate::json::Node;

pub use write_reply::echoed;

/// What the route that counts tokens takes of a request.
pub const COUNTED_FIELDS: &[&str] = &[
    "model",
    "instructions",
    "input",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "reasoning",
    "text",
];

const USAGE: UsageFields =
    UsageFields(["input_tokens", "input_tokens_details", "output_tokens", "output_tokens_details"]);

/// The text of a reasoning item: its summary, or else the reasoning itself.
fn reasoning_text(item: &Node) -> String {
    let parts = if item.list("summary").is_empty() { "content" } else { "summary" };
    let texts: Vec<_> = item.list(parts).iter().map(|part| part.string("text")).collect();
    texts.join("\n\n")
}

pub struct Responses;

impl Protocol for Responses {
    fn read_request<'a>(&self, body: &'a Node<'a>, into: &mut Request<'a>) -> Read<'a> {
        read_request::read(body, into)
    }

    fn write_request<'a>(&self, request: &Request<'a>, model: Model<'a>) -> Read<'a, Value<'a>> {
        write_request::write(request, model)
    }

    fn takes_stop_strings(&self, _: &[String], _: Model) -> bool {
        false
    }

    fn read_reply(&self, body: &Node, into: &mut Reply) -> bool {
        read_reply::whole(body, into)
    }

    fn read_event(&self, event: &Node, into: &mut Reply) {
        read_reply::event(event, into);
    }

    fn write_reply<'a>(&self, reply: &'a Reply, client: &'a Client) -> Value<'a> {
        write_reply::whole(reply, client)
    }

    fn write_failure<'a>(&self, failure: &'a Failure) -> Value<'a> {
        openai::write_failure(failure)
    }

    fn stream_writer(&self, client: Arc<Client>) -> Box<dyn Writer> {
        Box::new(write_reply::Events::new(client))
    }
}
