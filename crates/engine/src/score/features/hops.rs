//! Signs of a second fact: one that completes the likeliest, or whose title and the likeliest one's
//! text name each other.

use super::feedback::scaled;
use super::links::Favourites;
use super::titles::{spelt_out, weighted_words};
use crate::score::hits::Hits;
use crate::score::spread::{of_group, of_heads};
use crate::score::table::Features;
use crate::{Document, Kind};

/// The titles of this many favourites are looked for elsewhere.
const TITLED_FAVOURITES: usize = 6;

pub(super) fn extend(
    features: &mut Features,
    document: &Document,
    hits: &Hits,
    favourites: &Favourites,
) {
    let (chances, all) = (favourites.chances, 0..document.len());
    let lacking = !hits.with_heads(document, favourites.segments[0]);
    let rest: Vec<f32> =
        all.clone().map(|at| hits.weights.share(hits.with_heads(document, at) & lacking)).collect();
    let best_rest = of_group(document, &document.outline.gather(&rest, f32::max));
    features.relative("match beyond the likeliest", &rest);
    features.plain("match beyond the likeliest", &rest);
    features.add(
        "that match within its group",
        rest.iter().zip(best_rest).map(|(own, best)| own / (best + 1e-3)),
    );
    features.constant("query beyond the likeliest", hits.weights.share(lacking));

    // A title that the query spells out is no discovery.
    let asked = |head| spelt_out(document, head, |word| hits.of_word(word) != 0);
    let inflow = |head| {
        if document.kind(head) != Kind::Heading {
            return 0.0;
        }
        let mentions =
            favourites.mentions(document, head).map(|(chance, full)| chance * full * full.sqrt());
        mentions.sum::<f32>() * (1.0 - 0.9 * asked(head))
    };
    let inflow = of_group(document, &of_heads(document, inflow));
    let inside = document.outline.gather(chances, |a, b| a + b);
    let of_own_group = of_group(document, &inside);
    features.add("title is named", inflow.iter().map(|inflow| inflow.sqrt()));
    features.add(
        "chance after a hop",
        all.map(|at| scaled(chances[at] * (1.0 + 0.4 * inflow[at] / (of_own_group[at] + 1e-12)))),
    );

    let mut naming = vec![0.0_f32; document.len()];
    for (group, head) in titled_groups(document, favourites) {
        let Some((first, _)) = weighted_words(document, head).next() else { continue };
        let (own, strength) =
            (document.groups()[group].range(), inside[group] * (1.0 - 0.7 * asked(head)));
        for at in document.index.segments_with(first).filter(|at| !own.contains(at)) {
            let has = |word| document.index.words(at).iter().any(|it| it.id() == word);
            naming[at] += strength * spelt_out(document, head, has);
        }
    }
    features.add("names a title", naming.iter().map(|naming| naming.sqrt()));
}

/// The sections that the best favourites stand in, each once and with its heading.
fn titled_groups(document: &Document, favourites: &Favourites) -> Vec<(usize, usize)> {
    let heading = |group: usize| {
        let mut heads = document.outline.heads(&document.groups()[group]);
        Some((group, heads.find(|&head| group != 0 && document.kind(head) == Kind::Heading)?))
    };
    let section =
        |&favourite: &usize| document.outline.ancestors(favourite).take(2).find_map(heading);
    let mut groups: Vec<_> =
        favourites.segments.iter().take(TITLED_FAVOURITES).filter_map(section).collect();
    groups.sort_unstable();
    groups.dedup();
    groups
}
