//! YAML and other indented `key: value` text: each line needs its path and its record's name.

use super::builder::Nest;
use super::lines::{indent, is_command, next_filled};
use super::{Builder, Format, Kind, Role, sentences};

/// The key of a `key: value` or `- key:` line.
pub(super) fn key(line: &str) -> Option<&str> {
    let line = line.trim_ascii_start();
    let line = line.strip_prefix("- ").unwrap_or(line).trim_ascii_start();
    let colon = line.bytes().take(100).position(|byte| byte == b':')?;
    let (key, value) = (&line[..colon], &line[colon + 1..]);
    let plain = !key.is_empty() && key.split(' ').count() <= 3 && !key.contains(['(', '=']);
    (plain && (value.is_empty() || value.starts_with([' ', '\t'])))
        .then(|| key.trim_matches(['"', '\'']))
}

/// A list item is deeper than its key even where it is not indented.
fn level(line: &str) -> usize {
    2 * indent(line) + usize::from(line.trim_ascii_start().starts_with("- ")) + 1
}

pub(super) fn segment(builder: &mut Builder, end: usize) {
    let floor = builder.depth();
    let mut open_keys: Vec<&str> = Vec::new();
    // The first of several documents needs no separator, and its name must not pass for all.
    let rest = &builder.text[builder.position()..end];
    let separated = rest.starts_with("---") || rest.contains("\n---");
    if separated && !rest.starts_with("---") {
        builder.open_at_level(Role::Block, 0);
        open_keys.push("");
    }
    // `kubectl describe` and its like start each record with the same key, and no separator.
    let opener = next_filled(builder.text, builder.position(), end)
        .filter(|first| !separated && level(first.text) == 1)
        .and_then(|first| key(first.text))
        .filter(|key| rest.contains(&format!("\n{key}:")));
    while let Some(line) = builder.line(end) {
        if line.is_blank() {
            builder.blank_lines(end, Format::Yaml);
            continue;
        }
        let separator = line.text == "---" || is_command(line.text);
        let comment = line.text.trim_ascii_start().starts_with('#');
        let own = if separator { 0 } else { level(line.text) };
        while !comment && builder.level_above(floor).is_some_and(|open| open >= own) {
            let member = builder.close();
            builder.identity().adopt(open_keys.pop().unwrap_or_default(), member);
        }
        let name = key(line.text).unwrap_or_default();
        if own == 1 && opener == Some(name) && builder.has_room() {
            builder.close_to(floor);
            builder.open_at_level(Role::Block, 0);
            open_keys = vec![""];
        }
        let parent = separator
            || next_filled(builder.text, line.end, end).is_some_and(|next| level(next.text) > own);
        let (depth, first) = (builder.depth(), builder.len());
        if parent && !comment && line.text.len() < 300 {
            let kind = if separator { Kind::Syntax } else { Kind::Field };
            builder.open_headed(
                Nest { role: Role::Block, floor, level: own },
                line.end,
                kind,
                Format::Yaml,
            );
            open_keys.resize(builder.depth() - floor, name);
        } else {
            sentences::pieces(
                builder,
                line.end,
                if comment { Kind::Comment } else { Kind::Field },
                Format::Yaml,
            );
        }
        let has_value = builder.depth() == depth || line.text.trim_ascii_start().starts_with("- ");
        if has_value && builder.len() > first {
            builder.identity().offer(name, first, line.text.len(), false);
        }
    }
    while builder.depth() > floor {
        let member = builder.close();
        builder.identity().adopt(open_keys.pop().unwrap_or_default(), member);
    }
}
