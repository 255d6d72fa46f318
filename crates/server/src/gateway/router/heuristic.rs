//! Scores how hard a request is from its words alone. The cues are English.

/// Each kind of cue: its weight, how many different ones give all of it, and the cues.
/// A space at either end of a cue marks a word boundary.
const CUES: [(f64, usize, &str); 5] = [
    (
        0.32,
        2,
        "```| function| class | def | async | api | endpoint| sql | query | regex| compil| debug| refactor\
         | implement| stack trace | traceback | exception| unit test| python | javascript | typescript \
         | rust | java | script | code | bug | docker| git ",
    ),
    (
        0.25,
        3,
        " architect| distributed | concurren| scalab| latency | throughput | algorithm| complexity \
         | protocol| encrypt| authenticat| database| schema | microservice| kubernetes | consisten\
         | replicat| optimi| memory | thread| cach| neural | theorem | migrat| fault toleran",
    ),
    (
        0.65,
        2,
        " step by step | think through | think carefully | reason about | reasoning | prove | proof \
         | derive | trade off| tradeoff| pros and cons | compare and contrast | analyze | analyse \
         | evaluate | justify | root cause | show your work | weigh ",
    ),
    (0.08, 2, " first | then | finally | after that | step 1 | 1 | 2 | explain | design | write "),
    (
        -0.1,
        1,
        " hello | hi | hey | thanks | thank you | what is | who is | who was | when did | where is \
         | define | capital of | how many | yes or no ",
    ),
];
/// A request of this many words gets all of the weight for length.
const LONG_WORDS: f64 = 300.0;
const LENGTH_WEIGHT: f64 = 0.2;
const READ_BYTES: usize = 16 << 10;

/// From about 0 for small talk to above 1 for a long technical argument.
pub fn score(question: &str) -> f64 {
    let text = question[..question.floor_char_boundary(READ_BYTES)].to_lowercase();
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && c != '`').filter(|w| !w.is_empty()).collect();
    let spaced = format!(" {} ", words.join(" "));
    let share = |&(weight, enough, cues): &(f64, usize, &str)| {
        let found = cues.split('|').filter(|cue| spaced.contains(cue)).count();
        weight * found.min(enough) as f64 / enough as f64
    };
    CUES.iter().map(share).sum::<f64>() + LENGTH_WEIGHT * (words.len() as f64 / LONG_WORDS).min(1.0)
}
