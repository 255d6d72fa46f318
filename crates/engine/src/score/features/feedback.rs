//! What the second pass sees of the first pass's verdicts.

use crate::Document;
use crate::math::{ln, max};
use crate::score::spread::{
    along_path, fading, of_group, of_heads, of_outer_group, shifted, sum_nearby,
};
use crate::score::table::Features;

/// Maps a chance to the range of a feature.
pub(super) fn scaled(chance: f32) -> f32 {
    1.0 + ln(chance + 1e-7) / 12.0
}

pub(super) fn extend(features: &mut Features, document: &Document, chances: &[f32]) {
    let own: Vec<f32> = chances.iter().copied().map(scaled).collect();
    features.plain("chance", &own);
    features.constant("best chance", scaled(max(chances)));
    features.add("previous chance", shifted(&own, -1));
    features.add("next chance", shifted(&own, 1));
    for reach in [40.0, 300.0] {
        for side in sum_nearby(chances, &fading(&document.costs, reach)) {
            features.add("chance nearby", side.into_iter().map(scaled));
        }
    }
    let best = of_group(document, &document.outline.gather(chances, f32::max));
    let shares = chances.iter().zip(best).map(|(own, best)| (own / (best + 1e-9)).sqrt());
    features.add("chance within its group", shares);
    let inside = document.outline.gather(chances, |a, b| a + b);

    let per_token = inside
        .iter()
        .zip(&document.group_costs)
        .map(|(chance, &size)| scaled(chance * chance * 200.0 / (200.0 + size as f32)));
    features.plain(
        "best enclosing chance",
        &of_group(document, &along_path(document, per_token.collect())),
    );
    let groups: Vec<f32> = inside.into_iter().map(scaled).collect();
    features.plain("group's chance", &of_group(document, &groups));
    features.plain("outer group's chance", &of_outer_group(document, &groups));
    features.plain("head's chance", &of_group(document, &of_heads(document, |head| own[head])));
}
