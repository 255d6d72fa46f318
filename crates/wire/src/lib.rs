//! Germane on the message formats of Chat Completions, Responses and Messages.

mod surface;

pub use surface::Surface;
