//! Runs work without the interpreter's lock, in a forked process too.

use std::process;
use std::sync::{Mutex, OnceLock, PoisonError};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The process that owns rayon's global threads. A fork, as `multiprocessing` and pre-forking
/// servers make, inherits their queue without the threads, and would wait on it for ever.
static FIRST_USER: OnceLock<u32> = OnceLock::new();
/// The threads of a forked process. Those of its parent can be neither used nor freed.
static FORKED: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);

pub fn detach<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    let this = process::id();
    if *FIRST_USER.get_or_init(|| this) == this {
        return py.detach(work);
    }
    let mut forked = FORKED.lock().unwrap_or_else(PoisonError::into_inner);
    let threads = match *forked {
        Some((owner, threads)) if owner == this => threads,
        _ => {
            let threads = ThreadPoolBuilder::new().build().map_err(std::io::Error::other)?;
            forked.insert((this, Box::leak(Box::new(threads)))).1
        }
    };
    drop(forked);
    py.detach(|| threads.install(work))
}
