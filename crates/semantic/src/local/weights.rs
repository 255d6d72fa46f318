//! The tensors of a safetensors file, read as they are needed.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use crate::Error;
use crate::vector::floats;

const SAMPLES: usize = 256;
const SAMPLE_BYTES: usize = 1024;

pub(super) struct Weights {
    path: PathBuf,
    /// Mapped, because most of a multilingual vocabulary's 380 MB is never read.
    bytes: Mmap,
    data_start: usize,
    index: Metadata,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|error| Error::file(path, error))?;
        #[expect(unsafe_code, reason = "there is no safe way to map a file")]
        // SAFETY: sound unless the file is rewritten in place. Downloads are moved in when complete
        // and never written again, and the manual asks the same of a user's folder.
        let bytes = unsafe { Mmap::map(&file) }.map_err(|error| Error::file(path, error))?;
        let (header, index) =
            SafeTensors::read_metadata(&bytes).map_err(|error| Error::file(path, error))?;
        Ok(Self { path: path.to_owned(), bytes, data_start: size_of::<u64>() + header, index })
    }

    /// Where the bytes of an `f32` tensor of this shape lie.
    pub fn locate(&self, name: &str, shape: &[usize]) -> Result<Range<usize>, Error> {
        let refuse = |reason| Err(Error::file(&self.path, format!("the tensor {name} {reason}")));
        match self.index.info(name).or_else(|| self.index.info(&format!("bert.{name}"))) {
            None => refuse("is missing".to_owned()),
            Some(it) if it.dtype != Dtype::F32 => refuse(format!("is {:?}, not F32", it.dtype)),
            Some(it) if it.shape != shape => refuse(format!("is {:?}, not {shape:?}", it.shape)),
            Some(it) => {
                Ok(self.data_start + it.data_offsets.0..self.data_start + it.data_offsets.1)
            }
        }
    }

    pub fn floats(&self, bytes: Range<usize>) -> Vec<f32> {
        floats(&self.bytes[bytes])
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
        self.locate(name, shape).map(|bytes| self.floats(bytes))
    }

    /// Pieces from all over the file: enough to tell two models apart without reading either.
    pub fn samples(&self) -> impl Iterator<Item = &[u8]> {
        let pieces = self.bytes.chunks(self.bytes.len().div_ceil(SAMPLES));
        pieces.map(|piece| &piece[..piece.len().min(SAMPLE_BYTES)])
    }
}
