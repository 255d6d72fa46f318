//! Where a growing conversation is compacted, so that it changes seldom and always alike.

use crate::conversation::{Message, Role};

/// How many messages the latest compaction covers, or `None` if there has been none.
///
/// It replays the requests that led here, one before each turn of the model. Each that crossed the
/// trigger is taken to have come down to the target, so the answer needs no stored state.
pub fn last_crossing(
    messages: &[Message],
    tokens: &[usize],
    trigger: usize,
    target: usize,
) -> Option<usize> {
    let (mut size, mut crossing) = (0, None);
    let is_model = |message: &Message| matches!(message.role, Role::Assistant | Role::Other);
    for (index, message) in messages.iter().enumerate() {
        size += tokens[index];
        let ends_request = !is_model(message) && messages.get(index + 1).is_none_or(is_model);
        if ends_request && size > trigger {
            (size, crossing) = (target, Some(index + 1));
        }
    }
    crossing
}
