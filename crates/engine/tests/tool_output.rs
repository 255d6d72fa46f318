//! What everyday programs print stays readable when it is cut.

mod common;

use common::{assert_keeps, checked, filler, paragraph, repeat, within};
use germane::{Document, Format, Kind, Options, Selector, Target, Unchanged, render};

const FACT: &str = "The zeppelin moors at gate 41.";

fn cargo(n: usize) -> &'static str {
    if n == 57 { "zeppelin" } else { "parcel" }
}

/// The segment that holds a part of the text.
fn segment_with<'a>(text: &'a str, part: &str) -> &'a str {
    let document = Document::new(text, &Options::default()).unwrap();
    document.segment_text(document.segment_at(text.find(part).unwrap()))
}

/// The segment that holds a part of the text, with all that it needs and nothing else.
fn with_its_needs(text: &str, part: &str) -> String {
    let document = Document::new(text, &Options::default()).unwrap();
    let mut chances = vec![0.0; document.len()];
    chances[document.segment_at(text.find(part).unwrap())] = 1.0;
    let mut selector = Selector::new(&document, &chances, false);
    selector.buy(usize::MAX / 4, 0, 1e-6);
    render(&document, selector.kept(), false).text
}

mod databases {
    use super::*;

    /// A record's opening, one field and its closing, as each shell prints them.
    const LAYOUTS: [[&str; 3]; 4] = [
        ["-[ RECORD # ]-----\n", "KEY | VALUE\n", ""],
        ["********** #. row **********\n", "KEY: VALUE\n", ""],
        ["", "KEY = VALUE\n", "\n"],
        ["", "KEY: VALUE\r\n", "\r\n"],
    ];

    fn records([opening, field, closing]: [&str; 3], notes: usize) -> String {
        let field = |key: &str, value: &str| field.replace("KEY", key).replace("VALUE", value);
        repeat(90, |n| {
            [
                opening.replace('#', &n.to_string()),
                field("    id", &format!("A{n}")),
                field("  city", "Oslo"),
                repeat(notes, |note| field(&format!("note{note:02}"), &filler(note))),
                field("  load", cargo(n)),
                closing.to_owned(),
            ]
            .concat()
        })
    }

    #[test]
    fn a_field_on_its_own_line_brings_the_id_of_its_record() {
        for (layout, notes) in LAYOUTS.into_iter().flat_map(|layout| [(layout, 1), (layout, 12)]) {
            let result = within(90, &records(layout, notes), "zeppelin");
            assert_eq!(result.format, Format::Table, "{layout:?}");
            assert_keeps(&result, &["A57", "zeppelin"]);
        }
    }

    #[test]
    fn groups_of_assignments_are_still_code() {
        let text = repeat(60, |n| format!("x = {n}\ncount = x + 1\ny = 2\ntotal = f(y)\n\n"));
        assert_eq!(within(90, &text, "total").format, Format::Code);
    }

    #[test]
    fn a_first_row_is_not_taken_for_column_names() {
        let rows = repeat(90, |n| format!("{}|Oslo|{}|2031-03-04\n", 1000 + n, cargo(n)));
        assert!(within(40, &rows, "zeppelin").text.starts_with("[57 rows omitted"));

        let rows = repeat(90, |n| format!("{},{n},{}\n", cargo(n), 2 * n));
        let result = within(40, &format!("load,2030,2031\n{rows}"), "zeppelin");
        assert_keeps(&result, &["load,2030,2031\n", "zeppelin,57,114\n"]);
    }

    #[test]
    fn a_line_above_a_box_is_not_its_header() {
        let rows = repeat(90, |n| format!("│ A{n} │ {} │\n", cargo(n)));
        let header = "┌────┬──────┐\n│ id │ load │\n├────┼──────┤\n";
        let text = format!("$ depot list | less\ncat a | sort\n\n{header}{rows}");
        assert_keeps(&within(80, &text, "zeppelin"), &[header, "zeppelin"]);
    }

    #[test]
    fn rows_that_sql_selected_are_not_sampled_unless_a_question_narrows_them() {
        let rows = "id,load\n".to_owned() + &repeat(300, |n| format!("A{n},{}\n", cargo(n)));
        for call in [
            r#"query: {"sql": "SELECT id, load\nFROM shipments WHERE gate = 7"}"#,
            r#"bash: {"command": "sqlite3 depot.db 'select * from shipments'"}"#,
        ] {
            let unchanged = |query: &str| checked(&rows, query, Target::default()).unchanged;
            assert_eq!(unchanged(call), Some(Unchanged::RequestNeedsAll));
            assert_eq!(unchanged(&format!("{call}\nWhich shipment is the zeppelin?")), None);
        }
    }
}

