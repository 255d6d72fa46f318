//! Adds the other usual spellings of a query's dates and large numbers.

use super::terms::{Terms, Token};
use crate::words::{Cues, MONTHS, cues};

pub(super) fn add_spellings(terms: &mut Terms, tokens: &[Token], text: &str) {
    // Chinese, Japanese and Korean put a unit after each number of a date.
    let words: Vec<&str> = tokens
        .iter()
        .map(|token| token.folded.as_str())
        .filter(|word| {
            !word.starts_with(['年', '月', '日', '년', '월', '일']) && !matches!(*word, "of" | "de")
        })
        .collect();
    let mut at = 0;
    while at < words.len() {
        let (dates, length) = dates_at(&words[at..]);
        dates.into_iter().for_each(|date| add_date(terms, date));
        at += length;
    }
    let grouped = |a: &Token, b: &Token| {
        let separator = text.get(a.span.end..b.span.start);
        matches!(separator, Some("," | "." | "'" | "\u{a0}"))
            && is_digits(&a.folded)
            && is_digits(&b.folded)
            && b.folded.len() == 3
    };
    for run in tokens.chunk_by(grouped).filter(|run| is_digits(&run[0].folded)) {
        let digits: String = run.iter().map(|token| token.folded.as_str()).collect();
        if run.len() > 1 {
            let whole = terms.id(&digits);
            terms.add_phrase(vec![Some(whole)], true);
        } else if (4..=12).contains(&digits.len()) && year(&digits).is_none() {
            let groups =
                digits.as_bytes().rchunks(3).rev().filter_map(|group| str::from_utf8(group).ok());
            let phrase = groups.map(|group| Some(terms.id(group))).collect();
            terms.add_phrase(phrase, true);
        }
    }
}

#[derive(Clone, Copy)]
struct Date {
    year: Option<u32>,
    month: u32,
    day: Option<u32>,
}

/// Each way to read a date at the start of `words`, and how many words to move on by.
fn dates_at(words: &[&str]) -> (Vec<Date>, usize) {
    let any_month = |word: &str| month(word).or(day(word).filter(|&number| number <= 12));
    let full = |y: &str, m: &str, d: &str| {
        Some(Date { year: Some(year(y)?), month: any_month(m)?, day: Some(day(d)?) })
    };
    if let [a, b, c, ..] = *words {
        // 01/02/2024 is read both ways: a second reading can only keep a little more.
        let dates: Vec<Date> =
            [full(a, b, c), full(c, a, b), full(c, b, a)].into_iter().flatten().collect();
        if !dates.is_empty() {
            return (dates, 3);
        }
    }
    let partial = |m: &str, other: &str| {
        let date = Date { month: month(m)?, year: year(other), day: day(other) };
        date.year.or(date.day).map(|_| date)
    };
    match *words {
        [a, b, ..] if let Some(date) = partial(a, b).or(partial(b, a)) => (vec![date], 2),
        _ => (Vec::new(), 1),
    }
}

fn add_date(terms: &mut Terms, date: Date) {
    let month = Some(terms.any_of(&format!("{} {}", date.month, MONTHS[date.month as usize - 1])));
    let year = date.year.map(|year| terms.any_of(&year.to_string()));
    let day = date.day.map(|day| terms.any_of(&format!("{day} {day}st {day}nd {day}rd {day}th")));
    let mut orders = vec![vec![year, month, day], vec![month, day, year], vec![day, month, year]];
    orders.iter_mut().for_each(|order| order.retain(Option::is_some));
    if let (Some(number), Some(day_number)) = (date.year, date.day) {
        let short_year = Some(terms.any_of(&format!("{:02}", number % 100)));
        let compact = Some(terms.any_of(&format!("{number}{:02}{day_number:02}", date.month)));
        orders.extend([vec![year, None, month, None, day], vec![compact]]);
        orders.extend([vec![month, day, short_year], vec![day, month, short_year]]);
    }
    orders.into_iter().for_each(|order| terms.add_phrase(order, true));
}

fn is_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

fn year(word: &str) -> Option<u32> {
    word.parse().ok().filter(|year| word.len() == 4 && (1500..2200).contains(year))
}

fn month(word: &str) -> Option<u32> {
    let possible = word.len() >= 3 && cues(word).contains(Cues::MONTH);
    (1..)
        .zip(MONTHS)
        .find(|(_, names)| possible && names.split(' ').any(|name| name == word))
        .map(|(month, _)| month)
}

fn day(word: &str) -> Option<u32> {
    let digits =
        ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word);
    digits.parse().ok().filter(|day| digits.len() <= 2 && (1..=31).contains(day))
}
