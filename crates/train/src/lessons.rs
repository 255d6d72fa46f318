//! Turns suites into labelled features, and trains both passes on them.

use anyhow::Result;
use fastrand::Rng;
use germane::training::{Evidence, Features};
use germane::{Document, Options, Query, Ranker};
use germane_eval::{Example, Suite};
use rayon::prelude::*;

use crate::{descent, labels, lookups};

/// Made-up queries per suite, and what each counts for beside a real question.
const LOOKUPS: usize = 40;
const LOOKUP_WEIGHT: f32 = 0.5;

/// A document with its queries and their evidence.
pub struct Source<'a> {
    suite: usize,
    index: usize,
    document: Document<'a>,
    questions: Vec<(Query, Vec<usize>, f32)>,
}

/// One question, ready to learn from.
pub struct Lesson<'a> {
    source: &'a Source<'a>,
    pub evidence: Evidence<'a>,
    pub answers: &'a [usize],
    pub weight: f32,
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
        let all = &suites[suite].examples;
        let document = Document::new(&all[index].context, &Options::default())?;
        // Each suite counts about the same, as it does in the mean.
        let weight = (150.0
            / all.iter().map(|example| example.questions.len()).sum::<usize>() as f32)
            .min(2.0);
        let mut questions = Vec::new();
        for question in &all[index].questions {
            questions.push((
                Query::new(&question.query)?,
                labels::evidence_segments(&document, question),
                weight,
            ));
        }
        let mut random = Rng::with_seed(seed << 32 ^ (suite << 20 | index) as u64);
        for _ in LOOKUPS * index / all.len()..LOOKUPS * (index + 1) / all.len() {
            if let Some((query, segment)) = lookups::make_up(&document, &mut random) {
                questions.push((Query::new(&query)?, vec![segment], LOOKUP_WEIGHT));
            }
        }
        questions.retain(|(query, answers, _)| !query.is_empty() && !answers.is_empty());
        Ok(Source { suite, index, document, questions })
    };
    examples.par_iter().map(source).collect()
}

impl<'a> Lessons<'a> {
    pub fn new(sources: &'a [Source<'a>]) -> Self {
        let lessons = sources.par_iter().flat_map_iter(|source| {
            source.questions.iter().map(move |(query, answers, weight)| {
                let evidence = Evidence::new(&source.document, query);
                Lesson { source, features: evidence.features(), evidence, answers, weight: *weight }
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
