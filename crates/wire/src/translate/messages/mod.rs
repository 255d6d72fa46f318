//! Anthropic's Messages.

mod breakpoints;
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
use super::reply::Reply;
use super::request::Request;
use super::stream::Writer;
use super::value::Value;
use crate::json::Node;

/// What the route that counts tokens takes of a request.
pub const COUNTED_FIELDS: &[&str] =
    &["model", "system", "messages", "tools", "tool_choice", "thinking", "output_config"];

pub struct Messages;

impl Protocol for Messages {
    fn read_request<'a>(&self, body: &'a Node<'a>, into: &mut Request<'a>) -> Read<'a> {
        read_request::read(body, into)
    }

    fn write_request<'a>(&self, request: &Request<'a>, model: Model<'a>) -> Read<'a, Value<'a>> {
        write_request::write(request, model)
    }

    fn takes_stop_strings(&self, strings: &[String], _: Model) -> bool {
        write_request::takes_stop_strings(strings)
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
        write_reply::failure(failure)
    }

    fn stream_writer(&self, client: Arc<Client>) -> Box<dyn Writer> {
        Box::new(write_reply::Events::new(client))
    }
}
