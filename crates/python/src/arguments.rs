//! Reads Python arguments, with errors that name them.

use germane::{Options, Target, Tokenizer};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString};

use crate::{embedding, value_error};

/// The keyword arguments that `compress_text` and `compress_texts` share.
pub fn options(settings: Option<&Bound<PyDict>>) -> PyResult<Options> {
    let mut options = Options::default();
    let (mut ratio, mut budget, mut min_ratio, mut max_ratio) = (None, None, None, None);
    for (name, value) in settings.into_iter().flatten() {
        let name = name.cast::<PyString>()?.to_str()?;
        match name {
            "ratio" => ratio = read(name, "a number", &value)?,
            "min_ratio" => min_ratio = read(name, "a number", &value)?,
            "max_ratio" => max_ratio = read(name, "a number", &value)?,
            "budget" => budget = tokens(name, &value)?,
            "coarse" => options.coarse = read(name, "True or False", &value)?,
            "markers" => options.markers = read(name, "True or False", &value)?,
            "model" => {
                let model: Option<String> = read(name, "a string", &value)?;
                options.tokenizer = model.as_deref().map(Tokenizer::for_model).unwrap_or_default();
            }
            _ if embedding::KEYWORDS.contains(&name) => {}
            _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))),
        }
    }
    options.target =
        Target::from_settings(ratio, budget, min_ratio, max_ratio).map_err(value_error)?;
    Ok(options)
}

pub fn string<'py>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    value.cast().cloned().map_err(|_| mistyped(name, "a string", value))
}

/// A query, which may be `None`.
pub fn query<'py>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    if value.is_none() { Ok(PyString::new(value.py(), "")) } else { string(name, value) }
}

/// Reads each item of an iterable other than a string.
pub fn list<'py, T>(
    name: &str,
    items: &Bound<'py, PyAny>,
    read: impl Fn(&str, &Bound<'py, PyAny>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    let iterator = items.try_iter().ok().filter(|_| !items.is_instance_of::<PyString>());
    let iterator = iterator.ok_or_else(|| mistyped(name, "a list of strings", items))?;
    iterator.enumerate().map(|(at, item)| read(&format!("{name}[{at}]"), &item?)).collect()
}

fn tokens(name: &str, value: &Bound<PyAny>) -> PyResult<Option<usize>> {
    match value.is_instance_of::<PyInt>() {
        true if value.lt(0)? => {
            Err(value_error(format!("{name} {value} is out of range: expected a number of tokens")))
        }
        true => Ok(Some(value.extract().unwrap_or(usize::MAX))),
        false => read(name, "a whole number of tokens", value),
    }
}

fn read<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    expected: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<T> {
    value.extract().map_err(|_| mistyped(name, expected, value))
}

fn mistyped(name: &str, expected: &str, found: &Bound<PyAny>) -> PyErr {
    let found = found.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("{name} must be {expected}, not {found}"))
}
