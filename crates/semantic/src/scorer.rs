//! The built-in ranker and an embedding model as one scorer.

use std::ops::Range;
use std::sync::OnceLock;

use germane::{Document, Query, Ranker, Scorer};

use crate::fusion::{self, Match};
use crate::{Embedder, Error, passages};

/// Runs `work` with the built-in ranker, helped by the embedder if there is one.
///
/// If embedding fails, so does the whole call: a result that was silently scored another way would
/// change a prompt's cached prefix.
pub fn with_scorer<T>(
    embedder: Option<&Embedder>,
    work: impl FnOnce(&dyn Scorer) -> T,
) -> Result<T, Error> {
    let Some(embedder) = embedder else { return Ok(work(Ranker::built_in())) };
    let scorer = Fused { embedder, failure: OnceLock::new() };
    let result = work(&scorer);
    scorer.failure.into_inner().map_or(Ok(result), Err)
}

struct Fused<'a> {
    embedder: &'a Embedder,
    failure: OnceLock<Error>,
}

impl Scorer for Fused<'_> {
    fn score(&self, document: &Document, query: &Query) -> Vec<f32> {
        let mut chances = Ranker::built_in().score(document, query);
        if !query.is_empty() && self.failure.get().is_none() {
            match self.matches(document, query, &chances) {
                Ok(matches) => fusion::fuse(document, &mut chances, &matches),
                Err(error) => _ = self.failure.set(error),
            }
        }
        chances
    }
}

impl Fused<'_> {
    fn matches(
        &self,
        document: &Document,
        query: &Query,
        chances: &[f32],
    ) -> Result<Vec<Match>, Error> {
        let model = &self.embedder.model;
        let mut texts = vec![[&model.query_prefix, query.text()].concat()];
        let mut passages = passages::passages(document);
        keep_likeliest(&mut passages, document, chances, model.tokens_per_text);
        passages.retain(|passage| {
            let text = passages::text(document, passage);
            let has_words = text.contains(char::is_alphabetic);
            texts.extend(has_words.then(|| [&*model.passage_prefix, &text].concat()));
            has_words
        });
        if passages.len() < 2 {
            return Ok(Vec::new());
        }
        let vectors = self.embedder.embed(&texts)?;
        let similarities = vectors[1..].iter().map(|vector| vector.similarity(&vectors[0]));
        let matches = passages.into_iter().zip(similarities);
        Ok(matches.map(|(segments, similarity)| Match { segments, similarity }).collect())
    }
}

/// Bounds the cost of a huge text: the model reads what the ranker likes best, up to `budget` tokens.
fn keep_likeliest(
    passages: &mut Vec<Range<usize>>,
    document: &Document,
    chances: &[f32],
    budget: usize,
) {
    let chance = |passage: &Range<usize>| chances[passage.clone()].iter().sum::<f32>();
    passages.sort_by(|a, b| chance(b).total_cmp(&chance(a)));
    let mut tokens = 0;
    passages.retain(|passage| {
        tokens += document.tokens_of(passage.clone());
        tokens <= budget
    });
    passages.sort_by_key(|passage| passage.start);
}
