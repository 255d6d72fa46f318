//! Which query terms and phrases each segment holds, as one bit each.

use super::matching::{Match, matches};
use crate::math::ln;
use crate::query::Phrase;
use crate::words::Index;
use crate::{Document, Kind, Query};

/// The low half has a bit for each of the most telling terms, the high half for each phrase.
pub(super) type Mask = u128;

const MOST_SUBJECT_HOLDERS: u32 = 24;
const TERM_BITS: usize = 64;
pub(super) const TERMS: Mask = u64::MAX as Mask;

/// What one word of the text stands for.
#[derive(Debug, Clone, Copy, Default)]
struct Meaning {
    exact: u64,
    loose: u64,
    /// The terms that the whole word matches.
    whole: u64,
    /// The places in phrases that it can fill.
    slots: u128,
    /// Its inverse frequency, if it is a content word that matches exactly.
    information: f32,
}

/// What each bit of a mask is worth.
#[derive(Debug)]
pub(super) struct Weights {
    pub bits: [f32; 128],
    pub total: f32,
}

impl Weights {
    fn new(weight: impl Fn(usize) -> f32) -> Self {
        let bits: [f32; 128] = std::array::from_fn(weight);
        Self { total: bits.iter().sum::<f32>().max(1e-6), bits }
    }

    /// The same terms, weighted down by how many stretches of the text have them. A word that fills
    /// one stretch marks a topic, though it is not rare.
    pub fn by_locality(&self, masks: &[Mask], middles: &[u32], stretch: u32) -> Self {
        let (mut holding, mut stretches, mut rest) = ([0.0_f32; 128], 0.0, masks);
        for run in middles.chunk_by(|a, b| a / stretch == b / stretch) {
            let inside;
            (inside, rest) = rest.split_at(run.len());
            bits(inside.iter().fold(0, |all, mask| all | mask)).for_each(|bit| holding[bit] += 1.0);
            stretches += 1.0;
        }
        Self::new(|bit| self.bits[bit] * (0.1 + ln((stretches + 1.0) / (holding[bit] + 0.5))))
    }

    /// The share of the total weight that the mask holds.
    pub fn share(&self, mask: Mask) -> f32 {
        bits(mask).map(|bit| self.bits[bit]).sum::<f32>() / self.total
    }
}

pub(super) fn bits(mask: Mask) -> impl Iterator<Item = usize> {
    let (mut low, mut high) = (mask as u64, (mask >> 64) as u64);
    std::iter::from_fn(move || {
        let (half, base) = if low != 0 { (&mut low, 0) } else { (&mut high, 64) };
        let bit = (*half != 0).then(|| base + half.trailing_zeros() as usize)?;
        *half &= *half - 1;
        Some(bit & 127)
    })
}

#[derive(Debug)]
pub(crate) struct Hits {
    pub(super) exact: Vec<Mask>,
    /// For each group, what its heads and those of the groups around it hold.
    pub(super) of_heads: Vec<Mask>,
    /// Includes the exact terms.
    pub(super) loose: Vec<u64>,
    /// The inverse frequencies of a segment's words that the query has, added up.
    pub(super) matched: Vec<f32>,
    pub(super) weights: Weights,
    pub(super) entities: Weights,
    pub(super) title: Weights,
    /// The share of the query's weight that the text has at all.
    pub(super) found: f32,
    /// Whether a name, number or identifier of the query singles out a few segments.
    pub pinpoints: bool,
    /// The names, numbers and identifiers of the query that only some segments have.
    pub(super) subjects: Mask,
    pub(super) names_a_column: bool,
    /// Whether the query goes on below its title.
    pub(super) has_body: bool,
    meanings: Vec<Meaning>,
    meaning_of: Vec<u32>,
    terms: Vec<usize>,
}

