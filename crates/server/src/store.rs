//! Originals that can be fetched back, in memory, kept apart by key.

use std::sync::Arc;
use std::time::{Duration, Instant};

use germane_wire::excerpt::Hash;
use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use crate::caller::KeyHash;
use crate::config::Limits;

/// About what an entry takes besides its text.
const ENTRY_BYTES: usize = 128;

pub struct Store {
    capacity: usize,
    lifetime: Duration,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Oldest first, which with one lifetime for all is also the order of expiry.
    entries: LinkedHashMap<(KeyHash, Hash), Entry>,
    bytes: usize,
}

struct Entry {
    original: Arc<str>,
    expires: Instant,
}

impl Store {
    pub fn new(limits: &Limits) -> Self {
        let (capacity, lifetime) = (limits.store_bytes, limits.store_lifetime);
        Self { capacity, lifetime, contents: Mutex::default() }
    }

    /// Opens the store to one call, which may add up to `most_bytes` of originals.
    pub fn deposit(&self, owner: KeyHash, most_bytes: usize) -> Deposit<'_> {
        Deposit { store: self, owner, allowance: most_bytes, room: self.capacity }
    }

    /// Another key's original looks the same as one that never existed.
    pub fn get(&self, owner: KeyHash, hash: Hash) -> Option<Arc<str>> {
        let contents = self.contents.lock();
        let entry = contents.entries.get(&(owner, hash))?;
        (entry.expires > Instant::now()).then(|| entry.original.clone())
    }

    /// Forgets what has expired.
    pub fn sweep(&self) {
        self.contents.lock().evict(self.capacity);
    }

    pub fn bytes(&self) -> usize {
        self.contents.lock().bytes
    }
}

impl Contents {
    fn evict(&mut self, capacity: usize) {
        let now = Instant::now();
        while let Some((_, oldest)) = self.entries.front()
            && (self.bytes > capacity || oldest.expires <= now)
        {
            self.bytes -= oldest.original.len() + ENTRY_BYTES;
            self.entries.pop_front();
        }
    }
}

/// One call's access to the store.
pub struct Deposit<'a> {
    store: &'a Store,
    owner: KeyHash,
    allowance: usize,
    /// Keeps a call's later originals from pushing out its earlier ones.
    room: usize,
}

impl Deposit<'_> {
    /// Stores an original or renews its lifetime. On false, it must not be offered for retrieval.
    #[must_use]
    pub fn put(&mut self, hash: Hash, original: &str) -> bool {
        let size = original.len() + ENTRY_BYTES;
        if original.len() > self.allowance || size > self.room {
            return false;
        }
        self.allowance -= original.len();
        self.room -= size;
        let original = self.store.get(self.owner, hash).unwrap_or_else(|| original.into());

        let mut contents = self.store.contents.lock();
        let entry = Entry { original, expires: Instant::now() + self.store.lifetime };
        if let Some(earlier) = contents.entries.insert((self.owner, hash), entry) {
            contents.bytes -= earlier.original.len() + ENTRY_BYTES;
        }
        contents.bytes += size;
        contents.evict(self.store.capacity);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store_for_two() -> Store {
        Store::new(&Limits { store_bytes: 2 * (1 + ENTRY_BYTES), ..Limits::default() })
    }

    #[test]
    fn the_original_sent_longest_ago_goes_first() {
        let (store, owner) = (store_for_two(), KeyHash::of(b"key"));
        for text in ["a", "b", "a", "c"] {
            assert!(store.deposit(owner, usize::MAX).put(Hash::of(text), text));
        }
        let held = ["a", "b", "c"].map(|text| store.get(owner, Hash::of(text)));
        assert_eq!(held, [Some("a".into()), None, Some("c".into())]);
        assert_eq!(store.bytes(), store.capacity);
    }

    #[test]
    fn a_call_cannot_push_out_what_it_has_just_stored() {
        let store = store_for_two();
        let mut deposit = store.deposit(KeyHash::of(b"key"), usize::MAX);
        let stored = ["a", "b", "c"].map(|text| deposit.put(Hash::of(text), text));
        assert_eq!(stored, [true, true, false]);
    }
}
