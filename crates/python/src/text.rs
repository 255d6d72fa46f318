//! `compress_text` and `compress_texts`.

use germane::{Options, Target, Tokenizer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use rayon::prelude::*;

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
    let options = options(target(ratio, budget, min_ratio, max_ratio)?, coarse, markers, model);
    let (text, query) =
        (strings::text(text)?, query.map(strings::text).transpose()?.unwrap_or_default());
    py.detach(|| CompressedText::new(&text, &query, &options)).map_err(value_error)
}

/// `compress_text` for many texts, on all cores.
///
/// `query` is one query for all, or one for each text. A `budget` applies to each text.
#[pyfunction]
#[pyo3(signature = (
    texts, query=None, *, ratio=None, budget=None, min_ratio=None, max_ratio=None, coarse=true,
    markers=true, model=None
))]
#[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
pub fn compress_texts(
    py: Python,
    texts: &Bound<PyAny>,
    query: Option<&Bound<PyAny>>,
    ratio: Option<f64>,
    budget: Option<i64>,
    min_ratio: Option<f64>,
    max_ratio: Option<f64>,
    coarse: bool,
    markers: bool,
    model: Option<&str>,
) -> PyResult<Vec<CompressedText>> {
    let options = options(target(ratio, budget, min_ratio, max_ratio)?, coarse, markers, model);
    let empty = PyString::new(py, "");
    let texts = listed("texts", texts, None)?;
    let queries = match query.unwrap_or(&empty).cast::<PyString>() {
        Ok(query) => vec![query.clone(); texts.len()],
        Err(_) => listed("query", query.unwrap_or(&empty), Some(&empty))?,
    };
    if queries.len() != texts.len() {
        let (queries, texts) = (queries.len(), texts.len());
        return Err(value_error(format!(
            "query has {queries} items for {texts} texts: pass one for each, or one string"
        )));
    }
    let jobs = texts.iter().zip(&queries).map(|(t, q)| Ok((strings::text(t)?, strings::text(q)?)));
    let jobs = jobs.collect::<PyResult<Vec<_>>>()?;
    let results: Vec<_> = py.detach(|| {
        jobs.par_iter().map(|(text, query)| CompressedText::new(text, query, &options)).collect()
    });
    let named = |(at, result): (usize, Result<_, _>)| {
        result.map_err(|error| value_error(format!("texts[{at}]: {error}")))
    };
    results.into_iter().enumerate().map(named).collect()
}

/// The strings of an iterable, with `for_none` in the place of each `None`.
fn listed<'py>(
    name: &str,
    items: &Bound<'py, PyAny>,
    for_none: Option<&Bound<'py, PyString>>,
) -> PyResult<Vec<Bound<'py, PyString>>> {
    let refuse = |what: String, expected: &str, found: &Bound<PyAny>| {
        let found = found.get_type().name().map(|name| name.to_string()).unwrap_or_default();
        PyTypeError::new_err(format!("{what} must be {expected}, not {found}"))
    };
    let iterator = items.try_iter().ok().filter(|_| !items.is_instance_of::<PyString>());
    let iterator = iterator.ok_or_else(|| refuse(name.into(), "a list of strings", items))?;
    let string = |(at, item): (usize, PyResult<Bound<'py, PyAny>>)| {
        let item = item?;
        let string = item.cast().ok().or(for_none.filter(|_| item.is_none()));
        string.cloned().ok_or_else(|| refuse(format!("{name}[{at}]"), "a string", &item))
    };
    iterator.enumerate().map(string).collect()
}

fn target(
    ratio: Option<f64>,
    budget: Option<i64>,
    min_ratio: Option<f64>,
    max_ratio: Option<f64>,
) -> PyResult<Target> {
    let negative = |budget| {
        value_error(format!("budget {budget} is out of range: expected a number of tokens"))
    };
    let budget =
        budget.map(|budget| usize::try_from(budget).map_err(|_| negative(budget))).transpose()?;
    Target::from_settings(ratio, budget, min_ratio, max_ratio).map_err(value_error)
}

fn options(target: Target, coarse: bool, markers: bool, model: Option<&str>) -> Options {
    let tokenizer = model.map(Tokenizer::for_model).unwrap_or_default();
    Options { target, coarse, markers, tokenizer }
}
