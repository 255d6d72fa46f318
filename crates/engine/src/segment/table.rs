//! CSV, TSV, Markdown, boxed and aligned tables: a row needs the column names.

use super::detect::is_wordy;
use super::lines::{Line, is_command, is_rule, is_stamped, lines, next_filled};
use super::{Builder, Format, Grain, Kind, Role, sentences};

/// How many rows must agree with a header before they count as a table.
const AGREEING_ROWS: usize = 3;
const LONGEST_HEADER: usize = 8 << 10;
/// A quote that stays open for longer is a stray one.
const LONGEST_RECORD: usize = 32 << 10;
const BOX_TOPS: [char; 3] = ['┌', '┏', '╭'];

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Cells between bars, with a rule under the header.
    Ruled,
    Delimited {
        delimiter: u8,
        cells: usize,
    },
    Aligned {
        columns: usize,
    },
}

/// Segments the table that starts on this line, if one does.
pub(super) fn segment(builder: &mut Builder, first: Line, end: usize) -> bool {
    let text = builder.text;
    if first.text.len() > LONGEST_HEADER || !builder.has_room() {
        return false;
    }
    let found = ruled(text, first, end)
        .or_else(|| delimited(text, first, end))
        .or_else(|| aligned(text, first, end));
    let Some((layout, header_end)) = found else { return false };
    builder.open(Role::Table);
    if !starts_with_data(text, first, end, layout) {
        builder.push_head(header_end, Kind::Header, Format::Table);
    }
    while let Some(line) = next_filled(text, builder.position(), end) {
        let after_blank = line.start > builder.position();
        let Some(stop) = row_end(text, line, end, layout, after_blank) else { break };
        builder.skip_to(line.start);
        if line.text.bytes().all(|byte| b",;\t ".contains(&byte))
            || (is_rule(line.text) && !line.text.contains(" - "))
        {
            builder.skip_to(stop);
        } else {
            row(builder, stop, layout);
        }
    }
    builder.close();
    true
}

#[derive(PartialEq)]
enum Cell {
    Text,
    Integer,
    Fraction,
    Date,
}

impl Cell {
    fn of(cell: &str) -> Self {
        let cell = cell.trim_matches([' ', '"']).trim_start_matches('-');
        let only = |marks: &str| cell.chars().all(|c| c.is_ascii_digit() || marks.contains(c));
        match cell.starts_with(|c: char| c.is_ascii_digit()) {
            true if only("") => Self::Integer,
            true if only(".,") => Self::Fraction,
            true if only("-/:. TZ+") => Self::Date,
            _ => Self::Text,
        }
    }
}

/// Whether the first line is a row like the next, in a table printed without column names.
///
/// Numbers alone do not show it, since columns may be named by years or sizes.
fn starts_with_data(text: &str, first: Line, end: usize, layout: Layout) -> bool {
    let Layout::Delimited { delimiter, .. } = layout else { return false };
    let Some(second) = next_filled(text, first.end, end) else { return false };
    let [first, second] = [first, second].map(|line| {
        let (mut cells, mut start) = (Vec::new(), 0);
        record(line.text, 0, delimiter, |at| {
            cells.push(Cell::of(&line.text[start..at]));
            start = at + 1;
        });
        cells.push(Cell::of(&line.text[start..]));
        cells
    });
    first == second && (first[0] != Cell::Text || first.contains(&Cell::Date))
}

fn row(builder: &mut Builder, end: usize, layout: Layout) {
    let (text, start) = (builder.text, builder.position());
    let delimiter = match layout {
        Layout::Delimited { delimiter, .. } => delimiter,
        _ => b'|',
    };
    let wide = end - start > 4096 || (builder.grain != Grain::Coarse && end - start > 120);
    if !wide || !builder.has_room() {
        builder.push(end, Kind::Row, Format::Table);
        return;
    }
    let content_end = start + text[start..end].trim_ascii_end().len();
    builder.open(Role::Cells);
    let mut cell = |cut: usize| {
        if cut - builder.position() > 600 {
            builder.open(Role::Passage);
            sentences::segment(builder, cut, Kind::Sentence, Format::Table);
            builder.close();
        } else if builder.position() == start {
            builder.push_head(cut, Kind::Field, Format::Table);
        } else {
            builder.push(cut, Kind::Field, Format::Table);
        }
    };
    record(&text[..end], start, delimiter, |at| {
        if at > start && at + 1 < content_end {
            cell(at + 1);
        }
    });
    cell(end);
    builder.close();
}

