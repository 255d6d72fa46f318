//! Several texts that share one budget, such as the messages of a conversation.

use std::ops::Range;

use rayon::prelude::*;

use crate::segment::{self, Outline};
use crate::words::Index;
use crate::{Document, Error, MAX_TEXT_BYTES, Options, PARALLEL_BYTES};

/// Only this much of a label is read.
const LABEL_BYTES: usize = 300;

/// Texts to be scored together. Each is segmented, counted and rendered as if it stood alone.
#[derive(Debug, Default)]
pub struct Parts {
    joined: String,
    /// Where each part's text lies. Its label fills the space before it.
    texts: Vec<Range<usize>>,
}

impl Parts {
    /// Makes room for this many bytes.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { joined: String::with_capacity(bytes), texts: Vec::new() }
    }

    /// Adds a text and returns its number. The `label`, such as the call that gave the text, counts
    /// towards its relevance but is never part of a result.
    pub fn push(&mut self, label: &str, text: &str) -> usize {
        self.joined.extend(["\n", &label[..label.floor_char_boundary(LABEL_BYTES)], "\n"]);
        let start = self.joined.len();
        self.joined.push_str(text);
        self.texts.push(start..self.joined.len());
        self.texts.len() - 1
    }

    /// All the parts as one document, in which [`Document::part`] finds each.
    pub fn document(&self, options: &Options) -> Result<Document<'_>, Error> {
        if self.joined.len() > MAX_TEXT_BYTES {
            return Err(Error::TextTooLarge);
        }
        let (grain, tokenizer) = (options.grain(), options.tokenizer);
        let text = |span: &Range<usize>| &self.joined[span.clone()];
        let parallel = self.joined.len() >= PARALLEL_BYTES;
        let outlines = each(&self.texts, parallel, |span| segment::outline(text(span), grain));

        let mut outline = Outline::rooted();
        let mut label_start = 0;
        let append = |(part, span): (&Outline, &Range<usize>)| {
            let label = &self.joined[std::mem::replace(&mut label_start, span.end)..span.start];
            outline.append(part, span.start, !label.trim_ascii().is_empty())
        };
        let parts = outlines.iter().zip(&self.texts).map(append).collect();

        let index = || Index::new(&self.joined, &outline);
        let count = || {
            let parts: Vec<_> = self.texts.iter().zip(&outlines).collect();
            let costs = each(&parts, parallel, |(span, part)| {
                tokenizer.count_parts(text(span), &part.ends())
            });
            costs.into_iter().flat_map(|costs| [0].into_iter().chain(costs)).collect()
        };
        let (index, costs): (_, Vec<u32>) =
            if parallel { rayon::join(index, count) } else { (index(), count()) };
        Ok(Document {
            parts,
            ..Document::assemble(&self.joined, outline, index, costs, grain, tokenizer)
        })
    }
}

fn each<T: Sync, R: Send>(items: &[T], parallel: bool, job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if parallel { items.par_iter().map(&job).collect() } else { items.iter().map(job).collect() }
}
