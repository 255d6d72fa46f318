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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| (4..40).contains(&word.len()))
}
