//! Gives every route its scorer: the built-in ranker, with an embedding model where one is named.

use germane::Scorer;
use germane_semantic::{self as semantic, Embedder, Embedders, Model, with_scorer};
use serde_json::Value;

use crate::config::{Config, Deployment, Embedding, Provider};
use crate::error::Error;

#[derive(Default)]
pub struct Scorers {
    deployments: Vec<Deployment>,
    open: Embedders,
}

impl Scorers {
    /// Loads every model that the config names, so that no request waits for a download.
    pub fn new(config: &Config) -> Result<Self, semantic::Error> {
        let scorers = Self { deployments: config.models.clone(), open: Embedders::default() };
        config.embeddings().try_for_each(|embedding| scorers.embedder(embedding).map(drop))?;
        Ok(scorers)
    }

    /// Checks the names and parameters, and loads nothing.
    pub fn check(config: &Config) -> Result<(), semantic::Error> {
        config.embeddings().try_for_each(|embedding| model(&config.models, embedding).map(drop))
    }

    /// Blocks if the model is not open yet, as its methods do.
    pub fn embedder(&self, embedding: &Embedding) -> Result<Embedder, semantic::Error> {
        self.open.get(&model(&self.deployments, embedding)?)
    }

    /// Runs `work` with the scorer for `embedding`, on a worker or on an async thread.
    pub fn with<T>(
        &self,
        embedding: Option<&Embedding>,
        work: impl FnOnce(&dyn Scorer) -> T,
    ) -> Result<T, Error> {
        let result = match embedding {
            None => with_scorer(None, work),
            // A small job runs inline, where waiting for a model would hold up other requests.
            Some(embedding) => {
                tokio::task::block_in_place(|| with_scorer(Some(&self.embedder(embedding)?), work))
            }
        };
        result.map_err(|error| {
            tracing::error!(error = %error.redacted(), "embedding failed");
            Error::EmbeddingFailed
        })
    }
}

/// An alias means its first deployment, as vectors from two models cannot be compared.
fn model(deployments: &[Deployment], embedding: &Embedding) -> Result<Model, semantic::Error> {
    let (name, mut params) = (&embedding.model, embedding.params.clone());
    let Some(deployment) = deployments.iter().find(|deployment| deployment.alias == *name) else {
        return Model::new(name, params);
    };
    if deployment.provider == Provider::Anthropic {
        let reason = "this alias is served by Anthropic's API, which has no embeddings".into();
        return Err(semantic::Error::Name { name: name.clone(), reason });
    }
    if params.contains_key("api_base") {
        let reason = format!("{name} is an alias, which has its address in model_list");
        return Err(semantic::Error::Param { key: "api_base".into(), reason });
    }
    for (key, value) in [
        ("api_base", Value::from(deployment.api_base.as_ref().map(|url| url.as_str()))),
        ("api_key", deployment.api_key.as_ref().map(|key| key.expose()).into()),
        ("timeout", deployment.timeout.map(|timeout| timeout.as_secs_f64()).into()),
    ] {
        params.entry(key).or_insert(value);
    }
    Model::new(&format!("openai/{}", deployment.model), params)
}
