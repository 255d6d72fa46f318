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
    pub(crate) text: &'a str,
    pub(crate) outline: Outline,
    pub(crate) index: Index,
    /// The tokens of each segment, and of each group.
    pub(crate) costs: Vec<u32>,
    pub(crate) group_costs: Vec<u32>,
    pub(crate) grain: Grain,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) tokens: usize,
    /// The segments of each of the [`Parts`](crate::Parts), if it was made of them.
    pub(crate) parts: Vec<Range<usize>>,
}

impl<'a> Document<'a> {
    /// Segments a text as `options.coarse` says and counts it with `options.tokenizer`.
    pub fn new(text: &'a str, options: &Options) -> Result<Self, Error> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TextTooLarge);
        }
        Ok(Self::at_grain(text, options.grain(), options.tokenizer))
    }

    pub(crate) fn at_grain(text: &'a str, grain: Grain, tokenizer: Tokenizer) -> Self {
        let outline = segment::outline(text, grain);

        let count = || tokenizer.count_parts(text, &outline.ends());
        let index = || Index::new(text, &outline);
        let (index, costs) = if text.len() < PARALLEL_BYTES {
            (index(), count())
        } else {
            rayon::join(index, count)
        };
        Self::assemble(text, outline, index, costs, grain, tokenizer)
    }

    pub(crate) fn assemble(
        text: &'a str,
        outline: Outline,
        index: Index,
        costs: Vec<u32>,
        grain: Grain,
        tokenizer: Tokenizer,
    ) -> Self {
        let (tokens, group_costs) = (Self::sum(&costs), outline.gather(&costs, |a, b| a + b));
        Self {
            text,
            outline,
            index,
            costs,
            group_costs,
            grain,
            tokenizer,
            tokens,
            parts: Vec::new(),
        }
    }

    fn sum(costs: &[u32]) -> usize {
        costs.iter().map(|&cost| cost as usize).sum()
    }

    /// The segments of one of the [`Parts`](crate::Parts). Its label is the segment before them.
    /// Panics if there is no such part.
    pub fn part(&self, part: usize) -> Range<usize> {
        self.parts[part].clone()
    }

    /// The segments of every part, in order. A single text has no parts.
    pub fn parts(&self) -> &[Range<usize>] {
        &self.parts
    }

    /// The tokens of some segments: exact for a whole part, and otherwise off by a token or two.
    pub fn tokens_of(&self, segments: Range<usize>) -> usize {
        Self::sum(&self.costs[segments])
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

    /// The text of a segment. Panics if there is no such segment.
    pub fn segment_text(&self, segment: usize) -> &'a str {
        &self.text[self.span(segment)]
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.outline.segments
    }

    pub(crate) fn groups(&self) -> &[Group] {
        &self.outline.groups
    }
}