mod commands {
    use super::*;

    fn passing(count: usize) -> String {
        repeat(count, |n| format!("test depot::opens_{n} ... ok\n"))
    }

    #[test]
    fn a_diagnostic_stays_with_its_place() {
        let text = repeat(90, |n| {
            let headline = format!("warning: unused {}\n --> src/gate.rs:{n}:9\n", cargo(n));
            format!("{headline}  |\n{n} |     let spare = 1;\n  |         ^^^^^\n\n")
        });
        assert_eq!(
            segment_with(&text, "zeppelin"),
            "warning: unused zeppelin\n --> src/gate.rs:57:9\n"
        );
    }

    #[test]
    fn a_panic_keeps_its_reason_and_values_under_the_name_of_its_test() {
        let panic = "thread 'main' panicked at src/gate.rs:4:5:\nassertion failed\n  left: 13\n right: 12\n";
        let frames = repeat(90, |n| format!("  {n}: depot::{}\n", cargo(n)));
        let trace = format!("{panic}stack backtrace:\n{frames}");
        assert_eq!(segment_with(&trace, "left"), panic);

        let text = format!("{}\n---- lands stdout ----\n\n{trace}", passing(50));
        assert_keeps(&within(100, &text, "zeppelin"), &["---- lands stdout", panic, "zeppelin"]);
    }

    #[test]
    fn the_totals_of_a_failed_run_stay_whatever_is_asked() {
        for totals in [
            "test result: FAILED. 89 passed; 1 failed\n",
            "======= 1 failed, 89 passed in 0.31s =======\n",
            "Tests:       1 failed, 89 passed, 90 total\n",
        ] {
            let text = format!("{}test zeppelin ... ok\n{1}{totals}{1}", passing(9), passing(60));
            assert_keeps(&within(50, &text, "zeppelin"), &["zeppelin", totals]);
        }
    }

    #[test]
    fn what_follows_the_failures_is_not_put_under_the_last_of_them() {
        let failure = "---- lands stdout ----\nno wind\n\nfailures:\n    lands\n\n";
        let text = format!("{0}{failure}{0}test zeppelin ... ok\n{0}", passing(40));
        assert_eq!(with_its_needs(&text, "zeppelin"), "test zeppelin ... ok\n");
    }

    #[test]
    fn each_redrawing_of_a_progress_bar_is_a_line() {
        let bar = repeat(100, |n| format!("fetching {}: {n}% ({n}/100)\r", cargo(n)));
        let text = format!("{0}{bar}done\n{0}", passing(9));
        assert_eq!(with_its_needs(&text, "zeppelin"), "fetching zeppelin: 57% (57/100)\r\n");
    }

    #[test]
    fn a_compiler_that_quotes_source_writes_a_log() {
        let text = repeat(90, |n| {
            format!("gate.c:{n}:7: warning: unused {}\n   {n} |   int spare;\n", cargo(n))
        });
        assert_eq!(within(60, &text, "zeppelin").format, Format::Log);
    }

    #[test]
    fn a_graph_of_commits_is_read_as_commits() {
        let text = repeat(90, |n| {
            let files = repeat(9, |file| format!("| |  src/gate_{file}.rs | 2 +-\n"));
            let header =
                format!("| * commit 0a1b2c3d{n}\n| | Date:   day {n}\n| | \n| |     Tidy\n");
            format!("{header}| | \n{files}| |  src/{}.rs | 4 ++--\n", cargo(n))
        });
        let kept = with_its_needs(&text, "zeppelin");
        assert!(kept.starts_with("| * commit 0a1b2c3d57\n| | Date:   day 57\n"), "{kept}");
        assert!(kept.ends_with("Tidy\n| |  src/zeppelin.rs | 4 ++--\n"), "{kept}");
    }

    #[test]
    fn a_size_beside_a_path_is_not_the_heading_of_a_file() {
        let text = repeat(90, |n| format!("{}\tsrc/{}.rs\n", 4 * n % 44, cargo(n)));
        let document = Document::new(&text, &Options::default()).unwrap();
        assert!((0..document.len()).all(|at| document.kind(at) == Kind::Row));
    }

