//! The embedding models that a config names, and those of them that are open.

use germane_semantic::{self as semantic, Embedder, Embedders, Model};
use serde_json::Value;

use crate::config::{Config, Deployment, Embedding, Price, Provider};

pub struct Scorers {
    deployments: Vec<Deployment>,
    open: Embedders,
}

impl Scorers {
    /// Loads every model that the config names, so that no request waits for a download.
    pub fn new(config: &Config) -> Result<Self, semantic::Error> {
        let scorers = Self { deployments: config.models.clone(), open: Embedders::default() };
        for embedding in config.embeddings() {
            scorers.open(&scorers.model(embedding)?)?;
        }
        Ok(scorers)
    }

    /// Checks the names and parameters, and loads nothing.
    pub fn check(config: &Config) -> Result<(), semantic::Error> {
        config.embeddings().try_for_each(|embedding| model(&config.models, embedding).map(drop))
    }

    pub fn model(&self, embedding: &Embedding) -> Result<Model, semantic::Error> {
        model(&self.deployments, embedding)
    }

    /// Blocks if the model is not open yet, as its methods do.
    pub fn open(&self, model: &Model) -> Result<Embedder, semantic::Error> {
        self.open.get(model)
    }

    /// The price that an alias's deployment states.
    pub fn own_price(&self, embedding: &Embedding) -> Option<Price> {
        deployment(&self.deployments, embedding)?.price
    }
}

/// An alias means its first deployment, as vectors from two models cannot be compared.
fn deployment<'d>(all: &'d [Deployment], embedding: &Embedding) -> Option<&'d Deployment> {
    all.iter().find(|deployment| deployment.alias == embedding.model)
}

fn model(deployments: &[Deployment], embedding: &Embedding) -> Result<Model, semantic::Error> {
    let (name, mut params) = (&embedding.model, embedding.params.clone());
    let Some(deployment) = deployment(deployments, embedding) else {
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
