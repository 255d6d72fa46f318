//! Cuts a sentence between clauses, where that cannot change what a clause says.

use super::{Builder, Format, Kind, sentences};

const SHORTEST_CLAUSE: usize = 24;

/// A sentence with one of these may restrict any of its clauses, so it stays whole.
const CONDITIONS: [&str; 32] = [
    "if ",
    "unless",
    "when ",
    "whenever",
    "until ",
    "except",
    "only ",
    "provided",
    "as long as",
    "subject to",
    "otherwise",
    "in case",
    "wenn ",
    "falls ",
    "sofern",
    "außer",
    "si ",
    "sauf ",
    "salvo ",
    "если",
    "кроме",
    "如果",
    "除非",
    "只有",
    "若",
    "場合",
    "なら",
    "れば",
    "たら",
    "경우",
    "다면",
    "으면",
];
/// A negation may reach over a comma, but not over a semicolon.
const NEGATIONS: [&str; 14] = [
    "not ", "n't", "n’t", "no ", "never", "neither", "without", "nicht", "kein", "не ", "不", "没",
    "ない", "않",
];
const JOINERS: [&str; 12] = [
    "and ",
    "which ",
    "who ",
    "while ",
    "whereas ",
    "so ",
    "including ",
    "such as ",
    "with ",
    "und ",
    "котор",
    "и ",
];

/// Segments the sentence that ends at `end`, unless it has to stay whole.
pub(super) fn segment(builder: &mut Builder, end: usize, kind: Kind, format: Format) {
    let (start, first) = (builder.position(), builder.len());
    let sentence = &builder.text[start..end];
    let lower = sentence.to_lowercase();
    let holds = |cues: &[&str]| cues.iter().any(|cue| lower.contains(cue));
    if format == Format::Html || holds(&CONDITIONS) {
        return;
    }
    let negated = holds(&NEGATIONS);
    let mut cuts = Vec::new();
    let mut open_brackets = 0_i32;
    for (at, mark) in sentence.char_indices() {
        let rest = &sentence[at + mark.len_utf8()..];
        let joined = || {
            rest.strip_prefix(' ')
                .is_some_and(|rest| JOINERS.iter().any(|word| rest.starts_with(word)))
        };
        open_brackets += i32::from(mark == '(') - i32::from(mark == ')');
        let independent = match mark {
            ';' if rest.starts_with(' ') => true,
            '；' => true,
            ',' if !negated && (joined() || sentence[..at].ends_with(['고', '며'])) => false,
            '，' if !negated && !rest.starts_with(char::is_numeric) => false,
            '、' if !negated && sentence[..at].ends_with(['り', 'し', 'が']) => false,
            _ => continue,
        };
        let cut = end - rest.trim_ascii_start().len();
        let previous = cuts.last().map_or(start, |&(cut, _)| cut);
        if open_brackets == 0 && (cut - previous).min(end - cut) >= SHORTEST_CLAUSE {
            cuts.push((cut, independent));
        }
    }
    let mut subject = first;
    for (cut, independent) in cuts.into_iter().chain([(end, true)]) {
        let clause = builder.len();
        sentences::pieces(builder, cut, kind, format);
        if clause > subject && clause < builder.len() {
            builder.lean(clause, subject);
        }
        if independent {
            subject = builder.len();
        }
    }
}