    #[test]
    fn a_described_resource_brings_its_own_name_and_not_the_first() {
        let text = repeat(90, |n| {
            format!(
                "Name:  pod-{n}\nNode:  a\nState:\n  Reason:  {}\n  Events:\n  - started\n\n",
                cargo(n)
            )
        });
        assert_eq!(
            with_its_needs(&text, "zeppelin"),
            "Name:  pod-57\nState:\n  Reason:  zeppelin\n"
        );
    }

    #[test]
    fn a_call_in_a_go_trace_brings_its_goroutine() {
        let text = repeat(90, |n| {
            let frame = |name: &str| format!("main.{name}(0xc0)\n\t/app/main.go:8 +0x1d\n");
            let frames = [frame("wait").repeat(6), frame(cargo(n))].concat();
            format!("goroutine {n} [select]:\n{frames}\n")
        });
        assert_keeps(&within(45, &text, "zeppelin"), &["goroutine 57 [", "main.zeppelin"]);
    }

    #[test]
    fn a_changed_file_brings_the_date_of_its_commit() {
        let text = repeat(90, |n| {
            let files = repeat(9, |file| format!(" src/gate_{file}.rs | 2 +-\n"));
            let header = format!("commit 0a1b2c3d{n}\nAuthor: Ana\nDate:   day {n}\n\n    Tidy\n");
            format!("{header}\n{files} src/{}.rs | 4 ++--\n\n", cargo(n))
        });
        assert_keeps(&within(70, &text, "zeppelin"), &["Date:   day 57\n", "Tidy", "zeppelin"]);
    }
}

mod source {
    use super::*;

    fn class(method: impl Fn(usize) -> String) -> String {
        format!("public class Depot {{\n{}}}\n", repeat(90, method))
    }

    fn body() -> String {
        repeat(8, |n| format!("        sum += weigh({n});\n"))
    }

    #[test]
    fn a_signature_over_several_lines_needs_no_keyword() {
        let text = class(|n| {
            let signature =
                format!("    int rate{n}(List<Crate> crates,\n            int gate) {{\n");
            format!("{signature}{}        return {};\n    }}\n\n", body(), cargo(n))
        });
        let parts = ["int rate57(List<Crate> crates,\n", "int gate) {\n", "return zeppelin;"];
        assert_keeps(&within(60, &text, "zeppelin"), &parts);
    }

    #[test]
    fn a_comment_above_a_definition_brings_its_signature() {
        for [opening, prefix, closing] in [["    /**\n", "     *", "     */\n"], ["", "    //", ""]]
        {
            let text = class(|n| {
                let rest = repeat(5, |n| format!("{prefix} {}\n", filler(n)));
                let comment = format!("{opening}{prefix} Weighs a {}.\n{rest}{closing}", cargo(n));
                format!("{comment}    @Override\n    public int rate{n}() {{\n{}    }}\n\n", body())
            });
            assert_keeps(&within(55, &text, "zeppelin"), &["zeppelin", "public int rate57() {\n"]);
        }
    }
}

mod documents {
    use super::*;

    #[test]
    fn a_subtitle_stays_whole_and_brings_its_time() {
        for (opening, mark, numbered) in [("", ',', true), ("WEBVTT\n\n", '.', false)] {
            let timing = |n: usize| format!("00:{n:02}:01{mark}000 --> 00:{n:02}:04{mark}000\n");
            let cues = repeat(59, |n| {
                let number = if numbered { format!("{n}\n") } else { String::new() };
                format!("{number}{}Look at the {}\nover there.\n\n", timing(n), cargo(n))
            });
            let result = within(60, &format!("{opening}{cues}"), "zeppelin");
            assert_eq!(result.format, Format::Transcript);
            assert_keeps(&result, &[&(timing(57) + "Look at the zeppelin\nover there.\n")]);
        }
    }

    #[test]
    fn a_reply_below_a_quotation_belongs_to_its_sender() {
        let quoted = repeat(9, |n| format!("> {}\n", filler(n)));
        let own = repeat(9, |n| paragraph(n) + "\n\n");
        let text =
            format!("From: Cleo\n\nOn 3 May, Bo Chen wrote:\n{quoted}\n{own}{FACT}\n\n{own}");
        let result = within(32, &text, "zeppelin");
        assert_keeps(&result, &["From: Cleo\n", FACT]);
        assert!(!result.text.contains("Bo Chen"), "{}", result.text);
    }

    #[test]
    fn every_paragraph_of_an_option_brings_the_option() {
        let text = repeat(90, |n| {
            let last = if n == 57 { FACT.to_owned() } else { filler(n) };
            let body = repeat(3, |n| format!("         {}\n\n", paragraph(n)));
            format!("    --gate-{n}\n{body}         {last}\n\n")
        });
        assert_keeps(&within(40, &text, "zeppelin"), &["--gate-57\n", FACT]);
    }

