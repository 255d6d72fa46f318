//! The engine's promises, over invented texts of every format and under every option.
//!
//! The seed is fixed. For a longer search, set `PROPTEST_CASES`.

#[path = "../common/mod.rs"]
mod common;
mod texts;

use fastrand::Rng;
use germane::{Compressed, Error, Format, Options, Target, Tokenizer, compress};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

fn config() -> Config {
    let default = Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { default.cases } else { 128 };
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..default }
}

fn text(invent: fn(&mut Rng) -> String) -> impl Strategy<Value = String> {
    any::<u64>().no_shrink().prop_map(move |seed| invent(&mut Rng::with_seed(seed)))
}

fn query() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&texts::WORDS[..]), 0..4)
        .prop_map(|words| words.join(" "))
}

fn options() -> impl Strategy<Value = Options> {
    let target = prop_oneof![
        Just(Target::default()),
        (1.1..6.0).prop_map(|min| Target::Dynamic { min_ratio: Some(min), max_ratio: None }),
        (1.0..20.0).prop_map(Target::Ratio),
        (0..60_usize).prop_map(Target::Budget),
        (60..900_usize).prop_map(Target::Budget),
    ];
    let tokenizer = prop::sample::select(&[Tokenizer::O200k, Tokenizer::Cl100k][..]);
    (target, any::<bool>(), prop::bool::weighted(0.7), tokenizer).prop_map(
        |(target, coarse, markers, tokenizer)| Options { target, coarse, markers, tokenizer },
    )
}

/// A checked result, unless the target leaves no room for one.
fn attempt(text: &str, query: &str, options: &Options) -> Option<Compressed> {
    match compress(text, query, options) {
        Ok(result) => {
            common::promises::check(text, options, &result);
            Some(result)
        }
        Err(Error::BudgetTooSmall { .. }) if options.target != Target::default() => None,
        Err(error) => panic!("{error}"),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn promises_hold_for_every_format(text in text(texts::any_format), query in query(), options in options()) {
        attempt(&text, &query, &options);
    }

    #[test]
    fn promises_hold_for_mixed_formats(text in text(texts::mixture), query in query(), options in options()) {
        attempt(&text, &query, &options);
    }

    #[test]
    fn promises_hold_for_damaged_texts(text in text(texts::damaged), query in query(), options in options()) {
        attempt(&text, &query, &options);
    }

    #[test]
    fn promises_hold_for_stray_syntax(text in text(texts::noise), query in query(), options in options()) {
        attempt(&text, &query, &options);
    }

    #[test]
    fn promises_hold_for_any_unicode(text in "(?s).{0,400}", query in ".{0,12}", options in options()) {
        attempt(&text, &query, &options);
    }

    #[test]
    fn json_stays_valid_when_shortened_twice(text in text(texts::json), query in query(), options in options()) {
        if let Some(once) = attempt(&text, &query, &options) {
            attempt(&once.text, &query, &Options { target: Target::Ratio(1.5), ..options });
        }
    }

    #[test]
    fn json_lines_stay_one_value_a_line(text in text(texts::json_lines), query in query(), options in options()) {
        attempt(&text, &query, &options);
    }

    #[test]
    fn a_kept_value_keeps_its_key_and_its_record_id(
        text in text(texts::records),
        query in query(),
        options in options(),
        budget in 120..900_usize,
    ) {
        let options = Options { target: Target::Budget(budget), ..options };
        let result = attempt(&text, &query, &options).expect("a field fits");
        let output: Value = serde_json::from_str(&result.text)?;
        let records = output["records"].as_array().expect("the path is kept");
        for record in records.iter().filter_map(Value::as_object) {
            let id = record["id"].as_str().expect("the id is kept");
            for (key, value) in record.iter().filter(|(key, _)| key.starts_with('f')) {
                let owner = format!("{id} {key} ");
                prop_assert!(value.as_str().is_some_and(|value| value.starts_with(&owner)));
            }
        }
    }

    #[test]
    fn xml_stays_well_formed(text in text(texts::xml), query in query(), options in options()) {
        if let Some(result) = attempt(&text, &query, &options) {
            prop_assert_eq!(result.format, Format::Xml);
        }
    }

    #[test]
    fn code_loses_only_whole_lines(text in text(texts::code), query in query(), options in options()) {
        for span in attempt(&text, &query, &options).map(|result| result.spans).unwrap_or_default() {
            prop_assert!(span.start == 0 || text[..span.start].ends_with('\n'));
            prop_assert!(text[..span.end].ends_with('\n'));
        }
    }

    #[test]
    fn the_same_arguments_give_the_same_result(text in text(texts::damaged), query in query(), options in options()) {
        prop_assert_eq!(compress(&text, &query, &options), compress(&text, &query, &options));
    }
}
