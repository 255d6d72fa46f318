//! `compress_text`.

use germane::{Options, Target, Tokenizer};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::{strings, value_error};

/// The result of `compress_text`.
#[pyclass(frozen, get_all, eq, module = "germane")]
#[derive(PartialEq)]
pub struct CompressedText {
    /// The kept spans, with a marker in each gap.
    text: String,
    /// The tokens of the input.
    original_tokens: usize,
    /// The tokens of `text`, markers included.
    compressed_tokens: usize,
    /// The format that most of the input is in.
    format: &'static str,
    /// The kept `(start, end)` ranges, as indices of the input string.
    spans: Vec<(usize, usize)>,
    /// Why the text came back whole, or `None` if it was cut.
    unchanged: Option<&'static str>,
}

#[pymethods]
impl CompressedText {
    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        let Self { format, original_tokens, compressed_tokens, .. } = self;
        format!("<CompressedText: {format}, {original_tokens} -> {compressed_tokens} tokens>")
    }
}

impl CompressedText {
    fn new(text: &str, query: &str, options: &Options) -> Result<Self, germane::Error> {
        let result = germane::compress(text, query, options)?;
        Ok(Self {
            spans: strings::character_spans(text, &result.spans),
            text: result.text,
            original_tokens: result.original_tokens,
            compressed_tokens: result.compressed_tokens,
            format: result.format.name(),
            unchanged: result.unchanged.map(germane::Unchanged::name),
        })
    }
}

/// Cut `text` down to what `query` needs.
///
/// `ratio` (times smaller) and `budget` (tokens) are never exceeded, markers included. With
/// neither, the cut depends on the question, between `min_ratio` and `max_ratio`.
#[pyfunction]
#[pyo3(signature = (
    text, query=None, *, ratio=None, budget=None, min_ratio=None, max_ratio=None, coarse=true,
    markers=true, model=None
))]
#[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
pub fn compress_text(
    py: Python,
    text: &Bound<PyString>,
    query: Option<&Bound<PyString>>,
    ratio: Option<f64>,
    budget: Option<i64>,
    min_ratio: Option<f64>,
    max_ratio: Option<f64>,
    coarse: bool,
    markers: bool,
    model: Option<&str>,
) -> PyResult<CompressedText> {
    let negative = |budget| {
        value_error(format!("budget {budget} is out of range: expected a number of tokens"))
    };
    let budget =
        budget.map(|budget| usize::try_from(budget).map_err(|_| negative(budget))).transpose()?;
    let target = Target::from_settings(ratio, budget, min_ratio, max_ratio).map_err(value_error)?;
    let options = Options {
        target,
        coarse,
        markers,
        tokenizer: model.map(Tokenizer::for_model).unwrap_or_default(),
    };
    let (text, query) =
        (strings::text(text)?, query.map(strings::text).transpose()?.unwrap_or_default());
    py.detach(|| CompressedText::new(&text, &query, &options)).map_err(value_error)
}
