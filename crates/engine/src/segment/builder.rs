//! Collects segments and groups from left to right.

use super::identity::Identity;
use super::lines::{Line, after_space};
use super::{Format, Grain, Group, Kind, Outline, Role, Segment};

/// Past this many segments, each further one must be paid for by [`BYTES_PER_SEGMENT`] of text,
/// which keeps memory proportional to the input however short its lines are.
const FREE_SEGMENTS: usize = 32_768;
const BYTES_PER_SEGMENT: usize = 96;

/// More blank lines than this would make the segment beside them too dear to keep.
const LONGEST_SPACING: usize = 128;

/// Nesting past this depth is flattened.
pub(super) const MAX_DEPTH: usize = 64;

struct Frame {
    group: u32,
    /// A heading's level or a block's indentation.
    level: usize,
    first_head: usize,
    identity: Identity,
}

/// A point to return to when a guess about the format turns out wrong.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    position: usize,
    segments: usize,
    last: Option<Segment>,
    groups: usize,
    heads: usize,
    frames: usize,
    open_heads: usize,
}

pub(super) struct Builder<'a> {
    pub text: &'a str,
    pub grain: Grain,
    position: usize,
    outline: Outline,
    frames: Vec<Frame>,
    open_heads: Vec<u32>,
    /// Segments before this one are final; a later one may be joined to its predecessor.
    sealed: usize,
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, grain: Grain) -> Self {
        let mut outline = Outline::default();
        outline.segments.reserve((text.len() / 40).min(FREE_SEGMENTS));
        let (frames, open_heads) = (Vec::new(), Vec::new());
        let mut builder = Self { text, grain, position: 0, outline, frames, open_heads, sealed: 0 };
        builder.open(Role::Section);
        builder
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// The rest of the current line, if any text is left before `end`.
    pub fn line(&self, end: usize) -> Option<Line<'a>> {
        Line::at(self.text, self.position, end)
    }

    /// The index that the next segment will have.
    pub fn len(&self) -> usize {
        self.outline.segments.len()
    }

    /// Whether segments so far are too small for the size of the text.
    pub fn crowded(&self) -> bool {
        self.len() > FREE_SEGMENTS + self.position / BYTES_PER_SEGMENT
    }

    /// Ends a segment at `end` and returns its index.
    pub fn push(&mut self, end: usize, kind: Kind, format: Format) -> usize {
        debug_assert!(end > self.position && self.text.is_char_boundary(end));
        let group = self.frames[self.frames.len() - 1].group;
        let joinable = kind != Kind::Syntax && self.len() > self.sealed && self.crowded();
        self.position = end;
        match self.outline.segments.last_mut() {
            Some(last) if joinable && last.group == group && last.kind != Kind::Syntax => {
                last.end = end as u32;
                last.items += 1;
                // Markers count rows by their kind, which a mixture must not claim.
                if last.kind != kind && last.kind == Kind::Row {
                    last.kind = Kind::Line;
                }
            }
            _ => {
                let segment =
                    Segment { end: end as u32, group, items: 1, kind, format, leans_on: 0 };
                self.outline.segments.push(segment);
            }
        }
        self.len() - 1
    }

    /// Ends a segment that the current group cannot be read without.
    pub fn push_head(&mut self, end: usize, kind: Kind, format: Format) -> usize {
        let segment = self.push_apart(end, kind, format);
        self.add_head(segment);
        segment
    }

    /// Ends a head that keeps the result well formed, and so stays under any budget.
    pub fn push_bracket(&mut self, end: usize, kind: Kind, format: Format) -> usize {
        let segment = self.push_apart(end, kind, format);
        self.add_bracket(segment);
        segment
    }

    fn push_apart(&mut self, end: usize, kind: Kind, format: Format) -> usize {
        self.sealed = self.len();
        let segment = self.push(end, kind, format);
        self.sealed = self.len();
        segment
    }

    pub fn add_head(&mut self, segment: usize) {
        if self.grain != Grain::Words {
            self.add_bracket(segment);
        }
    }

    pub fn add_bracket(&mut self, segment: usize) {
        self.open_heads.push(segment as u32);
    }

    /// Records that `segment` cannot be read without the earlier `support`.
    pub fn lean(&mut self, segment: usize, support: usize) {
        if self.grain != Grain::Words {
            self.outline.segments[segment].leans_on = u8::try_from(segment - support).unwrap_or(0);
        }
    }

    /// Gives white space or punctuation to the last segment, or to the first if there is none.
    pub fn skip_to(&mut self, end: usize) {
        self.position = end;
        if let Some(last) = self.outline.segments.last_mut() {
            last.end = end as u32;
        }
    }

    /// Passes the blank lines that start here. A long run becomes a segment, so that it can be cut.
    pub fn blank_lines(&mut self, end: usize, format: Format) {
        let stop = after_space(self.text, self.position, end);
        if stop - self.position > LONGEST_SPACING {
            self.push(stop, Kind::Syntax, format);
        } else {
            self.skip_to(stop);
        }
    }

    /// The fields that identify the current group's record.
    pub fn identity(&mut self) -> &mut Identity {
        let top = self.frames.len() - 1;
        &mut self.frames[top].identity
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// How many of the open groups have this role.
    pub fn nesting(&self, role: Role) -> usize {
        let groups = self.frames.iter().map(|frame| &self.outline.groups[frame.group as usize]);
        groups.filter(|group| group.role == role).count()
    }

    pub fn open(&mut self, role: Role) {
        self.open_at_level(role, usize::MAX);
    }

    pub fn open_at_level(&mut self, role: Role, level: usize) {
        let parent = self.frames.last().map_or(0, |frame| frame.group);
        let (group, first) = (self.outline.groups.len() as u32, self.len() as u32);
        self.outline.groups.push(Group { segments: first..first, parent, role, heads: 0..0 });
        let first_head = self.open_heads.len();
        self.frames.push(Frame { group, level, first_head, identity: Identity::default() });
    }

    /// Whether a group that the format can do without is worth its memory.
    pub fn has_room(&self) -> bool {
        self.depth() < MAX_DEPTH && self.len() < 2 * FREE_SEGMENTS + self.position / 64
    }

    /// Starts a group at `level` whose head ends at `end`. Levels grow inwards, and the first
    /// `floor` open groups are out of reach.
    pub fn open_headed(&mut self, nest: Nest, end: usize, kind: Kind, format: Format) -> usize {
        self.close_level(nest.floor, nest.level);
        if !self.has_room() {
            return self.push(end, kind, format);
        }
        self.open_at_level(nest.role, nest.level);
        self.push_head(end, kind, format)
    }

    /// Closes the groups at `level` or deeper, leaving at least `floor` open.
    pub fn close_level(&mut self, floor: usize, level: usize) {
        while self.level_above(floor).is_some_and(|open| open >= level) {
            self.close();
        }
    }

    /// The level of the innermost group, unless it is one of the first `floor`.
    pub fn level_above(&self, floor: usize) -> Option<usize> {
        self.frames[floor..].last().map(|frame| frame.level)
    }

    /// Closes the innermost group and returns its identifying fields.
    pub fn close(&mut self) -> Identity {
        for segment in self.identity().segments() {
            self.add_head(segment);
        }
        let frame = self.frames.pop().expect("a group is open");
        let first_head = self.outline.heads.len() as u32;
        self.outline.heads.extend(self.open_heads.drain(frame.first_head..));
        let group = &mut self.outline.groups[frame.group as usize];
        group.segments.end = self.outline.segments.len() as u32;
        group.heads = first_head..self.outline.heads.len() as u32;
        frame.identity
    }

    pub fn close_to(&mut self, depth: usize) {
        while self.depth() > depth {
            self.close();
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            position: self.position,
            segments: self.len(),
            last: self.outline.segments.last().copied(),
            groups: self.outline.groups.len(),
            heads: self.outline.heads.len(),
            frames: self.depth(),
            open_heads: self.open_heads.len(),
        }
    }

    pub fn roll_back(&mut self, to: Checkpoint) {
        // The last segment may have been joined by later ones.
        self.outline.segments.truncate(to.segments.saturating_sub(1));
        self.outline.segments.extend(to.last);
        self.outline.groups.truncate(to.groups);
        self.outline.heads.truncate(to.heads);
        self.frames.truncate(to.frames);
        self.open_heads.truncate(to.open_heads);
        self.sealed = self.sealed.min(to.segments);
        self.skip_to(to.position);
    }

    pub fn finish(mut self) -> Outline {
        if self.len() == 0 && !self.text.is_empty() {
            self.position = 0;
            self.push(self.text.len(), Kind::Line, Format::Prose);
        }
        self.close_to(0);
        self.outline
    }
}

/// Where a headed group goes among the open ones.
#[derive(Clone, Copy)]
pub(super) struct Nest {
    pub role: Role,
    pub floor: usize,
    pub level: usize,
}
