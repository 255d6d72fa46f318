//! Invented texts and short cuts that the test files share.

#![allow(dead_code, reason = "each test file uses a part")]

pub mod promises;

use germane::{Compressed, Options, Target};

const SUBJECTS: [&str; 7] = [
    "The depot",
    "Our courier",
    "The night shift",
    "A supplier",
    "The canteen",
    "Each clerk",
    "The board",
];
const VERBS: [&str; 5] = ["reviews", "records", "collects", "reports", "stores"];
const OBJECTS: [&str; 6] = [
    "the weekly orders",
    "all spare crates",
    "the old ledgers",
    "some paper forms",
    "the new labels",
    "its own tools",
];

/// A sentence that answers nothing.
pub fn filler(n: usize) -> String {
    format!("{} {} {} before the doors close.", SUBJECTS[n % 7], VERBS[n % 5], OBJECTS[n % 6])
}

/// A paragraph of three such sentences, with no line break.
pub fn paragraph(n: usize) -> String {
    [filler(3 * n), filler(3 * n + 1), filler(3 * n + 2)].join(" ")
}

/// The parts numbered from 0 to `count`, one after the other.
pub fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// Compresses, and checks all that must hold of any result.
pub fn checked(text: &str, query: &str, options: impl Into<Options>) -> Compressed {
    let options = options.into();
    let result = germane::compress(text, query, &options).expect("the target can be met");
    promises::check(text, &options, &result);
    result
}

/// A checked result of at most `budget` tokens, which must be less than the text has.
pub fn within(budget: usize, text: &str, query: &str) -> Compressed {
    let result = checked(text, query, Target::Budget(budget));
    assert_eq!(result.unchanged, None, "the text is too short to test anything");
    result
}

/// Asserts that the parts occur in the result, in this order.
#[track_caller]
pub fn assert_keeps(result: &Compressed, parts: &[&str]) {
    let mut rest = result.text.as_str();
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} is missing from, or out of order in:\n{}", result.text)
        };
        rest = after;
    }
}