    #[test]
    fn options_listed_one_to_a_line_are_not_one_sentence() {
        let option =
            |n| format!("  --gate-{n}   Send each {} to the gate that is named here\n", cargo(n));
        let text = format!("{}\n\nOptions:\n{}", paragraph(1), repeat(90, option));
        assert_eq!(segment_with(&text, "zeppelin"), option(57));
    }

    #[test]
    fn justified_text_is_not_a_table() {
        let lines = "the  depot  keeps every crate  for a week before  it goes\n\
                     back  to the  sender, and  the clerk  then notes the date\n";
        let text = repeat(20, |n| format!("{}\n\n{}\n", paragraph(n), lines.repeat(3)));
        let document = Document::new(&text, &Options::default()).unwrap();
        assert!((0..document.len()).all(|at| document.kind(at) == Kind::Sentence));
    }

    #[test]
    fn a_blank_line_in_the_middle_of_a_sentence_does_not_end_it() {
        let sentence =
            "The zeppelin may moor at any gate of the northern field but\n\nnot at night.";
        let text = format!("{0}\n\n{sentence}\n\n{0}", paragraph(1));
        assert_eq!(segment_with(&text, "zeppelin").trim_end(), sentence);
    }

    #[test]
    fn a_row_of_bold_cells_names_the_columns() {
        let header = "<tr><td><b>Load</b></td><td class=\"n\"><b>Gate</b></td></tr>\n";
        let rows = repeat(90, |n| format!("<tr><td>{}</td><td>{n}</td></tr>\n", cargo(n)));
        let text = format!("<html><table>{header}{rows}</table></html>");
        assert!(with_its_needs(&text, "zeppelin").contains(header));
    }

    #[test]
    fn a_row_is_affordable_however_heavy_its_links() {
        let cell = |text: &str| {
            let address = repeat(60, |n| format!("{:x}/", n * 7919));
            format!("<td><img src=\"/{address}\"><a href=\"/{address}\">{text}</a></td>")
        };
        let rows =
            repeat(9, |n| format!("<tr>{}{}</tr>\n", cell(cargo(50 + n)), cell(&format!("G{n}"))));
        let text = format!("<html><table><tr><th>Load</th><th>Gate</th></tr>{rows}</table></html>");
        assert_keeps(&within(80, &text, "zeppelin"), &["<th>Gate</th>", "zeppelin", "G7"]);
    }

    #[test]
    fn a_long_run_of_blank_lines_is_cut_from_the_text_beside_it() {
        let space = " \t\n".repeat(2000);
        for line in [FACT, "10:00:07 INFO zeppelin moored", "let zeppelin = moor(41);"] {
            let text = format!("{space}{line}\n{space}{}\n", line.replace("zeppelin", "parcel"));
            assert_keeps(&within(40, &text, "zeppelin"), &[line]);
        }
    }
}

mod rankings {
    use super::*;

    fn processes() -> String {
        let cpu = |n| if n == 57 { "97.3".to_owned() } else { format!("0.{}", n % 10) };
        let row = |n| format!("app     {}   {:>4}   worker --id {n}\n", 1000 + n, cpu(n));
        format!("USER     PID   %CPU   COMMAND\n{}", repeat(110, row))
    }

    #[test]
    fn a_question_that_names_a_column_keeps_its_outlier() {
        for query in ["Which process is using CPU?", "What is eating my CPU?"] {
            assert_keeps(&within(120, &processes(), query), &["%CPU", "97.3"]);
        }
    }

    #[test]
    fn hours_are_longer_than_seconds() {
        let took = |n| if n == 57 { "1h".to_owned() } else { format!("{}s", 2 + n * 7 % 55) };
        let table = format!("job,took\n{}", repeat(150, |n| format!("load{n},{}\n", took(n))));
        assert_keeps(&within(50, &table, "Which is slowest?"), &["load57,1h"]);
    }

    #[test]
    fn the_largest_and_the_smallest_stay_whatever_their_units() {
        let size = |n| match n {
            57 => "1.2G".to_owned(),
            80 => "4K".to_owned(),
            _ => format!("{}M", 100 + n * 37 % 800),
        };
        let listing = repeat(150, |n| format!("{}\tdepot/crate{n}.bin\n", size(n)));
        assert_keeps(&within(90, &listing, "Which is the largest file?"), &["1.2G"]);
        assert_keeps(&within(90, &listing, "Which one is smallest?"), &["4K"]);
    }
}

