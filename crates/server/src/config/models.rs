//! `model_list`: which upstream serves which name.

use std::time::Duration;

use url::Url;

use super::section::Section;
use super::{Finding, Price, Router, Secret, address};
use crate::wildcard;

const DEFAULT_FOLLOW_UPS: usize = 3;

/// Providers whose `api_base` speaks neither protocol as it is.
const OWN_PROTOCOLS: &[&str] =
    &["azure", "bedrock", "cohere", "gemini", "ollama", "ollama_chat", "sagemaker", "vertex_ai"];

/// What an upstream speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    /// `openai/`. Its `api_base` includes `/v1`.
    OpenAi,
    /// `anthropic/`. Its `api_base` does not include `/v1`.
    Anthropic,
    /// A server that speaks only Chat Completions, as any other prefix with an `api_base` does.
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
    /// In translation, leave out what has no counterpart instead of refusing it.
    pub drop_params: bool,
    /// Whether the model can be given tools.
    pub takes_tools: bool,
    /// The model's output limit, if it is known.
    pub max_output_tokens: Option<u64>,
    /// Takes the place of the built-in price.
    pub price: Option<Price>,
}

impl Deployment {
    /// Every model of a provider, under its own name.
    pub fn any_model(provider: Provider, api_base: Option<Url>) -> Self {
        Self {
            alias: "*".into(),
            provider,
            model: "*".into(),
            api_key: None,
            api_base,
            timeout: None,
            max_agentic_loops: DEFAULT_FOLLOW_UPS,
            drop_params: false,
            takes_tools: true,
            max_output_tokens: None,
            price: None,
        }
    }
}

/// What the command line says about requests that no `model_list` serves.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Upstreams {
    /// Takes the place of OpenAI's address. It includes `/v1`.
    pub openai: Option<Url>,
    /// Takes the place of Anthropic's address.
    pub anthropic: Option<Url>,
}

pub fn read(
    entries: Vec<Section>,
    drop_params: bool,
) -> Result<(Vec<Deployment>, Vec<Router>), Finding> {
    let (mut deployments, mut routers) = (Vec::new(), Vec::new());
    for mut entry in entries {
        let alias = entry.require("model_name")?;
        if !wildcard::is_valid(&alias) {
            return Err(entry.finding("model_name", "expected at most one *"));
        }
        let mut params = entry.require_section("litellm_params")?;
        let (info, place) = (entry.section("model_info")?, entry.finding("litellm_params", ""));
        entry.finish_foreign()?;
        let name = params.require("model")?;
        if let Some(kind) = name.strip_prefix("auto_router/") {
            routers.push((Router::read(alias, kind, params)?, place));
        } else {
            deployments.extend(deployment(alias, &name, params, info, drop_params)?);
        }
    }
    let checked = |(router, place): (Router, Finding)| {
        let is_served =
            |name| deployments.iter().any(|it: &Deployment| wildcard::matches(&it.alias, name));
        let unknown = router.uses().find(|name| !is_served(name));
        let message = unknown.map(|name| format!("{name} is not a model of model_list"));
        message.map_or(Ok(router), |message| Err(Finding { message, ..place }))
    };
    let routers = routers.into_iter().map(checked).collect::<Result<_, _>>()?;
    Ok((deployments, routers))
}

fn deployment(
    alias: String,
    name: &str,
    mut params: Section,
    mut info: Section,
    drop_params: bool,
) -> Result<Option<Deployment>, Finding> {
    let implied = if name.starts_with("claude") { "anthropic" } else { "openai" };
    let (prefix, model) = name.split_once('/').unwrap_or((implied, name));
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
    let (model, only_chat) = match model.strip_prefix("chat_completions/") {
        Some(model) => (model, true),
        None => (model, params.take("use_chat_completions_api")?.unwrap_or(false)),
    };
    let provider =
        if only_chat && provider == Provider::OpenAi { Provider::Compatible } else { provider };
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
        drop_params: params.take("drop_params")?.unwrap_or(drop_params),
        takes_tools: info.take("supports_function_calling")?.unwrap_or(true),
        max_output_tokens: info.take::<usize>("max_output_tokens")?.map(|tokens| tokens as u64),
        price: Price::read(&mut params)?.or(Price::read(&mut info)?),
    };
    info.finish_foreign()?;
    params.finish_foreign().map(|()| Some(deployment))
}
