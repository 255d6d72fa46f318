//! Source code in any language, outlined by indentation and brackets.
//!
//! No parser is involved, so fragments, numbered listings and broken code all work.

use super::builder::Nest;
use super::lines::{
    Line, after_line_number, first_word, indent, is_command, is_file_header, lines,
};
use super::{Builder, Format, Kind, Role, sentences};

/// Files, then the sections of a settings file, then blocks by their indentation.
const SECTION_LEVEL: usize = 1;
const BLOCK_LEVEL: usize = 2;
const LONGEST_SIGNATURE_LINES: usize = 16;
const LONGEST_SIGNATURE_BYTES: usize = 1000;

pub(super) fn segment(builder: &mut Builder, end: usize, numbered: bool) {
    let (text, floor) = (builder.text, builder.depth());
    let source = |line: Line<'_>| {
        let code = if numbered { after_line_number(line.text) } else { None };
        let offset = code.map_or(0, |code| line.text.len() - code.len());
        &text[line.start + offset..line.start + line.text.len()]
    };
    let sources = |start| lines(text, start, end).map(|line| (source(line), line.end));
    let definition_end = |line: Line| {
        let stop = signature_end((source(line), line.end), sources(line.end));
        stop.filter(|stop| stop - line.start <= LONGEST_SIGNATURE_BYTES)
    };
    let (mut comments, mut preamble_end) = (Comments::default(), 0);
    while let Some(line) = builder.line(end) {
        let code = source(line);
        let statement = code.trim_ascii_start();
        if line.is_blank() {
            builder.blank_lines(end, Format::Code);
            continue;
        }
        if statement.is_empty() {
            builder.skip_to(line.end);
            continue;
        }
        if line.text.len() < 300 && (is_file_header(line.text) || is_command(line.text)) {
            comments = Comments::default();
            let nest = Nest { role: Role::Section, floor, level: 0 };
            builder.open_headed(nest, line.end, Kind::Heading, Format::Code);
            continue;
        }
        let next = || Line::at(text, line.end, end).map(source);
        if is_section(code) && next().and_then(setting).is_some() {
            let nest = Nest { role: Role::Block, floor, level: SECTION_LEVEL };
            builder.open_headed(nest, line.end, Kind::Code, Format::Code);
            continue;
        }
        let level = indent(code) + BLOCK_LEVEL;
        let inside_text = comments.closer.is_some();
        let comment = comments.read(statement);
        let closes = statement.starts_with(['}', ')', ']']) || statement == "end";
        if !inside_text && !statement.starts_with("#if") && !statement.starts_with("#e") {
            builder.close_level(floor, level + usize::from(closes));
        }
        // Comments and annotations right above a definition say nothing without its signature.
        if !inside_text && line.start >= preamble_end && is_preamble(code) && builder.has_room() {
            let next = lines(text, line.end, end).find(|&line| !is_preamble(source(line)));
            preamble_end = next.map_or(end, |next| next.start);
            let definition = next.filter(|&next| indent(source(next)) == indent(code));
            if let Some(stop) = definition.and_then(definition_end) {
                builder.close_level(floor, level);
                builder.open_at_level(Role::Block, level);
                for (code, line_end) in sources(line.start).take_while(|it| it.1 <= preamble_end) {
                    let annotates = code.trim_ascii_start().starts_with('@') || code.contains("#[");
                    let kind = if annotates { Kind::Code } else { Kind::Comment };
                    sentences::pieces(builder, line_end, kind, Format::Code);
                }
                builder.push_head(stop, Kind::Code, Format::Code);
                comments = Comments::default();
                continue;
            }
        }
        if let Some(stop) = (!comment && !closes).then(|| definition_end(line)).flatten() {
            let nest = Nest { role: Role::Block, floor, level };
            builder.open_headed(nest, stop, Kind::Code, Format::Code);
            continue;
        }
        let kind = if comment { Kind::Comment } else { Kind::Code };
        sentences::pieces(builder, line.end, kind, Format::Code);
        if builder.level_above(floor) == Some(SECTION_LEVEL)
            && let Some(key) = setting(code)
        {
            let segment = builder.len() - 1;
            builder.identity().offer(key, segment, code.len(), false);
        }
    }
}

/// A line that may describe the definition below it.
fn is_preamble(code: &str) -> bool {
    let statement = code.trim_ascii_start();
    let marked = matches!(
        statement.as_bytes(),
        [b'/', b'/' | b'*', ..]
            | [b'#', b' ' | b'[', ..]
            | [b'*', b' ' | b'/', ..]
            | [b'@', ..]
            | [b'*' | b'#']
    );
    marked && !is_file_header(code)
}