fn row_end(text: &str, line: Line, end: usize, layout: Layout, after_blank: bool) -> Option<usize> {
    let fits = match layout {
        Layout::Ruled => {
            let new_table = after_blank && ruled(text, line, end).is_some();
            !new_table && (line.text.contains(['|', '│']) || (is_rule(line.text) && !after_blank))
        }
        Layout::Aligned { columns } => {
            !after_blank
                && !is_command(line.text)
                && line.text.split_whitespace().take(columns).count() * 2 > columns
        }
        Layout::Delimited { delimiter, cells } => {
            let (found, stop) = count_cells(&text[..end], line.start, delimiter);
            let resumes = || {
                next_filled(text, stop, end)
                    .is_some_and(|next| count_cells(&text[..end], next.start, delimiter).0 == cells)
            };
            return (found == cells || (!after_blank && found > 1) || resumes()).then_some(stop);
        }
    };
    fits.then_some(line.end)
}

/// Reports each delimiter of the record at `start` and returns the record's end.
fn record(text: &str, start: usize, delimiter: u8, mut on_delimiter: impl FnMut(usize)) -> usize {
    let bytes = text.as_bytes();
    let mut at = start;
    while let Some(skip) = memchr::memchr3(delimiter, b'"', b'\n', &bytes[at..]) {
        at += skip + 1;
        match bytes[at - 1] {
            b'\n' => return at,
            b'"' if delimiter != b'|' && (at - 1 == start || bytes[at - 2] == delimiter) => {
                at += quoted_length(&bytes[at..bytes.len().min(at + LONGEST_RECORD)], delimiter);
            }
            b'"' => {}
            _ => on_delimiter(at - 1),
        }
    }
    bytes.len()
}

/// The length up to and including the closing quote, or 0 if this was no quoted cell.
fn quoted_length(cell: &[u8], delimiter: u8) -> usize {
    let mut quotes = memchr::memchr_iter(b'"', cell);
    while let Some(quote) = quotes.next() {
        match cell.get(quote + 1) {
            Some(b'"') => _ = quotes.next(),
            Some(&next) if next != delimiter && !matches!(next, b'\n' | b'\r') => return 0,
            _ => return quote + 1,
        }
    }
    0
}

fn count_cells(text: &str, start: usize, delimiter: u8) -> (usize, usize) {
    let mut cells = 1;
    let end = record(text, start, delimiter, |_| cells += 1);
    (cells, end)
}

fn ruled(text: &str, first: Line, end: usize) -> Option<(Layout, usize)> {
    let mut rest = lines(text, first.end, end).peekable();
    let boxed = first.text.trim_start().starts_with(|c| c == '+' || BOX_TOPS.contains(&c))
        && is_rule(first.text);
    let mut header = if boxed { rest.next()? } else { first };
    memchr::memchr2(b'|', "│".as_bytes()[0], header.text.as_bytes())?;
    if !header.text.contains(['|', '│', '┃']) || is_rule(header.text) {
        return None;
    }
    // The top of a box starts a table of its own.
    let underlines =
        |rule: &Line| is_rule(rule.text) && !rule.text.trim_start().starts_with(BOX_TOPS);
    let mut stop = rest.find(|line| !line.is_blank()).filter(underlines)?.end;
    // Reports stack several header rows, each leaving cells for the next to name.
    for _ in 0..3 {
        let Some(next) =
            rest.next_if(|next| cells(header.text).any(str::is_empty) && names_columns(next.text))
        else {
            break;
        };
        (header, stop) = (next, next.end);
    }
    Some((Layout::Ruled, stop))
}

fn cells(row: &str) -> impl Iterator<Item = &str> {
    let row = row.trim();
    row.strip_prefix('|').unwrap_or(row).split_terminator('|').map(str::trim)
}

/// Whether a row holds only labels, years and dates, under an unfinished header.
fn names_columns(row: &str) -> bool {
    let is_amount = |cell: &str| {
        let year = cell.split(|c: char| !c.is_ascii_digit()).any(|number| {
            number.len() == 4 && (number.starts_with("19") || number.starts_with("20"))
        });
        cell.contains(|c: char| c.is_ascii_digit())
            && !year
            && !cell.contains(char::is_alphabetic)
            && !cell.contains("000")
    };
    let values = || cells(row).skip(1).filter(|cell| !cell.is_empty());
    let dated = values().any(|cell| cell.contains("19") || cell.contains("20"));
    row.starts_with('|')
        && values().next().is_some()
        && !values().any(is_amount)
        && (dated || cells(row).next() == Some(""))
}

