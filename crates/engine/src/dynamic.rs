//! Dynamic mode's judgement of when a text must pass whole.

use crate::query::{Intent, Scope};
use crate::score::Hits;
use crate::{Document, Format, Kind, Query, Reason, Unchanged};

/// A segment is worth keeping while it is at least this likely, per token, as an average one.
pub(crate) const LEAST_WORTH: f32 = 0.2;
/// A smaller saving is not worth the markers.
const LEAST_SAVING: f32 = 100.0;
/// The least that it costs to fetch back what was cut, in tokens.
const RETRIEVAL_TOKENS: f32 = 600.0;

const SHORT_TEXT_TOKENS: usize = 200;
/// A text of a few sentences, or a listing such as that of `git status`, is read whole at up to this
/// size.
const LISTING_TOKENS: usize = 600;
const FEW_SEGMENTS: usize = 16;

pub(crate) fn passes_whole(document: &Document, query: &Query) -> Option<Unchanged> {
    let tokens = document.tokens();
    let is_listing = || is_mostly_records(document) && !Hits::new(document, query).pinpoints;
    if tokens < SHORT_TEXT_TOKENS
        || (tokens < LISTING_TOKENS && (document.len() <= FEW_SEGMENTS || is_listing()))
    {
        return Some(Unchanged::NotWorthCutting);
    }
    let needs_all = match query.scope {
        Scope::Part => false,
        Scope::Whole => true,
        Scope::Records => is_mostly_records(document) && !names_one_record(document, query),
    };
    needs_all.then_some(Unchanged::RequestNeedsAll)
}

/// Whether a cut saves more than the retrievals that it risks. In a short listing where every line
/// is as likely as the next, it does not.
pub(crate) fn pays(saving: usize, chances: &[f32], kept: &[Option<Reason>]) -> bool {
    let cut = chances.iter().zip(kept).filter(|(_, kept)| kept.is_none());
    let risk: f32 = cut.map(|(chance, _)| chance).sum();
    saving as f32 >= LEAST_SAVING + risk * RETRIEVAL_TOKENS
}

fn is_mostly_records(document: &Document) -> bool {
    let records = document.segments().iter().zip(&document.costs).filter(|(segment, _)| {
        matches!(segment.kind, Kind::Row | Kind::Field | Kind::Line)
            || segment.format == Format::Json
    });
    records.map(|(_, &cost)| cost as usize).sum::<usize>() * 5 >= document.tokens() * 2
}

/// "How many seats has flight XY12?" looks a number up; it does not count anything.
fn names_one_record(document: &Document, query: &Query) -> bool {
    !query.intent.contains(Intent::FILTER) && Hits::new(document, query).pinpoints
}
