//! Cuts running text into sentences, in any script.

use super::lines::{after_space, first_word};
use super::{Builder, Format, Grain, Kind, clauses};

/// A longer sentence or line is cut at punctuation or spaces.
const LONGEST_SENTENCE: usize = 1500;
/// Only a longer run without spaces is cut inside, so links and numbers stay whole.
const LONGEST_RUN: usize = 4096;
const SHORTEST_PIECE: usize = 300;
const FEW_WORDS: usize = 20;
/// Thai marks no sentence ends, so a space ends one after this many bytes.
const THAI_SENTENCE: usize = 200;

const ABBREVIATIONS: [&str; 44] = [
    "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Gen", "Gov", "Sen", "Rep", "Rev",
    "Lt", "Col", "Sgt", "Capt", "Hon", "Co", "Bros", "No", "Nr", "Vol", "Fig", "Eq", "Sec", "Art",
    "vs", "cf", "ca", "al", "pp", "approx", "bzw", "Jan", "Feb", "Aug", "Sept", "Oct", "Nov",
    "Dec", "Ft", "Ph",
];

/// Segments the text up to `end` as sentences of the given kind.
pub(super) fn segment(builder: &mut Builder, end: usize, kind: Kind, format: Format) {
    let mut antecedent = None;
    while builder.position() < end {
        let (start, first) = (builder.position(), builder.len());
        let stop = sentence_end(builder.text, start, end, format);
        if builder.grain == Grain::Fine {
            clauses::segment(builder, stop, kind, format);
        }
        pieces(builder, stop, kind, format);
        if builder.len() > first {
            match antecedent {
                Some(support) if points_back(&builder.text[start..stop]) => {
                    builder.lean(first, support)
                }
                _ => antecedent = Some(first),
            }
        }
    }
}

fn points_back(sentence: &str) -> bool {
    let word = first_word(sentence);
    matches!(word, "He" | "She" | "His" | "Her" | "Its" | "Their")
        && sentence[word.len()..].starts_with(' ')
}

/// Segments up to `end` as one piece, or as several if it is too long for one.
pub(super) fn pieces(builder: &mut Builder, end: usize, kind: Kind, format: Format) {
    let whole_lines = matches!(format, Format::Code | Format::Diff);
    let few_words = builder.grain == Grain::Words && !whole_lines;
    let (longest, least) = match (few_words, whole_lines) {
        (true, _) => (FEW_WORDS, FEW_WORDS),
        (_, true) => (LONGEST_RUN, SHORTEST_PIECE),
        _ => (LONGEST_SENTENCE, SHORTEST_PIECE),
    };
    let (first, split) = (builder.len(), end - builder.position() > longest);
    while builder.position() < end {
        let start = builder.position();
        let cut = split && end - start > longest.min(LONGEST_SENTENCE / 3);
        let stop = if cut { piece_end(builder.text, start, end, least, format) } else { end };
        let piece = builder.push(stop, kind, format);
        // The start of a line holds its path, number or time.
        if kind != Kind::Sentence && piece > first {
            builder.lean(piece, first);
        }
    }
}

fn piece_end(text: &str, start: usize, end: usize, least: usize, format: Format) -> usize {
    let bytes = text.as_bytes();
    let from = start + least;
    let find = |within: usize, test: &dyn Fn(usize) -> bool| {
        (from..end.min(start + within)).find(|&at| test(at) && text.is_char_boundary(at))
    };
    let punctuation =
        |at: usize| bytes[at - 1] == b' ' && matches!(bytes[at - 2], b',' | b';' | b'.');
    let space = |at: usize| {
        let unspaced = bytes[at] >= 0xE3 && !bytes[at - 1].is_ascii();
        unspaced || (bytes[at - 1].is_ascii_whitespace() && !bytes[at].is_ascii_whitespace())
    };
    let separator = |at: usize| {
        matches!(bytes[at - 1], b';' | b'}' | b'>' | b',') && !bytes[at].is_ascii_digit()
    };
    let found = find(if least == FEW_WORDS { 0 } else { 2 * least }, &punctuation)
        .or_else(|| find(LONGEST_RUN, &space));
    if end - start <= LONGEST_RUN {
        return found.unwrap_or(end);
    }
    found.or_else(|| find(LONGEST_RUN, &separator)).unwrap_or_else(|| {
        let mut at = start;
        while at < start + LONGEST_SENTENCE {
            at += if format == Format::Json { escape_length(&bytes[at..end]) } else { 1 };
        }
        text.ceil_char_boundary(at)
    })
}

/// The length of the JSON escape at the start of `bytes`, a surrogate pair counting as one, or 1.
fn escape_length(bytes: &[u8]) -> usize {
    let length = match bytes {
        [
            b'\\',
            b'u',
            b'd' | b'D',
            b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
            _,
            _,
            b'\\',
            b'u',
            ..,
        ] => 12,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        _ => 1,
    };
    length.min(bytes.len())
}

