//! Germane on the message formats of Chat Completions, Responses and Messages.

pub mod conversation;
pub mod excerpt;
pub mod exempt;
pub mod history;
pub mod json;
pub mod sse;
mod surface;
pub mod translate;
pub mod turn;

pub use surface::Surface;
