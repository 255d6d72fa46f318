//! Germane on the message formats of Chat Completions, Responses and Messages.

pub mod excerpt;
pub mod exempt;
pub mod sse;
mod surface;

pub use surface::Surface;
