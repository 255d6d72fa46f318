//! Chooses the fields that say which record a value belongs to.

/// A longer field is content, not a name.
const LONGEST_FIELD: usize = 240;

const NAMES: [&str; 14] = [
    "title", "name", "subject", "summary", "path", "filename", "file", "label", "login",
    "username", "email", "host", "hostname", "common",
];
const IDS: [&str; 13] = [
    "number",
    "key",
    "id",
    "sku",
    "accession",
    "sha",
    "uuid",
    "uid",
    "code",
    "kind",
    "count",
    "total",
    "total_count",
];

/// The best name, the best id and the first field of a record, as segment indices.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Identity {
    name: Option<(usize, usize)>,
    id: Option<(usize, usize)>,
    first: Option<usize>,
}

impl Identity {
    /// Considers a field of `length` bytes. In a `listed` record, any field beats none.
    pub fn offer(&mut self, key: &str, segment: usize, length: usize, listed: bool) {
        if length > LONGEST_FIELD {
            return;
        }
        if listed {
            self.first = self.first.or(Some(segment));
        }
        self.name = better(self.name, rank(&NAMES, key).map(|rank| (rank, segment)));
        self.id = better(self.id, rank(&IDS, key).map(|rank| (rank, segment)));
    }

    /// Takes over the identity of a member such as `metadata`, which describes its parent.
    pub fn adopt(&mut self, key: &str, member: Self) {
        let wrappers = ["metadata", "name", "properties", "attributes", "fields", "_source"];
        if wrappers.contains(&key) {
            self.name = self.name.or(member.name);
            self.id = self.id.or(member.id);
        }
    }

    pub fn segments(self) -> impl Iterator<Item = usize> {
        let [name, id] = [self.name, self.id].map(|field| field.map(|(_, segment)| segment));
        [name, id, self.first.filter(|_| name.or(id).is_none())].into_iter().flatten()
    }
}

fn better(best: Option<(usize, usize)>, new: Option<(usize, usize)>) -> Option<(usize, usize)> {
    best.into_iter().chain(new).min()
}

/// Lower is better. `order_id` and `orderId` rank behind every plain key.
fn rank(keys: &[&str], key: &str) -> Option<usize> {
    let last_word = key.bytes().rposition(|byte| matches!(byte, b'_' | b'-' | b':' | b'A'..=b'Z'));
    let position = |word: &str| keys.iter().position(|known| known.eq_ignore_ascii_case(word));
    position(key).or_else(|| {
        let word = key[last_word?..].trim_start_matches(['_', '-', ':']);
        position(word).filter(|&at| !matches!(keys[at], "count" | "total")).map(|_| keys.len())
    })
}
