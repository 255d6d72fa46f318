//! Where vectors are kept by their content: in memory, and beyond the process.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{fmt, fs};

use hashlink::LruCache;
use parking_lot::Mutex;

use crate::{Error, Vector};

const MEMORY_BYTES: usize = 256 << 20;
/// A key, a node of the list and the allocator's share.
const ENTRY_BYTES: usize = 128;

/// The SHA-256 of a model's identity and a text. It displays as hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) [u8; 32]);

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

/// A cache of vectors that can outlive the process. It may forget any of them.
pub trait Store: Send + Sync {
    /// One answer per key.
    fn get(&self, keys: &[Key]) -> Result<Vec<Option<Vector>>, Error>;

    /// Keeps vectors that [`get`](Self::get) did not have.
    fn put(&self, entries: &[(Key, Vector)]) -> Result<(), Error>;
}

/// The most recently used vectors of one model.
pub(crate) struct Memory(Mutex<LruCache<Key, Vector>>);

impl Memory {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::new_unbounded()))
    }

    pub fn get(&self, key: &Key) -> Option<Vector> {
        self.0.lock().get(key).cloned()
    }

    /// Returns the vector that is kept. The first one wins, because a provider may answer a little
    /// differently each time, and two requests at once must still agree with all that follow.
    pub fn settle(&self, key: Key, vector: Vector) -> Vector {
        let mut entries = self.0.lock();
        if let Some(first) = entries.get(&key) {
            return first.clone();
        }
        while entries.len() > MEMORY_BYTES / (size_of_val(vector.values()) + ENTRY_BYTES) {
            entries.remove_lru();
        }
        entries.insert(key, vector.clone());
        vector
    }
}

/// A file per vector, so that processes can share the folder without locks.
pub(crate) struct Folder(pub PathBuf);

impl Folder {
    /// A key's subfolder and file.
    fn place(&self, key: Key) -> (PathBuf, PathBuf) {
        let name = key.to_string();
        let folder = self.0.join(&name[..2]);
        let file = folder.join(&name[2..]);
        (folder, file)
    }

    fn failure(&self, error: io::Error) -> Error {
        Error::Store(format!("{}: {error}", self.0.display()))
    }
}

impl Store for Folder {
    fn get(&self, keys: &[Key]) -> Result<Vec<Option<Vector>>, Error> {
        let read = |&key: &Key| match fs::read(self.place(key).1) {
            Ok(bytes) => Ok(Vector::from_bytes(&bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failure(error)),
        };
        keys.iter().map(read).collect()
    }

    fn put(&self, entries: &[(Key, Vector)]) -> Result<(), Error> {
        let write = |(key, vector): &(Key, Vector)| -> io::Result<()> {
            let (folder, path) = self.place(*key);
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&vector.to_bytes())?;
            Ok(file.persist(path).map(drop)?)
        };
        entries.iter().try_for_each(write).map_err(|error| self.failure(error))
    }
}
