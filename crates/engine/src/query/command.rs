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

/// What the next plain word of a command is.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Program,
    Subcommand,
    SubjectOrArgument,
    Argument,
}

/// Appends a command's patterns, paths, names and quoted text, without its programs and flags.
pub(super) fn arguments(command: &str, text: &mut String) {
    let listed = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let (mut next, mut quote) = (Next::Program, None);
    for piece in script(command).split_inclusive(char::is_whitespace) {
        let (word, quoted) = (piece.trim_end(), quote.is_some());
        for mark in word.chars().filter(|mark| matches!(mark, '"' | '\'')) {
            quote = if quote == Some(mark) { None } else { quote.or(Some(mark)) };
        }
        let redirects = word.trim_start_matches(['1', '2', '&']).starts_with('>');
        let (said, after) = match next {
            _ if quoted || word.contains(['"', '\'']) => (piece, Next::Argument),
            _ if matches!(word, "|" | "||" | "&&" | ";") => ("", Next::Program),
            _ if word.starts_with('-') => (piece.split_once('=').map_or("", |it| it.1), next),
            _ if word.is_empty() || redirects => ("", next),
            Next::Program if listed(RUNNERS, word) => ("", next),
            Next::Program if listed(SUITES, word) => ("", Next::Subcommand),
            // A script's name tells what it is about.
            Next::Program if word.contains('.') => (piece, Next::Argument),
            Next::Program => ("", Next::Argument),
            Next::Subcommand => ("", Next::SubjectOrArgument),
            Next::SubjectOrArgument if listed(SUBJECTS, word) => ("", next),
            Next::SubjectOrArgument | Next::Argument => (piece, next),
        };
        text.push_str(said);
        next = after;
    }
}

/// What `sh -c '…'` runs, or else the command itself.
fn script(command: &str) -> &str {
    let mut words = command.splitn(3, ' ');
    match [words.next(), words.next(), words.next()] {
        [Some(shell), Some("-c" | "-lc"), Some(script)]
            if shell.ends_with("sh") && !shell.contains('.') =>
        {
            script.trim_matches(['"', '\''])
        }
        _ => command,
    }
}
