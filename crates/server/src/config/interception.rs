//! `litellm_settings`: the callback that compresses long conversations.

use germane_wire::history::{DEFAULT_TRIGGER, Settings};

use super::section::Section;
use super::{Embedding, Finding, foreign};
use crate::spelling;

const CALLBACK: &str = "compression_interception";
const PARAMS: &str = "compression_interception_params";

/// When a conversation's history is compressed, and how far.
#[derive(Debug, Clone, PartialEq)]
pub struct Interception {
    /// Compress above this many tokens.
    pub trigger: usize,
    /// Compress down to this many tokens.
    pub target: usize,
    /// The model whose embeddings help to rank messages.
    pub embedding: Option<Embedding>,
}

pub fn read(mut settings: Section) -> Result<Option<Interception>, Finding> {
    let mut listed = false;
    for callback in settings.take::<Vec<String>>("callbacks")?.unwrap_or_default() {
        if callback == CALLBACK {
            listed = true;
        } else if spelling::meant(&callback, [CALLBACK]).is_some() {
            return Err(settings.finding("callbacks", format!("did you mean {CALLBACK}?")));
        } else if foreign::protects(&callback) {
            return Err(settings.finding("callbacks", format!("{callback}: {}", foreign::REFUSAL)));
        } else {
            settings.ignore("callbacks", &format!("{callback}: {}", foreign::LACKING));
        }
    }
    if !listed && settings.peek(PARAMS).is_some() {
        settings.ignore(PARAMS, &format!("callbacks does not list {CALLBACK}"));
    }
    let mut params = settings.section(PARAMS)?;
    settings.finish_foreign()?;

    let enabled = params.take("enabled")?.unwrap_or(true);
    let trigger = params.take("compression_trigger")?.unwrap_or(DEFAULT_TRIGGER);
    let Settings { target, .. } =
        Settings::new(trigger, params.take("compression_target")?, Default::default());
    if target == 0 || target > trigger {
        let expected = format!("expected 1 to {trigger} tokens, which is compression_trigger");
        return Err(params.finding("compression_target", expected));
    }
    let interception = Interception { trigger, target, embedding: Embedding::read(&mut params)? };
    params.finish().map(|()| (listed && enabled).then_some(interception))
}
