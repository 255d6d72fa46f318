//! What the engine knows about particular words.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{fold, key, stem};

bitflags::bitflags! {
    /// What a word hints at, whatever the query.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Cues: u16 {
        const STOP = 1;
        const FILLER = 1 << 1;
        const KEYWORD = 1 << 2;
        const FAILURE = 1 << 3;
        const WARNING = 1 << 4;
        const SUCCESS = 1 << 5;
        /// Totals and exit statuses.
        const OUTCOME = 1 << 6;
        /// Reasons, opinions and decisions.
        const STANCE = 1 << 7;
        const MONTH = 1 << 8;
        const YEAR = 1 << 9;
        const DIGIT = 1 << 10;
        const NUMBER_WORD = 1 << 11;
        /// An identifier with several parts.
        const COMPOUND = 1 << 12;
        const PRONOUN = 1 << 13;
        /// Expected and actual values, and words that lesser troubles are told in.
        const TROUBLE = 1 << 14;
    }
}

impl Cues {
    pub fn is_content(self) -> bool {
        !self.intersects(Self::STOP.union(Self::FILLER).union(Self::KEYWORD))
    }
}

pub(crate) const MONTHS: [&str; 12] = [
    "january jan januar janvier enero января",
    "february feb februar fevrier febrero февраля",
    "march mar marz mars marzo марта",
    "april apr avril abril апреля",
    "may mai mayo мая",
    "june jun juni juin junio июня",
    "july jul juli juillet julio июля",
    "august aug aout agosto августа",
    "september sep sept septembre septiembre сентября",
    "october oct oktober octobre octubre октября",
    "november nov novembre noviembre ноября",
    "december dec dezember decembre diciembre декабря",
];

/// The spellings of 1 to 12, the digits first.
pub(crate) const NUMBER_WORDS: [&str; 12] = [
    "1 first 1st",
    "2 two second 2nd",
    "3 three third 3rd",
    "4 four fourth 4th",
    "5 five fifth 5th",
    "6 six sixth 6th",
    "7 seven seventh 7th",
    "8 eight eighth 8th",
    "9 nine ninth 9th",
    "10 ten tenth 10th",
    "11 eleven eleventh 11th",
    "12 twelve twelfth 12th",
];

const LISTS: [(Cues, &str); 11] = [
    (Cues::STOP, include_str!("lists/stop.txt")),
    (Cues::FILLER, "uh um mm hmm mhm er erm ah oh yeah yep okay alright gonna wanna kinda huh"),
    (
        Cues::KEYWORD,
        "def class fn func function pub impl struct enum const let var self async await static void \
         private protected elif else return int mut",
    ),
    (
        Cues::FAILURE,
        "error errors err fail fails failed failing failure failures fatal panic panicked exception \
         traceback abort aborted crash crashed critical severe segfault segmentation killed denied \
         refused assertion unhandled uncaught oom emerg fehler erreur ошибка 错误 失败 失敗 오류 실패",
    ),
    (
        Cues::TROUBLE,
        "expected actual got want wanted received unexpected cannot unable invalid missing undefined \
         unresolved mismatch timeout timed violation offenses broken rejected unavailable illegal \
         unknown unsupported incompatible conflict forbidden unauthorized exceeded corrupt assert \
         couldn lost stuck",
    ),
    (Cues::WARNING, "warn warning warnings deprecated deprecation"),
    (
        Cues::SUCCESS,
        "ok pass passed passing success successful successfully succeeded skipped installing downloading fetching",
    ),
    (Cues::OUTCOME, "exit exited total totals summary result finished status"),
    (
        Cues::STANCE,
        "because since reason therefore due think should need must could maybe decided decide agree \
         agreed suggest propose recommend important problem want better",
    ),
    (Cues::PRONOUN, "he she it they his her its their this these"),
    (
        Cues::NUMBER_WORD,
        "one twenty thirty forty fifty hundred thousand million billion percent half dozen",
    ),
];

static CUES: LazyLock<FxHashMap<u64, Cues>> = LazyLock::new(|| {
    let months = MONTHS.map(|names| (Cues::MONTH, names));
    let numbers = NUMBER_WORDS.map(|names| (Cues::NUMBER_WORD, names));
    let mut cues = FxHashMap::<u64, Cues>::default();
    for (cue, list) in LISTS.into_iter().chain(months).chain(numbers) {
        for word in list.split_whitespace() {
            let mut folded = String::new();
            fold(word, &mut folded);
            *cues.entry(key(&folded)).or_default() |= cue;
        }
    }
    cues
});

pub(crate) fn cues(word: &str) -> Cues {
    cues_by_key(key(word), word)
}

pub(super) fn cues_by_key(key: u64, word: &str) -> Cues {
    let bytes = word.as_bytes();
    let (mut digits, mut lower, mut joined) = (0, false, false);
    for (at, &byte) in bytes.iter().enumerate() {
        digits += usize::from(byte.is_ascii_digit());
        lower |= byte.is_ascii_lowercase();
        joined |= (byte == b'_') | (byte.is_ascii_uppercase() & (at > 0));
    }
    let mut cues =
        if digits == 0 { CUES.get(&key).copied().unwrap_or_default() } else { Cues::DIGIT };
    if digits == 4 && matches!(bytes, [b'1', ..] | [b'2', b'0', ..]) && bytes.len() <= 5 {
        cues |= Cues::YEAR;
    }
    if (joined && (lower || word.contains('_'))) || (1..bytes.len()).contains(&digits) {
        cues |= Cues::COMPOUND;
        if word.ends_with("Error") || word.ends_with("Exception") {
            cues |= Cues::FAILURE;
        }
    }
    cues
}

/// Words that a text may use where a question uses this stem: irregular forms, and the names that
/// fields give to what questions ask for.
pub(crate) fn relatives(of: &str) -> &'static [String] {
    static FAMILIES: LazyLock<FxHashMap<String, Vec<String>>> = LazyLock::new(|| {
        let mut families = FxHashMap::<String, Vec<String>>::default();
        for line in include_str!("lists/relatives.txt").lines() {
            let stems = |words: &str| {
                words.split_whitespace().map(|word| stem(word).into_owned()).collect::<Vec<_>>()
            };
            let (asked, written) = line.split_once('>').unwrap_or((line, line));
            for word in stems(asked) {
                families.entry(word).or_default().extend(stems(written));
            }
        }
        families
    });
    FAMILIES.get(of).map_or(&[], Vec::as_slice)
}
