//! What kind of answer a query wants, and how much of the text that takes.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// In a longer query, such as a bug report, only the first and last lines state the request.
const SHORT_QUERY: usize = 400;

bitflags::bitflags! {
    /// The kinds of answer that a query asks for.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Intent: u16 {
        const TIME = 1;
        const AMOUNT = 1 << 1;
        const NAME = 1 << 2;
        const REASON = 1 << 3;
        const FAILURE = 1 << 4;
        const ODDITY = 1 << 5;
        /// Sets a range or excludes something, so rows that share no word with it may count.
        const FILTER = 1 << 6;
        /// Asks for an end of a ranking.
        const HIGHEST = 1 << 7;
        const LOWEST = 1 << 8;
    }
}

impl Intent {
    /// Whether the query asks for either end of a ranking.
    pub fn ranks(self) -> bool {
        self.intersects(Self::HIGHEST | Self::LOWEST)
    }
}

/// How much of a text a request needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// A few passages.
    #[default]
    Part,
    /// Every record, where the text has records: a count, a sum, a ranking.
    Records,
    /// All of it: a summary, a translation, a complete list.
    Whole,
}

/// Cues are separated by `|`. A space at either end of one marks a word boundary.
const INTENTS: [(Intent, &str); 9] = [
    (
        Intent::TIME,
        " when | year | date | time | how long | how old | wann | jahr | когда | году |언제|연도|년도|いつ|何年|时候|哪年|哪一年|متى|कब|เมื่อ",
    ),
    (
        Intent::AMOUNT,
        " how many | how much | percent| average | amount | number of | total | change in | wie viel| сколько |얼마|몇|いくつ|多少|كم |कितन|กี่",
    ),
    (
        Intent::NAME,
        " who | whom | whose | where | name | called | wer | wo | кто | где |누구|어디|이름|誰|どこ|谁|哪里|أين|कौन|ใคร",
    ),
    (
        Intent::REASON,
        " why | how did | how does | how do | how can | think| say | discuss| decid| reason| warum | почему |왜|なぜ|为什么",
    ),
    (
        Intent::FAILURE,
        " fail| error| wrong | broke| crash| problem| fix | work | worked | succe| pass | passing | passed | go down | die | killed | break | exception| red | green | fehler| ошибк|오류|실패|エラー|失敗|错误|失败",
    ),
    (
        Intent::ODDITY,
        " unusual | odd | strange | anomal| outlier| suspicious | weird | stand out | stands out | unexpected | abnormal | notable | out of the ordinary | ungewöhnlich| необычн|이상한|특이|異常|异常",
    ),
    (
        Intent::FILTER,
        " over | under | above | below | before | after | since | between | than | not | no | without | other | except | least | most | per | each | every | all ",
    ),
    (
        Intent::HIGHEST,
        " most | top | highest | largest | biggest | longest | slowest | heaviest | busiest | maximum | max | peak | worst | eating | hogging | meisten | größte| самы|가장|最大|最多|最高|最长|最慢|最も",
    ),
    (
        Intent::LOWEST,
        " the least | fewest | lowest | smallest | shortest | cheapest | fastest | minimum | min | wenigsten | kleinste| самы|가장|最小|最少|最低|最短|最快|最も",
    ),
];

const WHOLE: &str = " summar| tl dr | tldr | recap | overview | outline of | gist | translat| proofread| rewrite | rephrase | paraphrase | reformat | convert this | convert the | convert it | convert these | transcribe | spell check | typos | key points | main points | takeaways | action items | in full | verbatim | the whole | the entire | full text | everything | list all | list every | list each | list of all | show all | show me all | show every | give me all | give me every | find all | find every | extract all | extract every | name all | name every | get all | return all | print all | what are all | enumerate | how many times | how often is | every mention | all mentions | review this | review the | zusammenfass| fasse | übersetz| liste alle | résum| tradui| resum| traduc| traduz| перевед| перевод| резюм| кратко | перечисли|요약|번역|모두 나열|전부|要約|まとめて|翻訳|訳して|すべて|全て|总结|總結|摘要|概括|翻译|翻譯|列出所有|لخص|ترجم|सारांश|अनुवाद|สรุป|แปล";

const RECORDS: &str = " how many | count | number of | sum | total | totals | add up | altogether | combined | average | mean | median | percentage of | percent of | share of | fraction of | proportion | distribution | breakdown | break down | group by | grouped | per | each | every | all | list | sort | sorted | rank | ranked | top | highest | lowest | largest | smallest | biggest | longest | shortest | cheapest | slowest | fastest | oldest | newest | latest | earliest | most | least | fewest | maximum | minimum | max | min | lack| missing | without | which ones | have no | has no | don t have | do not have | doesn t have | does not have | are not | aren t | never | duplicate| distinct | unique values | trend| more than | less than | fewer than | greater than | older than | newer than | above | below | over | under | wie viele | summe | durchschnitt| insgesamt | alle | combien | moyenne | tous | cuánt| promedio | todos | сколько | сумм| средн| все |몇 |합계|총|평균|모든|가장|いくつ|何件|何人|合計|平均|最も|多少|总|總|所有|最|كم |مجموع|कितन|कुल|กี่|ทั้งหมด";

static CUES: LazyLock<(AhoCorasick, Vec<(Intent, Scope)>)> = LazyLock::new(|| {
    let intents = INTENTS.map(|(intent, cues)| (cues, (intent, Scope::Part)));
    let scopes = [(WHOLE, Scope::Whole), (RECORDS, Scope::Records)]
        .map(|(cues, scope)| (cues, (Intent::empty(), scope)));
    let lists = intents.into_iter().chain(scopes);
    let (cues, meanings): (Vec<_>, _) =
        lists.flat_map(|(cues, meaning)| cues.split('|').map(move |cue| (cue, meaning))).unzip();
    (AhoCorasick::new(cues).expect("the cues are few and short"), meanings)
});

pub(super) fn read(query: &str) -> (Intent, Scope) {
    let mut lines = query.lines().filter(|line| !line.trim().is_empty());
    let request = match query.len() <= SHORT_QUERY {
        true => spaced_words(query),
        false => [lines.next(), lines.next_back()]
            .map(|line| spaced_words(line.unwrap_or_default()))
            .concat(),
    };
    let (cues, meanings) = &*CUES;
    let found = cues.find_overlapping_iter(&request).map(|cue| meanings[cue.pattern()]);
    found.fold(Default::default(), |(intent, scope), found| (intent | found.0, scope.max(found.1)))
}

/// Whether a line or a quotation starts with `SELECT`, and `FROM` follows.
pub(super) fn is_sql(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.match_indices("select")
        .find(|&(at, word)| {
            let before = text[..at].trim_end_matches(' ').chars().next_back();
            before.is_none_or(|c| "\n\"'(".contains(c))
                && text[at + word.len()..].starts_with([' ', '\n'])
        })
        .is_some_and(|(at, _)| text[at..].split_whitespace().any(|word| word == "from"))
}

/// The text in lower case, with one space around each word.
fn spaced_words(text: &str) -> String {
    let mut words = String::from(" ");
    for word in text
        .split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' || "¿’".contains(c))
    {
        if !word.is_empty() {
            words.push_str(&word.to_lowercase());
            words.push(' ');
        }
    }
    words
}
