//! Finds texts that a later one mostly repeats, as a file read before and after an edit.

use germane::Document;
use rustc_hash::FxHashMap;

use super::inventory::Slot;

/// A text is a repeat when this share of its bytes stands again later.
const REPEATED_SHARE: f64 = 0.7;

/// The texts that are repeats.
pub(super) struct Repeats {
    /// For each slot, whether it is one.
    pub of_slots: Vec<bool>,
    /// Their repeated segments, each with its latest copy.
    copies: Vec<(usize, usize)>,
}

impl Repeats {
    /// Moves the chances of repeated segments to their latest copy.
    pub fn defer_to_latest(&self, chances: &mut [f32]) {
        for &(segment, copy) in &self.copies {
            chances[copy] = chances[copy].max(std::mem::take(&mut chances[segment]));
        }
    }
}

pub(super) fn find(document: &Document, slots: &[Slot]) -> Repeats {
    let mut latest = FxHashMap::with_capacity_and_hasher(document.len(), Default::default());
    let mut repeats = Repeats { of_slots: vec![true; slots.len()], copies: Vec::new() };
    let content = |segment| without_line_number(document.segment_text(segment));
    for (at, slot) in slots.iter().enumerate().rev() {
        let Some(segments) = slot.part.map(|part| document.part(part)) else { continue };
        let (mut bytes, mut repeated, mut copies) = (0, 0, Vec::new());
        for segment in segments.clone() {
            let text = content(segment);
            let copy = *latest.entry(text).or_insert(segment);
            bytes += text.len();
            if copy >= segments.end {
                repeated += text.len();
                copies.push((segment, copy));
            }
        }
        repeats.of_slots[at] =
            slot.stub_tokens.is_some() && repeated as f64 > bytes as f64 * REPEATED_SHARE;
        if repeats.of_slots[at] {
            repeats.copies.extend(copies);
        }
    }
    repeats
}

/// An edit shifts the numbers that a file viewer puts before each line.
fn without_line_number(line: &str) -> &str {
    let rest = line.trim_ascii_start().trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['\t', '→']).unwrap_or(line)
}