fn delimited(text: &str, first: Line, end: usize) -> Option<(Layout, usize)> {
    let header = first.text;
    let delimiters = [b'\t', b',', b';', b'|'].into_iter();
    let mut present =
        delimiters.filter(|&mark| memchr::memchr(mark, header.as_bytes()).is_some()).peekable();
    present.peek()?;
    let statement = header.ends_with([';', '{']) && !header.contains(";;") && header.contains(' ');
    // A bar on the left alone is a margin, as in `git log --graph`.
    let margin = header.starts_with(['|', '*']) && header.contains("| ") && !header.ends_with('|');
    if statement || margin || header.starts_with([' ', '{', '[']) || is_stamped(header) {
        return None;
    }
    let candidates = present.filter_map(|delimiter| {
        let (cells, header_end) = agreed_cells(&text[..end], first.start, delimiter)?;
        is_delimited_header(header, delimiter, cells).then_some((cells, delimiter, header_end))
    });
    let (cells, delimiter, header_end) = candidates.max_by_key(|&(cells, ..)| cells)?;
    Some((Layout::Delimited { delimiter, cells }, header_end))
}

/// The cell count and the end of the record at `start`, if the next records are about as wide.
fn agreed_cells(text: &str, start: usize, delimiter: u8) -> Option<(usize, usize)> {
    let (cells, header_end) = count_cells(text, start, delimiter);
    let slack = if cells > 4 { cells / 4 } else { 0 };
    let mut at = header_end;
    for _ in 0..AGREEING_ROWS {
        let (found, stop) = count_cells(text, next_filled(text, at, text.len())?.start, delimiter);
        at = (found.abs_diff(cells) <= slack).then_some(stop)?;
    }
    Some((cells, header_end))
}

fn is_delimited_header(header: &str, delimiter: u8, cells: usize) -> bool {
    let names = || header.split(char::from(delimiter));
    // Prose and logs put a space after each comma, and many words between them.
    let spaced = delimiter != b'|' && names().skip(1).all(|name| name.starts_with(' '));
    let is_name = |name: &str| {
        let brief = name.len() < 100 || name.contains('"');
        brief && (!spaced || name.split_whitespace().nth(3).is_none())
    };
    let message =
        cells == 2 && header.contains(|c: char| c.is_ascii_digit()) && header.contains(' ');
    // A spreadsheet pads its title row with empty cells.
    let titled = || names().filter(|name| !name.trim().is_empty()).nth(1).is_none();
    !message && names().all(is_name) && !titled()
}

/// Column names padded with spaces, as `ps`, `kubectl` and database shells print them.
fn aligned(text: &str, first: Line, end: usize) -> Option<(Layout, usize)> {
    let names = first.text.trim_ascii_start();
    let is_name_start = |c: char| c.is_alphabetic() || matches!(c, '%' | '#');
    if names.len() > 400 || !names.starts_with(is_name_start) || names.ends_with(['.', ':']) {
        return None;
    }
    if !names.contains("  ") || names.contains(": ") {
        return None;
    }
    let capitals = !names.contains(char::is_lowercase);
    let columns = names.split(if capitals { " " } else { "  " }).filter(|name| !name.is_empty());
    if !columns.clone().all(|name| name.len() < 32 && name.trim_start().starts_with(is_name_start))
    {
        return None;
    }
    let columns = columns.count();
    let mut rest = lines(text, first.end, end).peekable();
    let rule = rest.next_if(|line| is_rule(line.text));
    if columns < if rule.is_some() { 2 } else { 3 } {
        return None;
    }
    // Text that is set flush on both sides is padded with spaces too.
    let justified = |next: &Line| {
        next.text.chars().count() == first.text.chars().count()
            && is_wordy(names)
            && is_wordy(next.text)
    };
    if rule.is_none() && !capitals && rest.peek().is_some_and(justified) {
        return None;
    }
    let lines_up = |row: &Line| {
        let mut gaps = first.text.match_indices("  ");
        gaps.any(|(at, _)| row.text.as_bytes().get(at + 1) == Some(&b' '))
            && row.text.split_whitespace().take(columns).count() + 1 >= columns
            && row.text.contains("  ")
    };
    let rows = rest.take(AGREEING_ROWS).take_while(lines_up).count();
    (rows == AGREEING_ROWS).then(|| (Layout::Aligned { columns }, rule.unwrap_or(first).end))
}
