//! Which options a model takes, judged from its name.

use super::request::Effort;

type Version = (u32, u32);

#[derive(Debug, Clone, Copy)]
pub struct Model<'a> {
    pub name: &'a str,
    family: Family,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Family {
    Claude(Version),
    Gpt(Version),
    /// `o1`, `o3` and `o4-mini`.
    OSeries,
    Other,
}

impl<'a> Model<'a> {
    pub fn named(name: &'a str) -> Self {
        let bare = name.rsplit('/').next().unwrap_or(name).trim_start_matches("ft:");
        let family = if let Some((_, rest)) = bare.split_once("claude-") {
            // A name without a version, such as a preview's, belongs to a recent model.
            let number = rest.trim_start_matches(|c: char| !c.is_ascii_digit());
            Family::Claude(version(number, &['-', '.']).unwrap_or((u32::MAX, 0)))
        } else if let Some(version) = bare.strip_prefix("gpt-").and_then(|v| version(v, &['.'])) {
            Family::Gpt(version)
        } else if matches!(bare.as_bytes(), [b'o', b'1'..=b'9'] | [b'o', b'1'..=b'9', b'-', ..]) {
            Family::OSeries
        } else {
            Family::Other
        };
        Self { name, family }
    }

    pub fn is_claude(self) -> bool {
        self.is_claude_since((0, 0))
    }

    pub fn is_openai(self) -> bool {
        matches!(self.family, Family::Gpt(_) | Family::OSeries)
    }

    /// OpenAI's reasoning models, which take an effort but no sampling options or stop strings.
    pub fn is_openai_reasoner(self) -> bool {
        self.family == Family::OSeries || self.is_gpt_since((5, 0))
    }

    /// Whether Chat refuses function tools unless reasoning is off.
    pub fn needs_responses_to_reason_with_tools(self) -> bool {
        self.is_gpt_since((5, 4))
    }

    pub fn takes_verbosity(self) -> bool {
        self.is_gpt_since((5, 0))
    }

    pub fn refuses_sampling(self) -> bool {
        self.is_openai_reasoner() || self.is_claude_since((4, 7))
    }

    /// Whether thinking is steered by an effort rather than by a budget of tokens.
    pub fn thinks_adaptively(self) -> bool {
        self.is_claude_since((4, 6))
    }

    /// Whether the text of its thinking is sent only on request.
    pub fn hides_thinking(self) -> bool {
        self.is_claude_since((4, 7))
    }

    pub fn always_thinks(self) -> bool {
        self.is_fable_or_mythos() || self.bans_forced_tools()
    }

    pub fn bans_forced_tools(self) -> bool {
        let since = if self.is_fable_or_mythos() { (5, 1) } else { (5, 5) };
        self.is_claude_since(since) && !self.name.contains("haiku")
    }

    /// An output limit that the model accepts, for Messages, which requires one.
    pub fn default_max_tokens(self) -> u64 {
        if self.is_claude_since((3, 7)) { 32_000 } else { 4096 }
    }

    /// The closest effort that the model knows, or `None` if it may refuse to be given any.
    pub fn nearest_effort(self, effort: Effort) -> Option<Effort> {
        let (lowest, highest) = match self.family {
            Family::Claude(_) if self.always_thinks() => (Effort::Low, Effort::Max),
            Family::Claude(version) if version >= (4, 7) => (Effort::None, Effort::Max),
            Family::Claude(version) if version >= (3, 7) => (Effort::None, Effort::High),
            Family::Gpt(version) if version >= (5, 2) => (Effort::None, Effort::ExtraHigh),
            Family::Gpt((5, 1)) => (Effort::None, Effort::High),
            Family::Gpt((5, 0)) | Family::OSeries => (Effort::Low, Effort::High),
            Family::Other if self.name.contains("gpt-oss") => (Effort::Low, Effort::High),
            _ => return None,
        };
        Some(effort.clamp(lowest, highest))
    }

    fn is_fable_or_mythos(self) -> bool {
        self.is_claude() && (self.name.contains("fable") || self.name.contains("mythos"))
    }

    fn is_claude_since(self, since: Version) -> bool {
        matches!(self.family, Family::Claude(version) if version >= since)
    }

    fn is_gpt_since(self, since: Version) -> bool {
        matches!(self.family, Family::Gpt(version) if version >= since)
    }
}

/// The version that `text` starts with. A date after the major number is not a minor one.
fn version(text: &str, separators: &[char]) -> Option<Version> {
    fn number(text: &str) -> Option<(u32, &str)> {
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        Some((digits.parse().ok().filter(|&number| number < 30)?, rest))
    }
    let (major, rest) = number(text)?;
    let minor = rest.strip_prefix(separators).and_then(number);
    Some((major, minor.map_or(0, |(minor, _)| minor)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_each_hosts_spelling() {
        for (name, family) in [
            ("claude-sonnet-5", Family::Claude((5, 0))),
            ("claude-opus-4-20250514", Family::Claude((4, 0))),
            ("claude-3-5-haiku-latest", Family::Claude((3, 5))),
            ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", Family::Claude((4, 5))),
            ("anthropic/claude-opus-4.7", Family::Claude((4, 7))),
            ("gpt-4o-mini", Family::Gpt((4, 0))),
            ("gpt-5-2025-08-07", Family::Gpt((5, 0))),
            ("gpt-5.6-sol", Family::Gpt((5, 6))),
            ("o4-mini", Family::OSeries),
            ("openai/gpt-oss-20b", Family::Other),
            ("olmo-3", Family::Other),
        ] {
            assert_eq!(Model::named(name).family, family, "{name}");
        }
    }
}
