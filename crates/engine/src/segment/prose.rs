//! Prose, Markdown, search results and transcripts.

use super::builder::Nest;
use super::detect::is_wordy;
use super::headings::{LIST_LEVEL, SPEAKER_LEVEL, TURN_LEVEL, heading};
use super::lines::{Line, indent, is_bare_link, is_list_item, is_rule, lines, next_filled};
use super::speakers::Cast;
use super::{Builder, Format, Kind, Role, embedded_block, log, region, sentences, speakers};

/// Each fence is searched for its end, so fences inside fences have to stop somewhere.
const DEEPEST_FENCE: usize = 3;
/// A line this long may have been broken only to fit the page.
const WRAPPED_LINE: usize = 40;

pub(super) fn segment(builder: &mut Builder, end: usize) {
    let floor = builder.depth();
    let mut cast = Cast::default();
    while let Some(line) = builder.line(end) {
        if line.is_blank() {
            builder.blank_lines(end, Format::Prose);
            continue;
        }
        if builder.level_above(floor).is_some_and(|level| level >= LIST_LEVEL) {
            builder.close_level(floor, list_level(line.text));
        }
        if let Some(label) = cast.label(line.text) {
            turn(builder, line, label, &cast, floor, end);
        } else if let Some(fence) = opening_fence(line.text) {
            fenced(builder, line, fence, end);
        } else if let Some(stop) = quotation_end(builder, line, end) {
            builder.open(Role::Passage);
            let depth = builder.depth();
            builder.push_head(line.end, Kind::Heading, Format::Prose);
            segment(builder, stop);
            builder.close_to(depth - 1);
        } else if let Some((level, stop)) = heading(builder.text, line, end) {
            let nest = Nest { role: Role::Section, floor, level };
            builder.open_headed(nest, stop, Kind::Heading, Format::Prose);
        } else if embedded_block(builder, line, end) {
        } else if is_bare_link(line.text) || is_rule(line.text) {
            sentences::pieces(builder, line.end, Kind::Boilerplate, Format::Prose);
        } else if is_mail_header(line.text) && builder.level_above(floor) == Some(TURN_LEVEL) {
            builder.push_head(line.end, Kind::Field, Format::Transcript);
        } else if let Some(label) = speakers::label(line.text)
            && speakers::is_person(&line.text[..label])
            && (!cast.is_empty() || has_company(builder.text, line, label, end))
        {
            // These labels may yet open a section or belong to one.
            if !is_mail_header(line.text) && !line.text.starts_with("Title: ") {
                cast.add(&line.text[..label]);
            }
            turn(builder, line, label, &cast, floor, end);
        } else if let Some(description) = option_description(builder, line, end) {
            // It stays open, as a list's introduction does, over all that is indented under it.
            builder.open_at_level(Role::Passage, list_level(line.text));
            builder.push_head(line.end, Kind::Sentence, Format::Prose);
            let stop = paragraph_end(builder.text, description, end);
            sentences::segment(builder, stop, Kind::Sentence, Format::Prose);
        } else if log::starts_entry(line.text) {
            log::entry(builder, line, end, Format::Log);
        } else {
            paragraph(builder, line, end);
        }
    }
}

/// A paragraph or list item. One that introduces a list stays open, so that its items need it.
fn paragraph(builder: &mut Builder, first: Line, end: usize) {
    let (text, depth, opening) = (builder.text, builder.depth(), builder.len());
    let stop = paragraph_end(text, first, end);
    let announces = text[first.start..stop].trim_ascii_end().ends_with([':', '：']);
    let has_items = |next: Line| {
        is_list_item(next.text.trim_ascii_start()) && list_level(next.text) > list_level(first.text)
    };
    let introduces = (announces || is_list_item(first.text.trim_ascii_start()))
        && builder.has_room()
        && next_filled(text, stop, end).is_some_and(has_items);
    if introduces || !builder.crowded() {
        builder.open_at_level(Role::Passage, list_level(first.text));
    }
    sentences::segment(builder, stop, Kind::Sentence, Format::Prose);
    if introduces {
        builder.add_head(if announces { builder.len() - 1 } else { opening });
    } else {
        builder.close_to(depth);
    }
}

/// A list item is deeper than its introduction even where it is not indented.
fn list_level(line: &str) -> usize {
    LIST_LEVEL + 2 * indent(line) + usize::from(is_list_item(line.trim_ascii_start()))
}

/// A speaker's name is needed by each sentence of the turn, which may run over paragraphs.
fn turn(builder: &mut Builder, line: Line, label: usize, cast: &Cast, floor: usize, end: usize) {
    let (text, words) = (builder.text, line.start + label);
    let label = &line.text[..label];
    let answered =
        next_filled(text, line.end, end).is_none_or(|next| cast.label(next.text).is_some());
    let stop = if answered { line.end } else { paragraph_end(text, line, end) };
    let goes_on = !answered
        && next_filled(text, stop, end).is_some_and(|next| speakers::label(next.text).is_none());
    builder.close_level(floor, SPEAKER_LEVEL);
    if goes_on && builder.has_room() && speakers::recurs(text, line, label) {
        let nest = Nest { role: Role::Passage, floor, level: SPEAKER_LEVEL };
        builder.open_headed(nest, words, Kind::Syntax, Format::Transcript);
        return sentences::segment(builder, stop, Kind::Sentence, Format::Transcript);
    }
    let depth = builder.depth();
    if builder.has_room() {
        builder.open(Role::Passage);
        builder.push_head(words, Kind::Syntax, Format::Transcript);
    }
    sentences::segment(builder, stop, Kind::Sentence, Format::Transcript);
    builder.close_to(depth);
}

