//! Judges the style of a text from a sample of its lines.

use std::borrow::Cow;

use super::lines::{
    after_line_number, first_word, head, is_path, is_stamped, leading_digits, lines, uncoloured,
};
use super::{log, records, speakers, yaml};

const SAMPLE_PLACES: usize = 12;
const LINES_PER_PLACE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Prose,
    Log,
    Grep,
    Code { numbered: bool },
    Yaml,
}

pub(super) fn style(text: &str) -> Style {
    let lines = sample(text);
    let mut sample: Vec<&str> = lines.iter().map(AsRef::as_ref).collect();
    if sample.first().is_some_and(|line| log::is_commit(line) || records::is_banner(line)) {
        return Style::Log;
    }
    if over(60, &sample, is_search_hit) {
        return Style::Grep;
    }
    if over(40, &sample, is_stamped) {
        let chat = over(40, &sample, |line| line.ends_with(['.', '?', '!']))
            && over(60, &sample, speakers::is_stamped_turn);
        return if chat { Style::Prose } else { Style::Log };
    }
    let numbered = over(70, &sample, |line| after_line_number(line).is_some());
    if numbered {
        let listing = counts_up(&sample);
        sample = sample.iter().filter_map(|line| after_line_number(line)).collect();
        sample.retain(|line| !line.is_empty());
        if !listing {
            return if over(20, &sample, is_code) { Style::Grep } else { Style::Log };
        }
    }
    if memchr::memmem::find(text.as_bytes(), b"\n```").is_some() && is_markdown(text) {
        return Style::Prose;
    }
    let unless_quoted = |style| if quotes_source(text, &sample) { Style::Log } else { style };
    if !numbered && is_yaml(&sample) {
        return unless_quoted(Style::Yaml);
    }
    let least_code = if over(45, &sample, is_nested) { 10 } else { 25 };
    if over(least_code, &sample, is_code) {
        return unless_quoted(Style::Code { numbered });
    }
    let bytes = |test: fn(&str) -> bool| -> usize {
        sample.iter().filter(|line| test(line)).map(|line| line.len()).sum()
    };
    let prose = bytes(is_wordy) * 5 >= bytes(|line| !line.starts_with('|')) * 2;
    if prose && !numbered { Style::Prose } else { Style::Log }
}

/// Whether more than `percent` of the lines pass a test, which runs only until that is settled.
fn over(percent: usize, sample: &[&str], test: impl Fn(&str) -> bool) -> bool {
    let mut wanted = sample.len() * percent / 100 + 1;
    for (seen, line) in sample.iter().enumerate() {
        if wanted == 0 || wanted > sample.len() - seen {
            break;
        }
        wanted -= usize::from(test(line));
    }
    wanted == 0
}

/// Whether lines that look like source are quoted by a diff, a compiler or a stack trace.
fn quotes_source(text: &str, sample: &[&str]) -> bool {
    let reports = |line: &str| {
        let flush = ["error[", "error: ", "warning: ", "Traceback (", "E   ", "____"];
        let indented = ["File \"", "--> ", "at "];
        flush.iter().any(|start| line.starts_with(start))
            || indented.iter().any(|start| line.trim_ascii_start().starts_with(start))
            || line.split_once(' ').is_some_and(|(place, rest)| {
                place.ends_with(':')
                    && (rest.starts_with("error") || rest.starts_with("warning"))
                    && place.contains(|c: char| c.is_ascii_digit())
            })
    };
    let has_hunk = || {
        let mut headers = memchr::memmem::find_iter(text.as_bytes(), b"@@ -");
        headers.any(|at| at == 0 || matches!(text.as_bytes()[at - 1], b'\n' | b'm'))
    };
    over(4, sample, reports) || (over(5, sample, |line| line.starts_with(['+', '-'])) && has_hunk())
}

fn is_nested(line: &str) -> bool {
    line.starts_with([' ', '\t']) || line.starts_with("- ")
}

fn is_yaml(sample: &[&str]) -> bool {
    let keyed = |line: &str| yaml::key(line).is_some();
    over(25, sample, is_nested)
        && !over(10, sample, |line| line.ends_with([';', ',']))
        && over(40, sample, keyed)
        && over(70, sample, |line| line.trim_start().starts_with(['-', '#']) || keyed(line))
}

fn sample(text: &str) -> Vec<Cow<'_, str>> {
    let mut sample = Vec::with_capacity(SAMPLE_PLACES * LINES_PER_PLACE);
    let mut at = 0;
    for place in 1..=SAMPLE_PLACES {
        for line in
            lines(text, at, text.len()).filter(|line| !line.is_blank()).take(LINES_PER_PLACE)
        {
            sample.push(uncoloured(head(line.text, 300)));
            at = line.end;
        }
        let next = text.len() / SAMPLE_PLACES * place;
        if next > at {
            at = memchr::memchr(b'\n', &text.as_bytes()[next..])
                .map_or(text.len(), |n| next + n + 1);
        }
    }
    sample
}