mod calls {
    use super::*;

    fn status(files: usize) -> String {
        let hint = "  (use \"git restore --staged <file>...\" to unstage)\n";
        let changes = repeat(files, |n| format!("\tmodified:   src/{}/part{n}.py\n", cargo(n)));
        format!("On branch tax\nChanges to be committed:\n{hint}{changes}")
    }

    #[test]
    fn a_short_listing_passes_whole_unless_the_query_names_one_line() {
        for query in ["bash: {\"command\": \"git status\"}", "Commit my changes"] {
            let result = checked(&status(40), query, Options::default());
            assert_eq!(result.unchanged, Some(Unchanged::NotWorthCutting), "{query}");
        }
    }

    #[test]
    fn a_commands_programs_and_flags_are_not_searched_for_but_its_arguments_are() {
        let ask = |command: &str| {
            within(80, &status(90), &format!("bash: {{\"command\": {command}}}")).text
        };
        let unasked = within(80, &status(90), "").text;
        assert_eq!(ask("\"sudo git status -s | cat 2>&1\""), unasked);
        assert_eq!(ask("[\"bash\", \"-lc\", \"git status\"]"), unasked);
        assert_eq!(ask("\"sh -c 'git status'\""), unasked);
        assert!(ask("\"grep part71>out && sh -c ls\"").contains("part71.py"));
        assert!(ask("\"git status | grep part71\"").contains("part71.py"));
    }

    #[test]
    fn a_script_that_calls_a_tool_counts_as_that_call() {
        let text = repeat(120, |n| if n == 57 { FACT.to_owned() } else { paragraph(n) } + "\n\n");
        let ask = |call: &str| {
            checked(&text, &format!("{call}\nWhere does the zeppelin moor?"), Options::default())
        };
        let direct = ask(r#"run: {"cmd": "cat depot.txt"}"#);
        assert!(direct.ratio() > 5.0);
        for script in [
            r#"exec: const r = await tools.run({cmd:"cat depot.txt"}); text(r.output)"#,
            "exec: const r = await tools.run({\n  cmd: \"cat depot.txt\"\n});\ntext(r.output);",
        ] {
            assert_eq!(ask(script), direct, "{script}");
        }
    }

    #[test]
    fn a_request_for_everything_is_heard_beside_a_long_call_and_in_any_argument() {
        let long = serde_json::json!({"notes": repeat(12, |n| filler(n) + "\n")});
        let sql = r#"sql: {"command": "SELECT id, state FROM parts"}"#;
        for query in [&format!("fetch: {long}\nSummarise this."), sql] {
            let result = checked(&status(120), query, Options::default());
            assert_eq!(result.unchanged, Some(Unchanged::RequestNeedsAll), "{query}");
        }
    }

    #[test]
    fn a_question_about_one_test_keeps_its_failure_before_any_other() {
        let failure = |n| {
            let name = if n == 4 { "test_mooring".to_owned() } else { format!("test_parcel{n}") };
            let verdict = if n == 4 { "KeyError: 'gate'" } else { "AssertionError: assert 7 == 8" };
            format!(
                "______ {name} ______\n\n    def {name}():\n>       check({n})\nE       {verdict}\n\ntests/test_depot.py:{n}: Error\n"
            )
        };
        let passes = repeat(80, |n| format!("tests/test_depot.py::test_load{n} PASSED\n"));
        let run = format!(
            "{passes}tests/test_depot.py::test_mooring FAILED\n{}FAILED tests/test_depot.py::test_mooring\n",
            repeat(9, failure)
        );
        let query = "bash: {\"command\": \"pytest -v\"}\nWhy does test_mooring fail?";
        assert_keeps(&within(130, &run, query), &["_ test_mooring _", "KeyError: 'gate'"]);
    }
}

mod titles {
    use super::*;

    #[test]
    fn a_change_stands_under_its_own_release() {
        for title in ["v1.4.#  (May 2020)", "Version 1.#", "depot (1.#-1) unstable; urgency=low"] {
            let release = |n: usize| {
                let entry = if n == 17 { FACT.to_owned() } else { filler(n) };
                format!(
                    "{}\nperf: {}\ncli: {entry}\n\n",
                    title.replace('#', &n.to_string()),
                    filler(n + 1)
                )
            };
            let kept = with_its_needs(&repeat(30, release), FACT);
            assert!(kept.starts_with(&title.replace('#', "17")), "{kept}");
        }
    }

