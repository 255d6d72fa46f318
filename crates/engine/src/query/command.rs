//! Reads what a shell command looks for.
//!
//! A program's name says where the output came from. Matched against that output, `git status`
//! would find only the hints that mention git.

/// Programs whose first argument is a subcommand.
const SUITES: &str = "apt aws az brew bundle cargo docker dotnet gcloud gh git go gradle helm kubectl \
                      make mvn npm npx pip pnpm podman poetry ps systemctl terraform uv yarn";
/// Programs that only run the next word.
const RUNNERS: &str = "sudo time env xargs python python3 bash sh";
/// What such programs are asked to list or do.
const SUBJECTS: &str =
    "aux pod pods nodes all events services deployments ps list ls run build test lint check";

/// Appends a command's patterns, paths, names and quoted text, without its programs and flags.
pub(super) fn arguments(command: &str, text: &mut String) {
    let listed = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let script = ["sh -c ", "sh -lc "].iter().find_map(|shell| command.split_once(shell));
    let command = script.map_or(command, |(_, script)| script.trim_matches(['"', '\'']));
    let (mut skipping, mut in_suite, mut quote) = (1, false, None);
    for piece in command.split_inclusive(char::is_whitespace) {
        let (word, quoted) = (piece.trim_end(), quote.is_some());
        for mark in word.chars().filter(|mark| matches!(mark, '"' | '\'')) {
            quote = if quote == Some(mark) { None } else { quote.or(Some(mark)) };
        }
        if quoted || word.contains(['"', '\'']) {
            text.push_str(piece);
            skipping = 0;
        } else if matches!(word, "|" | "||" | "&&" | ";") {
            (skipping, in_suite) = (1, false);
        } else if word.starts_with('-') {
            text.extend(word.split_once('=').map(|(_, value)| [value, " "]).into_iter().flatten());
        } else if word.is_empty() || word.contains('>') || listed(RUNNERS, word) {
        } else if skipping > 0 {
            skipping = usize::from(!in_suite && listed(SUITES, word));
            in_suite |= skipping > 0;
        } else if !(in_suite && listed(SUBJECTS, word)) {
            text.push_str(piece);
        }
    }
}
