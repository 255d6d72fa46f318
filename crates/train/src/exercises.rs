//! The queries that a document is learnt with: its own questions, and others made up from it.

use anyhow::Result;
use fastrand::Rng;
use germane::{Document, Query};
use germane_eval::Suite;

use crate::hops::Passages;
use crate::{labels, lookups, rewordings};

/// What a made-up query counts for beside a real question.
const MADE_UP_WEIGHT: f32 = 0.5;
const REWORDINGS: usize = 3;
const LOOKUPS_PER_SUITE: usize = 160;
const BRIDGES: usize = 6;
const COMPARISONS: usize = 2;

pub struct Exercise {
    pub query: Query,
    /// The segments that hold the evidence.
    pub answers: Vec<usize>,
    pub weight: f32,
    /// The share of epochs that use it. Many rare variants teach more than a few frequent ones.
    pub frequency: f32,
}

pub fn set(
    suite: &Suite,
    index: usize,
    document: &Document,
    random: &mut Rng,
) -> Result<Vec<Exercise>> {
    let all = &suite.examples;
    let mut made: Vec<(String, Vec<usize>, f32, f32)> = Vec::new();

    // Each suite counts about the same, as it does in the mean.
    let questions: usize = all.iter().map(|example| example.questions.len()).sum();
    let weight = (150.0 / questions as f32).min(2.0);
    // That suite asks about every failure in the same few words.
    let vague = suite.name == "cilogs";
    let reworded = if vague { 0.6 } else { 0.3 };
    for question in &all[index].questions {
        let answers = labels::evidence_segments(document, question);
        for _ in 0..REWORDINGS {
            let query = match vague {
                true => rewordings::vague(random),
                false => rewordings::blurred(&question.query, document, random),
            };
            made.push((query, answers.clone(), weight, reworded / REWORDINGS as f32));
        }
        made.push((question.query.clone(), answers, weight, 1.0 - reworded));
    }

    if vague {
        let named = (0..REWORDINGS).filter_map(|_| lookups::named_failure(document, random));
        made.extend(named.map(|(query, answers)| (query, answers, MADE_UP_WEIGHT, 0.2)));
    }

    if matches!(suite.name.as_str(), "multihop" | "search-results") {
        let passages = Passages::new(document);
        let hop =
            |at| if at < BRIDGES { passages.bridge(random) } else { passages.comparison(random) };
        let hops = (0..BRIDGES + COMPARISONS).filter_map(hop);
        made.extend(hops.map(|(query, answers)| (query, answers, MADE_UP_WEIGHT, 0.2)));
    }

    let share = LOOKUPS_PER_SUITE * index / all.len()..LOOKUPS_PER_SUITE * (index + 1) / all.len();
    let lookups = share.filter_map(|_| lookups::make_up(document, random));
    made.extend(lookups.map(|(query, segment)| (query, vec![segment], MADE_UP_WEIGHT, 0.25)));

    let mut exercises = Vec::new();
    for (query, answers, weight, frequency) in made {
        let query = Query::new(&query)?;
        if !query.is_empty() && !answers.is_empty() {
            exercises.push(Exercise { query, answers, weight, frequency });
        }
    }
    Ok(exercises)
}
