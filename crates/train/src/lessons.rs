//! Turns suites into labelled features, and trains both passes on them.

use anyhow::Result;
use fastrand::Rng;
use germane::training::{Evidence, Features};
use germane::{Document, Options, Ranker};
use germane_eval::{Example, Suite};
use rayon::prelude::*;

use crate::descent;
use crate::exercises::{self, Exercise};

/// A document with its queries and their evidence.
pub struct Source<'a> {
    suite: usize,
    index: usize,
    document: Document<'a>,
    exercises: Vec<Exercise>,
}

/// One question, ready to learn from.
pub struct Lesson<'a> {
    source: &'a Source<'a>,
    pub evidence: Evidence<'a>,
    pub exercise: &'a Exercise,
    features: Features,
}

pub struct Lessons<'a>(Vec<Lesson<'a>>);

/// Loghub and KorQuAD may be measured on, but their licences keep them out of a shipped model.
fn may_train_on(suite: &Suite, example: &Example) -> bool {
    suite.name != "logs" && !example.id.starts_with("ko-")
}

pub fn sources(suites: &[Suite], seed: u64) -> Result<Vec<Source<'_>>> {
    let examples = suites
        .iter()
        .enumerate()
        .flat_map(|(at, suite)| (0..suite.examples.len()).map(move |index| (at, index)));
    let mut examples: Vec<(usize, usize)> = examples.collect();
    examples.retain(|&(suite, index)| may_train_on(&suites[suite], &suites[suite].examples[index]));
    let source = |&(suite, index): &(usize, usize)| {
        let document = Document::new(&suites[suite].examples[index].context, &Options::default())?;
        let mut random = Rng::with_seed(seed << 32 ^ (suite << 20 | index) as u64);
        let exercises = exercises::set(&suites[suite], index, &document, &mut random)?;
        Ok(Source { suite, index, document, exercises })
    };
    examples.par_iter().map(source).collect()
}

impl<'a> Lessons<'a> {
    pub fn new(sources: &'a [Source<'a>]) -> Self {
        let lessons = sources.par_iter().flat_map_iter(|source| {
            source.exercises.iter().map(move |exercise| {
                let evidence = Evidence::new(&source.document, &exercise.query);
                Lesson { source, features: evidence.features(), evidence, exercise }
            })
        });
        Self(lessons.collect())
    }

    /// Trains on the documents that `chosen` accepts, by suite and index.
    pub fn train(&self, chosen: impl Fn(usize, usize) -> bool, seed: u64) -> Ranker {
        let lessons =
            self.0.iter().filter(|lesson| chosen(lesson.source.suite, lesson.source.index));
        let mut set: Vec<(&Lesson, Features)> =
            lessons.map(|lesson| (lesson, lesson.features.clone())).collect();
        let mut random = Rng::with_seed(seed);
        let first = descent::train(&set, &mut random);
        set.iter_mut().for_each(|(lesson, features)| lesson.evidence.review(features, &first));
        Ranker { second: descent::train(&set, &mut random), first }
    }
}
