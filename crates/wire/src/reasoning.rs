//! Takes signed reasoning out of a conversation, for when the history before it has changed.

use crate::Surface;
use crate::conversation::{self, Message, Role};
use crate::json::{Node, Patch};

/// What providers say when reasoning does not fit its place.
const REFUSALS: [&str; 7] = [
    "bound to a different conversation",
    "cannot be modified",
    "Invalid `signature`",
    "Invalid `data` in `redacted_thinking`",
    "invalid_encrypted_content",
    "without its required 'reasoning' item",
    "without its required following item",
];

/// Whether the body of a 400 blames earlier reasoning.
pub fn is_refused(error: &str) -> bool {
    REFUSALS.iter().any(|refusal| error.contains(refusal))
}

/// Removes a message's reasoning, and returns whether anything is left of the message.
pub(crate) fn remove(patch: &mut Patch, surface: Surface, message: &Message) -> bool {
    if surface == Surface::Responses {
        // An item with the provider's id demands the reasoning that it came with.
        if message.role == Role::Assistant {
            patch.set_fields(message.node, &[("id", None)]);
        }
        return message.reasoning.is_empty();
    }
    if message.reasoning.is_empty() {
        return true;
    }
    patch.set_fields(message.node, &[("thinking_blocks", None)]);
    if let Some(content) = message.node.get("content").filter(|content| content.is_array()) {
        let is_reasoning = |part: &Node| part.string("type").ends_with("thinking");
        patch.edit_members(content, |part| !is_reasoning(part), &[]);
    }
    !(message.texts.is_empty() && message.calls.is_empty() && message.attachments.is_empty())
}

/// Some entries without their reasoning.
pub(crate) fn without(surface: Surface, entries: &[Node]) -> Vec<String> {
    let rest = |message: Message| {
        let mut patch = Patch::new(message.node.raw());
        remove(&mut patch, surface, &message).then(|| patch.apply().into_owned())
    };
    conversation::read(entries).into_iter().filter_map(rest).collect()
}
