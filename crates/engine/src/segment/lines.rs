//! Lines, and the shapes of line that several formats look for.

use std::borrow::Cow;

/// One line of the text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Line<'a> {
    /// Without the line break and trailing white space.
    pub text: &'a str,
    pub start: usize,
    /// After the line break.
    pub end: usize,
}

impl<'a> Line<'a> {
    /// The line from `start` on, cut at `limit`.
    pub fn at(text: &'a str, start: usize, limit: usize) -> Option<Self> {
        let rest = text.as_bytes().get(start..limit).filter(|rest| !rest.is_empty())?;
        let end = start + memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
        Some(Self { text: text[start..end].trim_ascii_end(), start, end })
    }

    pub fn is_blank(self) -> bool {
        self.text.is_empty()
    }
}

pub(super) fn lines(text: &str, start: usize, limit: usize) -> impl Iterator<Item = Line<'_>> {
    std::iter::successors(Line::at(text, start, limit), move |line| Line::at(text, line.end, limit))
}

pub(super) fn next_filled(text: &str, start: usize, limit: usize) -> Option<Line<'_>> {
    lines(text, start, limit).find(|line| !line.is_blank())
}

/// Whether at most a byte order mark comes before a position.
pub(super) fn opens_text(at: usize) -> bool {
    at <= '\u{feff}'.len_utf8()
}

/// The width of the leading white space, with a tab as four columns.
pub(super) fn indent(line: &str) -> usize {
    let leading = line.bytes().take_while(|&byte| byte == b' ' || byte == b'\t');
    leading.map(|byte| if byte == b'\t' { 4 } else { 1 }).sum()
}

pub(super) fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

pub(super) fn first_word(text: &str) -> &str {
    &text[..text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()]
}

/// At most the first `bytes` of a text.
pub(super) fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The position after the white space at `at`. If it holds a line break, the next line keeps its
/// indentation.
pub(super) fn after_space(text: &str, at: usize, limit: usize) -> usize {
    let rest = &text.as_bytes()[at..limit];
    let space = &rest[..rest.iter().take_while(|byte| byte.is_ascii_whitespace()).count()];
    at + space.iter().rposition(|&byte| byte == b'\n').map_or(space.len(), |newline| newline + 1)
}

/// A line without the colour codes that it starts with.
pub(super) fn without_colour(mut line: &str) -> &str {
    while let Some(code) = line.strip_prefix("\x1b[") {
        let code = code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        line = code.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(code);
    }
    line
}

/// A line without any of its colour codes.
pub(super) fn uncoloured(line: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, line.as_bytes()).is_none() {
        return Cow::Borrowed(line);
    }
    let (mut plain, mut rest) = (String::with_capacity(line.len()), line);
    while let Some(code) = rest.find("\x1b[") {
        plain.push_str(&rest[..code]);
        rest = without_colour(&rest[code..]);
    }
    Cow::Owned(plain + rest)
}

/// Whether a line starts like a log entry, with a time of day or a level.
pub(super) fn is_stamped(line: &str) -> bool {
    let line = without_colour(line).trim_start_matches('[');
    is_level(first_word(line))
        || memchr::memchr_iter(b':', head(line, 32).as_bytes()).any(|colon| {
            let time = line.as_bytes().get(colon.wrapping_sub(2)..colon + 6);
            time.is_some_and(|t| {
                t[5] == b':' && [0, 1, 3, 4, 6, 7].iter().all(|&i| t[i].is_ascii_digit())
            })
        })
}

pub(super) fn is_level(word: &str) -> bool {
    matches!(word, "INFO" | "WARN" | "WARNING" | "ERROR" | "DEBUG" | "TRACE" | "FATAL")
}

/// Whether a line is a list item with a bullet, a number or a letter.
pub(super) fn is_list_item(line: &str) -> bool {
    ["- ", "* ", "+ ", "• "].iter().any(|bullet| line.starts_with(bullet))
        || after_item_number(line).is_some()
        || matches!(line.as_bytes(), [b'(', b'a'..=b'z' | b'1'..=b'9', b')', b' ', ..] | [b'a'..=b'z', b')', b' ', ..])
}

