//! Python strings as Rust text, lone surrogates included.

use std::borrow::Cow;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// The text of a string. A lone surrogate becomes one U+FFFD, so that indices stay the same.
pub fn text<'a>(string: &'a Bound<PyString>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = string.to_str() {
        return Ok(text.into());
    }
    let encoded = string.call_method1("encode", ("utf-32-le", "surrogatepass"))?;
    let code_points = encoded.cast::<PyBytes>()?.as_bytes().as_chunks().0.iter();
    Ok(code_points
        .map(|&bytes| {
            char::from_u32(u32::from_le_bytes(bytes)).unwrap_or(char::REPLACEMENT_CHARACTER)
        })
        .collect())
}

/// Ordered byte ranges as indices of a Python string.
pub fn character_spans(text: &str, spans: &[Range<usize>]) -> Vec<(usize, usize)> {
    let (mut byte, mut character) = (0, 0);
    let mut index = |offset: usize| {
        character += text[byte..offset].chars().count();
        byte = offset;
        character
    };
    spans.iter().map(|span| (index(span.start), index(span.end))).collect()
}
