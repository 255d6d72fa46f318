//! Decides whether an output still answers a question. Layout and case are ignored.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::Question;

const LEAST_RECALL: f64 = 0.8;

/// Thai, kana and Han count by character.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]";
    Regex::new(&format!(r"{unspaced}|[[\p{{L}}\p{{N}}_]--{unspaced}]+"))
        .expect("the pattern is valid")
});

pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { caseless::default_case_fold_str(text) }
}

pub(crate) fn words(folded: &str) -> Vec<&str> {
    WORD.find_iter(folded).map(|word| word.as_str()).collect()
}

/// Whether `output` holds every needle and every piece of evidence of the question.
pub fn kept(output: &str, question: &Question) -> bool {
    lost(output, question).is_empty()
}

/// The needles and pieces of evidence that `output` lacks.
pub(crate) fn lost<'a>(output: &str, question: &'a Question) -> Vec<&'a str> {
    let folded = fold(output);
    let output = words(&folded);
    let joined = output.concat();
    let needles =
        question.needles.iter().filter(|needle| !joined.contains(&words(&fold(needle)).concat()));
    let evidence =
        question.evidence.iter().filter(|evidence| !holds(&output, &words(&fold(evidence))));
    needles.chain(evidence).map(String::as_str).collect()
}

/// Whether one window, a little longer than the evidence, has most of its words.
fn holds(output: &[&str], evidence: &[&str]) -> bool {
    let mut wanted = FxHashMap::<&str, i32>::default();
    evidence.iter().for_each(|word| *wanted.entry(word).or_default() += 1);
    let (width, mut found) = (evidence.len() + evidence.len() / 4 + 2, 0);
    let enough = output.iter().enumerate().any(|(at, entering)| {
        if let Some(count) = wanted.get_mut(entering) {
            found += i32::from(*count > 0);
            *count -= 1;
        }
        if let Some(count) =
            at.checked_sub(width).and_then(|leaving| wanted.get_mut(output[leaving]))
        {
            *count += 1;
            found -= i32::from(*count > 0);
        }
        f64::from(found) >= LEAST_RECALL * evidence.len() as f64
    });
    enough || evidence.is_empty()
}
