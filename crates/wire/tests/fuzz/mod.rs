//! Seeded damage. `FUZZ_SECONDS` runs each test for that long, and `--nocapture` counts its seeds.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

const STRINGS: [&str; 12] = [
    "",
    "\\",
    "\"",
    "é😀\n",
    "text",
    "tool_use",
    "user",
    "assistant",
    "reasoning",
    "compresr_retrieve",
    "germane1.eyJyIjpbeyJiIjpbbnVsbCwie30iXSwidCI6OSwibiI6W251bGxdfV0sInMiOjl9.x",
    "germane1..",
];

/// Seeds that once found a fault.
const KNOWN: [u64; 2] = [3208, 27685];

pub fn for_seeds(quick: u64, test: impl Fn(&mut Rng) + std::panic::RefUnwindSafe) {
    let seconds = std::env::var("FUZZ_SECONDS").ok().and_then(|seconds| seconds.parse().ok());
    let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let fresh = (0..).take_while(|&seed| deadline.map_or(seed < quick, |end| Instant::now() < end));
    let run = |seed| {
        let outcome = std::panic::catch_unwind(|| test(&mut Rng::with_seed(seed)));
        assert!(outcome.is_ok(), "seed {seed}");
    };
    println!("{} seeds", KNOWN.into_iter().chain(fresh).map(run).count());
}

pub fn any_value(rng: &mut Rng, depth: usize) -> Value {
    let string =
        |rng: &mut Rng| STRINGS[rng.usize(..STRINGS.len())].repeat(1 + rng.usize(..40) / 39 * 50);
    match rng.usize(..if depth == 0 { 4 } else { 6 }) {
        0 => [json!(null), json!(true), json!(-1.5), json!(u64::MAX)][rng.usize(..4)].clone(),
        1 => rng.u8(..4).into(),
        2 | 3 => string(rng).into(),
        4 => (0..rng.usize(..4)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (string(rng), any_value(rng, depth - 1))).collect(),
    }
}

/// Replaces, removes or repeats about one value in `rarity`.
pub fn damage(value: &mut Value, rng: &mut Rng, rarity: usize) {
    match value {
        _ if rng.usize(..rarity) == 0 => *value = any_value(rng, 2),
        Value::Array(items) => {
            items.retain(|_| rng.usize(..rarity) > 0);
            items.extend(items.first().cloned().filter(|_| rng.usize(..rarity) == 0));
            items.iter_mut().for_each(|item| damage(item, rng, rarity));
        }
        Value::Object(fields) => {
            fields.retain(|_, _| rng.usize(..rarity) > 0);
            fields.values_mut().for_each(|field| damage(field, rng, rarity));
        }
        _ => {}
    }
}

#[track_caller]
pub fn valid(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}
