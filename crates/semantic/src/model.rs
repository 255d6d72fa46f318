//! What a model's name and parameters mean.

use std::path::{Path, PathBuf};

use crate::local::Repository;
use crate::params::{Params, Reader, invalid};
use crate::{Error, provider};

const DEFAULT_TOKENS_PER_TEXT: usize = 250_000;

/// LiteLLM's prefixes for services that speak OpenAI's protocol at an address of their own.
const COMPATIBLE_PREFIXES: &[&str] = &[
    "azure",
    "cohere",
    "deepinfra",
    "fireworks_ai",
    "gemini",
    "hosted_vllm",
    "infinity",
    "jina_ai",
    "litellm_proxy",
    "lm_studio",
    "mistral",
    "nvidia_nim",
    "ollama",
    "openai_like",
    "openrouter",
    "together_ai",
    "voyage",
];
const FOREIGN_PREFIXES: &[&str] = &["bedrock", "sagemaker", "vertex_ai"];

/// An embedding model as the user named it, checked but neither loaded nor contacted.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub(crate) source: Source,
    pub(crate) query_prefix: String,
    pub(crate) passage_prefix: String,
    pub(crate) tokens_per_text: usize,
    pub(crate) cache_folder: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Source {
    Provider(Box<provider::Settings>),
    Hub(Repository),
    Folder(PathBuf),
}

impl Model {
    /// Reads `embedding_model` and `embedding_model_params`.
    ///
    /// With an `api_base`, an `openai/` prefix or no slash, the name is a provider's. A name that
    /// starts with `.` or is an absolute path is a folder, and `owner/name` is on Hugging Face.
    pub fn new(name: &str, params: Params) -> Result<Self, Error> {
        let mut params = Reader(params);
        // LiteLLM's own switches, which mean nothing here.
        params.0.retain(|key, _| !matches!(&**key, "caching" | "custom_llm_provider" | "metadata"));
        Ok(Self {
            query_prefix: params.text("query_prefix")?.unwrap_or_default(),
            passage_prefix: params.text("passage_prefix")?.unwrap_or_default(),
            tokens_per_text: params
                .count("max_embedded_tokens")?
                .unwrap_or(DEFAULT_TOKENS_PER_TEXT),
            cache_folder: params.text("vector_cache_dir")?.map(PathBuf::from),
            source: Source::new(name, params)?,
        })
    }

    /// The model's name at its provider, and that provider's address. `None` if it runs locally.
    pub fn destination(&self) -> Option<(String, String)> {
        if let Source::Provider(it) = &self.source { Some(it.destination()) } else { None }
    }
}

impl Source {
    fn new(name: &str, mut params: Reader) -> Result<Self, Error> {
        let refuse = |reason: &str| Error::Name { name: name.to_owned(), reason: reason.into() };
        let provider = |model, params| {
            provider::Settings::new(model, params).map(Box::new).map(Self::Provider)
        };
        let addressed = params.0.get("api_base").is_some_and(|base| !base.is_null());
        let source = match name.split_once('/') {
            _ if name.trim().is_empty() => return Err(refuse("expected a name or a folder")),
            _ if !addressed && (name.starts_with('.') || Path::new(name).is_absolute()) => {
                Self::Folder(name.into())
            }
            None => return provider(name, params),
            Some(("openai", model)) => return provider(model, params),
            Some((prefix, model)) if COMPATIBLE_PREFIXES.contains(&prefix) => {
                return match addressed {
                    true => provider(model, params),
                    false => {
                        Err(refuse("set api_base to this provider's OpenAI-compatible address"))
                    }
                };
            }
            Some((prefix, _)) if FOREIGN_PREFIXES.contains(&prefix) => {
                return Err(refuse("only OpenAI-compatible providers are supported"));
            }
            Some(_) if addressed => return provider(name, params),
            Some(_) => {
                let repository = name.strip_prefix("huggingface/").unwrap_or(name);
                let repository = Repository::new(repository, params.text("revision")?)?;
                Self::Hub(repository)
            }
        };
        match params.0.keys().next() {
            Some(key) => Err(invalid(key, "a local model does not take this parameter")),
            None => Ok(source),
        }
    }
}
