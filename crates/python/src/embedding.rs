//! `embedding_model`, `embedding_model_params` and `compression_cache`.

use std::sync::{Arc, LazyLock};

use germane::Scorer;
use germane_semantic::{Embedder, Embedders, Error, Key, Model, Store, Vector};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::value_error;

pyo3::create_exception!(
    germane,
    EmbeddingError,
    pyo3::exceptions::PyRuntimeError,
    "An embedding model could not be loaded or reached."
);

pub const KEYWORDS: [&str; 3] = ["embedding_model", "embedding_model_params", "compression_cache"];

static OPEN: LazyLock<Embedders> = LazyLock::new(Embedders::default);

/// The model that the keywords name, if any. Without them, no module is imported.
pub fn embedder(py: Python, keywords: Option<&Bound<PyDict>>) -> PyResult<Option<Embedder>> {
    let value = |name| keywords.and_then(|all| all.get_item(name).ok()?).filter(|it| !it.is_none());
    let [name, params, cache] = KEYWORDS.map(value);
    if name.is_none() && params.is_none() && cache.is_none() {
        return Ok(None);
    }
    let checked = py.import("germane._embedding")?.call_method1("read", (name, params, cache))?;
    let Some((name, params, cache)): Option<(String, String, Option<Py<PyAny>>)> =
        checked.extract()?
    else {
        return Ok(None);
    };
    let params = serde_json::from_str(&params).map_err(value_error)?;
    let embedder = py.detach(|| OPEN.get(&Model::new(&name, params)?)).map_err(exception)?;
    Ok(Some(match cache {
        Some(cache) => embedder.with_store(Arc::new(Cache(cache))),
        None => embedder,
    }))
}

pub fn with_scorer<T>(
    embedder: Option<&Embedder>,
    work: impl FnOnce(&dyn Scorer) -> T,
) -> PyResult<T> {
    germane_semantic::with_scorer(embedder, work).map_err(exception)
}

fn exception(error: Error) -> PyErr {
    if error.is_setting() { value_error(error) } else { EmbeddingError::new_err(error.to_string()) }
}

/// A `VectorCache` of the Python package.
struct Cache(Py<PyAny>);

impl Store for Cache {
    fn get(&self, keys: &[Key]) -> Result<Vec<Option<Vector>>, Error> {
        let keys: Vec<String> = keys.iter().map(Key::to_string).collect();
        attached(|py| {
            let found: Vec<Bound<PyBytes>> =
                self.0.bind(py).call_method1("get", (keys,))?.extract()?;
            Ok(found.iter().map(|bytes| Vector::from_bytes(bytes.as_bytes())).collect())
        })
    }

    fn put(&self, entries: &[(Key, Vector)]) -> Result<(), Error> {
        let entries: Vec<_> =
            entries.iter().map(|(key, vector)| (key.to_string(), vector.to_bytes())).collect();
        attached(|py| self.0.call_method1(py, "put", (entries,)).map(drop))
    }
}

fn attached<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T, Error> {
    Python::attach(|py| work(py).map_err(|error| Error::Store(error.to_string())))
}
