//! The tokens of messages, with the overheads that OpenAI documents and LiteLLM counts.

use std::borrow::Cow;

use germane::Tokenizer;

use crate::conversation::Message;
use crate::json::Node;

/// Starts the model's reply.
pub(super) const PER_CONVERSATION: usize = 3;
/// The role and the separators.
pub(super) const PER_MESSAGE: usize = 4;
/// What OpenAI bills for an image at low detail. We do not decode images or files.
const PER_FILE: usize = 85;

/// The tokens of one message.
pub fn tokens(message: &Message, tokenizer: Tokenizer) -> usize {
    let texts = message.texts.iter().map(|text| tokenizer.count(&text.read()));
    frame(message, tokenizer) + reasoning(message, tokenizer) + texts.sum::<usize>()
}

pub(super) fn total(messages: &[Message], texts: &[Vec<Cow<str>>], tokenizer: Tokenizer) -> usize {
    let frames = messages.iter().map(|m| frame(m, tokenizer) + reasoning(m, tokenizer));
    let texts: Vec<&str> = texts.iter().flatten().map(|text| &**text).collect();
    PER_CONVERSATION + frames.sum::<usize>() + tokenizer.count_all(&texts)
}

/// All of a message but its texts and its reasoning.
pub(super) fn frame(message: &Message, tokenizer: Tokenizer) -> usize {
    let field = |name| tokenizer.count(&message.node.string(name));
    let name = if message.calls.is_empty() { field("name") } else { 0 };
    let calls = message.calls.iter().map(|call| tokenizer.count(&call.query()));
    let attachments = message.attachments.iter().map(|part| strings(part, tokenizer));
    PER_MESSAGE
        + name
        + name.min(1)
        + field("tool_call_id")
        + calls.chain(attachments).sum::<usize>()
}

pub(super) fn reasoning(message: &Message, tokenizer: Tokenizer) -> usize {
    let readable = |block: &&Node| {
        let fields =
            ["thinking", "summary", "content"].into_iter().filter_map(|key| block.get(key));
        fields.map(|field| strings(field, tokenizer)).sum::<usize>()
    };
    message.reasoning.iter().map(readable).sum()
}

/// The strings of a part that we do not take apart, with a flat price for what is not text.
fn strings(node: &Node, tokenizer: Tokenizer) -> usize {
    const FILES: [&str; 9] = [
        "image",
        "image_url",
        "input_image",
        "input_audio",
        "file",
        "input_file",
        "base64",
        "computer_screenshot",
        "image_generation_call",
    ];
    if FILES.contains(&&*node.string("type")) {
        return PER_FILE;
    }
    let readable =
        |field: &&Node| !field.is_named("type") && !field.name().starts_with("encrypted");
    let members = node.fields().iter().filter(readable).chain(node.items());
    node.text().map_or(0, |text| tokenizer.count(&text))
        + members.map(|member| strings(member, tokenizer)).sum::<usize>()
}
