//! What a segment looks like, whatever the query.

use crate::Document;
use crate::math::ln;
use crate::score::spread::{best_nearby, fading, shifted};
use crate::score::table::Features;
use crate::segment::{Format, Kind};
use crate::words::{Cues, Profile};

pub(super) fn extend(features: &mut Features, document: &Document, middles: &[u32]) {
    layout(features, document, middles);
    wording(features, document);
}

fn layout(features: &mut Features, document: &Document, middles: &[u32]) {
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
}

/// From 1 for what occurs once to 0 for what occurs hundreds of times.
pub(super) fn rarity(count: u32) -> f32 {
    1.0 - ln(count as f32) / 6.0
}
