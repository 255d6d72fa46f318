//! The words of each segment, and what they say about it before any query is known.

use rustc_hash::FxHashMap;

use super::readable::readable;
use super::vocabulary::Vocabulary;
use super::{Cues, for_each_word};
use crate::math::ln;
use crate::segment::Outline;

/// One occurrence of a word: its id, and in the top bit whether it had a capital.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Occurrence(u32);

impl Occurrence {
    pub fn id(self) -> usize {
        (self.0 & (u32::MAX >> 1)) as usize
    }

    pub fn capitalised(self) -> bool {
        self.0 >> 31 == 1
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Profile {
    /// The cues of all its words.
    pub cues: Cues,
    pub words: u16,
    /// Words that are neither stop words nor fillers nor keywords.
    pub content: u16,
    pub numbers: u16,
    pub capitals: u16,
    pub fillers: u16,
    /// The first content word: a row's label, a field's key or a definition's name.
    pub lead: u32,
    /// The sum of the content words' inverse frequencies.
    pub information: f32,
    /// Shared by segments that differ only in their numbers.
    pub wording: u32,
    /// Shared by segments that differ only in their numbers and rare words.
    pub template: u32,
    /// How many earlier segments have the same wording.
    pub repeat: u32,
}

#[derive(Debug)]
pub(crate) struct Index {
    pub vocabulary: Vocabulary,
    pub profiles: Vec<Profile>,
    /// Each word's inverse segment frequency, from 0 to 1.
    pub rarity: Vec<f32>,
    /// How many segments have each wording, and each template.
    pub wordings: Vec<u32>,
    pub templates: Vec<u32>,
    occurrences: Vec<Occurrence>,
    starts: Vec<u32>,
}

impl Index {
    pub fn new(text: &str, outline: &Outline) -> Self {
        let mut vocabulary = Vocabulary::for_text(text.len());
        let mut occurrences = Vec::with_capacity(text.len() / 5);
        let mut starts = Vec::with_capacity(outline.segments.len() + 1);
        let mut buffer = String::new();
        starts.push(0);
        for (at, segment) in outline.segments.iter().enumerate() {
            let words = readable(&text[outline.span(at)], segment, &mut buffer);
            for_each_word(words, |word| {
                let capital = words.as_bytes()[word.start].is_ascii_uppercase();
                let id = vocabulary.intern(words, word);
                let entry = &mut vocabulary.words[id as usize];
                entry.segments += u32::from(entry.last_segment != at as u32);
                entry.last_segment = at as u32;
                occurrences.push(Occurrence(id | u32::from(capital) << 31));
            });
            starts.push(occurrences.len() as u32);
        }
        let total = outline.segments.len();
        let rarity = vocabulary.words.iter().map(|word| rarity(word.segments, total)).collect();
        let (profiles, wordings, templates) = Default::default();
        let mut index =
            Self { vocabulary, profiles, rarity, wordings, templates, occurrences, starts };
        index.profile(total);
        index
    }

    pub fn words(&self, segment: usize) -> &[Occurrence] {
        &self.occurrences[self.starts[segment] as usize..self.starts[segment + 1] as usize]
    }

    /// The segments that hold a word of the text, the last first.
    pub fn segments_with(&self, word: usize) -> impl Iterator<Item = usize> {
        let holds = move |&segment: &usize| self.words(segment).iter().any(|it| it.id() == word);
        let known = &self.vocabulary.words[word];
        (0..=known.last_segment as usize).rev().filter(holds).take(known.segments as usize)
    }

    /// The inverse frequency of something that `segments` segments hold, from 0 to 1.
    pub fn rarity_of(&self, segments: u32) -> f32 {
        rarity(segments, self.profiles.len())
    }

    fn profile(&mut self, segments: usize) {
        let common = (segments / 200).max(4) as u32;
        let (mut wordings, mut templates) = (Tally::new(segments), Tally::new(segments));
        let mix = |hash: u64, id: usize| {
            (hash.rotate_left(23) ^ id as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let profiles = (0..segments).map(|segment| {
            let words = self.words(segment);
            let words = &words[..words.len().min(usize::from(u16::MAX))];
            let mut profile = Profile { words: words.len() as u16, ..Profile::default() };
            let (mut wording, mut template) = (1, 1);
            for occurrence in words.iter().rev() {
                let (id, word) = (occurrence.id(), &self.vocabulary.words[occurrence.id()]);
                let (content, number) = (word.cues.is_content(), word.cues.contains(Cues::DIGIT));
                profile.cues |= word.cues;
                profile.content += u16::from(content);
                profile.numbers += u16::from(number);
                profile.capitals += u16::from(content & occurrence.capitalised());
                profile.fillers += u16::from(word.cues.contains(Cues::FILLER));
                profile.information += self.rarity[id] * f32::from(content);
                profile.lead = if content { id as u32 } else { profile.lead };
                wording = if number { wording } else { mix(wording, id) };
                template =
                    if number | (word.segments < common) { template } else { mix(template, id) };
            }
            (profile.wording, profile.repeat) = wordings.add(wording);
            (profile.template, _) = templates.add(template);
            profile
        });
        self.profiles = profiles.collect();
        (self.wordings, self.templates) = (wordings.counts, templates.counts);
    }
}

fn rarity(holding: u32, total: usize) -> f32 {
    let (holding, total) = (holding.max(1) as f32, total as f32 + 1.0);
    (ln(total / holding.min(total - 0.5)) / ln(total + 1.0)).max(0.0)
}

/// Numbers distinct hashes and counts each.
struct Tally {
    ids: FxHashMap<u64, u32>,
    counts: Vec<u32>,
}

impl Tally {
    fn new(expected: usize) -> Self {
        let ids = FxHashMap::with_capacity_and_hasher(expected.min(4096), Default::default());
        Self { ids, counts: Vec::new() }
    }

    /// Returns the hash's number and how often it was added before.
    fn add(&mut self, hash: u64) -> (u32, u32) {
        let id = *self.ids.entry(hash).or_insert_with(|| {
            self.counts.push(0);
            self.counts.len() as u32 - 1
        });
        self.counts[id as usize] += 1;
        (id, self.counts[id as usize] - 1)
    }
}
