//! The flags that turn on scoring by embeddings.

use anyhow::Result;
use clap::Args;
use germane_semantic::{Embedder, Model};
use serde_json::Value;

#[derive(Args)]
pub struct Embedding {
    /// Also rank by meaning: a Hugging Face name, a model's folder, or a provider's model
    #[arg(long, value_name = "NAME")]
    embedding_model: Option<String>,
    /// A setting of that model, such as api_base=URL or vector_cache_dir=FOLDER; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "embedding_model", value_parser = param)]
    embedding_param: Vec<(String, Value)>,
}

impl Embedding {
    pub fn open(&self) -> Result<Option<Embedder>> {
        let Some(name) = &self.embedding_model else { return Ok(None) };
        let model = Model::new(name, self.embedding_param.iter().cloned().collect())?;
        Ok(Some(Embedder::open(&model)?))
    }
}

/// A value is JSON if it reads as JSON, and otherwise text.
fn param(argument: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = argument.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}
