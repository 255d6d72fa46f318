//! Carries a score from segments to their neighbours and through their groups.

use super::hits::{Mask, Weights, bits};
use crate::Document;
use crate::segment::Kind;

/// How much of a score survives each segment, for a reach in tokens.
pub(super) fn fading(costs: &[u32], reach: f32) -> Vec<f32> {
    costs.iter().map(|&cost| reach / (reach + cost as f32)).collect()
}

/// For each segment, the best faded score before it and the best after it.
pub(super) fn best_nearby(scores: &[f32], fading: &[f32]) -> [Vec<f32>; 2] {
    sweep(scores, fading, |carried, score| if carried > score { carried } else { score })
}

/// For each segment, the faded sum of the scores before it and of those after it.
pub(super) fn sum_nearby(scores: &[f32], fading: &[f32]) -> [Vec<f32>; 2] {
    sweep(scores, fading, |carried, score| carried + score)
}

fn sweep(scores: &[f32], fading: &[f32], join: impl Fn(f32, f32) -> f32) -> [Vec<f32>; 2] {
    let count = scores.len();
    let (mut before, mut after) = (vec![0.0; count], vec![0.0; count]);
    let (mut forward, mut backward) = (0.0, 0.0);
    // The floor keeps the fading values out of the slow subnormal range.
    for (at, back) in (0..count).zip((0..count).rev()) {
        (before[at], after[back]) = (forward, backward);
        forward = join(forward * fading[at], scores[at] + 1e-12);
        backward = join(backward * fading[back], scores[back] + 1e-12);
    }
    [before, after]
}

/// The score of the segment `offset` places on, or 0 past either end.
pub(super) fn shifted(scores: &[f32], offset: isize) -> impl Iterator<Item = f32> {
    (0..scores.len())
        .map(move |at| scores.get(at.wrapping_add_signed(offset)).copied().unwrap_or(0.0))
}

/// What `count` segments with a term are worth against endless many.
fn saturation(count: u32, half: f32) -> f32 {
    count as f32 / (count as f32 + half)
}

/// BM25 over the tokens within `radius` of each segment's middle.
pub(super) fn window(
    masks: &[Mask],
    middles: &[u32],
    weights: &Weights,
    radius: u32,
    half: f32,
) -> Vec<f32> {
    // Whole numbers, so that what a segment added is exactly what its leaving takes away.
    let steps: [i32; 32] = std::array::from_fn(|count| {
        (1024.0 * (saturation(count as u32 + 1, half) - saturation(count as u32, half))) as i32
    });
    let worth = weights.bits.map(|weight| (weight / weights.total * 65536.0) as i32);
    let step = |count: u32| steps.get(count as usize).copied().unwrap_or(0);
    let (mut counts, mut score, mut first, mut next) = ([0_u32; 128], 0, 0, 0);
    let scores = middles.iter().map(|&middle| {
        while next < masks.len() && middles[next] <= middle.saturating_add(radius) {
            for bit in bits(masks[next]) {
                score += worth[bit] * step(counts[bit]);
                counts[bit] += 1;
            }
            next += 1;
        }
        while middles[first].saturating_add(radius) < middle {
            for bit in bits(masks[first]) {
                counts[bit] -= 1;
                score -= worth[bit] * step(counts[bit]);
            }
            first += 1;
        }
        score as f32 / (1024.0 * 65536.0)
    });
    scores.collect()
}

/// For each group, the best value among its heads, or else that of the nearest group with a name.
pub(super) fn of_heads(document: &Document, value: impl Fn(usize) -> f32) -> Vec<f32> {
    let mut values: Vec<f32> = Vec::with_capacity(document.groups().len());
    for group in document.groups() {
        let named = document.outline.heads(group).filter(|&head| {
            document.kind(head) != Kind::Syntax || document.index.profiles[head].content > 0
        });
        let inherited = values.get(group.parent as usize).copied().unwrap_or(0.0);
        values.push(named.map(&value).reduce(f32::max).unwrap_or(inherited));
    }
    values
}

/// Raises each group's value to the best of the groups around it, the whole text aside.
pub(super) fn along_path(document: &Document, mut values: Vec<f32>) -> Vec<f32> {
    values[0] = 0.0;
    for (at, group) in document.groups().iter().enumerate() {
        values[at] = values[at].max(values[group.parent as usize]);
    }
    values
}

/// Gives each segment the value of its innermost group.
pub(super) fn of_group(document: &Document, groups: &[f32]) -> Vec<f32> {
    document.segments().iter().map(|segment| groups[segment.group as usize]).collect()
}

/// Gives each segment the value of the group around its innermost one, or 0 for the whole text.
pub(super) fn of_outer_group(document: &Document, groups: &[f32]) -> Vec<f32> {
    let outer = |group: &crate::segment::Group| {
        if group.parent == 0 { 0.0 } else { groups[group.parent as usize] }
    };
    of_group(document, &document.groups().iter().map(outer).collect::<Vec<_>>())
}
