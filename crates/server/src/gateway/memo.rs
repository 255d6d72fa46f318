//! Remembers results in memory, the least recently used going first.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use hashlink::LruCache;
use parking_lot::Mutex;
use xxhash_rust::xxh3::Xxh3;

use crate::caller::Caller;

/// About what an entry takes besides its value.
const ENTRY_BYTES: usize = 128;

/// Stands for all that a result depends on. It always includes the caller, so no result, and no
/// sign of one, passes between keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(Caller, u128);

impl Key {
    pub fn new(caller: &Caller, inputs: impl Hash) -> Self {
        static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));
        let mut hasher = Xxh3::with_seed(*SEED);
        inputs.hash(&mut hasher);
        Self(*caller, hasher.digest128())
    }
}

/// A hash that is the same on every replica.
pub fn stable_hash(inputs: &[&str]) -> u64 {
    let mut hasher = Xxh3::new();
    inputs.iter().for_each(|input| input.hash(&mut hasher));
    hasher.finish()
}

pub struct Memo<V> {
    capacity: usize,
    /// The entries, and the sum of their sizes.
    contents: Mutex<(Entries<V>, usize)>,
}

/// Each value with its size.
type Entries<V> = LruCache<Key, (V, usize)>;

impl<V: Clone> Memo<V> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, contents: Mutex::new((LruCache::new_unbounded(), 0)) }
    }

    pub fn get(&self, key: Key) -> Option<V> {
        self.contents.lock().0.get(&key).map(|(value, _)| value.clone())
    }

    /// Remembers a value that holds about `bytes`, unless it would push out most others.
    pub fn put(&self, key: Key, value: V, bytes: usize) {
        if bytes > self.capacity / 2 {
            return;
        }
        let (entries, held) = &mut *self.contents.lock();
        *held += bytes + ENTRY_BYTES;
        *held -= entries.insert(key, (value, bytes + ENTRY_BYTES)).map_or(0, |(_, bytes)| bytes);
        while *held > self.capacity
            && let Some((_, (_, bytes))) = entries.remove_lru()
        {
            *held -= bytes;
        }
    }
}
