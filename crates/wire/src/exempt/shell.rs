//! Tells whether a shell command prints local files.

/// Programs that print the lines of their files, or of their input, much as they are.
const PRINTERS: &[&str] = &[
    "cat",
    "bat",
    "batcat",
    "nl",
    "head",
    "tail",
    "less",
    "more",
    "tac",
    "sed",
    "awk",
    "type",
    "get-content",
    "gc",
];
/// Programs that pass on the lines of a pipe, and take no files there.
const RELAYS: &[&str] = &["tee", "cut", "tr", "expand", "select-object", "select"];
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "rg", "ag", "ack"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "cmd"];
/// Words that may stand before a program's name.
const PREFIXES: &[&str] = &["sudo", "env", "time", "command", "do", "then", "else", "{"];

/// Bounds the recursion into `sh -c`.
const MOST_NESTED_SHELLS: usize = 4;

/// The files that a script prints, if it prints any. Their names may be unknown.
pub(super) fn files_shown(script: &str) -> Option<Vec<String>> {
    shown_by_script(script, 0)
}

/// [`files_shown`] for a program and its arguments, run with no shell.
pub(super) fn files_shown_by_program(words: &[String]) -> Option<Vec<String>> {
    match words {
        [script] => files_shown(script),
        _ => shown_by_program(words, 0),
    }
}

fn shown_by_script(script: &str, depth: usize) -> Option<Vec<String>> {
    let pipelines = pipelines(script);
    let shown = pipelines.iter().filter_map(|stages| shown_by_pipeline(stages, depth));
    shown.reduce(|mut files, more| {
        files.extend(more);
        files
    })
}

/// In `cat a | head` the file reaches the output. In `cat a | jq` and `make | head` none does.
fn shown_by_pipeline(stages: &[Vec<String>], depth: usize) -> Option<Vec<String>> {
    let mut shown = None;
    for stage in stages {
        let (name, arguments) = program(stage)?;
        let passes_on = PRINTERS.contains(&name.as_str())
            || RELAYS.contains(&name.as_str())
            || (SEARCHERS.contains(&name.as_str()) && asks_for_context(arguments));
        shown = match shown {
            Some(files) if passes_on => Some(files),
            _ if name == "xargs" => arguments.iter().any(|word| word == "cat").then(Vec::new),
            _ if std::ptr::eq(stage, &stages[0]) => shown_by_program(stage, depth),
            _ => None,
        };
    }
    shown
}

fn shown_by_program(words: &[String], depth: usize) -> Option<Vec<String>> {
    let (name, arguments) = program(words)?;
    let has = |wanted: &str| arguments.iter().any(|word| word == wanted);
    let redirects = |word: &String| word.starts_with('>') && !word.starts_with(">&");
    let operands = || {
        let is_operand = |word: &&String| {
            !word.starts_with(['-', '+']) && !word.starts_with("2>") && word.parse::<u64>().is_err()
        };
        arguments.iter().filter(is_operand).cloned().collect::<Vec<_>>()
    };
    match name.as_str() {
        name if SHELLS.contains(&name) && depth < MOST_NESTED_SHELLS => {
            let script = arguments.iter().skip_while(|word| word.starts_with('-') || *word == "/c");
            shown_by_script(&script.map(String::as_str).collect::<Vec<_>>().join(" "), depth + 1)
        }
        _ if arguments.iter().any(redirects) => None,
        "sed" if arguments.iter().any(|word| word.starts_with("-i")) => None,
        "sed" | "awk" => Some(operands()).filter(|operands| operands.len() > 1),
        name if PRINTERS.contains(&name) => Some(operands()).filter(|files| !files.is_empty()),
        name if SEARCHERS.contains(&name) => asks_for_context(arguments).then(operands),
        "find" => (has("-exec") && has("cat")).then(Vec::new),
        "git" => {
            let names_a_blob = operands().iter().any(|word| word.contains(':'));
            let searches = has("grep") && asks_for_context(arguments);
            (has("blame") || (has("show") && names_a_blob) || searches).then(operands)
        }
        _ => None,
    }
}

/// A search with context lines shows stretches of files, which agents edit from.
fn asks_for_context(arguments: &[String]) -> bool {
    arguments.iter().any(|word| match word.strip_prefix("--") {
        Some(long) => long.contains("context"),
        None => word.starts_with('-') && word.contains(['A', 'B', 'C']),
    })
}

/// A command's bare name in lower case, and its arguments.
fn program(words: &[String]) -> Option<(String, &[String])> {
    let at =
        words.iter().position(|word| !PREFIXES.contains(&word.as_str()) && !word.contains('='))?;
    let name = words[at].rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    Some((name.trim_end_matches(".exe").to_owned(), &words[at + 1..]))
}

/// Splits a script into pipelines, their stages, and the words of each.
fn pipelines(script: &str) -> Vec<Vec<Vec<String>>> {
    let script = without_here_documents(script);
    let bytes = script.as_bytes();
    let (mut pipelines, mut stages) = (Vec::new(), Vec::new());
    let (mut start, mut quote, mut escaped) = (0, None, false);
    for (at, byte) in bytes.iter().copied().chain([b'\n']).enumerate() {
        let ends_pipeline = match byte {
            _ if at == bytes.len() => true,
            _ if std::mem::take(&mut escaped) => continue,
            b'\\' if quote != Some(b'\'') => {
                escaped = true;
                continue;
            }
            b'\'' | b'"' if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                continue;
            }
            _ if quote.is_some() => continue,
            b'&' if bytes[..at].ends_with(b">") => continue,
            b'|' => bytes.get(at + 1) == Some(&b'|'),
            b'&' | b';' | b'\n' | b'(' | b')' => true,
            _ => continue,
        };
        let stage = &script[start..at];
        start = at + 1;
        let unquoted = || stage.split_whitespace().map(str::to_owned).collect();
        stages.extend(Some(shlex::split(stage).unwrap_or_else(unquoted)).filter(|s| !s.is_empty()));
        if ends_pipeline && !stages.is_empty() {
            pipelines.push(std::mem::take(&mut stages));
        }
    }
    pipelines
}

/// Drops each here-document, whose lines are data, with the command that it feeds.
fn without_here_documents(script: &str) -> String {
    let mut kept = String::with_capacity(script.len());
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        let Some((before, after)) = line.split_once("<<") else {
            kept.extend([line, "\n"]);
            continue;
        };
        kept.extend([&before[..before.rfind([';', '&']).unwrap_or(0)], "\n"]);
        let mut words = after.split([' ', '-', '\'', '"']).filter(|word| !word.is_empty());
        if let Some(delimiter) = words.next().filter(|_| !after.starts_with('<')) {
            lines.find(|line| line.trim() == delimiter);
        }
    }
    kept
}
