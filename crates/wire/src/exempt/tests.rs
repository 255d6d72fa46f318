use germane::Target;
use serde_json::json;

use super::Exemption::*;
use super::*;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|n| line(n) + "\n").collect()
}

/// Nothing in it hints at a file, so only the call can.
fn prose() -> String {
    lines(60, |n| format!("The ferry to pier {n} leaves from the north quay at dawn."))
}

fn code() -> String {
    lines(100, |n| format!("def step_{n}(cart):\n\ttotal = cart.sum({n})\n\treturn total\n"))
}

fn judged(policy: &Policy, call: Option<Call>, text: &str) -> Option<Exemption> {
    match policy.judge(call, text, &Options::default()).unwrap() {
        Verdict::Leave(exemption) => Some(exemption),
        Verdict::Compress(_) => None,
    }
}

fn by_call(query: &str) -> Option<Exemption> {
    judged(&Policy::default(), Call::from_query(query), &prose())
}

fn by_command(command: &str) -> Option<Exemption> {
    by_call(&format!("run: {}", json!({"command": command})))
}

fn by_content(text: &str) -> Option<Exemption> {
    judged(&Policy::default(), None, text)
}

#[test]
fn a_file_read_is_known_under_any_tool_name() {
    for query in [
        r#"Read: {"file_path": "/srv/notes"}"#,
        r#"open_doc: {"path": "notes"}"#,
        r#"fetch_it: {"targetFile": "docs/ferries.md"}"#,
        r#"mcp__fs__read_multiple_files: {"paths": ["a", "b"]}"#,
        r#"str_replace_based_edit_tool: {"command": "view", "path": "/srv/Makefile"}"#,
        r#"resource: {"uri": "file:///srv/notes.txt"}"#,
        r#"Grep: {"pattern": "ferry", "-C": 3}"#,
        r#"shell: {"command": ["bash", "-lc", "cd docs && cat ferries.md"]}"#,
        r#"shell: {"command": ["cat", "my notes.txt"]}"#,
        r#"shell: {"commands": ["ls", "head -n 80 notes"]}"#,
        "bash: cat notes.txt",
        "Read",
        "read_file",
    ] {
        assert_eq!(by_call(query), Some(FileRead), "{query}");
    }
}

#[test]
fn other_calls_are_compressed() {
    for query in [
        r#"web_search: {"query": "ferry times"}"#,
        r#"read_page: {"url": "https://example.com/a.html"}"#,
        r#"open: {"uri": "https://example.com/a.html"}"#,
        r#"api_get: {"path": "/v1.2/orders"}"#,
        r#"Grep: {"pattern": "ferry", "path": "notes.txt"}"#,
        r#"list_files: {"path": "docs"}"#,
        r#"run_tests: {"file": "test_cart.py"}"#,
        r#"retrieve: {"query": "ferry times"}"#,
        "kb_retrieve",
        "Instructions: which ferry do they name?",
        "When does the ferry leave?",
    ] {
        assert_eq!(by_call(query), None, "{query}");
    }
}

#[test]
fn commands_that_print_files_are_file_reads() {
    for command in [
        "cat notes.txt 2>&1",
        "sed -n '1,200p' 'a|b.txt'",
        "nl -ba notes.txt | sed -n 10,90p",
        "ls; LC_ALL=C sudo /bin/tail -n 50 notes.txt || true",
        "for f in *.md; do cat \"$f\"; done",
        "find . -name '*.md' | xargs cat",
        "git show HEAD~1:notes.txt",
        "rg -nC3 ferry",
        "powershell.exe -Command \"Get-Content notes.txt | Select-Object -First 80\"",
        "cat > a.txt <<'EOF'\nit's new\nEOF\ncat a.txt",
    ] {
        assert_eq!(by_command(command), Some(FileRead), "{command}");
    }
}

