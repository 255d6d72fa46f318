//! What the first pass sees of a segment: its own matches, its surroundings' and its shape.

use super::hits::{Hits, Mask, TERMS, bits};
use super::spread::{
    along_path, best_nearby, fading, gather, of_group, of_heads, of_outer_group, shifted,
    sum_nearby, window,
};
use super::table::Features;
use crate::math::{ln, max};
use crate::query::Intent;
use crate::segment::{Format, Kind};
use crate::words::{Cues, Profile};
use crate::{Document, Query};

pub(super) fn extract(document: &Document, query: &Query, hits: &Hits) -> Features {
    let mut features = Features::new(document.len());
    let mut tokens = 0;
    let middles: Vec<u32> = document
        .costs
        .iter()
        .map(|cost| {
            tokens += cost;
            tokens - cost / 2
        })
        .collect();
    let own: Vec<f32> = hits.exact.iter().map(|&mask| hits.weights.share(mask)).collect();
    own_matches(&mut features, document, hits, &own);
    group_matches(&mut features, document, hits, &own);
    nearby_matches(&mut features, document, hits, &own, &middles);
    shape(&mut features, document, &middles);
    wording(&mut features, document);
    request(&mut features, document, query, hits);
    features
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

fn own_matches(features: &mut Features, document: &Document, hits: &Hits, own: &[f32]) {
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
    let precisions: Vec<f32> =
        (0..document.len()).map(|at| precision(document, hits, at)).collect();
    features.plain("precision", &precisions);
    features.add("previous precision", shifted(&precisions, -1));
    features.add(
        "lead is named",
        document.index.profiles.iter().map(|profile| hits.naming(profile.lead as usize)),
    );
    features.add("lead match", (0..document.len()).map(|at| lead(document, hits, at)));
}

fn group_matches(features: &mut Features, document: &Document, hits: &Hits, own: &[f32]) {
    let (weights, costs, groups) = (&hits.weights, &document.costs, document.groups());
    let mut context: Vec<Mask> = Vec::with_capacity(groups.len());
    for group in groups {
        let outer = context.get(group.parent as usize).copied().unwrap_or(0);
        context
            .push(document.outline.heads(group).fold(outer, |mask, head| mask | hits.exact[head]));
    }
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
        &of_group(document, &of_heads(document, |head| precision(document, hits, head))),
    );
    features.plain(
        "head's lead",
        &of_group(document, &of_heads(document, |head| lead(document, hits, head))),
    );
    let names = of_heads(document, |head| hits.naming(document.index.profiles[head].lead as usize));
    features.plain("head is named", &of_group(document, &names));
    features.plain("outer head is named", &of_outer_group(document, &along_path(document, names)));
    features.plain(
        "head's title match",
        &of_group(document, &of_heads(document, |head| hits.title.share(hits.exact[head]))),
    );

    let masks = gather(document, &hits.exact, |a, b| a | b);
    let sizes = gather(document, costs, |a, b| a + b);
    let cover: Vec<f32> =
        masks.iter().zip(&context).map(|(mask, context)| weights.share(mask | context)).collect();
    let dense: Vec<f32> = cover
        .iter()
        .zip(&sizes)
        .map(|(cover, &size)| cover / ln(8.0 + size as f32 / 16.0))
        .collect();
    features.plain("group's match", &of_group(document, &cover));
    features.ranked("group's match for its size", &of_group(document, &dense), costs);
    features.relative("outer group's match", &of_outer_group(document, &dense));
    let entities: Vec<f32> = masks
        .iter()
        .zip(&context)
        .map(|(mask, context)| hits.entities.share(mask | context))
        .collect();
    features.plain("group's entity match", &of_group(document, &entities));
    features.ranked(
        "best enclosing match",
        &of_group(document, &along_path(document, dense)),
        costs,
    );
    let named = entities
        .iter()
        .zip(&sizes)
        .map(|(entities, &size)| entities * 2.0 / ln(8.0 + size as f32 / 16.0));
    features.relative(
        "best enclosing entity match",
        &of_group(document, &along_path(document, named.collect())),
    );
    let best = gather(document, own, f32::max);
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

    // A second fact is likely to hold the terms that the best segment lacks.
    let top =
        (0..document.len()).rev().max_by(|&a, &b| together[a].total_cmp(&together[b])).unwrap_or(0);
    let with_heads = |at: usize| hits.exact[at] | context[document.segments()[at].group as usize];
    let lacking = !with_heads(top);
    features.relative(
        "match beyond the best",
        &(0..document.len()).map(|at| weights.share(with_heads(at) & lacking)).collect::<Vec<_>>(),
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

fn shape(features: &mut Features, document: &Document, middles: &[u32]) {
    let (segments, groups, total) =
        (document.segments(), document.groups(), document.tokens() as f32 + 1.0);
    features.add("length", document.costs.iter().map(|&cost| ln(1.0 + cost as f32) / 6.0));
    features.add(
        "tokens from the start",
        middles.iter().map(|&middle| ln(1.0 + middle as f32 / 16.0) / ln(2.0 + total / 16.0)),
    );
    features.add(
        "tokens to the end",
        middles
            .iter()
            .map(|&middle| ln(1.0 + (total - middle as f32) / 16.0) / ln(2.0 + total / 16.0)),
    );
    let place = |at: usize| (at - groups[segments[at].group as usize].range().start) as f32;
    features.add("place in its group", (0..segments.len()).map(|at| 1.0 / (1.0 + place(at))));
    features.add(
        "last in its group",
        segments
            .iter()
            .zip(1..)
            .map(|(segment, next)| f32::from(groups[segment.group as usize].segments.end == next)),
    );
    let mut is_head = vec![0.0; segments.len()];
    groups
        .iter()
        .flat_map(|group| document.outline.heads(group))
        .for_each(|head| is_head[head] = 1.0);
    features.plain("is a head", &is_head);
    features.add("follows a head", shifted(&is_head, -1));
    for kinds in [
        &[Kind::Sentence][..],
        &[Kind::Heading, Kind::Header],
        &[Kind::Row],
        &[Kind::Field],
        &[Kind::Line],
        &[Kind::Code],
        &[Kind::Comment],
        &[Kind::Boilerplate],
    ] {
        let set = kinds.iter().fold(0_u32, |set, &kind| set | 1 << kind as u32);
        features.add(
            "kind",
            segments.iter().map(|segment| f32::from(set >> segment.kind as u32 & 1 == 1)),
        );
    }
    features.add(
        "is spoken",
        segments.iter().map(|segment| f32::from(segment.format == Format::Transcript)),
    );
    let texts = || (0..segments.len()).map(|at| document.segment_text(at).as_bytes());
    features.add(
        "indentation",
        texts().map(|text| {
            text.iter().take(16).take_while(|byte| byte.is_ascii_whitespace()).count() as f32 / 16.0
        }),
    );
    let ends_block: Vec<f32> = texts()
        .map(|text| f32::from(text.ends_with(b"\n\n") || text.ends_with(b"\n\r\n")))
        .collect();
    features.plain("before a blank line", &ends_block);
    features.add("after a blank line", shifted(&ends_block, -1));
    let asks: Vec<f32> =
        texts().map(|text| f32::from(text.trim_ascii_end().ends_with(b"?"))).collect();
    features.plain("is a question", &asks);
    features.plain("after a question", &best_nearby(&asks, &fading(&document.costs, 60.0))[0]);
}

fn wording(features: &mut Features, document: &Document) {
    let index = &document.index;
    let mut each =
        |name, value: fn(&Profile) -> f32| features.add(name, index.profiles.iter().map(value));
    each("content words", |profile| ln(1.0 + f32::from(profile.content)) / 4.0);
    each("share of content words", |profile| {
        f32::from(profile.content) / (f32::from(profile.words) + 0.5)
    });
    each("share of numbers", |profile| {
        f32::from(profile.numbers) / (f32::from(profile.words) + 0.5)
    });
    each("share of capitals", |profile| {
        f32::from(profile.capitals) / (f32::from(profile.words) + 0.5)
    });
    each("share of fillers", |profile| {
        3.0 * f32::from(profile.fillers) / (f32::from(profile.words) + 0.5)
    });
    each("rarity of its words", |profile| profile.information / (f32::from(profile.content) + 0.1));
    each("first of its wording", |profile| 1.0 / (1.0 + profile.repeat as f32));
    let rarity = |count: u32| 1.0 - ln(count as f32) / 6.0;
    features.add(
        "rarity of its wording",
        index.profiles.iter().map(|profile| rarity(index.wordings[profile.wording as usize])),
    );
    features.add(
        "rarity of its template",
        index.profiles.iter().map(|profile| rarity(index.templates[profile.template as usize])),
    );
    let has = |cues: Cues| {
        index.profiles.iter().map(move |profile| f32::from(profile.cues.intersects(cues)))
    };
    for cues in [
        Cues::FAILURE,
        Cues::TROUBLE,
        Cues::WARNING,
        Cues::SUCCESS,
        Cues::OUTCOME,
        Cues::STANCE,
        Cues::YEAR | Cues::MONTH,
        Cues::DIGIT | Cues::NUMBER_WORD,
    ] {
        features.add("cue", has(cues));
    }
    let failures: Vec<f32> = index
        .profiles
        .iter()
        .map(|profile| {
            let failed =
                profile.cues.contains(Cues::FAILURE) && !profile.cues.contains(Cues::SUCCESS);
            f32::from(failed) * rarity(index.wordings[profile.wording as usize])
        })
        .collect();
    for side in best_nearby(&failures, &fading(&document.costs, 60.0)) {
        features.plain("failure nearby", &side);
    }
    for side in sum_nearby(&failures, &fading(&document.costs, 400.0)) {
        features.relative("failures around", &side);
    }
    features
        .plain("head's failure", &of_group(document, &of_heads(document, |head| failures[head])));
}

fn request(features: &mut Features, document: &Document, query: &Query, hits: &Hits) {
    features.constant("query length", ln(1.0 + query.words as f32) / 6.0);
    features.constant("query found", hits.found);
    features.constant("query weight", ln(1.0 + hits.weights.total) / 4.0);
    features.constant("query pinpoints", f32::from(hits.pinpoints));
    features.constant("text length", ln(1.0 + document.tokens().min(40_000) as f32) / 11.0);
    for intent in [Intent::TIME, Intent::AMOUNT, Intent::NAME, Intent::REASON, Intent::FAILURE] {
        features.constant("intent", f32::from(query.intent.contains(intent)));
    }
}
