//! What is worth keeping whatever the query: failures, outcomes, odd records and new information.

use super::alarms::Alarms;
use super::spread::{best_nearby, fading};
use super::{Hits, oddity};
use crate::math::{max, normalise};
use crate::query::Intent;
use crate::words::Cues;
use crate::{Document, Kind, Query};

/// Chances to mix into the ranker's, each with its share: much for a vague query, a trace for a
/// pointed one.
pub(super) fn additions(
    document: &Document,
    query: &Query,
    hits: &Hits,
    alarms: &Alarms,
) -> Vec<(Vec<f32>, f32)> {
    let share = if hits.pinpoints {
        0.01
    } else if query.intent.contains(Intent::ODDITY) {
        0.6
    } else if hits.found < 0.2 {
        0.25
    } else if query.intent.contains(Intent::FAILURE) && hits.subjects == 0 {
        0.2
    } else {
        0.01
    };
    let mut additions = vec![
        (chances(document, share >= 0.1, &alarms.all), share),
        (alarms.named.clone(), 0.4 * max(&alarms.named)),
    ];
    // No word of "which is slowest?" or "what is using the CPU?" is in the row that answers it.
    let ranks = query.intent.ranks();
    if !hits.pinpoints && (ranks || hits.names_a_column) {
        additions.push((oddity::scores(document, query.intent), if ranks { 0.3 } else { 0.1 }));
    }
    additions.retain(|(scores, _)| max(scores) > 0.0);
    additions.iter_mut().for_each(|(scores, _)| normalise(scores));
    additions
}

/// Each segment's share of what stands out. Comparing records field by field is `thorough`.
/// `alarms` has [`alarms::scores`](super::alarms::scores), or is empty.
pub(super) fn chances(document: &Document, thorough: bool, alarms: &[f32]) -> Vec<f32> {
    let index = &document.index;
    let odd = if thorough {
        oddity::scores(document, Intent::empty())
    } else {
        vec![0.0; document.len()]
    };
    let mut failures = vec![0.0; document.len()];
    let mut chances = Vec::with_capacity(document.len());
    for (at, (segment, profile)) in document.segments().iter().zip(&index.profiles).enumerate() {
        let fresh = 1.0 / (1.0 + 4.0 * profile.repeat as f32);
        let template = index.templates[profile.template as usize] as f32;
        let early = 1.0 + 3.0 / (1.0 + at as f32);
        let opens = document.groups()[segment.group as usize].range().start == at;
        let information = 0.05 + profile.information;
        chances.push(match segment.kind {
            Kind::Syntax => 0.0,
            Kind::Boilerplate => 0.01,
            Kind::Sentence => information * fresh * early * if opens { 1.6 } else { 1.0 },
            Kind::Heading | Kind::Header => 3.0 * information * fresh,
            Kind::Code | Kind::Comment => information * fresh * if opens { 4.0 } else { 1.0 },
            Kind::Row | Kind::Field | Kind::Line => {
                let cue =
                    |cues: Cues, weight: f32| weight * f32::from(profile.cues.intersects(cues));
                let passing = 1.0 - cue(Cues::SUCCESS, 0.8);
                let failure = (cue(Cues::FAILURE, 40.0)
                    + alarms.get(at).map_or(0.0, |sure| 100.0 * sure * sure)
                    + cue(Cues::TROUBLE, 20.0)
                    + cue(Cues::WARNING, 10.0))
                    * passing;
                let to_end = (document.len() - at) as f32;
                let ending = f32::from(segment.kind == Kind::Line)
                    * (40.0 + cue(Cues::OUTCOME | Cues::SUCCESS, 80.0))
                    / (to_end * to_end);
                failures[at] = failure * fresh * fresh;
                (information.min(4.0) * (0.1 + fresh) * early + 10.0 / template) * 0.3
                    + failures[at]
                    + ending
                    + 100.0 * odd[at]
            }
        });
    }
    // A failure's location and values stand beside it.
    let [before, after] = best_nearby(&failures, &fading(&document.costs, 30.0));
    for (at, chance) in chances.iter_mut().enumerate() {
        *chance +=
            f32::from(document.kind(at) == Kind::Line) * (0.3 * before[at] + 0.1 * after[at]);
    }
    normalise(&mut chances);
    chances
}