    #[test]
    fn a_sentence_that_starts_with_a_version_or_a_date_heads_nothing() {
        for start in ["Version 2.0 of the", "12.03.2024 - we met the", "4.2.1 The"] {
            let text = format!(
                "{start} depot reviews all of the\nweekly orders.\n\n{}\n\n{FACT}\n",
                paragraph(1)
            );
            assert_eq!(with_its_needs(&text, FACT).trim(), FACT);
        }
    }

    #[test]
    fn a_nested_term_stands_under_the_outer_one() {
        let inner = format!("<dl><dt>moor()</dt><dd>{FACT}</dd></dl>");
        let page = format!(
            "<html><dl><dt>class Airship</dt><dd><p>{}</p>{inner}</dd></dl></html>",
            paragraph(0)
        );
        let kept = with_its_needs(&page, FACT);
        assert!(kept.contains("class Airship") && kept.contains("moor()"), "{kept}");
    }

    #[test]
    fn latex_sections_directives_and_defined_terms_head_what_follows() {
        let layouts = [
            ("\\section{Part #}", "\nBODY\n"),
            (".. option:: --part-#", "\n\n   BODY\n\n"),
            ("<dl><dt>Part #</dt>", "<dd>BODY</dd></dl>\n"),
        ];
        for (title, body) in layouts {
            let part = |n: usize| {
                let words = if n == 17 { format!("{} {FACT}", filler(n)) } else { paragraph(n) };
                title.replace('#', &n.to_string()) + &body.replace("BODY", &words)
            };
            let kept = with_its_needs(&repeat(30, part), FACT);
            assert!(kept.contains("art-17") || kept.contains("Part 17"), "{kept}");
        }
    }

    #[test]
    fn a_colon_in_a_name_or_in_brackets_does_not_make_a_speaker() {
        for sentence in
            ["Munich (German: München) lies on the Isar.", "Dune: Part Two is a film about sand."]
        {
            let text =
                format!("{}\n\n{sentence} {}\n\n{}\n", paragraph(0), filler(9), paragraph(1));
            assert_eq!(segment_with(&text, sentence).trim_end(), sentence);
        }
    }

    #[test]
    fn wrapped_prose_in_a_pre_is_cut_between_sentences() {
        let wrapped = "Each client should also handle the case where the answer takes too long\n   to arrive at all.";
        let page = format!("<html><body><pre>\n   {wrapped} {}\n</pre></body></html>", filler(1));
        assert!(segment_with(&page, "Each client").contains("to arrive at all."));
        let log = repeat(9, |n| format!("10:00:0{n} loaded crate {n}\n"));
        let page = format!("<html><pre>\n{}\n{log}</pre></html>", filler(0));
        assert_eq!(segment_with(&page, "crate 4"), "10:00:04 loaded crate 4\n");
    }
}

#[test]
fn a_table_saved_with_carriage_returns_alone_is_cut_like_any_other() {
    let table = format!("id,city,load\n{}", repeat(90, |n| format!("A{n},Oslo,{}\n", cargo(n))));
    let [clean, saved] = [&table, &table.replace('\n', "\r")]
        .map(|text| checked(text, "zeppelin", Target::Budget(30)));
    assert_eq!(saved.format, Format::Table);
    assert_keeps(&saved, &["id,city,load\r", "rows omitted", "A57,Oslo,zeppelin\r"]);
    assert_keeps(&clean, &["id,city,load\n", "rows omitted", "A57,Oslo,zeppelin\n"]);
}

#[test]
fn a_long_answer_displaces_scraps_from_a_small_budget() {
    let answer = format!(
        "The zeppelin moors at gate 41, {}and leaves at dawn.",
        "beside the old crane, ".repeat(9)
    );
    let text = format!(
        "{}{answer}\n\n{}",
        repeat(9, |n| format!("Note {n} is here.\n\n")),
        repeat(9, |n| paragraph(n) + "\n\n")
    );
    let document = Document::new(&text, &Options::default()).unwrap();
    let mut chances = vec![0.0; document.len()];
    let long = document.segment_at(text.find("The zeppelin").unwrap());
    (chances[1], chances[long]) = (0.3, 0.7);
    let mut selector = Selector::new(&document, &chances, true);
    selector.buy(document.tokens_of(long..long + 1) + 14, 0, 0.0);
    assert!(selector.kept()[long].is_some() && selector.kept()[1].is_none());
}
