//! The tree of spans that every segmenter produces.

use std::ops::Range;

/// The kind of text that a segmenter recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Running text, Markdown and search results.
    Prose,
    /// Speaker turns: meetings, chats and ticket threads.
    Transcript,
    /// JSON, JSON Lines and concatenated JSON.
    Json,
    /// XML.
    Xml,
    /// HTML.
    Html,
    /// YAML.
    Yaml,
    /// CSV, TSV, Markdown and aligned tables.
    Table,
    /// Logs, build output and any other text made of lines.
    Log,
    /// Search hits with their paths or line numbers.
    Grep,
    /// Unified diffs.
    Diff,
    /// Source code.
    Code,
}

impl Format {
    const ALL: [Self; 11] = [
        Self::Prose,
        Self::Transcript,
        Self::Json,
        Self::Xml,
        Self::Html,
        Self::Yaml,
        Self::Table,
        Self::Log,
        Self::Grep,
        Self::Diff,
        Self::Code,
    ];

    /// The lower-case name that results report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prose => "prose",
            Self::Transcript => "transcript",
            Self::Json => "json",
            Self::Xml => "xml",
            Self::Html => "html",
            Self::Yaml => "yaml",
            Self::Table => "table",
            Self::Log => "log",
            Self::Grep => "grep",
            Self::Diff => "diff",
            Self::Code => "code",
        }
    }
}

impl serde::Serialize for Format {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// What a segment is, whatever its format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A sentence or clause.
    Sentence,
    /// A heading, a title or a file name.
    Heading,
    /// A table's column names.
    Header,
    /// A table row or a small record.
    Row,
    /// A key with its value, or a cell.
    Field,
    /// A line of a log or a listing.
    Line,
    /// A line of source code or of a diff.
    Code,
    /// A comment or documentation line in source code.
    Comment,
    /// Scripts, styles, navigation and bare links.
    Boilerplate,
    /// A bracket, a tag, a speaker's name or blank lines: kept only for the sake of other segments.
    Syntax,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment {
    pub end: u32,
    /// The innermost group that holds it.
    pub group: u32,
    /// How many values or rows it holds: more than one where neighbours were joined.
    pub items: u32,
    pub kind: Kind,
    pub format: Format,
    /// How many segments back lies the one it cannot be read without, or 0.
    pub leans_on: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The whole text, a file, or what stands under a heading or a command.
    Section,
    /// A paragraph, a speaker's turn or a log entry.
    Passage,
    /// A function, a class, a hunk or a YAML mapping.
    Block,
    Table,
    /// A table row that is cut into cells.
    Cells,
    Element,
    JsonStream,
    JsonArray,
    JsonObject,
    JsonString,
}

/// Consecutive segments that belong together. Groups nest, and parents come before children.
#[derive(Debug, Clone)]
pub(crate) struct Group {
    pub segments: Range<u32>,
    /// The root is its own parent.
    pub parent: u32,
    pub role: Role,
    /// Where [`Outline::heads`] finds the segments that must stay if any of the group does.
    pub(super) heads: Range<u32>,
}

impl Group {
    pub fn range(&self) -> Range<usize> {
        self.segments.start as usize..self.segments.end as usize
    }
}

#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub segments: Vec<Segment>,
    pub groups: Vec<Group>,
    pub(super) heads: Vec<u32>,
}

impl Outline {
    /// An outline with no segments yet, for [`append`](Self::append).
    pub fn rooted() -> Self {
        let root = Group { segments: 0..0, parent: 0, role: Role::Section, heads: 0..0 };
        Self { groups: vec![root], ..Self::default() }
    }

    /// Adds a label that ends at `offset` and the outline of a text that starts there, as a section.
    /// Returns the text's segments.
    pub fn append(&mut self, part: &Self, offset: usize, labelled: bool) -> Range<usize> {
        let (offset, label) = (offset as u32, self.segments.len() as u32);
        let (first, section) = (label + 1, self.groups.len() as u32);
        let (end, heads) = (first + part.segments.len() as u32, self.heads.len() as u32 + 1);
        self.segments.push(Segment {
            end: offset,
            group: section,
            items: 1,
            kind: if labelled { Kind::Heading } else { Kind::Syntax },
            format: part.segments.first().map_or(Format::Prose, |segment| segment.format),
            leans_on: 0,
        });
        self.segments.extend(part.segments.iter().map(|&segment| Segment {
            end: segment.end + offset,
            group: segment.group + section + 1,
            ..segment
        }));
        self.groups[0].segments.end = end;
        let role = Role::Section;
        self.groups.push(Group { segments: label..end, parent: 0, role, heads: heads - 1..heads });
        self.groups.extend(part.groups.iter().enumerate().map(|(at, group)| Group {
            segments: group.segments.start + first..group.segments.end + first,
            parent: if at == 0 { section } else { group.parent + section + 1 },
            role: group.role,
            heads: group.heads.start + heads..group.heads.end + heads,
        }));
        self.heads.push(label);
        self.heads.extend(part.heads.iter().map(|head| head + first));
        first as usize..end as usize
    }

    pub fn ends(&self) -> Vec<u32> {
        self.segments.iter().map(|segment| segment.end).collect()
    }

    pub fn span(&self, segment: usize) -> Range<usize> {
        let start = segment.checked_sub(1).map_or(0, |previous| self.segments[previous].end);
        start as usize..self.segments[segment].end as usize
    }

    /// A group's heading, signature, header, brackets and identifying fields.
    pub fn heads(&self, group: &Group) -> impl Iterator<Item = usize> + Clone {
        let heads = &self.heads[group.heads.start as usize..group.heads.end as usize];
        heads.iter().map(|&head| head as usize)
    }

    /// The groups that hold a segment, from the innermost to the root.
    pub fn ancestors(&self, segment: usize) -> impl Iterator<Item = usize> {
        let innermost = self.segments[segment].group as usize;
        std::iter::successors(Some(innermost), |&group| {
            (group != 0).then(|| self.groups[group].parent as usize)
        })
    }

    /// Joins the values of each group's segments, those of its inner groups included.
    pub fn gather<T: Copy + Default>(&self, values: &[T], join: impl Fn(T, T) -> T) -> Vec<T> {
        let mut groups = vec![T::default(); self.groups.len()];
        for (segment, &value) in self.segments.iter().zip(values) {
            groups[segment.group as usize] = join(groups[segment.group as usize], value);
        }
        for (at, group) in self.groups.iter().enumerate().skip(1).rev() {
            groups[group.parent as usize] = join(groups[group.parent as usize], groups[at]);
        }
        groups
    }

    pub fn format(&self) -> Format {
        let mut bytes = [0; Format::ALL.len()];
        for (at, segment) in self.segments.iter().enumerate() {
            bytes[segment.format as usize] += self.span(at).len();
        }
        let most = Format::ALL.into_iter().rev().max_by_key(|&format| bytes[format as usize]);
        most.unwrap_or(Format::Prose)
    }
}
