//! `compress_text` and `compress_texts`.

use germane::{Document, Options, Query, Scorer};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use rayon::prelude::*;

use crate::embedding::{self, with_scorer};
use crate::{arguments, strings, threads, value_error};

/// The result of `compress_text`.
#[pyclass(frozen, get_all, eq, module = "germane")]
#[derive(Clone, PartialEq)]
pub struct CompressedText {
    /// The kept spans, with a marker in each gap.
    text: String,
    /// The tokens of the input.
    original_tokens: usize,
    /// The tokens of `text`, markers included.
    compressed_tokens: usize,
    /// The format that most of the input is in.
    format: String,
    /// The kept `(start, end)` ranges, as indices of the input string.
    spans: Vec<(usize, usize)>,
    /// Why the text came back whole, or `None` if it was cut.
    unchanged: Option<String>,
}

/// The fields in their order, which is how a result is pickled.
type Fields = (String, usize, usize, String, Vec<(usize, usize)>, Option<String>);

#[pymethods]
impl CompressedText {
    #[new]
    fn new(fields: Fields) -> Self {
        let (text, original_tokens, compressed_tokens, format, spans, unchanged) = fields;
        Self { text, original_tokens, compressed_tokens, format, spans, unchanged }
    }

    fn __getnewargs__(&self) -> (Fields,) {
        let Self { text, original_tokens, compressed_tokens, format, spans, unchanged } =
            self.clone();
        ((text, original_tokens, compressed_tokens, format, spans, unchanged),)
    }

    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        let Self { format, original_tokens, compressed_tokens, .. } = self;
        format!("<CompressedText: {format}, {original_tokens} -> {compressed_tokens} tokens>")
    }
}

impl CompressedText {
    fn of(
        text: &str,
        query: &str,
        scorer: &dyn Scorer,
        options: &Options,
    ) -> Result<Self, germane::Error> {
        let (query, document) = (Query::new(query)?, Document::new(text, options)?);
        let result = germane::compress_with(&document, &query, scorer, options)?;
        Ok(Self {
            spans: strings::character_spans(text, &result.spans),
            text: result.text,
            original_tokens: result.original_tokens,
            compressed_tokens: result.compressed_tokens,
            format: result.format.name().to_owned(),
            unchanged: result.unchanged.map(|why| why.name().to_owned()),
        })
    }
}

/// Cut `text` down to what `query` needs.
///
/// `ratio` (times smaller) and `budget` (tokens) are never exceeded, markers included. With
/// neither, the cut depends on the question, between `min_ratio` and `max_ratio`.
/// `embedding_model` also ranks by meaning, as in `compress`.
#[pyfunction]
#[pyo3(
    signature = (text, query=None, **settings),
    text_signature = "(text, query=None, *, ratio=None, budget=None, min_ratio=None, \
        max_ratio=None, coarse=True, markers=True, model=None, embedding_model=None, \
        embedding_model_params=None, compression_cache=None)"
)]
pub fn compress_text(
    py: Python,
    text: &Bound<PyAny>,
    query: Option<&Bound<PyAny>>,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<CompressedText> {
    let options = arguments::options(settings)?;
    let text = arguments::string("text", text)?;
    let query = query.map(|query| arguments::string("query", query)).transpose()?;
    let text = strings::text(&text)?;
    let query = query.as_ref().map(strings::text).transpose()?.unwrap_or_default();
    let embedder = embedding::embedder(py, settings)?;
    threads::detach(py, || {
        with_scorer(embedder.as_ref(), |scorer| {
            CompressedText::of(&text, &query, scorer, &options)
        })?
        .map_err(value_error)
    })
}

/// `compress_text` for many texts, on all cores.
///
/// `query` is one query for all, or one for each text. A `budget` applies to each text.
#[pyfunction]
#[pyo3(
    signature = (texts, query=None, **settings),
    text_signature = "(texts, query=None, *, ratio=None, budget=None, min_ratio=None, \
        max_ratio=None, coarse=True, markers=True, model=None, embedding_model=None, \
        embedding_model_params=None, compression_cache=None)"
)]
pub fn compress_texts(
    py: Python,
    texts: &Bound<PyAny>,
    query: Option<&Bound<PyAny>>,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<Vec<CompressedText>> {
    let options = arguments::options(settings)?;
    let texts = arguments::list("texts", texts, arguments::string)?;
    let queries = match query {
        None => vec![PyString::new(py, ""); texts.len()],
        Some(one) if one.is_instance_of::<PyString>() => vec![one.cast()?.clone(); texts.len()],
        Some(each) => arguments::list("query", each, arguments::query)?,
    };
    if queries.len() != texts.len() {
        let (queries, texts) = (queries.len(), texts.len());
        return Err(value_error(format!(
            "query has {queries} items for {texts} texts: pass one for each, or one string"
        )));
    }
    let jobs = texts.iter().zip(&queries).map(|(t, q)| Ok((strings::text(t)?, strings::text(q)?)));
    let jobs = jobs.collect::<PyResult<Vec<_>>>()?;
    let embedder = embedding::embedder(py, settings)?;
    let compress_all = |scorer: &dyn Scorer| {
        let results = jobs.par_iter().enumerate().map(|(at, (text, query))| {
            let result = CompressedText::of(text, query, scorer, &options);
            result.map_err(|error| value_error(format!("texts[{at}]: {error}")))
        });
        // Of several errors, always the first.
        results.collect::<Vec<_>>().into_iter().collect()
    };
    threads::detach(py, || with_scorer(embedder.as_ref(), compress_all)?)
}
