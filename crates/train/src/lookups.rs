//! Makes up short keyword queries for a document.
//!
//! In the corpus, code is only ever asked about in bug reports and build logs only about failures.
//! Without these, the ranker would learn to ignore a plain search in either.

use fastrand::Rng;
use germane::{Document, Kind};

const ATTEMPTS: usize = 40;

/// A few words of a random segment, one of them rare, and that segment.
pub fn make_up(document: &Document, random: &mut Rng) -> Option<(String, usize)> {
    (0..ATTEMPTS).find_map(|_| {
        let segment = random.usize(..document.len());
        let text = &document.text()[document.span(segment)];
        if matches!(document.kind(segment), Kind::Syntax | Kind::Boilerplate | Kind::Header)
            || text.contains("</")
        {
            return None;
        }
        let mut words: Vec<&str> = words(text).collect();
        let rare = |word: &&str| document.text().matches(word).take(4).count() < 4;
        random.shuffle(&mut words);
        let key = words.iter().copied().take(6).find(rare)?;
        words.retain(|word| *word != key);
        words.truncate(random.usize(..3));
        words.push(key);
        // People also use words that the text has elsewhere or nowhere.
        let elsewhere = &document.text()[document.span(random.usize(..document.len()))];
        words.extend(self::words(elsewhere).next().filter(|_| random.bool()));
        random.shuffle(&mut words);
        let openings =
            ["", "", "What about ", "Where is ", "When was ", "How many ", "Why did ", "find the "];
        let endings = ["", "", "?", " happen?", " mentioned?", " fail?"];
        Some((
            format!("{}{}{}", random.choice(openings)?, words.join(" "), random.choice(endings)?),
            segment,
        ))
    })
}

/// A question about one named thing in a log that has other failures too, and its lines.
pub fn named_failure(document: &Document, random: &mut Rng) -> Option<(String, Vec<usize>)> {
    (0..ATTEMPTS).find_map(|_| {
        let first = random.usize(..document.len());
        let is_name =
            |word: &&str| word.contains('_') || word.chars().skip(1).any(char::is_uppercase);
        let name = random
            .choice(words(document.segment_text(first)).filter(is_name).collect::<Vec<_>>())?;
        let lines = (first..document.len()).take(random.usize(1..5));
        let lines = lines.filter(|&at| document.kind(at) != Kind::Syntax).collect();
        let query = random.choice([
            "Why does # fail?",
            "What is wrong with #?",
            "error in #",
            "Did # pass?",
        ])?;
        (document.text().matches(name).take(6).count() < 6)
            .then(|| (query.replace('#', name), lines))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| (4..40).contains(&word.len()))
}