/// Whether the lines' numbers mostly rise by one, as in a numbered listing.
fn counts_up(sample: &[&str]) -> bool {
    let number = |line: &str| {
        let line = line.trim_ascii_start();
        line[..leading_digits(line)].parse::<u32>().ok()
    };
    let steps = sample.windows(2).filter(|pair| {
        number(pair[0]).zip(number(pair[1])).is_some_and(|(a, b)| a.checked_add(1) == Some(b))
    });
    steps.count() * 2 > sample.len()
}

/// Whether the text before the first fence reads as prose, not as code or a log that holds one.
fn is_markdown(text: &str) -> bool {
    let before = lines(text, 0, text.len()).filter(|line| !line.is_blank());
    let before: Vec<_> = before.take_while(|line| !line.text.starts_with("```")).take(40).collect();
    let worded =
        before.iter().filter(|line| is_wordy(head(line.text, 300)) || line.text.starts_with('#'));
    let coded = before.iter().filter(|line| is_code(head(line.text, 300)));
    coded.count() * 10 <= before.len() && (before.len() < 40 || worded.count() * 3 >= before.len())
}

/// `path:12:text`, `path-13-context` or `path:text`.
fn is_search_hit(line: &str) -> bool {
    // A path holds no spaces, and `a.py::name` is a test.
    let start = &line[..memchr::memchr(b' ', line.as_bytes()).unwrap_or(line.len())];
    let hit = |(path, rest): (&str, &str)| is_path(path) && !rest.starts_with(':');
    let context = |at: usize| {
        let digits = leading_digits(&start[at + 1..]);
        digits > 0 && start[at + 1 + digits..].starts_with('-') && is_path(&start[..at])
    };
    line == "--"
        || start.split_once(':').is_some_and(hit)
        || memchr::memchr_iter(b'-', start.as_bytes()).any(context)
}

fn is_code(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let word = first_word(line);
    let rest = &line[word.len()..];
    let declares = matches!(
        word,
        "def"
            | "class"
            | "fn"
            | "func"
            | "function"
            | "pub"
            | "impl"
            | "struct"
            | "enum"
            | "interface"
            | "const"
            | "let"
            | "var"
            | "public"
            | "private"
            | "protected"
            | "static"
            | "async"
            | "if"
            | "elif"
            | "else"
            | "for"
            | "while"
            | "try"
            | "except"
            | "with"
            | "match"
            | "switch"
            | "case"
            | "type"
            | "export"
            | "local"
    );
    let jumps =
        matches!(word, "return" | "import" | "raise" | "self" | "this" | "end" | "fi" | "done");
    let short = || line.bytes().filter(|&byte| byte == b' ').count() < 4 && !line.ends_with('.');
    let sentence =
        || !line.ends_with(':') && is_wordy(line) && !line.contains(['(', '=', '_', '{']);
    let declaration = || {
        line.ends_with([':', '{', '(', ';'])
            || rest.contains(['(', '='])
            || (short() && rest.starts_with(' '))
    };
    let assignment = || {
        let rest =
            rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "._[]".contains(c));
        [" = ", " := ", " += "].iter().any(|sign| rest.starts_with(sign))
    };
    let marks = ["//", "/*", "#include", "#define", "#[", "\"\"\""];
    line.ends_with(" {")
        || marks.iter().any(|mark| line.starts_with(mark))
        || (word == "from" && rest.contains(" import "))
        || (!word.is_empty() && assignment())
        || (jumps && short())
        || ((jumps || line.ends_with(';') || (declares && declaration())) && !sentence())
}

/// Whether a line is mostly words, as prose is.
pub(super) fn is_wordy(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let (mut letters, mut spaces, mut wide) = (0, 0, 0);
    // Counting in single bytes lets the compiler use the widest vectors.
    for chunk in line.as_bytes().chunks(128) {
        let count = |test: fn(u8) -> bool| {
            usize::from(chunk.iter().fold(0_u8, |sum, &byte| sum + u8::from(test(byte))))
        };
        letters += count(|byte| byte.is_ascii_alphabetic());
        spaces += count(|byte| byte == b' ');
        wide += count(|byte| !byte.is_ascii());
    }
    (spaces >= 4 || wide >= 18)
        && (letters + wide) * 100 >= (line.len() - spaces) * 84
        && spaces * 3 < line.len()
}
