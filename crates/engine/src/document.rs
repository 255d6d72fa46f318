use std::ops::Range;

use crate::segment::{self, Format, Grain, Group, Kind, Outline, Segment};
use crate::words::Index;
use crate::{Error, MAX_TEXT_BYTES, Options, PARALLEL_BYTES, Tokenizer};

/// A text cut into segments, with their structure, token counts and words.
///
/// Segments tile the text: each byte belongs to exactly one. Nothing here depends on a query, so
/// one document can serve many.
#[derive(Debug)]
pub struct Document<'a> {
    text: &'a str,
    pub(crate) outline: Outline,
    pub(crate) index: Index,
    pub(crate) costs: Vec<u32>,
    pub(crate) grain: Grain,
    pub(crate) tokenizer: Tokenizer,
    tokens: usize,
}

impl<'a> Document<'a> {
    /// Segments a text as `options.coarse` says and counts it with `options.tokenizer`.
    pub fn new(text: &'a str, options: &Options) -> Result<Self, Error> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TextTooLarge);
        }
        let grain = if options.coarse { Grain::Coarse } else { Grain::Fine };
        Ok(Self::at_grain(text, grain, options.tokenizer))
    }

    pub(crate) fn at_grain(text: &'a str, grain: Grain, tokenizer: Tokenizer) -> Self {
        let outline = segment::outline(text, grain);
        let ends: Vec<u32> = outline.segments.iter().map(|segment| segment.end).collect();
        let count = || tokenizer.count_parts(text, &ends);
        let index = || Index::new(text, &outline);
        let (index, costs) = if text.len() < PARALLEL_BYTES {
            (index(), count())
        } else {
            rayon::join(index, count)
        };
        let tokens = costs.iter().map(|&cost| cost as usize).sum();
        Self { text, outline, index, costs, grain, tokenizer, tokens }
    }

    /// The whole text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The exact token count of the whole text.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// The format that most of the text is in.
    pub fn format(&self) -> Format {
        self.outline.format()
    }

    /// The number of segments.
    pub fn len(&self) -> usize {
        self.outline.segments.len()
    }

    /// Whether the text is empty.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The byte range of a segment. Panics if there is no such segment.
    pub fn span(&self, segment: usize) -> Range<usize> {
        self.outline.span(segment)
    }

    /// What a segment is. Panics if there is no such segment.
    pub fn kind(&self, segment: usize) -> Kind {
        self.outline.segments[segment].kind
    }

    /// The segment that holds the byte at `offset`.
    pub fn segment_at(&self, offset: usize) -> usize {
        self.segments().partition_point(|segment| segment.end as usize <= offset)
    }

    pub(crate) fn segment_text(&self, segment: usize) -> &'a str {
        &self.text[self.span(segment)]
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.outline.segments
    }

    pub(crate) fn groups(&self) -> &[Group] {
        &self.outline.groups
    }
}