/// Whether others speak nearby, or this speaker again. `Dune: Part Two is a film` is no turn.
fn has_company(text: &str, line: Line, label: usize, end: usize) -> bool {
    let mut next = lines(text, line.end, end).filter(|line| !line.is_blank()).take(6);
    next.any(|next| speakers::label(next.text).is_some() && !is_bare_link(next.text))
        || speakers::recurs(text, line, &line.text[..label])
}

/// The end of the lines quoted under `… wrote:`. What follows them is the sender's own again.
fn quotation_end(builder: &Builder, line: Line, end: usize) -> Option<usize> {
    let is_quoted = |line: &Line| line.text.starts_with('>');
    let introduces = line.text.ends_with(" wrote:") && line.text.len() < 200 && !is_quoted(&line);
    let rest = (introduces && builder.has_room()).then(|| lines(builder.text, line.end, end))?;
    rest.filter(|line| !line.is_blank()).take_while(is_quoted).last().map(|line| line.end)
}

fn is_mail_header(line: &str) -> bool {
    line.len() < 200 && ["Date: ", "Sent: ", "Subject: "].iter().any(|name| line.starts_with(name))
}

/// The indented line that describes an option such as `-s, --size`, as manuals set it, or a
/// reStructuredText directive.
fn option_description<'a>(builder: &Builder<'a>, line: Line, end: usize) -> Option<Line<'a>> {
    let option = line.text.trim_ascii_start();
    let is_directive = option.starts_with(".. ") && option.contains(":: ") && option.len() < 200;
    let is_option =
        (option.starts_with('-') && !is_list_item(option) && option.len() < 60) || is_directive;
    let after = if is_directive { next_filled(builder.text, line.end, end) } else { None };
    let next = (is_option && builder.has_room())
        .then(|| after.or_else(|| Line::at(builder.text, line.end, end)))??;
    (indent(next.text) > indent(line.text)).then_some(next)
}

/// Joins the lines of a paragraph that was wrapped to a page width.
fn paragraph_end(text: &str, first: Line, end: usize) -> usize {
    let mut last = first;
    for line in lines(text, first.end, end) {
        let words = line.text.trim_ascii_start();
        if words.is_empty() && line.start == last.end && resumes_sentence(text, last, line, end) {
            continue;
        }
        if words.is_empty() || !(WRAPPED_LINE..160).contains(&last.text.len()) {
            break;
        }
        let finished = last.text.ends_with(['.', '?', '!', ':', '。']);
        let full = last.text.len() + words.find(' ').unwrap_or(0) + 8 > line.text.len().max(64);
        let flows = || {
            words.starts_with(char::is_lowercase)
                || is_wordy(last.text.trim_start_matches(['-', '*']))
        };
        let wrapped = (full || !finished) && flows();
        let starts_anew = || {
            words.starts_with(['#', '|', '{', '<', '$'])
                || (words.starts_with('-')
                    && (indent(line.text) < indent(last.text)
                        || last.text.trim_ascii_start().starts_with('-')))
                || line.text.len() >= 160
                || is_list_item(words)
                || is_rule(words)
                || is_bare_link(words)
                || opening_fence(words).is_some()
                || heading(text, line, end).is_some()
                || speakers::label(line.text).is_some()
                || log::starts_entry(line.text)
        };
        if !wrapped || starts_anew() {
            break;
        }
        last = line;
    }
    last.end
}

/// Text taken from a PDF has blank lines in the middle of sentences.
fn resumes_sentence(text: &str, last: Line, blank: Line, end: usize) -> bool {
    let resumes = |next: Line| {
        next.text.starts_with(char::is_lowercase) && indent(last.text) == 0 && is_wordy(last.text)
    };
    last.text.ends_with(|c: char| c.is_lowercase() || c == ',')
        && Line::at(text, blank.end, end).is_some_and(resumes)
}

fn opening_fence(line: &str) -> Option<&str> {
    let line = line.trim_ascii_start();
    let mark = line.bytes().next().filter(|mark| matches!(mark, b'`' | b'~'))?;
    let (fence, language) = line.split_at(line.bytes().take_while(|&byte| byte == mark).count());
    let underline = mark == b'~' && fence.len() > 3;
    (fence.len() >= 3 && !underline && !language.contains('`')).then_some(fence)
}

/// What stands between fences has a format of its own, and keeps both fences.
fn fenced(builder: &mut Builder, opening: Line, fence: &str, end: usize) {
    if !builder.has_room() || builder.nesting(Role::Block) >= DEEPEST_FENCE {
        return sentences::pieces(builder, opening.end, Kind::Line, Format::Prose);
    }
    let closing = lines(builder.text, opening.end, end).find(|line| {
        let line = line.text.trim_ascii_start();
        line.starts_with(fence) && line.bytes().all(|byte| byte == fence.as_bytes()[0])
    });
    builder.open(Role::Block);
    builder.push_head(opening.end, Kind::Syntax, Format::Prose);
    region(builder, closing.map_or(end, |line| line.start));
    if let Some(closing) = closing {
        builder.push_head(closing.end, Kind::Syntax, Format::Prose);
    }
    builder.close();
}