impl Hits {
    pub fn new(document: &Document, query: &Query) -> Self {
        let index = &document.index;
        let matches = matches(index, query);
        let mut holding = vec![[0_u32; 2]; query.terms.len()];
        for found in &matches {
            holding[found.term as usize][usize::from(found.loose)] +=
                index.vocabulary.words[found.word as usize].segments;
        }
        let priors = &query.priors;
        let weight = |term: usize| match holding[term] {
            [0, 0] => 0.0,
            [0, loose] => priors[term] * index.rarity_of(loose) * 0.6,
            [exact, _] => priors[term] * index.rarity_of(exact),
        };
        let rank = |term: usize| weight(term) * if query.terms[term].in_title { 2.0 } else { 1.0 };
        let mut terms: Vec<usize> =
            (0..query.terms.len()).filter(|&term| weight(term) > 0.0).collect();
        let found = terms.iter().map(|&term| priors[term]).sum::<f32>()
            / priors.iter().sum::<f32>().max(1e-6);
        terms.sort_by(|&a, &b| rank(b).total_cmp(&rank(a)));
        terms.truncate(TERM_BITS);

        let phrases = query
            .phrases
            .iter()
            .filter(|phrase| phrase.terms.iter().flatten().all(|&term| holding[term] != [0, 0]));
        let phrases = Phrases::new(phrases, query.terms.len());
        let (meanings, meaning_of) = meanings(&matches, &terms, &phrases, index);
        let none = || Weights::new(|_| 0.0);
        let mut hits = Self {
            exact: Vec::with_capacity(document.len()),
            of_heads: Vec::with_capacity(document.groups().len()),
            loose: Vec::with_capacity(document.len()),
            matched: Vec::with_capacity(document.len()),
            weights: none(),
            entities: none(),
            title: none(),
            found,
            pinpoints: false,
            subjects: 0,
            names_a_column: false,
            has_body: query.terms.iter().any(|term| term.weight > 0.0 && !term.in_title),
            meanings,
            meaning_of,
            terms,
        };
        let phrase_holding = hits.scan(document, &phrases);
        for group in document.groups() {
            let outer = hits.of_heads.get(group.parent as usize).copied().unwrap_or(0);
            let heads = document.outline.heads(group);
            hits.of_heads.push(heads.fold(outer, |mask, head| mask | hits.exact[head]));
        }

        let term = |bit: usize| hits.terms.get(bit).map(|&term| (term, &query.terms[term]));
        let phrase = |bit: usize| {
            phrases
                .list
                .get(bit.checked_sub(TERM_BITS)?)
                .filter(|_| phrase_holding[bit - TERM_BITS] > 0)
        };
        let weights = Weights::new(|bit| match (term(bit), phrase(bit)) {
            (Some((id, _)), _) => weight(id),
            (_, Some(phrase)) => {
                index.rarity_of(phrase_holding[bit - TERM_BITS])
                    * if phrase.unit { 0.9 } else { 0.25 }
            }
            _ => 0.0,
        });
        let is_entity = |bit| {
            term(bit).is_some_and(|(_, term)| term.entity)
                || phrase(bit).is_some_and(|phrase| phrase.unit)
        };
        let holders = |bit: usize| {
            term(bit).map_or_else(|| phrase_holding[bit - TERM_BITS], |(id, _)| holding[id][0])
        };
        // A column's name is rare too, but speaks of every row.
        let headers = (0..document.len()).filter(|&at| document.kind(at) == Kind::Header);
        let columns = headers.fold(0, |mask, header| mask | hits.exact[header]);
        hits.names_a_column = weights.share(columns) > 0.1;
        let names_within = |most: u32| {
            let is_name = |&bit: &usize| is_entity(bit) && (1..=most).contains(&holders(bit));
            bits(!columns).filter(is_name).fold(0, |mask: Mask, bit| mask | 1 << bit)
        };
        (hits.pinpoints, hits.subjects) =
            (names_within(3) != 0, names_within(MOST_SUBJECT_HOLDERS));
        hits.entities = Weights::new(|bit| weights.bits[bit] * f32::from(is_entity(bit)));
        hits.title = Weights::new(|bit| {
            term(bit).filter(|(_, term)| term.in_title).map_or(0.0, |(id, _)| priors[id])
        });
        hits.weights = weights;
        hits
    }