/// Whether a line opens a changelog's entry, as `v1.4.5 (May 2020)` and `zlib (1.3-1) stable;` do.
pub(super) fn is_release(text: &str, line: Line) -> bool {
    if line.text.len() > 80 || !starts_block(text, line) {
        return false;
    }
    let packaged = line.text.contains("; urgency=") && line.text.contains(" (");
    let labels = ["Version ", "Release ", "v", "["];
    let labelled = labels.iter().find_map(|label| line.text.strip_prefix(label));
    let version = labelled.unwrap_or(line.text);
    let rest = version.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let parts: Vec<&str> = version[..version.len() - rest.len()].split('.').collect();
    let is_version = (2 + usize::from(labelled.is_none())..4).contains(&parts.len())
        && parts.iter().all(|part| (1..4).contains(&part.len()));
    // A sentence may start with a version too, but goes on with a word.
    let is_bare =
        !rest.trim_ascii_start().starts_with(char::is_alphabetic) || !rest.starts_with(' ');
    packaged || (is_version && (is_bare || rest.contains("  ")) && !rest.ends_with('.'))
}

/// Whether a line is the first, or follows a blank one.
pub(super) fn starts_block(text: &str, line: Line) -> bool {
    opens_text(line.start) || ["\n\n", "\n\r\n"].iter().any(|gap| text[..line.start].ends_with(gap))
}

/// What follows `3. ` or `3) `.
pub(super) fn after_item_number(line: &str) -> Option<&str> {
    let digits = Some(leading_digits(line)).filter(|digits| (1..=3).contains(digits))?;
    line[digits..].strip_prefix(['.', ')'])?.strip_prefix(' ')
}

/// Whether a line is only a web address, with or without a label.
pub(super) fn is_bare_link(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let labels = ["URL: ", "Url: ", "url: ", "Link: ", "Source: "];
    let link = labels.iter().find_map(|label| line.strip_prefix(label)).unwrap_or(line);
    (link.starts_with("https://") || link.starts_with("http://")) && !link.contains(' ')
}

/// Whether a line is only a rule, such as `-----` or `|---|:--|`.
pub(super) fn is_rule(line: &str) -> bool {
    let drawn = |c| matches!(c, '-' | '=' | '+' | '|' | ':' | ' ' | '\u{2500}'..='\u{257f}');
    line.chars().all(drawn) && line.contains(['-', '=', '─', '━', '═'])
}

/// Whether a line is a shell prompt with its command.
pub(super) fn is_command(line: &str) -> bool {
    let line = without_colour(line);
    ["$ ", "❯ ", "##[group]"].iter().any(|prompt| line.starts_with(prompt))
}

/// Whether a line names the file that follows it, as `# src/app.py` or `==> a.log <==` do.
pub(super) fn is_file_header(line: &str) -> bool {
    let Some(name) = ["# ", "// ", "File: ", "--- ", "==> ", "=== ", "### ", "## ", "[start of "]
        .iter()
        .find_map(|opening| line.strip_prefix(opening))
    else {
        return false;
    };
    is_path(name.trim_end_matches([' ', '-', '=', '<', ']']))
}

/// Whether a text is one path with a file extension.
pub(super) fn is_path(text: &str) -> bool {
    let Some(length) = text.bytes().rev().take(6).position(|byte| byte == b'.') else {
        return false;
    };
    let (stem, extension) = (&text[..text.len() - length - 1], &text[text.len() - length..]);
    extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && extension.starts_with(|c: char| c.is_ascii_lowercase())
        && stem.len() < 240
        && !stem.contains([' ', '\t', '(', '=', ':', '"', ','])
}

/// What follows a line number such as `  12\t`, `12→`, `12: ` or `12 | `.
pub(super) fn after_line_number(line: &str) -> Option<&str> {
    let line = line.trim_ascii_start();
    let digits = Some(leading_digits(line)).filter(|digits| (1..=7).contains(digits))?;
    let rest = &line[digits..];
    let separators = ["\t", "→", " | ", " │ ", " |", "| ", ": ", "|", ":", "-", "  ", " "];
    separators.iter().find_map(|mark| rest.strip_prefix(mark)).or(rest.is_empty().then_some(rest))
}
