//! What must hold of every result, checked without the engine's own idea of structure.

use std::collections::HashSet;
use std::fmt;

use germane::{Compressed, Format, Options, Target};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// Panics unless `result` keeps every promise for this text and these options.
pub fn check(text: &str, options: &Options, result: &Compressed) {
    sizes(text, options, result);
    if result.unchanged.is_some() {
        return assert_eq!(result.text, text);
    }
    spans_and_gaps(text, options, result);
    json_stays_valid(text, &result.text);
    if result.format == Format::Xml && is_xml(text) {
        assert!(is_xml(&result.text), "no longer well formed:\n{}", result.text);
    }
}

fn sizes(text: &str, options: &Options, result: &Compressed) {
    let reference = tiktoken::get_encoding(options.tokenizer.name()).expect("a known vocabulary");
    for (text, tokens) in [(text, result.original_tokens), (&result.text, result.compressed_tokens)]
    {
        assert_eq!(tokens, options.tokenizer.count(text), "Tokenizer::count differs");
        assert_eq!(tokens, reference.count(text), "tiktoken's count differs");
    }
    let (before, after) = (result.original_tokens, result.compressed_tokens);
    assert_eq!(result.text.is_empty(), text.is_empty());
    assert!(after < before || result.unchanged.is_some(), "{before} tokens became {after}");
    match options.target {
        Target::Budget(budget) => assert!(after <= budget, "{after} tokens exceed {budget}"),
        Target::Ratio(ratio) | Target::Dynamic { min_ratio: Some(ratio), .. } => {
            let too_short = result.unchanged.is_some() && before < 100;
            assert!(too_short || after as f64 <= before as f64 / ratio, "{before} to {after}");
        }
        Target::Dynamic { .. } => {}
    }
}

/// Walks the input and the output together: a gap, a span, a gap and so on.
fn spans_and_gaps(text: &str, options: &Options, result: &Compressed) {
    assert!(!result.spans.is_empty(), "nothing but markers");
    let (mut read, mut output) = (0, result.text.as_str());
    for span in result.spans.iter().cloned().chain(std::iter::once(text.len()..text.len())) {
        let is_end = span.start == text.len();
        assert!(is_end || (!span.is_empty() && (span.start > read || read == 0)), "{span:?}");
        let (gap, kept) = (&text[read..span.start], &text[span.clone()]);
        if !gap.is_empty() && options.markers {
            let old_mac = !text.contains('\n');
            output = after_marker(output, &gap.replace('\r', if old_mac { "\n" } else { "\r" }));
        }
        // What joins a gap to the next span: white space, and the comma after a JSON marker.
        let joint =
            output.len() - output.trim_start_matches([' ', '\t', '\r', '\n', '\x0c', ',']).len();
        let mut starts = if gap.is_empty() { 0..=0 } else { 0..=joint };
        let start = if is_end {
            starts.next_back()
        } else if span.end == text.len() {
            // A last span of white space would also match inside the joint.
            starts.find(|&at| &output[at..] == kept)
        } else {
            starts.find(|&at| output[at..].starts_with(kept))
        };
        let start = start.unwrap_or_else(|| panic!("{kept:?} does not start {output:?}"));
        (read, output) = (span.end, &output[start + kept.len()..]);
    }
    assert_eq!(output, "", "text that is neither span nor marker");
}

/// Checks the marker that starts `output` against the gap, and returns what follows it.
fn after_marker<'a>(output: &'a str, gap: &str) -> &'a str {
    let marker = output.trim_ascii_start();
    let keyed = marker.strip_prefix("\"…").and_then(|rest| rest.split_once("\":\""));
    let forms = [("\"[", "]\""), ("<!--[", "]-->"), ("[", "]")];
    let bracketed =
        || forms.iter().find_map(|(open, close)| Some((marker.strip_prefix(open)?, *close)));
    let inside = keyed.map(|(_, rest)| (rest, "\"")).or_else(bracketed);
    let (words, rest) = inside
        .and_then(|(inside, close)| inside.split_once(close))
        .unwrap_or_else(|| panic!("no marker for {gap:?} at {output:?}"));
    let amount = words.trim_end_matches(" from this view").strip_suffix(" omitted");
    let (count, unit) = amount.and_then(|amount| amount.split_once(' ')).expect("an amount");
    let count: usize = count.parse().expect("a count");
    assert_eq!(unit.ends_with('s'), count != 1, "{words}");
    assert!(count > 0, "{words}");
    if let Some(truth) = true_count(unit.trim_end_matches('s'), gap) {
        assert_eq!(count, truth, "{words:?} stands for {gap:?}");
    }
    rest
}

/// How many of a unit a gap holds, unless it is too broken to say.
fn true_count(unit: &str, gap: &str) -> Option<usize> {
    let members = gap.trim().trim_start_matches('\u{feff}').trim_end_matches(',');
    let values = |json: &str| serde_json::from_str::<Unique>(json).ok().map(|value| value.0);
    match unit {
        "line" => Some(gap.lines().count()),
        "word" => Some(gap.split(|c| c <= ' ').filter(|word| !word.is_empty()).count()),
        "character" => Some(gap.chars().count()),
        "item" => values(&format!("[{members}]")),
        "field" => values(&format!("{{{members}}}")),
        "record" => {
            let records = serde_json::Deserializer::from_str(members).into_iter::<IgnoredAny>();
            records.collect::<Result<Vec<_>, _>>().ok().map(|records| records.len())
        }
        // Quotes and rules make rows and cells a matter of dialect: `formats.rs` counts those.
        "row" if gap.contains(['"', '<', '─']) || gap.contains("--") || gap.contains("==") => {
            None
        }
        "row" => {
            Some(gap.lines().filter(|row| row.contains(|c| !",;\t\r\x0c ".contains(c))).count())
        }
        "cell" => None,
        _ => panic!("unknown unit {unit:?}"),
    }
}

fn json_stays_valid(text: &str, output: &str) {
    let is_json = |text: &str| serde_json::from_str::<Unique>(text).is_ok();
    let is_record = |line: &str| line.starts_with(['{', '[']) && is_json(line);
    // A lone number or word is read as text.
    if is_json(text) && text.trim_start().starts_with(['{', '[', '"']) {
        assert!(is_json(output), "no longer JSON with unique keys:\n{output}");
    } else if text.lines().all(is_record) {
        assert!(output.lines().all(is_json), "no longer JSON Lines:\n{output}");
    }
}

fn is_xml(text: &str) -> bool {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options).is_ok()
}

/// A JSON value in which no object repeats a key, with the number of its own members.
struct Unique(usize);

impl<'de> Deserialize<'de> for Unique {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Unique(0))
    }
}

impl<'de> Visitor<'de> for Unique {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, _)) = map.next_entry::<String, Self>()? {
            if !keys.insert(key) {
                return Err(serde::de::Error::custom("repeated key"));
            }
        }
        Ok(Self(keys.len()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {
            self.0 += 1;
        }
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
}
