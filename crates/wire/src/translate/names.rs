//! Tool names and ids, respelled so that every provider accepts them.
//!
//! Each result depends on its own input alone, so it is the same on every turn.

use std::borrow::Cow;

pub const MAX_NAME_BYTES: usize = 64;

/// The namespace that OpenAI's models assume when none is named.
const DEFAULT_NAMESPACE: &str = "functions";

/// A tool's one flat name upstream.
pub fn flat_name<'a>(namespace: Option<&str>, name: Cow<'a, str>) -> Cow<'a, str> {
    let name = match namespace {
        None | Some("" | DEFAULT_NAMESPACE) => name,
        Some(namespace) => format!("{}__{name}", namespace.trim_end_matches('_')).into(),
    };
    portable(name, MAX_NAME_BYTES)
}

/// `name` if it matches `[a-zA-Z0-9_-]{1,max_bytes}`, or else a likeness with a hash of it.
pub fn portable(name: Cow<'_, str>, max_bytes: usize) -> Cow<'_, str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=max_bytes).contains(&name.len()) && name.chars().all(allowed) {
        return name;
    }
    let suffix = format!("_{:012x}", fnv1a(&name) >> 16);
    let likeness = name.chars().map(|c| if allowed(c) { c } else { '_' });
    likeness.take(max_bytes - suffix.len()).chain(suffix.chars()).collect()
}

/// For OpenAI's call ids, which may hold any character.
pub fn shortened(id: Cow<'_, str>, max_bytes: usize) -> Cow<'_, str> {
    if id.len() <= max_bytes { id } else { portable(id, max_bytes) }
}

/// Written out because the standard hasher may change between releases. The last step spreads
/// the final bytes, where similar names differ, over the high bits that are kept.
fn fnv1a(text: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
