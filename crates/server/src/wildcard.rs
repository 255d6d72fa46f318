//! Names with at most one `*`, as aliases and lists of allowed names have them.

/// What the `*` stands for in `name`, if that matches. With no `*`, nothing.
pub fn capture<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    match pattern.split_once('*') {
        Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == name).then_some(""),
    }
}

pub fn matches(pattern: &str, name: &str) -> bool {
    capture(pattern, name).is_some()
}

pub fn is_valid(pattern: &str) -> bool {
    pattern.matches('*').count() <= 1
}
