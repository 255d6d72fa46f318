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
