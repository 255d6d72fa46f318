//! Finds the topic whose examples are closest in meaning to a request.

use crate::config::{Embedding, Topic};
use crate::error::Error;
use crate::gateway::handle::Context;
use crate::scoring::Scoring;

/// Only this much of a request is embedded.
const READ_BYTES: usize = 8000;

/// The closest topic that reaches its threshold, with its similarity.
pub fn closest<'t>(
    context: &Context,
    embedding: &Embedding,
    topics: &'t [Topic],
    question: &str,
) -> Result<Option<(&'t Topic, f64)>, Error> {
    let examples =
        || topics.iter().flat_map(|topic| topic.utterances.iter().map(move |it| (topic, &**it)));
    let question = &question[..question.floor_char_boundary(READ_BYTES)];
    let texts: Vec<&str> = examples().map(|(_, text)| text).chain([question]).collect();
    let vectors = Scoring::begin(&context.app, &context.caller, Some(embedding))?.embed(&texts)?;
    let (question, vectors) = vectors.split_last().ok_or(Error::EmbeddingFailed)?;
    let similarities = vectors.iter().map(|it| f64::from(it.similarity(question)));
    let close = examples()
        .map(|(topic, _)| topic)
        .zip(similarities)
        .filter(|(it, score)| *score >= it.score_threshold);
    Ok(close.max_by(|a, b| a.1.total_cmp(&b.1)))
}
