//! The native module behind the `germane` Python package.

mod arguments;
mod embedding;
mod history;
mod strings;
mod text;
mod threads;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::embedding::EmbeddingError;
    #[pymodule_export]
    use crate::history::{compress_history, follow_up};
    #[pymodule_export]
    use crate::text::{CompressedText, compress_text, compress_texts};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    /// The head and the tail of a text, `ratio` times smaller, and the share of tokens removed.
    #[pyfunction]
    fn truncate(text: &str, ratio: f64, model: &str) -> (String, f64) {
        let tokenizer = germane::Tokenizer::for_model(model);
        let tokens = tokenizer.count(text);
        let budget = (tokens as f64 / ratio.max(1.0)) as usize;
        let short = germane_eval::truncate(text, tokens, budget, tokenizer);
        let kept = tokenizer.count(&short) as f64 / tokens.max(1) as f64;
        (short, 1.0 - kept)
    }

    /// Runs the `germane` command and returns its exit code.
    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| germane_cli::run(arguments))
    }
}

fn value_error(error: impl ToString) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(error.to_string())
}
