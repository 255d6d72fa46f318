//! Reads a text from a file or from standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use germane::{Error, MAX_TEXT_BYTES};

/// A NUL byte this early marks binary data, as it does for git and grep.
const SNIFFED_BYTES: usize = 8 << 10;

/// Reads `path`, or standard input for `-` and for no path.
pub fn read(path: Option<&Path>) -> Result<String> {
    ensure!(
        path.is_some() || !io::stdin().is_terminal(),
        "no input: name a file, or pipe a text in"
    );
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => read_file(path).with_context(|| format!("cannot read {}", path.display())),
        None => read_text(io::stdin(), 0).context("cannot read standard input"),
    }
}

fn read_file(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    ensure!(size <= MAX_TEXT_BYTES as u64, Error::TextTooLarge);
    read_text(file, size as usize)
}

fn read_text(mut reader: impl Read, size: usize) -> Result<String> {
    let mut bytes = Vec::with_capacity(size);
    reader.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut bytes)?;
    ensure!(
        !bytes.contains(&0),
        "it holds NUL bytes, so it is binary data or UTF-16: pass UTF-8 text"
    );
    reader.take((MAX_TEXT_BYTES + 1 - bytes.len()) as u64).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TEXT_BYTES, Error::TextTooLarge);
    String::from_utf8(bytes).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        anyhow!("byte {offset} is not valid UTF-8, so it is binary data or in another encoding: pass UTF-8 text")
    })
}
