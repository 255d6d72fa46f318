//! What the files of a sentence-transformers model say about it.

use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Error;

const CONFIG: &str = "config.json";
const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE: &str = "sentence_bert_config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";
pub(super) const REQUIRED: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
pub(super) const OPTIONAL: [&str; 3] = [MODULES, POOLING, SENTENCE];

#[derive(Debug)]
pub(super) struct Description {
    pub shape: Shape,
    pub pooling: Pooling,
    /// The most tokens of a text that are read, the special ones included.
    pub most_tokens: usize,
    pub lower_case: bool,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) struct Shape {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    pub vocab_size: usize,
    pub type_vocab_size: usize,
    pub layer_norm_eps: f32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Architecture {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
}

#[derive(Deserialize)]
struct Module {
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PoolingFile {
    pooling_mode: String,
    pooling_mode_mean_tokens: bool,
    pooling_mode_cls_token: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SentenceFile {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

impl Description {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let shape = shape(&folder.join(CONFIG))?;
        let modules: Vec<Module> = json(&folder.join(MODULES))?.unwrap_or_default();
        let known = |name: &&str| ["Transformer", "Pooling", "Normalize"].contains(name);
        let mut names = modules.iter().filter_map(|module| module.r#type.rsplit('.').next());
        if let Some(name) = names.find(|name| !known(name)) {
            return Err(Error::file(&folder.join(MODULES), format!("{name} is not supported")));
        }
        let sentence: SentenceFile = json(&folder.join(SENTENCE))?.unwrap_or_default();
        let positions = shape.max_position_embeddings;
        Ok(Self {
            shape,
            pooling: pooling(&folder.join(POOLING))?,
            most_tokens: sentence.max_seq_length.unwrap_or(positions).clamp(3, positions),
            lower_case: sentence.do_lower_case,
        })
    }
}

fn shape(path: &Path) -> Result<Shape, Error> {
    let missing = || Error::file(path, "no such file: expected a sentence-transformers folder");
    let Architecture { model_type, hidden_act, position_embedding_type } =
        json(path)?.ok_or_else(missing)?;
    let positions = position_embedding_type.as_deref().unwrap_or("absolute");
    if (&*model_type, &*hidden_act, positions) != ("bert", "gelu", "absolute") {
        let reason = format!(
            "this is a {model_type:?} model, and only BERT with GELU and absolute positions runs \
             locally: serve it at an OpenAI-compatible api_base instead"
        );
        return Err(Error::file(path, reason));
    }
    let shape: Shape = json(path)?.ok_or_else(missing)?;
    let Shape { hidden_size, intermediate_size, num_attention_heads: heads, .. } = shape;
    let sound =
        [hidden_size, intermediate_size, shape.type_vocab_size].iter().all(|&size| size > 0)
            && hidden_size.is_multiple_of(heads)
            && shape.max_position_embeddings >= 3;
    if sound { Ok(shape) } else { Err(Error::file(path, "its sizes do not fit together")) }
}

fn pooling(path: &Path) -> Result<Pooling, Error> {
    let Some(file) = json::<PoolingFile>(path)? else { return Ok(Pooling::Mean) };
    match (&*file.pooling_mode, file.pooling_mode_mean_tokens, file.pooling_mode_cls_token) {
        ("mean", ..) | ("", true, false) => Ok(Pooling::Mean),
        ("cls", ..) | ("", false, true) => Ok(Pooling::FirstToken),
        _ => Err(Error::file(path, "only mean and CLS pooling are supported")),
    }
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| Error::file(path, error)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::file(path, error)),
    }
}
