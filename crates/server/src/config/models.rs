//! `model_list`: which upstream serves which name.

use std::time::Duration;

use url::Url;

use super::section::Section;
use super::{Finding, Secret, address};

const DEFAULT_FOLLOW_UPS: usize = 3;

/// Providers whose `api_base` speaks neither protocol as it is.
const OWN_PROTOCOLS: &[&str] = &[
    "auto_router",
    "azure",
    "bedrock",
    "cohere",
    "gemini",
    "ollama",
    "ollama_chat",
    "sagemaker",
    "vertex_ai",
];

/// What an upstream speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    /// `openai/`. Its `api_base` includes `/v1`.
    OpenAi,
    /// `anthropic/`. Its `api_base` does not include `/v1`.
    Anthropic,
    /// Any other prefix with an `api_base`, taken to speak Chat Completions.
    Compatible,
}

/// One entry of `model_list`. Several may share an alias.
#[derive(Debug, Clone, PartialEq)]
pub struct Deployment {
    /// The name that clients send. It may hold one `*`.
    pub alias: String,
    /// The prefix of `model`.
    pub provider: Provider,
    /// The name that goes upstream, without its prefix. A `*` stands for what the alias's matched.
    pub model: String,
    /// The upstream's key.
    pub api_key: Option<Secret>,
    /// The upstream's address, unless it is the provider's own.
    pub api_base: Option<Url>,
    /// How long the upstream may take.
    pub timeout: Option<Duration>,
    /// The most follow-up calls that retrieval may cause in one turn.
    pub max_agentic_loops: usize,
}

pub fn read(entries: Vec<Section>) -> Result<Vec<Deployment>, Finding> {
    entries.into_iter().filter_map(|entry| deployment(entry).transpose()).collect()
}

fn deployment(mut entry: Section) -> Result<Option<Deployment>, Finding> {
    let alias = entry.require("model_name")?;
    if alias.matches('*').count() > 1 {
        return Err(entry.finding("model_name", "expected at most one *"));
    }
    let mut params = entry.require_section("litellm_params")?;
    entry.finish_foreign()?;

    let name = params.require("model")?;
    let implied = if name.starts_with("claude") { "anthropic" } else { "openai" };
    let (prefix, model) = name.split_once('/').unwrap_or((implied, &name));
    let (provider, key_variables): (_, &[&str]) = match prefix {
        "openai" => (Provider::OpenAi, &["OPENAI_API_KEY"]),
        "anthropic" => (Provider::Anthropic, &["ANTHROPIC_API_KEY"]),
        _ if params.peek("api_base").is_some() && !OWN_PROTOCOLS.contains(&prefix) => {
            (Provider::Compatible, &[])
        }
        _ => {
            let why = "only openai/, anthropic/ and an OpenAI-compatible api_base are supported";
            params.ignore("model", &format!("{alias} is not served, as {why}"));
            return Ok(None);
        }
    };
    if model.is_empty() || model.matches('*').count() > alias.matches('*').count() {
        let expected = "expected provider/name, with a * only if model_name has one";
        return Err(params.finding("model", expected));
    }
    let api_base = address::take(&mut params, &[])?;
    // A provider's key from the environment goes to that provider alone.
    let key_variables = if api_base.is_some() { &[] } else { key_variables };
    let deployment = Deployment {
        alias,
        provider,
        model: model.to_owned(),
        api_key: params.take_or_env("api_key", key_variables)?.map(Secret),
        api_base,
        timeout: params.take("timeout")?,
        max_agentic_loops: params.take("max_agentic_loops")?.unwrap_or(DEFAULT_FOLLOW_UPS),
    };
    params.finish_foreign().map(|()| Some(deployment))
}
