//! Measures how often a compressed text still holds the evidence that a question needs.

mod baselines;
mod corpus;
mod judge;
mod measure;
mod plot;
mod report;

pub use baselines::truncate;
pub use corpus::{Example, Question, Suite};
pub use judge::kept;
pub use measure::{Method, Plan, Wording, measure};
pub use plot::plot;
pub use report::{Miss, Report, SuiteScore};
