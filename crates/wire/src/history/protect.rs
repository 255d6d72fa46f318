//! Which messages always stay, and which one says what matters.

use super::{Settings, TOOL_NAME, size, stub};
use crate::conversation::{Message, Role};

/// A task may take up to this share of the target and still stay for certain.
const TASK_SHARE: f64 = 0.3;
/// How much of each of the model's latest calls joins the query.
const CALL_BYTES: usize = 300;

/// What the model is working on.
pub(super) struct Task {
    message: usize,
    pub query: String,
}

/// The last thing that the user asked for, with the calls that the model has just made for it.
pub(super) fn task(messages: &[Message]) -> Option<Task> {
    let mut requests =
        messages.iter().enumerate().rev().filter_map(|(message, content)| {
            content.request().map(|query| Task { message, query })
        });
    let is_paste = |task: &Task| stub::opens_with_file_name(&task.query);
    let latest = requests.next()?;
    let mut task = if is_paste(&latest) { requests.find(|task| !is_paste(task)) } else { None }
        .unwrap_or(latest);
    let last_turn =
        messages[task.message..].iter().rfind(|message| message.role == Role::Assistant);
    for call in last_turn.iter().flat_map(|message| &message.calls) {
        let call = call.query();
        if call.len() <= CALL_BYTES {
            task.query = format!("{call}\n{}", task.query);
        }
    }
    Some(task)
}

/// For each message, whether it stays as it is even beyond the budget.
pub(super) fn messages(messages: &[Message], task: Option<&Task>, settings: Settings) -> Vec<bool> {
    let last = |role| messages.iter().rposition(|message| message.role == role);
    let (user, assistant) = (last(Role::User), last(Role::Assistant));
    let reply = messages.iter().rposition(|m| m.role == Role::Assistant && !m.texts.is_empty());
    // On Responses, one turn of the model is several items.
    let reply = reply.zip(assistant).and_then(|(reply, last)| {
        messages[reply..last].iter().all(|m| m.role == Role::Assistant).then_some(reply)
    });
    let cached =
        if settings.heeds_breakpoints { cached_prefix(messages, user, assistant) } else { 0 };
    let task = task.map(|task| task.message).filter(|&task| {
        Some(task) != user
            && size::tokens(&messages[task], settings.tokenizer) as f64
                <= settings.target as f64 * TASK_SHARE
    });
    let stays = |(index, message): (usize, &Message)| {
        let retrieves = |name: &str| name.ends_with(TOOL_NAME);
        // Cutting what the model has just asked for would make it ask for ever.
        let just_fetched = assistant.is_some_and(|assistant| index > assistant)
            && message.outputs.iter().any(|o| o.call.as_ref().is_some_and(|c| retrieves(&c.name)));
        matches!(message.role, Role::System | Role::Developer | Role::Other)
            || index < cached
            || [user, assistant, reply, task].contains(&Some(index))
            || just_fetched
    };
    messages.iter().enumerate().map(stays).collect()
}

/// How many messages the caller has asked the provider to cache for good.
///
/// A breakpoint in the latest turn moves on with every request and marks nothing as lasting. Nor
/// does the one that such a client leaves on the turn before.
fn cached_prefix(messages: &[Message], user: Option<usize>, assistant: Option<usize>) -> usize {
    let latest = user.max(assistant).unwrap_or(0).min(messages.len().saturating_sub(1));
    let rolling = messages[latest..].iter().any(|message| message.breakpoint);
    let end = match assistant.filter(|&assistant| rolling && assistant > 1) {
        Some(assistant) => assistant - 1,
        None => latest,
    };
    messages[..end].iter().rposition(|message| message.breakpoint).map_or(0, |last| last + 1)
}

/// Whether every `tool_use` has its `tool_result` in the next message, as Anthropic demands.
pub(super) fn calls_are_answered(messages: &[Message]) -> bool {
    messages.iter().enumerate().filter(|(_, message)| !message.calls.is_empty()).all(
        |(at, asking)| {
            let next = messages.get(at + 1).filter(|next| next.role == Role::User);
            let answered: rustc_hash::FxHashSet<_> =
                next.iter().flat_map(|next| &next.outputs).map(|output| &output.id).collect();
            asking.calls.iter().all(|call| answered.contains(&call.id))
        },
    )
}
