//! Spend logs: a row for each call to a model, and the sums that budgets and charts read.

mod call;
mod journal;
pub mod logs;
mod row;
pub mod sums;

pub use call::{Call, Savings};
pub use journal::Journal;

/// Money is summed as whole billionths of a dollar, so that the order of adding does not matter.
const NANOS_PER_DOLLAR: f64 = 1e9;

pub fn dollars(nanos: i64) -> f64 {
    nanos as f64 / NANOS_PER_DOLLAR
}

fn nanos(dollars: f64) -> i64 {
    (dollars * NANOS_PER_DOLLAR).round() as i64
}
