//! Records printed one field to a line, as database shells and package tools do: a field needs the
//! rest of its record, or at least the fields that name it.

use super::lines::{Line, is_command, lines, next_filled};
use super::{Builder, Format, Grain, Kind, Role, sentences};

/// A record of up to this size is kept or cut whole.
const SMALL_RECORD: usize = 400;
const LONGEST_KEY: usize = 40;
/// Without banners, this many records must start alike and have this many fields.
const AGREEING_RECORDS: usize = 3;
const LEAST_FIELDS: usize = 4;
/// A longer value is running text, such as a search result's, which is better read as prose.
const LONGEST_FIELD: usize = 200;

/// Segments the records under banners that start on this line, if any do.
pub(super) fn bannered(builder: &mut Builder, first: Line, end: usize) -> bool {
    let found = is_banner(first.text);
    if found {
        segment(builder, end, is_banner);
    }
    found
}

/// Segments the records between blank lines that start here, if any do.
pub(super) fn spaced(builder: &mut Builder, end: usize) {
    let (text, mut at) = (builder.text, builder.position());
    let Some(name) = next_filled(text, at, end).and_then(|line| key(line.text)) else { return };
    let opens = |line: &str| key(line) == Some(name);
    for _ in 0..AGREEING_RECORDS {
        let Some(first) = next_filled(text, at, end).filter(|line| opens(line.text)) else {
            return;
        };
        let mut fields = 0;
        for line in lines(text, first.start, end).take_while(|line| !line.is_blank()) {
            let is_field = key(line.text).is_some() && (fields == 0 || !opens(line.text));
            // Source code has assignments too, but does not line them up by padding on the left.
            let lined_up = line.text.find(" =") == first.text.find(" =");
            let fits = is_field && (lined_up || first.text.contains(": "));
            if line.text.len() > LONGEST_FIELD || !(fits || continues_value(line.text)) {
                return;
            }
            (fields, at) = (fields + usize::from(is_field), line.end);
        }
        if fields < LEAST_FIELDS {
            return;
        }
    }
    segment(builder, end, opens);
}

/// Debian's control files indent the further lines of a value by one space.
fn continues_value(line: &str) -> bool {
    line.strip_prefix(' ').is_some_and(|rest| !rest.starts_with(' '))
}

fn segment(builder: &mut Builder, end: usize, opens: impl Fn(&str) -> bool) {
    let text = builder.text;
    while let Some(first) = next_filled(text, builder.position(), end).filter(|it| opens(it.text)) {
        builder.skip_to(first.start);
        let ends = |line: &Line| line.is_blank() || opens(line.text) || is_command(line.text);
        let last = lines(text, first.end, end).take_while(|line| !ends(line)).last();
        let stop = last.unwrap_or(first).end;
        if (stop - first.start <= SMALL_RECORD && builder.grain == Grain::Coarse)
            || !builder.has_room()
        {
            builder.push(stop, Kind::Row, Format::Table);
            continue;
        }
        builder.open(Role::Block);
        for line in lines(text, first.start, stop) {
            let segment = builder.len();
            sentences::pieces(builder, line.end, Kind::Field, Format::Table);
            match key(line.text).filter(|_| builder.len() > segment) {
                Some(_) if line.start == first.start => builder.add_head(segment),
                Some(key) => builder.identity().offer(key, segment, line.text.len(), true),
                None => {}
            }
        }
        builder.close();
    }
}

/// `-[ RECORD 3 ]---` or `*** 3. row ***`.
pub(super) fn is_banner(line: &str) -> bool {
    line.starts_with("-[ RECORD ")
        || (line.starts_with("***") && line.trim_end_matches('*').ends_with(". row "))
}

/// The key of `key: value`, `key = value` or `key | value`, with any padding.
fn key(line: &str) -> Option<&str> {
    let line = line.trim_ascii_start();
    let mark = line.bytes().take(2 * LONGEST_KEY).position(|byte| b":=|".contains(&byte))?;
    let (key, value) = (line[..mark].trim_ascii_end(), &line[mark + 1..]);
    let is_name = key.starts_with(char::is_alphabetic) && key.len() <= LONGEST_KEY;
    (is_name && (value.is_empty() || value.starts_with([' ', '\t']))).then_some(key)
}
