//! Looks tokens up in the built-in tables, and counts the tokens that a piece merges into.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::layout::{self, BUCKETS, NO_RANK, RANK_BITS};

/// Up to this length, looking at every pair for the next merge is quicker than a heap.
const SHORT_PIECE: usize = 127;

/// The tables of one vocabulary, as `build.rs` wrote them.
pub(super) struct Vocabulary {
    pilots: &'static [u8; 2 * BUCKETS],
    slots: &'static [u8],
    pairs: &'static [u8; 4 << 16],
}

macro_rules! built_in {
    ($name:literal) => {
        Vocabulary {
            pilots: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pilots")),
            slots: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".slots")),
            pairs: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pairs")),
        }
    };
}

pub(super) static O200K: Vocabulary = built_in!("o200k_base");
pub(super) static CL100K: Vocabulary = built_in!("cl100k_base");

impl Vocabulary {
    /// The rank of the token that a span spells, or [`NO_RANK`].
    #[inline(always)]
    pub fn rank(&self, text: &[u8], span: Range<usize>) -> u32 {
        let (hash, slots) = (layout::hash(text, span), self.slots.as_chunks().0);
        let pilot = u16::from_le_bytes(self.pilots.as_chunks().0[layout::bucket(hash)]);
        let slot = u64::from_le_bytes(slots[layout::slot(hash, pilot, slots.len())]);
        let found = (slot ^ hash) >> RANK_BITS == 0;
        std::hint::select_unpredictable(found, slot as u32 & NO_RANK, NO_RANK)
    }

    fn pair_rank(&self, pair: [u8; 2]) -> u32 {
        u32::from_le_bytes(self.pairs.as_chunks().0[usize::from(u16::from_be_bytes(pair))])
    }

    /// The tokens of the piece that is the first `length` bytes of `text`. Starting from those, the
    /// two neighbours that spell the lowest-ranked token merge, the leftmost on a tie, until no two
    /// spell any.
    #[inline(never)]
    pub fn merge(&self, text: &[u8], length: usize) -> usize {
        match length {
            0..16 => self.merge_short::<16>(text, length),
            16..32 => self.merge_short::<32>(text, length),
            32..64 => self.merge_short::<64>(text, length),
            64..=SHORT_PIECE => self.merge_short::<{ SHORT_PIECE + 1 }>(text, length),
            _ => self.merge_long(text, length),
        }
    }

    /// Needs `length` below `ROOM`.
    fn merge_short<const ROOM: usize>(&self, text: &[u8], length: usize) -> usize {
        // A rank above a position. As floats they keep their order, and every processor has a
        // vector instruction for the least of those.
        let offer = |rank: u32, at: usize| f32::from_bits(1 << 30 | rank << 8 | at as u32);
        let none = offer(NO_RANK, 0);
        let mut offers = [none; ROOM];
        for (at, pair) in text[..length].array_windows().enumerate() {
            offers[at] = offer(self.pair_rank(*pair), at);
        }
        let mut next: [u8; ROOM] = std::array::from_fn(|at| at as u8 + 1);
        let mut previous: [u8; ROOM] = std::array::from_fn(|at| (at as u8).wrapping_sub(1));
        let mut tokens = length;
        loop {
            let best = least(&offers);
            if best >= none {
                return tokens;
            }
            let start = best.to_bits() as usize % ROOM;
            let absorbed = usize::from(next[start]) % ROOM;
            let end = usize::from(next[absorbed]) % ROOM;
            (next[start], previous[end]) = (end as u8, start as u8);
            (offers[start], offers[absorbed]) = (none, none);
            if end < length {
                offers[start] = offer(self.rank(text, start..next[end].into()), start);
            }
            if start > 0 {
                let before = usize::from(previous[start]) % ROOM;
                offers[before] = offer(self.rank(text, before..end), before);
            }
            tokens -= 1;
        }
    }

    fn merge_long(&self, text: &[u8], length: usize) -> usize {
        let offer = |rank: u32, at: usize| {
            (rank != NO_RANK).then_some(Reverse(u64::from(rank) << 32 | at as u64))
        };
        let pairs = text[..length].array_windows().map(|pair| self.pair_rank(*pair));
        let mut ranks: Vec<u32> = pairs.chain([NO_RANK]).collect();
        let mut offers: BinaryHeap<_> =
            ranks.iter().enumerate().filter_map(|(at, &rank)| offer(rank, at)).collect();
        let mut next: Vec<usize> = (1..=length).collect();
        let mut previous: Vec<usize> = (0..=length).map(|at| at.wrapping_sub(1)).collect();
        let mut tokens = length;
        while let Some(Reverse(best)) = offers.pop() {
            let start = best as u32 as usize;
            if ranks[start] != (best >> 32) as u32 {
                continue;
            }
            let (absorbed, end) = (next[start], next[next[start]]);
            (next[start], previous[end]) = (end, start);
            (ranks[start], ranks[absorbed]) = (NO_RANK, NO_RANK);
            let after = next.get(end).map(|&after| start..after);
            for pair in after.into_iter().chain((start > 0).then(|| previous[start]..end)) {
                ranks[pair.start] = self.rank(text, pair.clone());
                offers.extend(offer(ranks[pair.start], pair.start));
            }
            tokens -= 1;
        }
        tokens
    }
}

#[inline]
fn least<const ROOM: usize>(values: &[f32; ROOM]) -> f32 {
    let lesser = |a: f32, b: f32| if a < b { a } else { b };
    let [a, b, c, d, e, f, g, h] =
        values.as_chunks::<8>().0.iter().fold([f32::MAX; 8], |least, lanes| {
            std::array::from_fn(|lane| lesser(least[lane], lanes[lane]))
        });
    lesser(lesser(lesser(a, e), lesser(c, g)), lesser(lesser(b, f), lesser(d, h)))
}
