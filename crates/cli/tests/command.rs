//! The built program, as a user runs it.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use assert_cmd::Command;
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_germane");
const QUESTION: &str = "What happened to request 317?";

/// With no home and no settings: the default path needs neither, nor a download.
fn germane(arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.env_clear().args(arguments);
    command
}

fn log(lines: usize) -> String {
    (0..lines).map(|n| format!("12:00:07 INFO request {n} served in {} ms\n", n % 9)).collect()
}

fn output(command: &mut Command) -> String {
    let done = command.assert().success().stderr("");
    String::from_utf8(done.get_output().stdout.clone()).unwrap()
}

fn failure(command: &mut Command) -> String {
    let done = command.assert().failure().stdout("");
    String::from_utf8(done.get_output().stderr.clone()).unwrap()
}

fn name(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_file_and_standard_input_give_the_same_text() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("app.log");
    fs::write(&file, log(500)).unwrap();
    let text = output(&mut germane(&["compress", name(&file), "-q", QUESTION]));
    assert!(text.contains("request 317 served") && text.contains("lines omitted"));
    for arguments in [&["compress", "-q", QUESTION][..], &["compress", "-", "-q", QUESTION]] {
        assert_eq!(output(germane(arguments).write_stdin(log(500))), text);
    }
}

#[test]
fn json_output_has_counts_and_byte_spans() {
    let text = "é\n".to_owned() + &log(500);
    let arguments = ["compress", "-q", QUESTION, "--budget", "80", "--json"];
    let result: Value =
        serde_json::from_str(&output(germane(&arguments).write_stdin(&*text))).unwrap();
    assert_eq!(result["format"], "log");
    assert!(result["compressed_tokens"].as_u64() <= Some(80));
    assert!(result["original_tokens"].as_u64() > Some(5000));
    let spans: Vec<(usize, usize)> = serde_json::from_value(result["spans"].clone()).unwrap();
    assert!(spans.iter().any(|&(start, end)| text[start..end].contains("request 317 ")));
    assert!(spans.iter().all(|&(a, b)| result["text"].as_str().unwrap().contains(&text[a..b])));
}

#[test]
fn explain_shows_cut_text_and_why_the_rest_stayed() {
    let arguments = ["compress", "-q", QUESTION, "--budget", "60", "--explain"];
    let shown = output(germane(&arguments).write_stdin(log(500)));
    assert!((0..500).all(|n| shown.contains(&format!("request {n} served"))));
    assert!(shown.matches("317").count() > 1, "the reason names the matched word");
}

#[test]
fn empty_input_gives_empty_output() {
    assert_eq!(output(germane(&["compress", "--ratio", "5"]).write_stdin("")), "");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let huge = folder.path().join("huge.log");
    fs::File::create(&huge).unwrap().set_len(1 << 40).unwrap();
    let cases: [(&[&str], &[u8], &str); 9] = [
        (&["compress", "absent.log"], b"", "cannot read absent.log: No such file"),
        (&["compress", name(folder.path())], b"", "directory"),
        (&["compress", name(&huge)], b"", "limit of 256 MiB"),
        (&["compress"], b"\x89PNG\r\n\x1a\n\0\0\0", "binary data"),
        (&["compress"], b"caf\xe9 au lait", "byte 3 is not valid UTF-8"),
        (&["compress", "--ratio", "0.2"], b"", "to keep a fifth, pass 5"),
        (&["compress", "--ratio", "2", "--budget", "9"], b"", "cannot be used with"),
        (&["history"], b"[{\"role\": \"user\",}]", "invalid JSON at byte 17"),
        (&["history"], b"{\"chat\": []}", "no messages found"),
    ];
    for (arguments, input, cause) in cases {
        let message = failure(germane(arguments).write_stdin(input));
        assert!(message.contains(cause), "{arguments:?}: {message}");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("app.log");
    fs::write(&file, log(40_000)).unwrap();
    for style in [&[][..], &["--json"], &["--explain"]] {
        let mut command = std::process::Command::new(PROGRAM);
        command.args(["compress", name(&file), "--ratio", "1.5"]).args(style);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), done.stderr), (Some(0), Vec::new()), "{style:?}");
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let records: Vec<Value> = (0..9000).map(|n| json!({"request": n, "ms": n % 9})).collect();
    for text in [log(40_000), json!(records).to_string(), log(9000).replace('\n', ". ")] {
        let with = |threads| {
            let mut command = germane(&["compress", "-q", QUESTION, "--json"]);
            output(command.env("RAYON_NUM_THREADS", threads).write_stdin(&*text))
        };
        assert!(with("1") == with("2") && with("1") == with("7"));
    }
}

#[test]
fn eval_reports_figures_misses_and_a_plot() {
    let folder = tempfile::tempdir().unwrap();
    let [suite, misses, plot] = ["own.jsonl", "misses", "plot.svg"].map(|f| folder.path().join(f));
    let question =
        |id, needle| json!({"id": id, "query": QUESTION, "needles": [needle], "evidence": []});
    let questions = [question("found", "REQUEST 317, served"), question("lost", "never written")];
    fs::write(&suite, json!({"id": "d", "context": log(500), "questions": questions}).to_string())
        .unwrap();
    let files = ["--misses", name(&misses), "--svg", name(&plot)];
    let table = output(germane(&["eval", name(&suite), "--ratios", "5,10"]).args(files));
    assert!(table.lines().any(|row| row.contains("own") && row.contains("50.0")), "{table}");
    let misses = fs::read_to_string(misses).unwrap();
    assert!(misses.contains("never written") && !misses.contains("\"found\""));
    assert!(fs::read_to_string(plot).unwrap().starts_with("<svg"));
    let figures = output(&mut germane(&["eval", name(&suite), "--json"]));
    assert!(serde_json::from_str::<Value>(&figures).unwrap().is_object());

    fs::write(&suite, "{\"id\": \"d\"}\n").unwrap();
    assert!(failure(&mut germane(&["eval", name(&suite)])).contains("line 1"));
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(output(&mut germane(&["completions", shell])).contains("max-ratio"));
    }
}
