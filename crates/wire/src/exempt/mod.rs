//! Decides which texts are left alone, and says why.
//!
//! The judgement reads one text and the call that produced it, and nothing else, so it comes out
//! the same on every turn of a conversation.

mod call;
mod content;
mod shell;
#[cfg(test)]
mod tests;

use germane::{Document, Format, Options};
use wildmatch::WildMatch;

pub use call::Call;
use call::Purpose;

/// Why a text is left alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exemption {
    /// Its tool matches `exclude_tools`.
    ExcludedTool,
    /// A program reads it, not the model.
    ReadByProgram,
    /// It is an original that was fetched back.
    Retrieved,
    /// It carries our markers.
    AlreadyCompressed,
    /// It is a skill or a set of rules to follow.
    Instructions,
    /// It shows a local file, which the agent may go on to edit.
    FileRead,
    /// It is source code.
    SourceCode,
}

impl Exemption {
    /// The name that results and metrics report, such as `file_read`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ExcludedTool => "excluded_tool",
            Self::ReadByProgram => "read_by_program",
            Self::Retrieved => "retrieved",
            Self::AlreadyCompressed => "already_compressed",
            Self::Instructions => "instructions",
            Self::FileRead => "file_read",
            Self::SourceCode => "source_code",
        }
    }
}

/// Tool names in any case, where `*` stands for any characters and `?` for one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolPatterns(Vec<WildMatch>);

impl ToolPatterns {
    /// Whether any pattern matches the whole name.
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

impl<S: AsRef<str>> FromIterator<S> for ToolPatterns {
    fn from_iter<I: IntoIterator<Item = S>>(patterns: I) -> Self {
        let compile = |pattern: S| WildMatch::new_case_insensitive(pattern.as_ref());
        Self(patterns.into_iter().map(compile).collect())
    }
}

/// The user's say in what is left alone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    /// Compress source code and file reads too.
    pub compress_code: bool,
    /// Tools whose results are never compressed. Wins over `include_tools`.
    pub exclude_tools: ToolPatterns,
    /// Tools whose results are compressed even if they look like code, files or instructions.
    pub include_tools: ToolPatterns,
    /// Exemptions that do not apply to this reader or role.
    pub lifted: Vec<Exemption>,
}

/// What to do with a text.
#[derive(Debug)]
pub enum Verdict<'a> {
    /// Compress it. Telling code from other text takes segmenting, so here is that work.
    Compress(Box<Document<'a>>),
    /// Pass it on unchanged.
    Leave(Exemption),
}

impl Policy {
    /// Judges a text by its content and, if it is known, by the call that it answers.
    pub fn judge<'a>(
        &self,
        call: Option<Call>,
        text: &'a str,
        options: &Options,
    ) -> Result<Verdict<'a>, germane::Error> {
        let included = call.is_some_and(|call| self.include_tools.matches(call.name));
        if let Some(exemption) =
            self.screen(call, text, included).filter(|it| !self.lifted.contains(it))
        {
            return Ok(Verdict::Leave(exemption));
        }
        let document = Document::new(text, options)?;
        if document.format() == Format::Code && !self.compress_code && !included {
            return Ok(Verdict::Leave(Exemption::SourceCode));
        }
        Ok(Verdict::Compress(Box::new(document)))
    }

    /// All that can be told without segmenting.
    fn screen(&self, call: Option<Call>, text: &str, included: bool) -> Option<Exemption> {
        let purpose = call.and_then(|call| call.purpose);
        if call.is_some_and(|call| self.exclude_tools.matches(call.name)) {
            Some(Exemption::ExcludedTool)
        } else if call.is_some_and(|call| call.read_by_program) {
            Some(Exemption::ReadByProgram)
        } else if purpose == Some(Purpose::Retrieve) {
            Some(Exemption::Retrieved)
        } else if content::has_our_marker(text) {
            Some(Exemption::AlreadyCompressed)
        } else if included {
            None
        } else if purpose == Some(Purpose::LoadInstructions) || content::is_instructions(text) {
            Some(Exemption::Instructions)
        } else if self.compress_code {
            None
        } else {
            (purpose == Some(Purpose::ReadFile) || content::is_numbered_listing(text))
                .then_some(Exemption::FileRead)
        }
    }
}
