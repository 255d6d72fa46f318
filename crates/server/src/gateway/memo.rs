//! Remembers results in memory, the least recently used going first.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use hashlink::LruCache;
use parking_lot::Mutex;
use xxhash_rust::xxh3::Xxh3;

use crate::caller::Caller;

/// The memory that a block of this size takes, with the allocator's header and rounding.
pub const fn on_heap(bytes: usize) -> usize {
    (bytes + size_of::<usize>()).next_multiple_of(16)
}

/// The memory that an `Arc<T>` points to.
pub const fn in_arc<T>() -> usize {
    on_heap(2 * size_of::<usize>() + size_of::<T>())
}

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
    /// A node of the list with its two links, and its slots in a table that may be mostly empty.
    const ENTRY_BYTES: usize = on_heap(size_of::<(Key, V, [usize; 3])>()) + 4 * size_of::<usize>();

    pub fn new(capacity: usize) -> Self {
        Self { capacity, contents: Mutex::new((LruCache::new_unbounded(), 0)) }
    }

    pub fn get(&self, key: Key) -> Option<V> {
        self.contents.lock().0.get(&key).map(|(value, _)| value.clone())
    }

    pub fn bytes(&self) -> usize {
        self.contents.lock().1
    }

    /// Remembers a value that holds `bytes` of the heap, unless it would push out most others.
    pub fn put(&self, key: Key, value: V, bytes: usize) {
        if bytes > self.capacity / 2 {
            return;
        }
        let (entries, held) = &mut *self.contents.lock();
        let bytes = bytes + Self::ENTRY_BYTES;
        *held += bytes;
        *held -= entries.insert(key, (value, bytes)).map_or(0, |(_, bytes)| bytes);
        while *held > self.capacity
            && let Some((_, (_, bytes))) = entries.remove_lru()
        {
            *held -= bytes;
        }
    }
}
