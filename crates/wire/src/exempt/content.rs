//! What a text's own look says, for when its call is unknown or says nothing.

use memchr::memmem;

/// Listings and instructions are told by their opening lines.
const SAMPLE_LINES: usize = 80;
const SAMPLE_BYTES: usize = 16 << 10;
/// Fewer lines than this are no pattern.
const LEAST_LINES: usize = 5;

const INSTRUCTION_OPENINGS: &[&str] = &[
    "<skill>",
    "<skill ",
    "<skill_content",
    "<instructions>",
    "<user_instructions>",
    "base directory for this skill",
    "# agents.md",
    "# skill:",
];
const COMMANDS: &[&str] = &[
    "always ",
    "never ",
    "do not ",
    "don't ",
    "you must ",
    "you should ",
    "must ",
    "avoid ",
    "prefer ",
    "ensure ",
    "make sure ",
    "use ",
];

/// Whether the text holds the first gap marker of a result, or an offer of retrieval.
pub(super) fn has_our_marker(text: &str) -> bool {
    let counted = |at: usize| {
        let before = text[..at].trim_end_matches(|c: char| c.is_ascii_lowercase());
        before.strip_suffix(' ').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()))
    };
    let offer = "[compresr hash=";
    let hashed = |at: usize| {
        text[at + offer.len()..].bytes().take_while(u8::is_ascii_hexdigit).count() == 24
    };
    memmem::find_iter(text.as_bytes(), " omitted from this view").any(counted)
        || memmem::find_iter(text.as_bytes(), offer).any(hashed)
}

/// Whether the text opens as a skill file does, or is mostly commands to its reader.
pub(super) fn is_instructions(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if INSTRUCTION_OPENINGS.iter().any(|opening| starts_with(text, opening)) {
        return true;
    }
    let lines = sample(text);
    if let Some((&"---", rest)) = lines.split_first()
        && let Some(end) = rest.iter().position(|&line| line == "---")
    {
        let has = |key: &str| rest[..end].iter().any(|line| line.starts_with(key));
        if has("description:") && (has("name:") || has("alwaysApply:")) {
            return true;
        }
    }
    let commands = |line: &&&str| {
        let line = if starts_with(line, "rule ") { &line[5..] } else { line };
        let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
        COMMANDS.iter().any(|command| starts_with(line, command)) && !line.ends_with(';')
    };
    let count = lines.iter().filter(commands).count();
    count >= LEAST_LINES && count * 2 > lines.len()
}

/// Whether the lines are numbered one after another, as file viewers and `grep -C` print them.
pub(super) fn is_numbered_listing(text: &str) -> bool {
    let lines = sample(text);
    let numbered: Vec<_> = lines.iter().filter_map(|line| line_number(line)).collect();
    let steps = numbered.windows(2).filter(|pair| pair[0].0.checked_add(1) == Some(pair[1].0));
    let steps = steps.count();
    if steps < LEAST_LINES || steps * 2 < lines.len() {
        return false;
    }
    // A table's rows may be numbered too, but they have as many separators as its header.
    let separator = numbered[0].1;
    let columns = |line: &str| line.matches(separator).count();
    let mut rows = lines.iter().filter(|line| line_number(line).is_some());
    let is_table = matches!(separator, '\t' | '|')
        && line_number(lines[0]).is_none()
        && rows.all(|row| columns(row) == columns(lines[0]));
    !is_table
}

/// The number and the separator in `12→text`, `L12: text` or `src/app.py-12-text`.
fn line_number(line: &str) -> Option<(u32, char)> {
    let leading = |line: &str| {
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        let separator = line[digits..].trim_start_matches(' ').chars().next()?;
        Some((line[..digits].parse().ok()?, separator))
    };
    let line = line.trim_start_matches(' ');
    if let Some(found) = leading(line.strip_prefix('L').unwrap_or(line)) {
        return "\t→|│:-".contains(found.1).then_some(found);
    }
    let start = line.split([' ', '\t']).next()?;
    let extension = start.find('.')?;
    start[extension..].match_indices([':', '-']).find_map(|(at, mark)| {
        leading(&start[extension + at + 1..]).filter(|&(_, separator)| mark.starts_with(separator))
    })
}

fn sample(text: &str) -> Vec<&str> {
    let lines = text[..text.floor_char_boundary(SAMPLE_BYTES)].lines();
    lines.filter(|line| !line.trim_ascii().is_empty()).take(SAMPLE_LINES).collect()
}

fn starts_with(text: &str, opening: &str) -> bool {
    text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening))
}
