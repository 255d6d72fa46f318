//! Recognises the lines in which a program reports a failure.
//!
//! The word "error" alone says little: it is also in the names of files, flags and passing tests.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use super::Hits;
use super::spread::{best_nearby, fading};
use super::table::PARALLEL_ROWS;
use crate::words::Cues;
use crate::{Document, Kind};

/// How surely each spelling reports a failure. Spellings are separated by `|`.
const SPELLINGS: [(f32, &str); 3] = [
    (
        1.0,
        "rror:|rror)|rror[|rror TS|rror CS|ERROR|ERR!|xception:|Exception in|FAIL|Failure:|Failure/|\
         Failures:|Failed:|atal:|atal error|FATAL|Traceback|panic:|panicked|not ok |✗|✘|✖|×|❌|\
         No such file|command not found|ndefined reference|Segmentation fault|Assertion|\
         ermission denied|onnection refused|ut of memory|Killed|CRITICAL|SEVERE",
    ),
    (
        0.6,
        "Error |Error\n|Exception|Failed|failed|failing|Could not|could not|Couldn't|couldn't|Cannot |\
         cannot |Can't |can't |Unable to|unable to|not found|does not exist|timed out|ndefined|\
         nvalid |xpected|nrecognized|not defined|crashed|Abort|abort|*** |non-zero",
    ),
    (0.3, "arning:|WARN|error|nknown |issing|No |not |got:|ctual|iolation"),
];

/// What stands around a count of failures, or an exit status, of zero.
const ALL_CLEAR: &str = " 0 fail| 0 err|rrors: 0|ailures: 0|ailed: 0|ailed=0|exited with 0|o errors|\
                         -Werror|no-error|... ok|PASSED|PASS |PASS:|✓|✔";

/// For each segment, how surely it reports a failure, from 0 to 1.
pub(super) fn scores(document: &Document) -> Vec<f32> {
    static SEARCH: LazyLock<(AhoCorasick, Vec<f32>)> = LazyLock::new(|| {
        let lists = SPELLINGS.into_iter().chain([(-1.0, ALL_CLEAR)]);
        let (spellings, weights): (Vec<_>, _) =
            lists.flat_map(|(weight, list)| list.split('|').map(move |it| (it, weight))).unzip();
        (AhoCorasick::new(spellings).expect("the spellings are few and short"), weights)
    });
    let (search, weights) = &*SEARCH;
    let score = |at: usize| {
        let profile = &document.index.profiles[at];
        if matches!(document.kind(at), Kind::Syntax | Kind::Boilerplate) {
            return 0.0;
        }
        let text = document.segment_text(at);
        let found = search.find_overlapping_iter(&text.as_bytes()[..text.len().min(400)]);
        let (least, most) = found
            .map(|found| weights[found.pattern()])
            .fold((0.0_f32, 0.0_f32), |(least, most), weight| {
                (least.min(weight), most.max(weight))
            });
        let cued = 0.3 * f32::from(profile.cues.contains(Cues::FAILURE));
        most.max(cued) * if least < 0.0 { 0.1 } else { 1.0 }
    };
    match document.len() <= PARALLEL_ROWS {
        true => (0..document.len()).map(score).collect(),
        false => (0..document.len()).into_par_iter().map(score).collect(),
    }
}

/// A log's reports of failure, as a query about one sees them.
#[derive(Debug, Default)]
pub(super) struct Alarms {
    /// [`scores`], less for anything but the test, job or file that the query names.
    pub all: Vec<f32>,
    /// Only for what it names. Empty if it names nothing.
    pub named: Vec<f32>,
}

impl Alarms {
    pub fn new(document: &Document, hits: &Hits) -> Self {
        let mut all = scores(document);
        if hits.subjects == 0 {
            return Self { all, named: Vec::new() };
        }
        let is_named = |at| f32::from(hits.with_heads(document, at) & hits.subjects != 0);
        let mut named: Vec<f32> = (0..document.len()).map(is_named).collect();
        let [before, _] = best_nearby(&named, &fading(&document.costs, 40.0));
        for ((alarm, named), before) in all.iter_mut().zip(&mut named).zip(before) {
            let nearness = named.max(before);
            *named = *alarm * *alarm * nearness * nearness * nearness;
            *alarm *= 0.3 + 0.7 * nearness;
        }
        Self { all, named }
    }
}
