//! How well the query matches a segment, its groups and its surroundings.

use super::titles::spelt_out;
use crate::Document;
use crate::math::{ln, max};
use crate::score::hits::{Hits, Mask, TERMS, bits};
use crate::score::spread::{
    along_path, best_nearby, fading, of_group, of_heads, of_outer_group, shifted, sum_nearby,
    window,
};
use crate::score::table::Features;
use crate::segment::{Format, Kind};

pub(super) fn extend(features: &mut Features, document: &Document, hits: &Hits, middles: &[u32]) {
    let own: Vec<f32> = hits.exact.iter().map(|&mask| hits.weights.share(mask)).collect();
    let precisions: Vec<f32> =
        (0..document.len()).map(|at| precision(document, hits, at)).collect();
    features.extend(&[
        &|features| own_matches(features, document, hits, &own, &precisions),
        &|features| head_matches(features, document, hits, &precisions),
        &|features| group_matches(features, document, hits, &own, &precisions),
        &|features| nearby_matches(features, document, hits, &own, middles),
        &|features| title_matches(features, document, hits, middles),
    ]);
}

/// How much of a segment the query spells out.
fn precision(document: &Document, hits: &Hits, segment: usize) -> f32 {
    hits.matched[segment] / (document.index.profiles[segment].information + 0.05)
}

/// How telling a segment's first content word is, if the query has it.
fn lead(document: &Document, hits: &Hits, segment: usize) -> f32 {
    let word = document.index.profiles[segment].lead as usize;
    let whole = bits(hits.of_word(word)).map(|bit| hits.weights.bits[bit]).sum::<f32>();
    whole * 0.5
}

fn own_matches(
    features: &mut Features,
    document: &Document,
    hits: &Hits,
    own: &[f32],
    precisions: &[f32],
) {
    let (weights, costs) = (&hits.weights, &document.costs);
    let masks = || hits.exact.iter().copied();
    let typical = document.tokens() as f32 / document.len() as f32;
    let by_length: Vec<f32> = own
        .iter()
        .zip(costs)
        .map(|(own, &cost)| own / (0.7 + 0.3 * cost as f32 / typical))
        .collect();
    features.plain("match", own);
    features.ranked("match", own, costs);
    features.relative("match for its length", &by_length);
    features.constant("best match", max(own));
    let loose: Vec<f32> = masks()
        .zip(&hits.loose)
        .zip(own)
        .map(|((exact, &loose), own)| own + weights.share(Mask::from(loose) & !exact))
        .collect();
    features.ranked("loose match", &loose, costs);
    features.add("entity match", masks().map(|mask| hits.entities.share(mask)));
    features.add("title match", hits.loose.iter().map(|&mask| hits.title.share(mask.into())));
    features.add(
        "best term",
        masks().map(|mask| {
            weights.bits[mask.trailing_zeros() as usize % 128] * f32::from(mask != 0) * 0.6
        }),
    );
    features.relative(
        "phrase match",
        &masks().map(|mask| weights.share(mask & !TERMS)).collect::<Vec<_>>(),
    );
    features.plain("precision", precisions);
    features.add("previous precision", shifted(precisions, -1));
    features.add(
        "lead is named",
        document.index.profiles.iter().map(|profile| hits.naming(profile.lead as usize)),
    );
    features.add("lead match", (0..document.len()).map(|at| lead(document, hits, at)));
}

fn head_matches(features: &mut Features, document: &Document, hits: &Hits, precisions: &[f32]) {
    let (weights, costs) = (&hits.weights, &document.costs);
    let context = &hits.of_heads;
    let in_context: Vec<f32> = context.iter().map(|&mask| weights.share(mask)).collect();
    let added: Vec<f32> = document
        .segments()
        .iter()
        .zip(&hits.exact)
        .zip(&hits.loose)
        .map(|((segment, &exact), &loose)| {
            weights.share((exact | Mask::from(loose)) & !context[segment.group as usize])
        })
        .collect();
    let heads = of_group(document, &in_context);
    let together: Vec<f32> = heads.iter().zip(&added).map(|(heads, added)| heads + added).collect();
    features.relative("heads' match", &heads);
    features.relative("match beyond the heads", &added);
    features.plain("match with heads", &together);
    features.ranked("match with heads", &together, costs);
    features.plain(
        "head's precision",
        &of_group(document, &of_heads(document, |head| precisions[head])),
    );
    features.plain(
        "head's lead",
        &of_group(document, &of_heads(document, |head| lead(document, hits, head))),
    );
    let spelt =
        of_heads(document, |head| spelt_out(document, head, |word| hits.of_word(word) != 0));
    features.plain("head is spelt out", &of_group(document, &spelt));
    let names = of_heads(document, |head| hits.naming(document.index.profiles[head].lead as usize));
    features.plain("head is named", &of_group(document, &names));
    features.plain("outer head is named", &of_outer_group(document, &along_path(document, names)));
    features.plain(
        "head's title match",
        &of_group(document, &of_heads(document, |head| hits.title.share(hits.exact[head]))),
    );

    // A second fact is likely to hold the terms that the best segment lacks.
    let top =
        (0..document.len()).rev().max_by(|&a, &b| together[a].total_cmp(&together[b])).unwrap_or(0);
    let with_heads = |at| hits.with_heads(document, at);
    let lacking = !with_heads(top);
    features.relative(
        "match beyond the best",
        &(0..document.len()).map(|at| weights.share(with_heads(at) & lacking)).collect::<Vec<_>>(),
    );
}

