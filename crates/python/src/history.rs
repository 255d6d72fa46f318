//! `compress` and `answer_retrievals`, on JSON that the Python face writes and reads.

use germane::Tokenizer;
use germane_wire::history::{self, Settings};
use germane_wire::{Surface, json};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{embedding, threads, value_error};

/// Compresses a JSON list of messages. In the result, an unchanged message, or a message's
/// whole content in the cache, is its index.
#[pyfunction]
pub fn compress_history(
    py: Python,
    messages: &str,
    model: &str,
    call_type: &str,
    trigger: usize,
    target: Option<usize>,
    embedding: &Bound<PyDict>,
) -> PyResult<String> {
    let surface = surface(call_type)?;
    let settings = Settings::new(trigger, target, Tokenizer::for_model(model));
    let embedder = embedding::embedder(py, Some(embedding))?;
    threads::detach(py, || {
        let list =
            json::parse(messages).map_err(|error| value_error(format!("messages: {error}")))?;
        let result = embedding::with_scorer(embedder.as_ref(), |scorer| {
            history::compress(list.items(), surface, settings, scorer)
        })?;
        Ok(result.map_err(value_error)?.to_json(true))
    })
}

/// The JSON of each message that answers a reply's retrieval calls. `find` gives a key's JSON.
#[pyfunction]
pub fn follow_up(reply: &str, call_type: &str, find: &Bound<PyAny>) -> PyResult<Vec<String>> {
    let reply = json::parse(reply).map_err(|error| value_error(format!("response: {error}")))?;
    let find = |key: &str| find.call1((key,)).ok()?.extract().ok();
    Ok(history::follow_up(surface(call_type)?, &reply, find))
}

fn surface(call_type: &str) -> PyResult<Surface> {
    Surface::of_call_type(call_type).ok_or_else(|| {
        value_error(format!(
            "call_type {call_type:?} is not supported: expected completion, acompletion, \
             anthropic_messages, responses or aresponses"
        ))
    })
}