    /// Fills the masks, and returns how many segments hold each phrase.
    fn scan(&mut self, document: &Document, phrases: &Phrases) -> [u32; 64] {
        let index = &document.index;
        let mut holding = [0; 64];
        for segment in 0..document.len() {
            let (mut exact, mut loose, mut matched) = (0, 0, 0.0);
            let (mut active, mut reached) = (0, 0);
            for word in index.words(segment) {
                let meaning = &self.meanings[self.meaning_of[word.id()] as usize];
                exact |= meaning.exact;
                loose |= meaning.loose;
                matched += meaning.information;
                active = (active << 1 | phrases.firsts) & meaning.slots;
                reached |= active;
            }
            let mut mask = Mask::from(exact);
            for slot in bits(reached & phrases.lasts) {
                let phrase = (phrases.lasts & ((1 << slot) - 1)).count_ones() as usize;
                holding[phrase] += 1;
                mask |= 1 << (TERM_BITS + phrase);
            }
            self.exact.push(mask);
            self.loose.push(loose | exact);
            self.matched.push(matched);
        }
        holding
    }

    /// What a segment holds, together with the heads that it stands under.
    pub(super) fn with_heads(&self, document: &Document, segment: usize) -> Mask {
        self.exact[segment] | self.of_heads[document.segments()[segment].group as usize]
    }

    /// The terms that a word of the text stands for.
    pub(super) fn of_word(&self, word: usize) -> Mask {
        self.meanings[self.meaning_of[word] as usize].exact.into()
    }

    /// How surely the query means this very word: by spelling all of it, best as a name.
    pub(super) fn naming(&self, word: usize) -> f32 {
        let whole = bits(self.meanings[self.meaning_of[word] as usize].whole.into());
        whole
            .map(|bit| 0.25 * self.weights.bits[bit] + 0.35 * self.entities.bits[bit])
            .fold(0.0, f32::max)
    }

    /// The query's words that a segment holds, the most telling first.
    pub fn words<'a>(&self, query: &'a Query, segment: usize) -> impl Iterator<Item = &'a str> {
        let terms = bits(self.loose[segment].into()).map(|bit| &query.terms[self.terms[bit]]);
        terms.filter(|term| term.weight > 0.3).map(|term| term.word.as_str())
    }
}

/// Phrases laid end to end in 128 slots, so that one shift and one mask per word follow them all.
struct Phrases<'a> {
    list: Vec<&'a Phrase>,
    slots_of_term: Vec<u128>,
    wildcards: u128,
    firsts: u128,
    lasts: u128,
}

impl<'a> Phrases<'a> {
    fn new(candidates: impl Iterator<Item = &'a Phrase>, terms: usize) -> Self {
        let mut phrases = Self {
            list: Vec::new(),
            slots_of_term: vec![0; terms],
            wildcards: 0,
            firsts: 0,
            lasts: 0,
        };
        let mut slot = 0;
        for phrase in candidates.take(64) {
            if slot + phrase.terms.len() > 128 {
                continue;
            }
            phrases.firsts |= 1 << slot;
            for term in &phrase.terms {
                *term.map_or(&mut phrases.wildcards, |term| &mut phrases.slots_of_term[term]) |=
                    1 << slot;
                slot += 1;
            }
            phrases.lasts |= 1 << (slot - 1);
            phrases.list.push(phrase);
        }
        phrases
    }
}

/// The meanings of the matched words after one for all others, and each word's place among them.
fn meanings(
    matches: &[Match],
    terms: &[usize],
    phrases: &Phrases,
    index: &Index,
) -> (Vec<Meaning>, Vec<u32>) {
    let mut bit_of_term = vec![0_u64; phrases.slots_of_term.len()];
    terms.iter().enumerate().for_each(|(bit, &term)| bit_of_term[term] = 1 << bit);
    let unmatched = Meaning { slots: phrases.wildcards, ..Meaning::default() };
    let (mut meanings, mut meaning_of) = (vec![unmatched], vec![0; index.rarity.len()]);
    for found in matches {
        let place = &mut meaning_of[found.word as usize];
        if *place == 0 {
            *place = meanings.len() as u32;
            meanings.push(unmatched);
        }
        let (meaning, term) = (&mut meanings[*place as usize], found.term as usize);
        if found.loose {
            meaning.loose |= bit_of_term[term];
        } else {
            meaning.exact |= bit_of_term[term];
            meaning.whole |= if found.partial { 0 } else { bit_of_term[term] };
            meaning.slots |= phrases.slots_of_term[term];
            let counts =
                meaning.exact != 0 && index.vocabulary.words[found.word as usize].cues.is_content();
            meaning.information = index.rarity[found.word as usize] * f32::from(counts);
        }
    }
    (meanings, meaning_of)
}
