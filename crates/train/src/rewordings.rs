//! Asks the corpus's questions again in other ways, so that no verdict rests on their wording.

use fastrand::Rng;
use germane::Document;

/// Ways to ask for a failure without saying anything about it.
const VAGUE: [&str; 20] = [
    "Did it work?",
    "What is the problem here?",
    "The pipeline broke again, can you take a look and tell me why?",
    "Why are the tests failing?",
    "Any errors?",
    "Explain this failure",
    "What caused the job to fail on the main branch?",
    "Is the build green?",
    "Figure out what is wrong with the last run and fix it",
    "My change does not pass the checks. What should I change?",
    "Which step failed, and with what message?",
    "The release crashed last night. What happened?",
    "root cause of the failed deployment",
    "Please get the package to compile and install without errors",
    "get_logs: {\"service\": \"api\"}\nWhy did it fail?",
    "get_job_log: {\"job\": \"test\", \"branch\": \"master\"}\nWhat broke?",
    "bash: {\"command\": \"make test\"}\nFix the failing test",
    "run: {\"command\": \"npm install && npm run build\"}\nCan you see what went wrong?",
    "fetch_build_output: {\"project\": \"core\", \"os\": \"linux\"}\nThe check is red",
    "get_errors: {}",
];

pub fn vague(random: &mut Rng) -> String {
    VAGUE[random.usize(..VAGUE.len())].to_owned()
}

/// A query that shares less with its evidence: some words are gone, and some come from elsewhere.
pub fn blurred(query: &str, document: &Document, random: &mut Rng) -> String {
    let loss = random.f32() * 0.4;
    let mut blurred = String::new();
    for word in query.split_inclusive(char::is_whitespace) {
        let space = &word[word.trim_end().len()..];
        match random.f32() {
            draw if draw >= loss || word.len() < 5 => blurred.push_str(word),
            draw if draw < loss / 2.0 => blurred.extend([any_word(document, random), space]),
            _ => blurred.push_str(space),
        }
    }
    if random.f32() < 0.25 {
        let call = serde_json::json!({ "name": any_word(document, random) });
        return format!("fetch: {call}\n{blurred}");
    }
    blurred
}

fn any_word<'a>(document: &Document<'a>, random: &mut Rng) -> &'a str {
    let text = document.segment_text(random.usize(..document.len()));
    let words =
        text.split(|c: char| !c.is_alphabetic()).filter(|word| (3..30).contains(&word.len()));
    random.choice(words.collect::<Vec<_>>()).unwrap_or_default()
}
