//! Makes up questions that need two titled passages of a document.
//!
//! The corpus has too few of these to learn from alone: a passage that matches the question's
//! words would beat one that the first fact merely names.

use std::ops::Range;

use fastrand::Rng;
use germane::{Document, Kind};

/// A title and the sentences under it.
struct Passage<'a> {
    title: &'a str,
    sentences: Vec<usize>,
}

/// The titled passages of a document, and the sentences that name another passage.
pub struct Passages<'a> {
    document: &'a Document<'a>,
    passages: Vec<Passage<'a>>,
    /// The naming passage, its sentence, and the passage named.
    links: Vec<(usize, usize, usize)>,
}

impl<'a> Passages<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        let mut passages: Vec<Passage> = Vec::new();
        for segment in 0..document.len() {
            match (document.kind(segment), passages.last_mut()) {
                (Kind::Heading, _) => {
                    let line = document.segment_text(segment).trim();
                    let name = line.trim_start_matches(|c: char| !c.is_alphabetic());
                    let title = name.split(" (").next().unwrap_or(name);
                    passages.push(Passage { title, sentences: Vec::new() });
                }
                (Kind::Sentence, Some(passage)) => passage.sentences.push(segment),
                _ => {}
            }
        }
        passages.retain(|passage| {
            (5..60).contains(&passage.title.len()) && !passage.sentences.is_empty()
        });
        let mut links = Vec::new();
        for (to, named) in passages.iter().enumerate() {
            let others =
                passages.iter().enumerate().filter(|(_, from)| !from.title.contains(named.title));
            let naming: Vec<_> = others
                .flat_map(|(from, passage)| passage.sentences.iter().map(move |&at| (from, at, to)))
                .filter(|&(_, at, _)| document.segment_text(at).contains(named.title))
                .collect();
            // A name that is everywhere leads nowhere.
            links.extend(naming.iter().filter(|_| naming.len() <= 4));
        }
        Self { document, passages, links }
    }

    /// A question that describes one fact and asks about what that fact names, with its evidence.
    pub fn bridge(&self, random: &mut Rng) -> Option<(String, Vec<usize>)> {
        let &(from, naming, to) = random.choice(&self.links)?;
        let (from, to) = (&self.passages[from], &self.passages[to]);
        let answer = sentence(to, random);
        let asked = self.words(answer, to.title, 1..6, random);
        let described = self.words(naming, to.title, 2..9, random);
        let subject = if random.f32() < 0.75 { from.title } else { "" };
        let opening =
            random.choice(["What", "Who", "Which", "When was", "Where is", "In what year"])?;
        let stray = self.stray_word(random);
        let query = match random.bool() {
            true => format!("{opening} {asked} of the {stray} that {subject} {described}?"),
            false => format!("{subject} {described} a {stray} {} {asked}?", opening.to_lowercase()),
        };
        Some((query, vec![naming, answer]))
    }

    /// A question that compares two passages' subjects, with its evidence.
    pub fn comparison(&self, random: &mut Rng) -> Option<(String, Vec<usize>)> {
        let (one, other) = (random.choice(&self.passages)?, random.choice(&self.passages)?);
        let answers = vec![one.sentences[0], other.sentences[0]];
        let quality = self.words(answers[random.usize(..2)], one.title, 1..4, random);
        let (one, other, stray) = (one.title, other.title, self.stray_word(random));
        let query = match random.bool() {
            true => format!("Are {one} and {other} both {quality} {stray}?"),
            false => format!("Which {stray} was {quality} first, {one} or {other}?"),
        };
        (one != other).then_some((query, answers))
    }

    /// A run of a sentence's words, less a few and less those of `hidden`.
    fn words(
        &self,
        sentence: usize,
        hidden: &str,
        count: Range<usize>,
        random: &mut Rng,
    ) -> String {
        let words = self.document.segment_text(sentence).split(|c: char| !c.is_alphanumeric());
        let words: Vec<&str> = words.filter(|word| !hidden.contains(word)).collect();
        let count = random.usize(count).min(words.len());
        let run = &words[random.usize(..=words.len() - count)..][..count];
        run.iter().copied().filter(|_| random.f32() < 0.8).collect::<Vec<_>>().join(" ")
    }

    /// People also use words that the text has only elsewhere.
    fn stray_word(&self, random: &mut Rng) -> String {
        self.words(random.usize(..self.document.len()), "", 1..3, random).to_lowercase()
    }
}

/// The opening sentence says what a thing is, and is asked about most.
fn sentence(passage: &Passage, random: &mut Rng) -> usize {
    passage.sentences[if random.bool() { 0 } else { random.usize(..passage.sentences.len()) }]
}
