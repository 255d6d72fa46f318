//! A sentence-transformers model of the BERT family, on the CPU.

mod bert;
mod files;
mod hub;
mod weights;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use bert::Bert;
use files::{Description, Pooling, TOKENIZER, WEIGHTS};
pub(crate) use hub::Repository;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};
use weights::Weights;

use crate::embedder::{Backend, Batch};
use crate::{Error, Vector};

const BATCH: usize = 256;

pub(crate) struct Encoder {
    folder: PathBuf,
    description: Description,
    tokenizer: Tokenizer,
    bert: Bert,
    identity: [u8; 32],
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let description = Description::read(folder)?;
        let path = folder.join(TOKENIZER);
        let tokenizer = tokenizers::from_file(&path).map_err(|error| Error::file(&path, error))?;
        let weights = Weights::open(&folder.join(WEIGHTS))?;
        let mut identity = Sha256::new_with_prefix(format!("{description:?}"));
        weights.samples().for_each(|sample| identity.update(sample));
        Ok(Self {
            folder: folder.to_owned(),
            tokenizer,
            bert: Bert::load(weights, description.shape)?,
            identity: identity.finalize().into(),
            description,
        })
    }

    fn ids(&self, text: &str) -> Result<Vec<u32>, Error> {
        let Description { shape, most_tokens, lower_case, .. } = self.description;
        let refuse = |reason: String| Error::file(&self.folder.join(TOKENIZER), reason);
        let text =
            if lower_case { text.trim().to_lowercase().into() } else { Cow::from(text.trim()) };
        let options = EncodeOptions::default()
            .with_padding(Override::Off)
            .with_truncation(TruncationParams::new(most_tokens));
        let encodings = self.tokenizer.encode(&*text, &options).wait();
        let encodings = encodings.map_err(|_| refuse("it cannot encode a text".into()))?;
        let ids = encodings.first().map(|encoding| encoding.ids()).unwrap_or_default();
        let known = ids.iter().all(|&id| (id as usize) < shape.vocab_size);
        if !known || !(2..=most_tokens).contains(&ids.len()) {
            return Err(refuse("it does not belong to this model".into()));
        }
        Ok(ids.to_vec())
    }

    fn embed_one(&self, text: &str) -> Result<Vector, Error> {
        let mut states = self.bert.states(&self.ids(text)?);
        let width = self.description.shape.hidden_size;
        let (first, rest) = states.split_at_mut(width);
        if self.description.pooling == Pooling::Mean {
            // The sum points the same way as the mean.
            rest.chunks(width).for_each(|state| bert::add(first, state));
        }
        let damaged = || Error::file(&self.folder.join(WEIGHTS), "its results are not finite");
        Vector::unit(first).ok_or_else(damaged)
    }
}

impl Backend for Encoder {
    fn identity(&self) -> &[u8] {
        &self.identity
    }

    fn batch(&self, texts: &[&str]) -> usize {
        texts.len().min(BATCH)
    }

    fn embed(&self, texts: &[&str]) -> Result<Batch, Error> {
        let vectors = texts.par_iter().map(|text| self.embed_one(text));
        Ok(Batch { vectors: vectors.collect::<Result<_, _>>()?, tokens: Some(0) })
    }
}
