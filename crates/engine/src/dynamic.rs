//! Dynamic mode's judgement of when a text must pass whole.

use crate::query::{Intent, Scope};
use crate::score::Hits;
use crate::{Document, Format, Kind, Query, Unchanged};

/// A segment is worth keeping while it is at least this likely, per token, as an average one.
pub(crate) const LEAST_WORTH: f32 = 0.1;
/// A smaller saving is not worth the risk of a retrieval.
pub(crate) const LEAST_SAVING: usize = 100;

const SHORT_TEXT_TOKENS: usize = 200;
/// A text of a few lines, such as a directory listing, is read whole at up to this size.
const FEW_SEGMENTS: usize = 16;
const FEW_SEGMENTS_TOKENS: usize = 600;

pub(crate) fn passes_whole(document: &Document, query: &Query) -> Option<Unchanged> {
    let tokens = document.tokens();
    if tokens < SHORT_TEXT_TOKENS
        || (tokens < FEW_SEGMENTS_TOKENS && document.len() <= FEW_SEGMENTS)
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