#[test]
fn commands_that_only_mention_files_are_compressed() {
    for command in [
        "pytest 2>&1 | tail -n 200",
        "make | grep -C 3 error",
        "cat orders.json | jq '.[]'",
        "grep -rn ferry .",
        "cat a b > c && make",
        "sed -i s/a/b/ notes.txt && make",
        "echo 'cat notes.txt; head x'",
        "git show HEAD",
        "cat > run.sh <<EOF\ncat notes.txt\nEOF\nsh run.sh",
        "echo \"é\\",
        "",
    ] {
        assert_eq!(by_command(command), None, "{command}");
    }
}

#[test]
fn numbered_listings_are_file_reads_with_no_call() {
    let listings: [fn(usize) -> String; 4] = [
        |n| format!("{n:>6}\tThe ferry leaves at dawn."),
        |n| format!("{n:>6}→The ferry leaves at dawn."),
        |n| format!("L{n}: The ferry leaves at dawn."),
        |n| format!("my-docs/a.md{0}{n}{0}The ferry leaves.", if n % 7 == 0 { ':' } else { '-' }),
    ];
    for line in listings {
        assert_eq!(by_content(&lines(60, line)), Some(FileRead), "{}", line(1));
    }
}

#[test]
fn numbered_rows_logs_and_search_hits_are_compressed() {
    for text in [
        format!("id\tpier\n{}", lines(60, |n| format!("{n}\tnorth"))),
        format!("id,pier\n{}", lines(60, |n| format!("{n},north"))),
        lines(59, |n| format!("12:00:{n:02} INFO ferry left")),
        lines(60, |n| format!("cart.py:{}: retries = 3", n * 9)),
    ] {
        assert_eq!(by_content(&text), None, "{}", &text[..30]);
    }
}

#[test]
fn compress_code_lifts_code_and_file_reads_but_not_instructions() {
    let policy = Policy { compress_code: true, ..Policy::default() };
    assert_eq!(by_content(&code()), Some(SourceCode));
    assert_eq!(judged(&policy, Call::from_query("Read"), &code()), None);
    let call = Call::from_query(r#"shell: {"cmd": "cat .agents/deploy/SKILL.md"}"#);
    assert_eq!(judged(&policy, call, &prose()), Some(Instructions));
}

#[test]
fn instructions_are_known_by_their_call_or_their_content() {
    assert_eq!(by_call(r#"load_skill: {"name": "deploy"}"#), Some(Instructions));
    let skill = format!("---\r\nname: deploy\r\ndescription: Ships it\r\n---\r\n{}", prose());
    assert_eq!(by_content(&skill), Some(Instructions));
    let rules = lines(60, |n| format!("{n}. Never restart pier {n} at dawn."));
    assert_eq!(by_content(&rules), Some(Instructions));
}

#[test]
fn nothing_makes_an_original_or_our_own_output_compressible() {
    let all = Policy { include_tools: ["*"].into_iter().collect(), ..Policy::default() };
    for query in [r#"mcp__ctx__retrieve: {"hash": "ab", "query": "x"}"#, "compresr_retrieve"] {
        assert_eq!(judged(&all, Call::from_query(query), &prose()), Some(Retrieved));
    }
    let records = json!((0..200).map(|n| json!({"pier": n})).collect::<Vec<_>>()).to_string();
    for text in [prose(), code(), records] {
        let short = germane::compress(&text, "pier 7", &Target::Ratio(4.0).into()).unwrap().text;
        assert_eq!(judged(&all, Call::from_query("search"), &short), Some(AlreadyCompressed));
    }
    let call = Call::new("search", "{}").read_by_program(true);
    assert_eq!(judged(&all, Some(call), &prose()), Some(ReadByProgram));
    assert_eq!(by_content(&(prose() + "Some piers are omitted from this view.")), None);
}

#[test]
fn exclusion_wins_over_inclusion() {
    let policy = Policy {
        exclude_tools: ["mcp__crm__*"].into_iter().collect(),
        include_tools: ["mcp__*", "read"].into_iter().collect(),
        ..Policy::default()
    };
    assert_eq!(judged(&policy, Call::from_query("mcp__crm__find"), &prose()), Some(ExcludedTool));
    assert_eq!(judged(&policy, Call::from_query("Read"), &code()), None);
}
