//! Germane on the message formats of Chat Completions, Responses and Messages.

pub mod carrier;
pub mod conversation;
pub mod excerpt;
pub mod exempt;
pub mod history;
pub mod json;
pub mod reasoning;
pub mod relay;
pub mod request;
pub mod retrieval;
pub mod sse;
pub mod stored;
mod surface;
pub mod translate;
pub mod turn;
mod usage;

pub use surface::Surface;
pub use usage::{Usage, append_output};
