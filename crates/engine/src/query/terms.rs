//! Turns a query's text into weighted terms and phrases.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Intent, dates};
use crate::math::ln;
use crate::tokens;
use crate::words::{
    Cues, MONTHS, NUMBER_WORDS, cues, fold, for_each_word, is_unspaced, parts, relatives, stem,
};

/// What a word counts for if it is not in the query's title.
const BODY_WEIGHT: f32 = 0.4;
const MOST_TERMS: usize = 4096;
const LONGEST_PHRASE: usize = 12;
/// In a longer query, only the first line's pairs of words count as phrases.
const MOST_WORDS_PAIRED: usize = 40;

/// Words that frame a question without saying what it is about.
const FRAMING: [&str; 30] = [
    "think",
    "thought",
    "say",
    "said",
    "says",
    "discuss",
    "discussed",
    "discussing",
    "discussion",
    "talk",
    "talked",
    "talking",
    "mention",
    "mentioned",
    "suggest",
    "opinion",
    "regarding",
    "according",
    "explain",
    "happen",
    "happened",
    "mean",
    "kind",
    "meeting",
    "conversation",
    "document",
    "article",
    "text",
    "know",
    "find",
];

/// Words in which people ask about any failure, and which a log has on its routine lines.
const CHORES: &str = "need fix job jobs build run running went wrong cause caused ci pr red green work worked working pass passing look going make check pipeline problem broke broken break last log logs output";

#[derive(Debug, Default)]
pub(crate) struct Term {
    /// Folded, as the query first spelt it.
    pub word: String,
    /// Its own stem, then those of other spellings that mean exactly the same.
    pub stems: Vec<String>,
    pub relatives: &'static [String],
    /// Its weight before anything is known about the text. Zero if it only serves a phrase.
    pub weight: f32,
    pub count: u32,
    /// Written like a name, a number or an identifier.
    pub entity: bool,
    /// On the first line, which is a report's title.
    pub in_title: bool,
}

impl Term {
    /// What a match is worth before anything is known about the text.
    pub fn prior(&self) -> f32 {
        let place = if self.in_title { 1.0 } else { BODY_WEIGHT };
        self.weight
            * (1.0 + 0.4 * ln(self.count.max(1) as f32))
            * tokens::rarity(&self.word)
            * place
    }
}

/// Terms that count for more when they follow each other. `None` stands for any word.
#[derive(Debug, PartialEq)]
pub(crate) struct Phrase {
    pub terms: Vec<Option<usize>>,
    /// One thing, such as a date, a path or a quotation, rather than two neighbouring words.
    pub unit: bool,
}

/// A word of the query.
pub(super) struct Token {
    pub span: Range<usize>,
    pub folded: String,
    term: usize,
}

#[derive(Default)]
pub(super) struct Terms {
    terms: Vec<Term>,
    ids: FxHashMap<String, usize>,
    phrases: Vec<Phrase>,
}

/// Returns the terms, the phrases with the most telling first, and the number of words.
pub(super) fn read(
    text: &str,
    title_end: usize,
    intent: Intent,
) -> (Vec<Term>, Vec<Phrase>, usize) {
    let mut found = Terms::default();
    let mut tokens: Vec<Token> = Vec::new();
    for_each_word(text, |span| {
        let (word, in_title) = (&text[span.clone()], span.start < title_end);
        let cues = cues(word);
        let starts_sentence = text[..span.start]
            .trim_end_matches(' ')
            .chars()
            .next_back()
            .is_none_or(|c| ".?!\n".contains(c));
        let coded =
            text[..span.start].ends_with(['`', '.', '"']) || text[span.end..].starts_with('(');
        let entity = coded
            || cues.intersects(Cues::DIGIT | Cues::COMPOUND)
            || (word.starts_with(char::is_uppercase) && !starts_sentence);
        let acronym = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
        let Some((term, folded)) =
            found.add(word, if acronym { 1.0 } else { weight_of(word) }, entity, in_title)
        else {
            return;
        };
        if cues.contains(Cues::COMPOUND) && parts(word).count() <= 8 {
            for part in parts(word).filter(|part| part.len() > 1 && part.len() < word.len()) {
                // In `98s` or `5GB` the number is what counts.
                let amount =
                    word.starts_with(part) && part.starts_with(|c: char| c.is_ascii_digit());
                found.add(part, if amount { 1.0 } else { weight_of(part) * 0.5 }, amount, in_title);
            }
        }
        tokens.push(Token { span, folded, term });
    });
    dates::add_spellings(&mut found, &tokens, text);
    found.add_units(&tokens, text);
    let paired = tokens
        .iter()
        .take_while(|token| tokens.len() <= MOST_WORDS_PAIRED || token.span.start < title_end);
    for pair in tokens[..paired.count()].windows(2) {
        found.add_joined(&pair[0], &pair[1], text);
        if pair.iter().any(|token| found.terms[token.term].weight > 0.3) {
            found.add_phrase(pair.iter().map(|token| Some(token.term)).collect(), false);
        }
    }
    if intent.contains(Intent::FAILURE) && tokens.len() <= MOST_WORDS_PAIRED {
        let is_chore = |term: &&mut Term| CHORES.split(' ').any(|chore| chore == term.word);
        found
            .terms
            .iter_mut()
            .filter(is_chore)
            .for_each(|term| (term.weight, term.entity) = (term.weight.min(0.2), false));
    }
    (found.terms, found.phrases, tokens.len())
}

