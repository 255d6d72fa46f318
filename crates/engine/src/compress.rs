//! The four stages in a row, under a target.

use std::ops::Range;

use serde::Serialize;

use crate::dynamic::{self, LEAST_WORTH};
use crate::segment::Grain;
use crate::{
    DEFAULT_MAX_RATIO, DEFAULT_MIN_RATIO, Document, Error, Format, Options, Query, Ranker,
    Rendered, Scorer, Selector, Target, render,
};

/// Below this size, a ratio that nothing can meet leaves the text whole instead of failing.
const TINY_TEXT_TOKENS: usize = 100;

/// Why a text came back whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unchanged {
    /// It already meets the ratio or the budget.
    WithinTarget,
    /// It is so short or dense that cutting would not pay.
    NotWorthCutting,
    /// The request needs all of it, as a sum, a complete list or a translation does.
    RequestNeedsAll,
}

impl Unchanged {
    /// The name that results report, such as `within_target`.
    pub fn name(self) -> &'static str {
        match self {
            Self::WithinTarget => "within_target",
            Self::NotWorthCutting => "not_worth_cutting",
            Self::RequestNeedsAll => "request_needs_all",
        }
    }
}

impl std::fmt::Display for Unchanged {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::WithinTarget => "it already meets the target",
            Self::NotWorthCutting => "it is too short or dense for cutting to pay",
            Self::RequestNeedsAll => "the request needs all of it",
        })
    }
}

/// The result of compressing a text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compressed {
    /// The kept spans, with a marker in each gap.
    pub text: String,
    /// The tokens of the input.
    pub original_tokens: usize,
    /// The tokens of [`text`](Self::text), markers included. Never more than the input's.
    pub compressed_tokens: usize,
    /// The format that most of the input is in.
    pub format: Format,
    /// The kept byte ranges of the input: ordered, apart, and on character boundaries.
    pub spans: Vec<Range<usize>>,
    /// Set if the text came back whole.
    pub unchanged: Option<Unchanged>,
}

impl Compressed {
    /// How many times smaller the result is.
    pub fn ratio(&self) -> f64 {
        self.original_tokens.max(1) as f64 / self.compressed_tokens.max(1) as f64
    }

    fn whole(document: &Document, why: Unchanged) -> Self {
        let text = document.text();
        let spans = (!text.is_empty()).then_some(0..text.len()).into_iter().collect();
        let whole =
            Self::cut(document, Rendered { text: text.to_owned(), spans }, document.tokens());
        Self { unchanged: Some(why), ..whole }
    }

    fn cut(
        document: &Document,
        Rendered { text, spans }: Rendered,
        compressed_tokens: usize,
    ) -> Self {
        let (original_tokens, format) = (document.tokens(), document.format());
        Self { text, original_tokens, compressed_tokens, format, spans, unchanged: None }
    }
}

/// Cuts a text down to what a query needs. With an empty query, keeps what stands out.
///
/// The same arguments give the same bytes on any machine and any number of threads.
pub fn compress(text: &str, query: &str, options: &Options) -> Result<Compressed, Error> {
    options.target.check()?;
    let query = Query::new(query)?;
    compress_with(&Document::new(text, options)?, &query, Ranker::built_in(), options)
}

/// [`compress`] for a document and a query that are already read, with any scorer.
pub fn compress_with(
    document: &Document,
    query: &Query,
    scorer: &dyn Scorer,
    options: &Options,
) -> Result<Compressed, Error> {
    run(document, query, scorer, options, &mut |_, _, _| {})
}

/// Is shown the document, the chances and the choices behind a result that was cut.
pub(crate) type Observer<'a> = dyn FnMut(&Document, &[f32], &Selector) + 'a;

pub(crate) fn run(
    document: &Document,
    query: &Query,
    scorer: &dyn Scorer,
    options: &Options,
    observer: &mut Observer,
) -> Result<Compressed, Error> {
    options.target.check()?;
    let tokens = document.tokens();
    let share = |ratio: f64| (tokens as f64 / ratio) as usize;
    let yielding = matches!(options.target, Target::Dynamic { min_ratio: None | Some(1.0), .. });
    let (least, budget) = match options.target {
        Target::Budget(budget) => (budget, budget),
        Target::Ratio(ratio) => (share(ratio), share(ratio)),
        Target::Dynamic { min_ratio, max_ratio } => {
            let min = min_ratio.unwrap_or(DEFAULT_MIN_RATIO.min(max_ratio.unwrap_or(f64::MAX)));
            (share(max_ratio.unwrap_or(DEFAULT_MAX_RATIO.max(min))), share(min))
        }
    };
    if least >= tokens {
        return Ok(Compressed::whole(document, Unchanged::WithinTarget));
    }
    let dynamic = matches!(options.target, Target::Dynamic { .. });
    let wants_whole = dynamic.then(|| dynamic::passes_whole(document, query)).flatten();
    if let Some(why) = wants_whole.filter(|_| yielding) {
        return Ok(Compressed::whole(document, why));
    }
    let least = if wants_whole.is_some() { budget } else { least };
    let budget = budget.min(tokens - 1);

    let mut attempt = |document: &Document| {
        let chances = scorer.score(document, query);
        let mut selector = Selector::new(document, &chances, options.markers);
        let least_worth = if dynamic { LEAST_WORTH / tokens as f32 } else { 0.0 };
        // Estimates run a little high or low, and dynamic mode must not pass its highest ratio.
        selector.buy(budget, least + least / 32 + 4, least_worth);
        let (rendered, count) = fit(document, &mut selector, budget, options.markers)?;
        if yielding && !dynamic::pays(tokens - count, &chances, selector.kept()) {
            return None;
        }
        observer(document, &chances, &selector);
        Some(Compressed::cut(document, rendered, count))
    };
    let finer = [Grain::Fine, Grain::Words]
        .into_iter()
        .filter(|&grain| grain > document.grain && !yielding);
    let result = attempt(document).or_else(|| {
        finer.into_iter().find_map(|grain| {
            attempt(&Document::at_grain(document.text(), grain, document.tokenizer))
        })
    });
    match result {
        Some(result) => Ok(result),
        None if !yielding
            && (tokens >= TINY_TEXT_TOKENS || matches!(options.target, Target::Budget(_))) =>
        {
            Err(Error::BudgetTooSmall { budget })
        }
        None => Ok(Compressed::whole(document, Unchanged::NotWorthCutting)),
    }
}

/// Renders a selection and gives purchases back until its exact count is within `budget`.
///
/// Returns the text with that count, or `None` if nothing is left.
pub fn fit(
    document: &Document,
    selector: &mut Selector,
    budget: usize,
    markers: bool,
) -> Option<(Rendered, usize)> {
    while !selector.is_empty() {
        let rendered = render(document, selector.kept(), markers);
        let count = document.tokenizer.count(&rendered.text);
        if count <= budget {
            return Some((rendered, count));
        }
        selector.refund(count - budget);
    }
    None
}
