//! What users would do without a compressor: cut out the middle, or search fixed chunks.

use germane::Tokenizer;
use rustc_hash::FxHashMap;

use crate::judge::{fold, words};

const CHUNK_TOKENS: usize = 100;
const GAP: &str = "\n...\n";
const GAP_TOKENS: usize = 2;
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// Cuts the middle out of a text of `tokens` tokens: the start gets 70% of the budget, the end 30%.
pub fn truncate(text: &str, tokens: usize, budget: usize, tokenizer: Tokenizer) -> String {
    let mut bytes = text.len() * budget / tokens.max(1);
    loop {
        let head = &text[..text.floor_char_boundary(bytes * 7 / 10)];
        let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes * 3 / 10))..];
        let output = [head, tail].join(GAP);
        if bytes == 0 || tokenizer.count(&output) <= budget {
            return output;
        }
        bytes = bytes * 97 / 100;
    }
}

struct Chunk<'a> {
    text: &'a str,
    tokens: usize,
    counts: FxHashMap<String, f64>,
}

/// A text in chunks of about 100 tokens, which end at a line's end where one is near.
pub(crate) struct Chunks<'a> {
    chunks: Vec<Chunk<'a>>,
}

impl<'a> Chunks<'a> {
    pub fn new(text: &'a str, tokens: usize, tokenizer: Tokenizer) -> Self {
        let size = (text.len() * CHUNK_TOKENS / tokens.max(1)).max(16);
        let (mut chunks, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let window = &rest[..rest.floor_char_boundary(size * 5 / 4)];
            let boundary =
                |mark: char| window.rfind(mark).map(|at| at + 1).filter(|&at| at > size / 2);
            let text;
            (text, rest) = rest.split_at(boundary('\n').or(boundary(' ')).unwrap_or(window.len()));
            let mut counts = FxHashMap::default();
            words(&fold(text))
                .into_iter()
                .for_each(|word| *counts.entry(word.to_owned()).or_default() += 1.0);
            chunks.push(Chunk { text, tokens: tokenizer.count(text), counts });
        }
        Self { chunks }
    }

    /// The chunks with the best BM25 scores that fit, in their order.
    pub fn search(&self, query: &str, budget: usize) -> String {
        let total = self.chunks.len() as f64;
        let mean = self.chunks.iter().map(|chunk| chunk.tokens).sum::<usize>() as f64 / total;
        let mut scores = vec![0.0; self.chunks.len()];
        let folded = fold(query);
        let mut terms = words(&folded);
        terms.sort_unstable();
        terms.dedup();
        for term in terms {
            let holding =
                self.chunks.iter().filter(|chunk| chunk.counts.contains_key(term)).count() as f64;
            let idf = (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln();
            for (score, chunk) in scores.iter_mut().zip(&self.chunks) {
                let count = chunk.counts.get(term).copied().unwrap_or(0.0);
                *score += idf * count * (K1 + 1.0)
                    / (count + K1 * (1.0 - B + B * chunk.tokens as f64 / mean));
            }
        }
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut left = budget;
        order.retain(|&at| {
            left.checked_sub(self.chunks[at].tokens + GAP_TOKENS).map(|rest| left = rest).is_some()
        });
        order.sort_unstable();
        let runs = order
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| run.iter().map(|&at| self.chunks[at].text).collect());
        runs.collect::<Vec<String>>().join(GAP)
    }
}