fn weight_of(word: &str) -> f32 {
    let mut folded = String::new();
    fold(word, &mut folded);
    let mut characters = folded.chars();
    match (characters.next(), characters.next()) {
        _ if cues(&folded).intersects(Cues::STOP | Cues::FILLER) => 0.12,
        _ if FRAMING.contains(&folded.as_str()) => 0.3,
        (Some(first), None) if is_unspaced(first) => 0.4,
        // Hiragana mostly spells particles and endings.
        (Some('ぁ'..='ゖ'), Some('ぁ'..='ゖ')) => 0.2,
        (Some('ぁ'..='ゖ'), _) | (_, Some('ぁ'..='ゖ')) => 0.4,
        _ => 1.0,
    }
}

impl Terms {
    fn add(
        &mut self,
        word: &str,
        weight: f32,
        entity: bool,
        in_title: bool,
    ) -> Option<(usize, String)> {
        let mut folded = String::new();
        fold(word, &mut folded);
        if folded.is_empty() || self.terms.len() >= MOST_TERMS {
            return None;
        }
        let id = self.id(&folded);
        let term = &mut self.terms[id];
        term.count += 1;
        term.weight = term.weight.max(weight);
        term.entity |= entity && weight > 0.3;
        term.in_title |= in_title;
        Some((id, folded))
    }

    /// The term for a folded word, made without weight if it is new.
    pub fn id(&mut self, word: &str) -> usize {
        let own = stem(word);
        if let Some(&id) = self.ids.get(&*own) {
            return id;
        }
        let family = MONTHS.iter().chain(&NUMBER_WORDS).find(|names| {
            (own.len() <= 2 || cues(word).intersects(Cues::MONTH | Cues::NUMBER_WORD | Cues::DIGIT))
                && names.split(' ').any(|name| name == word)
        });
        let others = family
            .into_iter()
            .flat_map(|names| names.split(' '))
            .map(|name| stem(name).into_owned());
        let stems = [own.to_string()].into_iter().chain(others).collect();
        self.ids.insert(own.to_string(), self.terms.len());
        self.terms.push(Term {
            word: word.to_owned(),
            stems,
            relatives: relatives(&own),
            ..Term::default()
        });
        self.terms.len() - 1
    }

    /// A term without weight that matches any of the given words.
    pub fn any_of(&mut self, words: &str) -> usize {
        *self.ids.entry(words.to_owned()).or_insert_with(|| {
            let stems = words.split(' ').map(|word| stem(word).into_owned()).collect();
            self.terms.push(Term { stems, ..Term::default() });
            self.terms.len() - 1
        })
    }

    /// Lets `gall bladder` match `gallbladder`.
    fn add_joined(&mut self, first: &Token, second: &Token, text: &str) {
        let is_word = |token: &Token| {
            self.terms[token.term].weight >= 1.0
                && token.folded.bytes().all(|byte| byte.is_ascii_lowercase())
        };
        let apart = matches!(text.get(first.span.end..second.span.start), Some(" " | "-"));
        if apart && is_word(first) && is_word(second) {
            let joined = stem(&format!("{}{}", first.folded, second.folded)).into_owned();
            for token in [first, second] {
                self.terms[token.term].stems.push(joined.clone());
            }
        }
    }

    pub fn add_phrase(&mut self, terms: Vec<Option<usize>>, unit: bool) {
        if self.phrases.len() < 256 && !self.phrases.iter().any(|known| known.terms == terms) {
            self.phrases.push(Phrase { terms, unit });
        }
    }

    /// Adds words joined by punctuation, runs of names and numbers, and short quotations.
    fn add_units(&mut self, tokens: &[Token], text: &str) {
        let between = |a: &Token, b: &Token| text.get(a.span.end..b.span.start).unwrap_or(" \n");
        let joined = |a: &Token, b: &Token| {
            matches!(between(a, b), "." | "-" | "/" | ":" | "::" | "," | "@" | "&" | "" | "T")
        };
        let is_name = |token: &Token| {
            text[token.span.clone()].starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit())
        };
        let named = |a: &Token, b: &Token| {
            joined(a, b) || (between(a, b) == " " && is_name(a) && is_name(b))
        };
        let quoted = tokens
            .chunk_by(|a, b| !between(a, b).contains(['"', '“', '”', '\n']))
            .filter(|run| text[..run[0].span.start].ends_with(['"', '“']));
        let short = tokens.len() <= MOST_WORDS_PAIRED;
        let runs =
            tokens.chunk_by(joined).chain(quoted).chain(tokens.chunk_by(named).filter(|_| short));
        for run in runs.filter(|run| run.len() > 1) {
            // The end of a long path is what a text is likeliest to repeat.
            let run = &run[run.len().saturating_sub(if short { LONGEST_PHRASE } else { 2 })..];
            self.add_phrase(run.iter().map(|token| Some(token.term)).collect(), true);
        }
    }
}
