//! Turns texts into vectors, each distinct text once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::local::Encoder;
use crate::model::Source;
use crate::provider::{Provider, Settings};
use crate::store::{Folder, Memory};
use crate::{Error, Key, Meter, Model, Store, Vector};

/// No token is shorter than a byte, so this is within OpenAI's 8,192 tokens per text.
const TEXT_BYTES: usize = 8000;
const MOST_OPEN_MODELS: usize = 16;

/// A local model or a provider.
pub(crate) trait Backend: Send + Sync {
    /// All that the vectors depend on besides their texts.
    fn identity(&self) -> &[u8];

    /// How many of these texts, at least one, to take next.
    fn batch(&self, texts: &[&str]) -> usize;

    fn embed(&self, texts: &[&str]) -> Result<Batch, Error>;
}

#[derive(Debug)]
pub(crate) struct Batch {
    /// One per text.
    pub vectors: Vec<Vector>,
    /// The tokens that a provider says it has billed.
    pub tokens: Option<u64>,
}

/// A model that is ready for use. Clones share the model and its cache.
#[derive(Clone)]
pub struct Embedder {
    pub(crate) model: Arc<Model>,
    backend: Arc<dyn Backend>,
    memory: Arc<Memory>,
    store: Option<Arc<dyn Store>>,
    meter: Option<Arc<Meter>>,
    owner: Option<Arc<str>>,
}

impl Embedder {
    /// Loads a local model, after downloading it if need be. A provider is not contacted yet.
    pub fn open(model: &Model) -> Result<Self, Error> {
        let backend: Arc<dyn Backend> = match &model.source {
            Source::Provider(settings) => Arc::new(Provider::new(Settings::clone(settings))),
            Source::Hub(repository) => Arc::new(Encoder::load(&repository.folder()?)?),
            Source::Folder(folder) => Arc::new(Encoder::load(folder)?),
        };
        let store = model.cache_folder.clone().map(|path| Arc::new(Folder(path)) as Arc<dyn Store>);
        let (model, memory) = (Arc::new(model.clone()), Arc::new(Memory::new()));
        Ok(Self { model, backend, memory, store, meter: None, owner: None })
    }

    /// The same model, with its vectors kept in `store` as well as in memory.
    pub fn with_store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// The same model, with the texts that it has to embed counted on `meter`.
    pub fn metered(self, meter: Arc<Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// The same model, with no cached vector shared between `owner` and anyone else. A text that
    /// cost nothing would otherwise show that another had sent it.
    pub fn private_to(self, owner: &str) -> Self {
        Self { owner: Some(owner.into()), ..self }
    }

    /// One vector per text. Only the start of a long text is read.
    ///
    /// A local model gives a text the same vector whatever it is embedded with, on any number of
    /// threads. A provider's first answer for a text holds for as long as it is cached.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vector>, Error> {
        let (mut places, mut keys, mut distinct) = (HashMap::new(), Vec::new(), Vec::new());
        let mut place = |text| {
            *places.entry(text).or_insert_with(|| {
                keys.push(self.key(text));
                distinct.push(text);
                distinct.len() - 1
            })
        };
        let order: Vec<usize> = texts.iter().map(|text| place(readable(text.as_ref()))).collect();

        let mut vectors = match &self.store {
            Some(store) => store.get(&keys)?,
            None => Vec::new(),
        };
        vectors.resize(keys.len(), None);
        let unstored: Vec<usize> = (0..keys.len()).filter(|&at| vectors[at].is_none()).collect();
        unstored.iter().for_each(|&at| vectors[at] = self.memory.get(&keys[at]));
        self.compute_missing(&distinct, &keys, &mut vectors)?;
        let vectors: Vec<Vector> = vectors.into_iter().flatten().collect();
        if let Some(store) = self.store.as_ref().filter(|_| !unstored.is_empty()) {
            let entries: Vec<_> =
                unstored.iter().map(|&at| (keys[at], vectors[at].clone())).collect();
            store.put(&entries)?;
        }
        if vectors.iter().any(|vector| vector.values().len() != vectors[0].values().len()) {
            return Err(Error::Store("it holds vectors of another size than the model's".into()));
        }
        Ok(order.into_iter().map(|at| vectors[at].clone()).collect())
    }

    /// Each batch is remembered as it arrives, so that a failure loses none that were paid for.
    fn compute_missing(
        &self,
        texts: &[&str],
        keys: &[Key],
        vectors: &mut [Option<Vector>],
    ) -> Result<(), Error> {
        let missing: Vec<usize> = (0..keys.len()).filter(|&at| vectors[at].is_none()).collect();
        let texts: Vec<&str> = missing.iter().map(|&at| texts[at]).collect();
        let mut done = 0;
        while done < texts.len() {
            let batch = done..done + self.backend.batch(&texts[done..]);
            done = batch.end;
            let Batch { vectors: fresh, tokens } = self.backend.embed(&texts[batch.clone()])?;
            if let Some(meter) = &self.meter {
                meter.add(&texts[batch.clone()], tokens);
            }
            for (&at, vector) in missing[batch].iter().zip(fresh) {
                vectors[at] = Some(self.memory.settle(keys[at], vector));
            }
        }
        Ok(())
    }

    fn key(&self, text: &str) -> Key {
        let mut hasher = Sha256::new_with_prefix(self.backend.identity());
        if let Some(owner) = &self.owner {
            hasher.update([b"\x01", owner.as_bytes()].concat());
        }
        Key(hasher.chain_update([0]).chain_update(text).finalize().into())
    }
}

/// Providers refuse a text that is too long or empty.
fn readable(text: &str) -> &str {
    if text.is_empty() { " " } else { &text[..text.floor_char_boundary(TEXT_BYTES)] }
}

/// Keeps the most recently used models open, so that each is loaded once.
#[derive(Default)]
pub struct Embedders(Mutex<Vec<Embedder>>);

impl Embedders {
    /// The open model, or [`Embedder::open`].
    pub fn get(&self, model: &Model) -> Result<Embedder, Error> {
        if let Some(embedder) = Self::touch(&mut self.0.lock(), model) {
            return Ok(embedder);
        }
        // A download must not hold up the users of other models.
        let opened = Embedder::open(model)?;
        let mut open = self.0.lock();
        Ok(Self::touch(&mut open, model).unwrap_or_else(|| {
            open.truncate(MOST_OPEN_MODELS - 1);
            open.insert(0, opened.clone());
            opened
        }))
    }

    fn touch(open: &mut [Embedder], model: &Model) -> Option<Embedder> {
        let at = open.iter().position(|embedder| *embedder.model == *model)?;
        open[..=at].rotate_right(1);
        Some(open[0].clone())
    }
}
