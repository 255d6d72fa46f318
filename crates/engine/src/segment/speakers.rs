//! Recognises who is speaking, in transcripts, chats, tickets and mail.

use super::lines::{Line, head, is_level, is_list_item, is_stamped};

/// A label counts as a speaker's for several paragraphs if it recurs within this distance.
const CONVERSATION_BYTES: usize = 8 << 10;

/// Labels that introduce a remark or a search result's text, not a person.
const NOT_SPEAKERS: [&str; 12] = [
    "Note",
    "NOTE",
    "Warning",
    "Tip",
    "Example",
    "Examples",
    "Usage",
    "Snippet",
    "Content",
    "Description",
    "Summary",
    "Excerpt",
];

/// The labels of the latest speakers, which settle at a glance what most lines of a transcript are.
#[derive(Default)]
pub(super) struct Cast<'a>(Vec<&'a str>);

impl<'a> Cast<'a> {
    const SIZE: usize = 12;

    /// The length of the known label that starts a line.
    pub fn label(&self, line: &str) -> Option<usize> {
        let first = line.bytes().next();
        let starts = |label: &&&str| label.bytes().next() == first && line.starts_with(**label);
        self.0.iter().find(starts).map(|label| label.len()).filter(|&label| label < line.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, label: &'a str) {
        self.0.truncate(Self::SIZE - 1);
        self.0.insert(0, label);
    }
}

/// The length of a leading `Ana Ruiz: `, `[10:02] agent: `, `<ana> ` or `**Support:** `.
pub(super) fn label(line: &str) -> Option<usize> {
    let start = head(line, 96);
    let nick = after_stamp(start).strip_prefix('<').and_then(|rest| rest.split_once("> "));
    if let Some((_, words)) = nick.filter(|(nick, _)| !nick.contains([' ', '/'])) {
        return Some(start.len() - words.len());
    }
    let colon = memchr::memchr_iter(b':', start.as_bytes())
        .find(|&at| start[at + 1..].trim_start_matches('*').starts_with(' '))
        .or_else(|| head(start, 27).find('：'))?;
    // The colon of `Munich (German: München)` ends no label.
    let (name, aside) = start[..colon].split_once('(').unwrap_or((&start[..colon], ")"));
    if !aside.trim_end_matches(['*', ' ']).ends_with(')') {
        return None;
    }
    let mut words = name.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
    let lower = words.clone().filter(|word| word.starts_with(char::is_lowercase)).count();
    let named = matches!((words.by_ref().count(), lower), (1, _) | (2..=5, 0) | (3..=5, 1));
    let words = line[colon..].trim_start_matches([':', '：', '*', ' ']);
    let opens_line = !is_list_item(line) && !line.starts_with([' ', '.']);
    let logged = is_stamped(line) && !line.starts_with('[') && !is_stamped_turn(line);
    (named && opens_line && !logged && !words.is_empty()).then_some(line.len() - words.len())
}

/// Whether a [`label`] names a person.
pub(super) fn is_person(label: &str) -> bool {
    !NOT_SPEAKERS.contains(&label.trim_matches([':', '*', ' ']))
}

/// Whether the label that starts this line is found again nearby.
pub(super) fn recurs(text: &str, line: Line, label: &str) -> bool {
    let (bytes, name) = (text.as_bytes(), after_stamp(label).trim_ascii_end().as_bytes());
    let before = &bytes[line.start.saturating_sub(CONVERSATION_BYTES)..line.start];
    let after = &bytes[line.end..bytes.len().min(line.end + CONVERSATION_BYTES)];
    [after, before].iter().any(|nearby| memchr::memmem::find(nearby, name).is_some())
}

/// Tells a chat's `10:02:11 Ana Ruiz: hello` from a log's `10:02:11 INFO worker: ready`.
pub(super) fn is_stamped_turn(line: &str) -> bool {
    let rest = after_stamp(head(line, 96));
    let nick = rest.starts_with('<') && rest.contains("> ");
    nick || rest.split_once(": ").is_some_and(|(name, _)| is_name(name))
}

/// A line that introduces someone's message: `From: a@b.example`, `ana commented on 3 May:`,
/// `Ana Ruiz  10:02 AM` or a recurring `Ana Ruiz:`.
pub(super) fn is_turn_header(text: &str, line: Line) -> bool {
    let title = line.text.trim_matches(['*', ' ']);
    if title.starts_with("From: ") || title.starts_with("Comment by ") {
        return true;
    }
    if title.len() >= 100 || title.ends_with('.') {
        return false;
    }
    let acted = || [" commented", " replied", " wrote:"].iter().any(|verb| title.contains(verb));
    let Some(name) = title.strip_suffix(':') else { return acted() || is_name_and_time(title) };
    let name = name.trim_end_matches('*');
    let dated =
        name.bytes().filter(u8::is_ascii_digit).count() >= 4 && name.split(' ').count() <= 8;
    dated || acted() || (is_name(name) && is_person(name) && recurs(text, line, title))
}

fn is_name_and_time(title: &str) -> bool {
    let title = title.trim_end_matches([']', ')', ' ', 'A', 'P', 'M']);
    let is_time_part = |c: char| c.is_ascii_digit() || " :-/,[(*—".contains(c);
    let name = title.trim_end_matches(is_time_part);
    let time = &title.as_bytes()[name.len()..];
    let clock = |w: &[u8]| w[1] == b':' && [w[0], w[2], w[3]].iter().all(u8::is_ascii_digit);
    time.windows(4).any(clock) && is_name(name)
}

/// One to three capitalised words.
fn is_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(char::is_uppercase)
            && word.chars().all(|c| c.is_alphabetic() || ".-'".contains(c))
            && !is_level(word)
    };
    text.split(' ').enumerate().all(|(at, word)| at < 3 && is_word(word))
}

fn after_stamp(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_ascii_digit() || " :-/.,[]".contains(c))
}
