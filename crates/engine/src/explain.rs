//! Why each part of a result stayed.

use std::ops::Range;

use crate::compress::run;
use crate::score::Hits;
use crate::{Compressed, Document, Error, Kind, Options, Query, Ranker, Reason, Scorer, Selector};

/// One kept segment.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Kept {
    /// Its byte range in the input.
    pub span: Range<usize>,
    /// What it is.
    pub kind: Kind,
    /// Why it stayed.
    pub reason: Reason,
    /// The ranker's estimate that it is the evidence, from 0 to 1.
    pub chance: f32,
    /// The query's words that it holds, the most telling first.
    pub words: Vec<String>,
}

/// [`compress`](crate::compress()), with an account of each kept segment unless the text came back whole.
pub fn explain(
    text: &str,
    query: &str,
    options: &Options,
) -> Result<(Compressed, Vec<Kept>), Error> {
    explain_with(&Document::new(text, options)?, &Query::new(query)?, Ranker::built_in(), options)
}

/// [`explain`] for a document and a query that are already read, with any scorer.
pub fn explain_with(
    document: &Document,
    query: &Query,
    scorer: &dyn Scorer,
    options: &Options,
) -> Result<(Compressed, Vec<Kept>), Error> {
    let mut account = Vec::new();
    let mut observe = |document: &Document, chances: &[f32], selector: &Selector| {
        let hits = Hits::new(document, query);
        let kept = selector.kept().iter().enumerate().filter_map(|(at, reason)| {
            let reason = (*reason)?;
            let words = hits.words(query, at).map(str::to_owned).collect();
            Some(Kept {
                span: document.span(at),
                kind: document.kind(at),
                reason,
                chance: chances[at],
                words,
            })
        });
        account = kept.collect();
    };
    let result = run(document, query, scorer, options, &mut observe)?;
    account.retain(|_| result.unchanged.is_none());
    Ok((result, account))
}