/// The offset of the first byte that may start a sentence's last mark, a tag or an escape.
fn next_mark(bytes: &[u8]) -> Option<usize> {
    // Without branches, so that a block is tested at once.
    let is_mark = |byte: u8| {
        let marks = b".?!<\\\xD8\xDB\xE0\xE3\xEF";
        marks.iter().fold(false, |found, &mark| found | (byte == mark))
    };
    let (blocks, rest) = bytes.as_chunks::<16>();
    for (at, block) in blocks.iter().enumerate() {
        let marks = u128::from_le_bytes(block.map(|byte| u8::from(is_mark(byte))));
        if marks != 0 {
            return Some(at * 16 + marks.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|&byte| is_mark(byte)).map(|at| blocks.len() * 16 + at)
}

/// Where the sentence at `start` ends, trailing white space included.
pub(super) fn sentence_end(text: &str, start: usize, end: usize, format: Format) -> usize {
    let bytes = &text.as_bytes()[..end];
    let mut at = start;
    while let Some(skip) = next_mark(&bytes[at..]) {
        at += skip;
        let mut next = at + 1;
        match bytes[at] {
            b'.' | b'?' | b'!' => {
                let closed = after_closers(text, next, end, format);
                let stop = after_space(text, closed, end);
                if stop > closed && (bytes[at] != b'.' || is_full_stop(text, start, at, stop, end))
                {
                    return stop;
                }
                next = closed;
            }
            b'<' if format == Format::Html
                && bytes.get(next).is_some_and(u8::is_ascii_alphabetic) =>
            {
                next +=
                    memchr::memchr(b'>', &bytes[next..end.min(next + LONGEST_RUN)]).unwrap_or(0);
            }
            b'\\' if format == Format::Json => {
                next = text.ceil_char_boundary(at + escape_length(&bytes[at..]));
                let breaks = |rest: &[u8]| rest.starts_with(b"\\n") || rest.starts_with(b"\\r");
                let ends_line = bytes[at..].starts_with(b"\\n") && !breaks(&bytes[next..]);
                if ends_line || bytes[at..].starts_with(b"\\u3002") {
                    return next;
                }
            }
            b'<' | b'\\' => {}
            _ => {
                let mark = text[at..].chars().next().unwrap_or_default();
                next = at + mark.len_utf8();
                let thai = ('ก'..='๛').contains(&mark)
                    && at - start > THAI_SENTENCE
                    && bytes[next..].starts_with(b" \xE0");
                if thai || matches!(mark, '。' | '！' | '？' | '।' | '॥' | '؟' | '۔') {
                    return after_space(text, after_closers(text, next, end, format), end);
                }
            }
        }
        at = next;
    }
    end
}

/// Skips the quotes, brackets, citation marks and tags that belong to the sentence before them.
fn after_closers(text: &str, mut at: usize, end: usize, format: Format) -> usize {
    loop {
        let rest = &text[at..end];
        let closing = |mark: u8, within: usize| rest.bytes().take(within).position(|b| b == mark);
        at += match rest.chars().next() {
            Some(c @ ('"' | '\'' | ')' | ']' | '*' | '”' | '’' | '»' | '」' | '』' | '）')) => {
                c.len_utf8()
            }
            Some('[') if let Some(close) = closing(b']', 6) => close + 1,
            Some('<')
                if format == Format::Html
                    && let Some(close) = closing(b'>', 200) =>
            {
                close + 1
            }
            _ => return at,
        };
    }
}

fn is_full_stop(text: &str, start: usize, dot: usize, next: usize, end: usize) -> bool {
    let before = &text[start..dot];
    let word_start =
        before.char_indices().rev().take(8).take_while(|(_, c)| c.is_alphanumeric()).last();
    let word = word_start.map_or("", |(at, _)| &before[at..]);
    let following = text[next..end].trim_ascii_start().chars().next().unwrap_or('A');
    if following.is_lowercase() {
        // Some people and most speech recognisers write no capitals.
        return before.ends_with(' ')
            || (word.len() > 4 && !before.starts_with(char::is_uppercase) && before.len() > 40);
    }
    let initial =
        word.len() <= 2 && word.chars().count() == 1 && word.chars().all(char::is_alphabetic);
    let ordinal = (before.len() < 12 || word.len() <= 2 && is_german_noun_ahead(&text[next..end]))
        && !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_digit());
    let bracket = before.bytes().rev().take(24).find(|byte| matches!(byte, b'(' | b')'));
    let in_aside = bracket == Some(b'(') && !text[dot..next].contains(')');
    !(initial || ordinal || in_aside || ABBREVIATIONS.contains(&word))
}

/// German writes ordinals with a dot: "am 3. Mai", "im 18. Jahrhundert".
fn is_german_noun_ahead(rest: &str) -> bool {
    let nouns = [
        "Jahrh",
        "Januar ",
        "Februar ",
        "März",
        "April ",
        "Mai ",
        "Juni",
        "Juli ",
        "August ",
        "September ",
        "Oktober",
        "November ",
        "Dezember",
    ];
    nouns.iter().any(|noun| rest.starts_with(noun))
}
