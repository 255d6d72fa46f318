//! Names an original by its hash, and takes a part out of it.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use germane::{Document, Options, Query, Ranker, Target};
use sha2::{Digest, Sha256};

/// A search of an original returns at least about this much, so that a hit has its surroundings.
const LEAST_TOKENS: f64 = 1000.0;

/// Why a part of an original could not be given. A model can act on the messages.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A hash is not 24 hexadecimal digits.
    #[error("a hash is 24 hexadecimal digits")]
    MalformedHash,
    /// A query was given together with a line range.
    #[error("query cannot be combined with start_line or end_line: pass one of them")]
    QueryAndLines,
    /// A line range starts at 0 or ends before it starts.
    #[error("lines {first} to {last} are no range: count from 1, and end at or after the start")]
    EmptyRange {
        /// The first line asked for.
        first: usize,
        /// The last line asked for.
        last: usize,
    },
    /// A line range starts after the last line.
    #[error("start_line {first} is past the end: the original has {lines} lines")]
    PastTheEnd {
        /// The first line asked for.
        first: usize,
        /// How many lines there are.
        lines: usize,
    },
    /// The query or the original is too large to search.
    #[error(transparent)]
    Engine(#[from] germane::Error),
}

/// The first 24 hexadecimal digits of the SHA-256 of a text.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Hash([u8; 12]);

impl Hash {
    /// Hashes an original.
    pub fn of(original: &str) -> Self {
        let digest = Sha256::digest(original);
        Self(std::array::from_fn(|at| digest[at]))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl FromStr for Hash {
    type Err = Error;

    /// Reads 24 digits in either case.
    fn from_str(digits: &str) -> Result<Self, Error> {
        let well_formed = digits.len() == 24 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let number = u128::from_str_radix(digits, 16).ok().filter(|_| well_formed);
        let bytes = number.ok_or(Error::MalformedHash)?.to_be_bytes();
        Ok(Self(std::array::from_fn(|at| bytes[at + 4])))
    }
}

impl serde::Serialize for Hash {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Hash {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// How much of an original is wanted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// All of it, byte for byte.
    Whole,
    /// What a query needs, with gaps marked; all of it if the query needs everything.
    Matching(String),
    /// Whole lines with their endings.
    Lines {
        /// The first line, counted from 1.
        first: usize,
        /// The last line, included. It may lie past the end.
        last: usize,
    },
}

impl Part {
    /// Reads the optional arguments of a retrieval. A blank query counts as none.
    pub fn from_arguments(
        query: Option<&str>,
        start_line: Option<usize>,
        end_line: Option<usize>,
    ) -> Result<Self, Error> {
        let query = query.filter(|query| !query.trim().is_empty());
        let (first, last) = (start_line.unwrap_or(1), end_line.unwrap_or(usize::MAX));
        match (query, start_line.or(end_line)) {
            (None, None) => Ok(Self::Whole),
            (Some(query), None) => Ok(Self::Matching(query.to_owned())),
            (Some(_), Some(_)) => Err(Error::QueryAndLines),
            (None, Some(_)) if first == 0 || last < first => {
                Err(Error::EmptyRange { first, last: end_line.unwrap_or(first) })
            }
            (None, Some(_)) => Ok(Self::Lines { first, last }),
        }
    }

    /// Takes this part out of an original. The same arguments always give the same bytes.
    pub fn of<'a>(&self, original: &'a str) -> Result<Cow<'a, str>, Error> {
        match *self {
            Self::Whole => Ok(original.into()),
            Self::Matching(ref query) => matching(original, query).map(Cow::Owned),
            Self::Lines { first, last } => lines(original, first, last).map(Cow::Borrowed),
        }
    }
}

fn matching(original: &str, query: &str) -> Result<String, Error> {
    let document = Document::new(original, &Options::default())?;
    let max_ratio = Some((document.tokens() as f64 / LEAST_TOKENS).max(1.0));
    let options = Target::Dynamic { min_ratio: None, max_ratio }.into();
    Ok(germane::compress_with(&document, &Query::new(query)?, Ranker::built_in(), &options)?.text)
}

fn lines(original: &str, first: usize, last: usize) -> Result<&str, Error> {
    let lines = || original.split_inclusive('\n');
    let start: usize = lines().take(first.saturating_sub(1)).map(str::len).sum();
    if start == original.len() {
        return Err(Error::PastTheEnd { first, lines: lines().count() });
    }
    let end: usize = lines().take(last).map(str::len).sum();
    original.get(start..end).ok_or(Error::EmptyRange { first, last })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(first: Option<usize>, last: Option<usize>) -> Result<String, Error> {
        Ok(Part::from_arguments(None, first, last)?.of("one\r\ntwo\n\nfour")?.into_owned())
    }

    #[test]
    fn a_hash_is_the_start_of_the_sha256() {
        assert_eq!(Hash::of("abc").to_string(), "ba7816bf8f01cfea414140de");
        assert_eq!("BA7816BF8F01CFEA414140DE".parse(), Ok(Hash::of("abc")));
    }

    #[test]
    fn only_24_hexadecimal_digits_are_a_hash() {
        for digits in ["", "ba7816bf", "+a7816bf8f01cfea414140de", "éééééééééééé"] {
            assert_eq!(digits.parse::<Hash>(), Err(Error::MalformedHash));
        }
    }

    #[test]
    fn lines_come_back_with_their_own_endings() {
        assert_eq!(part(None, None).unwrap(), "one\r\ntwo\n\nfour");
        assert_eq!(part(None, Some(1)).unwrap(), "one\r\n");
        assert_eq!(part(Some(2), Some(3)).unwrap(), "two\n\n");
        assert_eq!(part(Some(4), Some(99)).unwrap(), "four");
    }

    #[test]
    fn an_impossible_part_is_refused_with_the_reason() {
        assert_eq!(part(Some(5), None), Err(Error::PastTheEnd { first: 5, lines: 4 }));
        assert_eq!(part(Some(3), Some(2)), Err(Error::EmptyRange { first: 3, last: 2 }));
        assert_eq!(part(Some(0), Some(2)), Err(Error::EmptyRange { first: 0, last: 2 }));
        assert_eq!(Part::from_arguments(Some("x"), Some(1), None), Err(Error::QueryAndLines));
    }

    #[test]
    fn one_line_of_a_long_log_costs_a_small_part_of_it() {
        let log: String = (0..5000)
            .map(|n| format!("12:00:07 INFO parcel P{n} left depot {}\n", n % 7))
            .collect();
        let found = Part::Matching("parcel P3172".into()).of(&log).unwrap();
        assert!(found.contains("parcel P3172 left depot 1\n"));
        assert!(found.len() * 20 < log.len(), "{} bytes", found.len());
    }
}