fn group_matches(
    features: &mut Features,
    document: &Document,
    hits: &Hits,
    own: &[f32],
    precisions: &[f32],
) {
    let (weights, costs, context) = (&hits.weights, &document.costs, &hits.of_heads);
    // A field that is nothing but a name from the query identifies the record that is asked about.
    let mut identified = vec![0.0_f32; document.groups().len()];
    for ((segment, &mask), precision) in document.segments().iter().zip(&hits.exact).zip(precisions)
    {
        let best = &mut identified[segment.group as usize];
        *best = best.max(hits.entities.share(mask) * precision);
    }
    identified[0] = 0.0;
    features.relative("group is identified", &of_group(document, &identified));
    features.relative(
        "enclosing group is identified",
        &of_group(document, &along_path(document, identified)),
    );

    let masks = document.outline.gather(&hits.exact, |a, b| a | b);
    let sizes = &document.group_costs;
    let cover: Vec<f32> =
        masks.iter().zip(context).map(|(mask, context)| weights.share(mask | context)).collect();
    let dense: Vec<f32> =
        cover.iter().zip(sizes).map(|(cover, &size)| for_size(*cover, size)).collect();
    features.plain("group's match", &of_group(document, &cover));
    features.ranked("group's match for its size", &of_group(document, &dense), costs);
    features.relative("outer group's match", &of_outer_group(document, &dense));
    let entities: Vec<f32> = masks
        .iter()
        .zip(context)
        .map(|(mask, context)| hits.entities.share(mask | context))
        .collect();
    features.plain("group's entity match", &of_group(document, &entities));
    features.ranked(
        "best enclosing match",
        &of_group(document, &along_path(document, dense)),
        costs,
    );
    let named = entities.iter().zip(sizes).map(|(entities, &size)| for_size(*entities, size));
    features.relative(
        "best enclosing entity match",
        &of_group(document, &along_path(document, named.collect())),
    );
    let best = document.outline.gather(own, f32::max);
    let best_inside = of_group(document, &best);
    features.relative("group's best", &best_inside);
    features.relative("outer group's best", &of_outer_group(document, &best));
    features.add(
        "match within its group",
        own.iter().zip(&best_inside).map(|(own, best)| own / (best + 1e-6)),
    );
    features.plain(
        "group's size",
        &of_group(
            document,
            &sizes.iter().map(|&size| ln(1.0 + size as f32) / 10.0).collect::<Vec<_>>(),
        ),
    );
}

fn nearby_matches(
    features: &mut Features,
    document: &Document,
    hits: &Hits,
    own: &[f32],
    middles: &[u32],
) {
    let costs = &document.costs;
    // A speaker's name says who talks, not what about.
    let masks: Vec<Mask> = document
        .segments()
        .iter()
        .zip(&hits.exact)
        .map(|(segment, &mask)| {
            if (segment.kind, segment.format) == (Kind::Syntax, Format::Transcript) {
                0
            } else {
                mask
            }
        })
        .collect();
    let local = hits.weights.by_locality(&hits.exact, middles, 400);
    for (weights, radius, half) in
        [(&hits.weights, 50, 0.3), (&local, 200, 1.0), (&local, 600, 3.0)]
    {
        features.ranked("window", &window(&masks, middles, weights, radius, half), costs);
    }
    let topical: Vec<f32> = masks.iter().map(|&mask| local.share(mask)).collect();
    features.relative("topical match", &topical);
    for side in sum_nearby(&topical, &fading(costs, 400.0)) {
        features.relative("matches around", &side);
    }
    let scale = 1.0 / max(own).max(1e-9);
    let relative: Vec<f32> = own.iter().map(|own| own * scale).collect();
    features.add("previous match", shifted(&relative, -1));
    features.add("next match", shifted(&relative, 1));
    for reach in [60.0, 400.0] {
        for side in best_nearby(&relative, &fading(costs, reach)) {
            features.plain("best match nearby", &side);
        }
    }
}

/// The body of a bug report quotes code that matches much else. Its title says where to look.
fn title_matches(features: &mut Features, document: &Document, hits: &Hits, middles: &[u32]) {
    if !hits.has_body {
        return features.zeros("title nearby", 4);
    }
    let masks: Vec<Mask> = hits.loose.iter().map(|&mask| mask.into()).collect();
    let title = hits.title.by_locality(&masks, middles, 400);
    features.ranked("title nearby", &window(&masks, middles, &title, 150, 1.0), &document.costs);
    features.relative("title nearby", &window(&masks, middles, &title, 1500, 4.0));
    let covers =
        document.outline.gather(&masks, |a, b| a | b).into_iter().map(|mask| title.share(mask));
    let dense = covers.zip(&document.group_costs).map(|(cover, &size)| for_size(cover, size));
    features.relative("title nearby", &of_group(document, &along_path(document, dense.collect())));
}

/// A larger group has more matches by chance.
fn for_size(score: f32, tokens: u32) -> f32 {
    score / ln(8.0 + tokens as f32 / 16.0)
}