/// `[server]` or `[[package]]`, as in TOML and INI files.
fn is_section(code: &str) -> bool {
    code.starts_with('[') && code.ends_with(']') && code.len() < 200 && !code.contains(',')
}

/// The key of a `key = value` line.
fn setting(code: &str) -> Option<&str> {
    let key = code.split_once('=')?.0.trim_ascii_end();
    (!key.is_empty() && !key.contains([' ', '(']) && !code.ends_with(';')).then_some(key)
}

/// Where the signature ends, if this statement opens a definition.
fn signature_end<'a>(
    (mut last, mut stop): (&'a str, usize),
    following: impl Iterator<Item = (&'a str, usize)>,
) -> Option<usize> {
    let (statement, indentation) = (last.trim_ascii_start(), indent(last));
    let mut following =
        following.filter(|(code, _)| !code.trim_ascii_start().is_empty()).peekable();
    let next = following.peek()?.0;
    if indent(next) <= indentation && !matches!(next.trim_ascii_start(), "{" | "where") {
        return None;
    }
    let word = first_word(statement);
    let control = matches!(
        word,
        "if" | "elif"
            | "elsif"
            | "else"
            | "for"
            | "foreach"
            | "while"
            | "do"
            | "try"
            | "catch"
            | "except"
            | "finally"
            | "with"
            | "switch"
            | "match"
            | "case"
            | "default"
            | "return"
            | "loop"
            | "unless"
            | "when"
            | "raise"
            | "assert"
            | "yield"
            | "import"
            | "from"
            | "use"
    );
    if control || word.is_empty() {
        return None;
    }
    let declared = statement.split(' ').take(3).any(|word| {
        matches!(
            word,
            "def"
                | "class"
                | "fn"
                | "func"
                | "function"
                | "impl"
                | "trait"
                | "struct"
                | "enum"
                | "interface"
                | "module"
                | "mod"
                | "namespace"
                | "sub"
                | "fun"
        )
    });
    let declared = declared || (statement.ends_with([',', '(']) && has_return_type(statement));
    let method = statement.contains('(') && !statement.ends_with([';', ',']);
    if !(declared || method || indentation == 0) {
        return None;
    }
    let mut open = if declared { open_parentheses(last) } else { 0 };
    for _ in 0..LONGEST_SIGNATURE_LINES {
        let next = following.peek()?.0.trim_ascii_start();
        let braced = last.ends_with('{');
        let continues = open > 0
            || next == "{"
            || next == "where"
            || (declared && last.ends_with([',']))
            || last.ends_with("where");
        if braced || !continues {
            break;
        }
        (last, stop) = following.next()?;
        open += open_parentheses(last);
    }
    let opens = declared || indentation == 0 || last.ends_with('{');
    (opens && indent(following.peek()?.0) > indentation).then_some(stop)
}

/// Whether words stand before the called name, as in `static int rate(`, where no keyword declares.
fn has_return_type(statement: &str) -> bool {
    let calls = matches!(first_word(statement), "new" | "await" | "throw" | "not" | "and" | "or");
    statement.split_once('(').is_some_and(|(before, _)| {
        let is_type = |c: char| c.is_alphanumeric() || " _<>[],?*&".contains(c);
        !calls && before.trim_ascii_end().contains(' ') && before.chars().all(is_type)
    })
}

fn open_parentheses(code: &str) -> i32 {
    code.bytes().map(|byte| i32::from(byte == b'(') - i32::from(byte == b')')).sum()
}

/// Follows block comments and documentation strings from line to line.
#[derive(Default)]
struct Comments {
    closer: Option<&'static str>,
}

impl Comments {
    /// Whether this statement is a comment or lies inside one.
    fn read(&mut self, statement: &str) -> bool {
        if let Some(closer) = self.closer {
            // A fragment may start inside a string, which would turn code into text for good.
            let definition = statement.starts_with("def ") && statement.ends_with("):");
            if definition || statement.contains(closer) {
                self.closer = None;
            }
            return !definition;
        }
        if statement.starts_with("/*") {
            self.closer = (!statement.contains("*/")).then_some("*/");
            return true;
        }
        let has_run = memchr::memchr2_iter(b'"', b'\'', statement.as_bytes())
            .any(|at| matches!(statement.as_bytes()[at..], [a, b, c, ..] if a == b && b == c));
        if has_run {
            self.closer =
                ["\"\"\"", "'''"].into_iter().find(|quotes| statement.matches(quotes).count() == 1);
        }
        statement == "#"
            || ["# ", "//", "\"\"\"", "-- "].iter().any(|mark| statement.starts_with(mark))
    }
}
