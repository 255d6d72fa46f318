//! Each format is recognised, and what a kept part needs in order to be read comes along.
//!
//! Every text holds one line about a zeppelin among routine ones, so no test rests on fine scores.

mod common;

use common::{assert_keeps, checked, filler, paragraph, repeat, within};
use germane::{Compressed, Format, Options, Target};
use serde_json::{Value, json};

const FACT: &str = "The zeppelin moors at gate 41.";
const NAMES: [&str; 3] = ["Ana Ruiz", "Bo Chen", "Cleo Marsh"];

/// Asserts the format of a text, and that asking for the zeppelin keeps the parts, in order.
#[track_caller]
fn assert_reads(text: &str, format: Format, parts: &[&str]) -> Compressed {
    let result = within(130, text, "zeppelin");
    assert_eq!(result.format, format);
    assert_keeps(&result, parts);
    result
}

/// Forty parts, each with a number and a paragraph. The fact is deep inside number 17, Cleo's.
fn forty(part: impl Fn(usize, &str) -> String) -> String {
    repeat(40, |n| match n {
        17 => part(n, &format!("{} {} {FACT} {}", paragraph(1), paragraph(2), filler(3))),
        _ => part(n, &paragraph(n)),
    })
}

/// The word that sets record 57 apart.
fn cargo(n: usize) -> &'static str {
    if n == 57 { "zeppelin" } else { "parcel" }
}

mod prose {
    use super::*;

    #[test]
    fn a_sentence_brings_the_headings_above_it() {
        let text =
            "# Handbook\n\n".to_owned() + &forty(|n, body| format!("## Part {n}\n\n{body}\n\n"));
        assert_reads(&text, Format::Prose, &["# Handbook\n", "## Part 17\n", FACT]);
    }

    #[test]
    fn underlined_plain_and_numbered_titles_are_headings() {
        for title in ["Part #\n-------\n", "Part #\n~~~~~~~\n", "PART #\n\n", "  #. Moorings.\n\n"]
        {
            let title = |n: usize| title.replace('#', &n.to_string());
            let text = forty(|n, body| format!("{}{body}\n\n", title(n)));
            assert_reads(&text, Format::Prose, &[title(17).trim(), FACT]);
        }
    }

    #[test]
    fn a_sentence_wrapped_over_lines_stays_whole() {
        let wrapped = "The fee that Dr. Okafor set for the zeppelin, approx. 4.5 percent of the\nfare, is not charged on Sundays.";
        let text = format!("{}{wrapped}\n\n{0}", repeat(20, |n| paragraph(n) + "\n\n"));
        assert_reads(&text, Format::Prose, &[wrapped]);
    }

    #[test]
    fn a_list_item_is_kept_with_its_bullet() {
        let text = repeat(90, |n| format!("- {}\n", if n == 57 { FACT.into() } else { filler(n) }));
        assert_reads(&text, Format::Prose, &[&format!("- {FACT}\n")]);
    }

    #[test]
    fn a_list_item_brings_its_introduction_and_its_parent() {
        let items = repeat(90, |n| format!("  - a lost {} of size {n}\n", cargo(n)));
        let list = format!("We do not pay for:\n\n- Floods\n- Losses abroad\n{items}");
        let text = format!("{}{list}", repeat(40, |n| paragraph(n) + "\n\n"));
        assert_reads(&text, Format::Prose, &["do not pay for:", "- Losses abroad\n", "zeppelin"]);
    }

    #[test]
    fn a_pronoun_brings_the_sentence_it_points_to() {
        let pair = "Mira Holt joined in spring. She flies the zeppelin.";
        let text = format!("{}{pair}\n\n{0}", repeat(20, |n| paragraph(n) + "\n\n"));
        assert_reads(&text, Format::Prose, &[pair]);
    }

    #[test]
    fn a_description_in_a_manual_brings_its_option() {
        let text = forty(|n, body| format!("       -x, --mode-{n}\n              {body}\n\n"));
        assert_reads(&text, Format::Prose, &["--mode-17\n", FACT]);
    }

    #[test]
    fn a_snippet_brings_its_result_title_however_that_is_spelt() {
        let titles = [
            "[#] Depot guide\n",
            "#. Depot guide\n   https://docs.example/guide\n   ",
            "#. [Depot guide](https://docs.example/guide)\n   ",
            "#. **Depot guide**\n",
            "Result #:\nTitle: Depot guide\nURL: https://docs.example/guide\nSnippet: ",
        ];
        for title in titles {
            let title = |n: usize| title.replace('#', &n.to_string());
            let text = forty(|n, body| format!("{}{body}\n\n", title(n)));
            assert_reads(&text, Format::Prose, &[title(17).lines().next().unwrap(), FACT]);
        }
    }
}

mod conversations {
    use super::*;

    /// A conversation whose turns start with `label`, in which `@` is a name and `#` a number.
    fn assert_names_speaker(label: &str) -> Compressed {
        let label = |n: usize| label.replace('@', NAMES[n % 3]).replace('#', &format!("{n:02}"));
        let result = within(130, &forty(|n, body| format!("{}{body}\n\n", label(n))), "zeppelin");
        let (before, _) = result.text.split_once(FACT).expect("the fact is kept");
        let speaker = NAMES.iter().max_by_key(|name| before.rfind(**name));
        assert_eq!(speaker, Some(&"Cleo Marsh"), "{}", result.text);
        assert_keeps(&result, &[label(17).lines().next().unwrap(), FACT]);
        result
    }

    #[test]
    fn a_sentence_brings_its_speaker() {
        for label in ["@: ", "**@:** ", "[10:#:05] @: ", "2031-04-09 10:#:05 @: ", "@ (agent): "] {
            assert_eq!(assert_names_speaker(label).format, Format::Transcript, "{label}");
        }
    }

    #[test]
    fn a_message_brings_the_line_that_introduces_it() {
        for label in ["@:\n", "@  10:# AM\n", "@ commented on # May:\n", "--- Reply # by @ ---\n"] {
            assert_names_speaker(label);
        }
    }

    #[test]
    fn a_later_paragraph_of_a_turn_brings_its_speaker() {
        let text = forty(|n, body| format!("{}: {}\n\n{body}\n\n", NAMES[n % 3], paragraph(n)));
        let result = within(60, &text, "zeppelin");
        assert_keeps(&result, &["Cleo Marsh: ", FACT]);
    }

    #[test]
    fn a_mail_brings_its_sender_and_date() {
        let result = assert_names_speaker("From: @\nTo: Team\nDate: # May 2031\n\n");
        assert_keeps(&result, &["Date: 17 May 2031", FACT]);
    }
}

mod json_texts {
    use super::*;

    fn order(n: usize) -> Value {
        json!({"id": format!("o-{n}"), "cargo": cargo(n), "remarks": [paragraph(n), paragraph(n + 1)]})
    }

    fn orders() -> Value {
        json!({"orders": (0..90).map(order).collect::<Value>()})
    }

    #[test]
    fn a_value_brings_its_path_and_its_record_id() {
        for text in
            [orders().to_string(), format!("{:#}", orders()), format!("\u{feff}{}", orders())]
        {
            let result = assert_reads(&text, Format::Json, &[]);
            let output: Value =
                serde_json::from_str(result.text.trim_start_matches('\u{feff}')).unwrap();
            let kept = output["orders"].as_array().unwrap();
            assert!(kept.iter().any(|order| order["cargo"] == "zeppelin" && order["id"] == "o-57"));
        }
    }

    #[test]
    fn lines_and_concatenated_values_are_cut_by_the_record() {
        for joint in ["\n", "\r\n", ""] {
            let text = repeat(90, |n| format!("{}{joint}", order(n)));
            let result =
                assert_reads(&text, Format::Json, &["records omitted", "o-57", "zeppelin"]);
            let values = serde_json::Deserializer::from_str(&result.text).into_iter::<Value>();
            assert!(values.collect::<Result<Vec<_>, _>>().is_ok());
        }
    }

    #[test]
    fn a_long_string_is_cut_between_its_sentences() {
        let text = json!({"title": "Handbook", "body": forty(|_, body| format!("\"{body}\"\n"))});
        assert_reads(&text.to_string(), Format::Json, &["Handbook", "\"body\":\"", FACT]);
    }

    #[test]
    fn a_text_cut_off_midway_is_still_read_as_records() {
        let text = orders().to_string();
        for missing in [1, 2, 3, 40, 2000] {
            let parts = ["{\"orders\":[", "items omitted", "o-57", "zeppelin"];
            assert_reads(&text[..text.len() - missing], Format::Json, &parts);
        }
    }

    #[test]
    fn the_python_spelling_is_understood() {
        let text = orders().to_string().replace('"', "'");
        assert_reads(&text, Format::Json, &["{'orders':[", "o-57", "zeppelin"]);
    }

    #[test]
    fn a_shell_header_above_and_a_prompt_behind_do_not_hide_it() {
        let text = format!("$ fetch orders\n{}ana@desk:~$ ", orders());
        assert_reads(&text, Format::Json, &["$ fetch orders\n", "o-57", "zeppelin"]);
    }

    #[test]
    fn a_payload_in_a_log_brings_the_start_of_its_line() {
        let routine = repeat(30, |n| format!("10:00:{n:02} INFO worker idle\n"));
        let text = format!("{routine}10:01:00 WARN reply {}\n{routine}", orders());
        assert_reads(&text, Format::Json, &["10:01:00 WARN reply {", "o-57", "zeppelin"]);
    }
}

mod markup {
    use super::*;

    #[test]
    fn xml_text_brings_its_tags_and_its_record_id() {
        let items = forty(|n, body| format!("<item><id>i-{n}</id><note>{body}</note></item>\n"));
        let text =
            format!("<?xml version=\"1.0\"?>\n<!-- {} -->\n<feed>\n{items}</feed>\n", paragraph(0));
        let parts = ["<feed>", "<id>i-17</id>", "<note>", FACT, "</note>", "</item>", "</feed>"];
        assert_reads(&text, Format::Xml, &parts);
    }

    #[test]
    fn yaml_values_bring_their_path_and_only_their_own_document_name() {
        let document = |n| {
            let spec = format!("spec:\n  replicas: 2\n  hold:\n    cargo: {}\n", cargo(n));
            format!("kind: Job\nmetadata:\n  name: job-{n}\n{spec}---\n")
        };
        let result = within(56, &repeat(90, document), "zeppelin");
        assert_eq!(result.format, Format::Yaml);
        assert_keeps(&result, &["name: job-57\n", "spec:\n", "  hold:\n", "cargo: zeppelin"]);
    }

    #[test]
    fn a_setting_brings_its_section_and_name() {
        let text = repeat(90, |n| {
            format!(
                "[[ship]]\nname = \"s-{n}\"\ncrew = 4\ndecks = 2\nflag = \"red\"\ncargo = \"{}\"\n\n",
                cargo(n)
            )
        });
        assert_reads(&text, Format::Code, &["[[ship]]\nname = \"s-57\"\n", "zeppelin"]);
    }

    #[test]
    fn html_text_brings_its_heading_and_leaves_scripts_and_styles() {
        let head = format!(
            "<style>{}</style><script>{}</script>",
            ".gate { color: red } ".repeat(40),
            "track('zeppelin'); ".repeat(40)
        );
        let body = forty(|n, body| format!("<h2>Part {n}</h2>\n<p>{body}</p>\n"));
        let text = format!("<!DOCTYPE html><html><head>{head}</head><body>{body}</body></html>");
        let result = assert_reads(&text, Format::Html, &["<h2>Part 17</h2>", FACT]);
        assert!(!result.text.contains("track(") && !result.text.contains("color"));
    }

    #[test]
    fn an_html_row_brings_its_header() {
        let header = "<tr><th>Ship</th><th>Cargo</th></tr>";
        let rows = repeat(90, |n| format!("<tr><td>s-{n}</td><td>{}</td></tr>\n", cargo(n)));
        let text = format!("<table>\n{header}\n{rows}</table>");
        assert_reads(&text, Format::Html, &[header, "<tr><td>s-57</td><td>zeppelin</td></tr>"]);
    }
}

mod tables {
    use super::*;

    fn rows(delimiter: &str) -> String {
        repeat(90, |n| format!("s-{n:02}{delimiter}{}{delimiter}{}\n", 100 + n % 7, cargo(n)))
    }

    #[test]
    fn a_row_brings_its_header_whatever_the_delimiter() {
        for delimiter in [",", ";", "\t", "|", "    "] {
            let header = ["SHIP", "TON", "CARGO\n"].join(delimiter);
            let row = ["s-57", "101", "zeppelin\n"].join(delimiter);
            let text = header.clone() + &rows(delimiter);
            assert_reads(&text, Format::Table, &[&header, &row, "rows omitted"]);
        }
    }

    #[test]
    fn a_byte_order_mark_and_crlf_are_kept_as_they_are() {
        let text = format!("\u{feff}ship;tons;cargo\n{}", rows(";")).replace('\n', "\r\n");
        let parts = ["\u{feff}ship;tons;cargo\r\n", "]\r\n", "s-57;101;zeppelin\r\n"];
        assert_reads(&text, Format::Table, &parts);
    }

    #[test]
    fn title_rows_are_not_taken_for_the_header() {
        for title in ["Harbour report\n\n", "Harbour report,,\n,,\n"] {
            let text = format!("{title}ship,tons,cargo\n{}", rows(","));
            assert_reads(&text, Format::Table, &["ship,tons,cargo\n", "s-57,101,zeppelin"]);
        }
    }

    #[test]
    fn empty_rows_do_not_end_a_table() {
        let rows = rows(",").replace("s-20", ",,\ns-20").replace("s-30", "\ns-30");
        let text = format!("ship,tons,cargo\n{rows}");
        assert_reads(&text, Format::Table, &["ship,tons,cargo\n", "s-57,101,zeppelin"]);
    }

    #[test]
    fn a_quoted_line_break_neither_splits_a_row_nor_counts_as_one() {
        let rows = repeat(90, |n| format!("s-{n},\"one, \"\"two\"\"\nthree\",{}\n", cargo(n)));
        let row = "s-57,\"one, \"\"two\"\"\nthree\",zeppelin\n";
        let result = assert_reads(&format!("ship,note,cargo\n{rows}"), Format::Table, &[row]);
        let counts =
            result.text.lines().filter_map(|line| line.strip_prefix('[')?.split(' ').next());
        let omitted: usize = counts.map(|count| count.parse::<usize>().unwrap()).sum();
        assert_eq!(omitted + result.text.matches("three").count(), 90);
    }

    #[test]
    fn cut_cells_are_counted_and_keep_the_first() {
        let header = repeat(40, |n| format!("c{n},")) + "cargo\n";
        let rows = repeat(90, |n| format!("s-{n},{}{}\n", "plain words,".repeat(39), cargo(n)));
        let options = Options { coarse: false, ..Target::Budget(170).into() };
        let result = checked(&(header + &rows), "zeppelin", options);
        let row = result.text.lines().find(|row| row.contains("zeppelin")).unwrap();
        let counts = row.split('[').skip(1).map(|marker| marker.split_once(" cell").unwrap().0);
        let omitted: usize = counts.map(|count| count.parse::<usize>().unwrap()).sum();
        assert!(row.starts_with("s-57,"), "{row}");
        assert_eq!(omitted + row.matches("plain").count(), 39);
    }

    #[test]
    fn a_table_in_markdown_brings_its_heading_header_and_rule() {
        let header = "| Ship | Cargo |\n|---|---|\n";
        let rows = repeat(90, |n| format!("| s-{n} | {} |\n", cargo(n)));
        let text = format!("{}## Fleet\n\n{header}{rows}", repeat(40, |n| paragraph(n) + "\n\n"));
        assert_reads(&text, Format::Prose, &["## Fleet", header, "| s-57 | zeppelin |"]);
    }
}

mod logs {
    use super::*;

    fn among_routine(event: &str) -> String {
        let routine = repeat(60, |n| format!("2031-04-09 10:00:{n:02} INFO served order {n}\n"));
        format!("{routine}{event}{routine}")
    }

    #[test]
    fn a_java_frame_brings_its_exception() {
        let frames = repeat(90, |n| format!("\tat shop.Hold.{}(Hold.java:{n})\n", cargo(n)));
        let text = among_routine(&format!("shop.FullException: no room\n{frames}"));
        assert_reads(&text, Format::Log, &["FullException: no room", "zeppelin(Hold.java:57)"]);
    }

    #[test]
    fn a_stamp_on_every_line_does_not_hide_a_stack_trace() {
        let stamp = "2031-04-09T10:00:00.0000000Z";
        let frames = repeat(90, |n| format!("{stamp}     at {} (hold.js:{n})\n", cargo(n)));
        let text = among_routine(&format!("{stamp} Hold is full\n{frames}"));
        assert_reads(&text, Format::Log, &["Hold is full", "at zeppelin"]);
    }

    #[test]
    fn a_python_frame_brings_the_exception_below_it() {
        let frames =
            repeat(60, |n| format!("  File \"hold.py\", line {n}, in load\n    {}()\n", cargo(n)));
        let text =
            among_routine(&format!("Traceback (most recent call last):\n{frames}KeyError: 7\n"));
        assert_reads(&text, Format::Log, &["Traceback", "line 57", "zeppelin()", "KeyError: 7"]);
    }

    #[test]
    fn a_traceback_alone_is_not_taken_for_source_code() {
        let frames =
            repeat(90, |n| format!("  File \"a.py\", line {n}\n    return {}()\n", cargo(n)));
        let text = format!("Traceback (most recent call last):\n{frames}KeyError: 7\n");
        assert_reads(&text, Format::Log, &["line 57", "zeppelin()", "KeyError: 7"]);
    }

    #[test]
    fn quoted_source_brings_its_diagnostic_with_or_without_colour() {
        for (on, off) in [("", ""), ("\x1b[1m\x1b[94m", "\x1b[0m")] {
            let text = repeat(90, |n| {
                let frame =
                    format!("  {on}--> {off}src/a.rs:{n}:9\n   {on}|{off}\n{on}{n:2} |{off}");
                format!("{on}warning{off}: unused item {n}\n{frame} use {};\n\n", cargo(n))
            });
            assert_reads(&text, Format::Log, &["unused item 57\n", "use zeppelin;"]);
        }
    }

    #[test]
    fn a_line_of_a_failed_test_brings_its_name_and_assertion() {
        let text = repeat(90, |n| {
            let body = format!("    load({})\n{}", cargo(n), "    wait\n".repeat(9));
            format!("____ test_{n} ____\n\n{body}>   assert full\nE   wanted {n}\n\n")
        });
        assert_reads(&text, Format::Log, &["test_57", "load(zeppelin)", "E   wanted 57"]);
    }

    #[test]
    fn a_branch_of_a_tree_brings_its_parents() {
        let leaves =
            |n| repeat(4, |leaf| format!("│ ├── leaf-{leaf}\n")) + &format!("│ └── {}\n", cargo(n));
        let text = "shop\n".to_owned() + &repeat(90, |n| format!("├─┬ kit-{n}\n{}", leaves(n)));
        assert_reads(&text, Format::Log, &["shop\n", "kit-57\n", "zeppelin"]);
    }

    #[test]
    fn a_listed_file_brings_its_directory() {
        let file = |name: &str| format!("-rw-r--r-- 1 ana ana 512 Apr  9  2031 {name}.txt\n");
        let text = repeat(90, |n| {
            format!("./hold/{n}:\ntotal 8\n{}{}\n", file("a").repeat(4), file(cargo(n)))
        });
        assert_reads(&text, Format::Log, &["./hold/57:\n", "zeppelin.txt"]);
    }

    #[test]
    fn a_search_hit_keeps_its_path_and_number() {
        let text = repeat(90, |n| format!("src/hold.py:{}:    load({})\n", n * 3, cargo(n)));
        assert_reads(&text, Format::Grep, &["src/hold.py:171:    load(zeppelin)\n"]);
    }

    #[test]
    fn a_search_hit_brings_the_file_name_above_it() {
        let hits = repeat(6, |n| format!("{}:    size = {n};\n", n * 7 + 1));
        let text = repeat(90, |n| format!("src/hold_{n}.rs\n{hits}80:    load({});\n\n", cargo(n)));
        assert_reads(&text, Format::Grep, &["src/hold_57.rs\n", "80:    load(zeppelin);"]);
    }
}

mod diffs {
    use super::*;

    fn diff(n: usize) -> String {
        let header = format!("diff --git a/f{n}.txt b/f{n}.txt\n--- a/f{n}.txt\n+++ b/f{n}.txt\n");
        let context = repeat(6, |n| format!(" {}\n", filler(n)));
        format!("{header}@@ -{n},7 +{n},7 @@\n{context}-cargo: sand\n+cargo: {}\n", cargo(n))
    }

    #[test]
    fn a_change_brings_its_file_its_hunk_and_what_it_replaces() {
        let parts = ["+++ b/f57.txt\n", "@@ -57,7 +57,7 @@\n", "-cargo: sand\n+cargo: zeppelin\n"];
        assert_reads(&repeat(90, diff), Format::Diff, &parts);
    }

    #[test]
    fn a_diff_of_source_code_is_a_diff() {
        let text = repeat(90, |n| {
            let added = repeat(9, |n| format!("+    let size_{n} = measure({n});\n"));
            format!(
                "--- a/f{n}.rs\n+++ b/f{n}.rs\n@@ -1,0 +1,10 @@\n{added}+    load({});\n",
                cargo(n)
            )
        });
        assert_reads(&text, Format::Diff, &["+++ b/f57.rs\n", "load(zeppelin);"]);
    }

    #[test]
    fn a_coloured_diff_is_a_diff() {
        let text: String =
            repeat(90, diff).lines().map(|line| format!("\x1b[1m{line}\n")).collect();
        assert_reads(&text, Format::Diff, &["+++ b/f57.txt\n", "+cargo: zeppelin\n"]);
    }

    #[test]
    fn a_change_in_a_history_brings_its_commit_and_subject() {
        let text = repeat(90, |n| {
            format!(
                "commit abcdef{n:02}\nAuthor: Ana <a@b.example>\nDate:   9 April\n\n    Step {n}\n\n{}\n",
                diff(n)
            )
        });
        assert_reads(&text, Format::Diff, &["commit abcdef57\n", "Step 57\n", "+cargo: zeppelin"]);
    }
}

mod code {
    use super::*;

    fn python() -> String {
        let body = repeat(9, |n| format!("        size_{n} = measure(crate, {n})\n"));
        let method = |n| {
            format!(
                "    def load_{n}(self,\n            crate):\n{body}        return {}(crate)\n\n",
                cargo(n)
            )
        };
        "class Hold:\n".to_owned() + &repeat(90, method)
    }

    const NEEDED: [&str; 3] = ["def load_57(self,\n", "crate):\n", "return zeppelin(crate)\n"];

    #[test]
    fn a_line_brings_its_class_and_its_whole_signature() {
        let result = assert_reads(&python(), Format::Code, &NEEDED);
        assert!(result.text.starts_with("class Hold:\n"));
    }

    #[test]
    fn a_line_in_braces_brings_its_signature_wherever_the_brace_stands() {
        let body = repeat(9, |n| format!("\tint size_{n} = measure({n});\n"));
        for brace in [" {", "\n{"] {
            let text = repeat(90, |n| {
                format!("int load_{n}(void){brace}\n{body}\treturn {}();\n}}\n\n", cargo(n))
            });
            assert_reads(&text, Format::Code, &["int load_57(void)", "\treturn zeppelin();\n"]);
        }
    }

    #[test]
    fn line_numbers_do_not_hide_the_structure() {
        for separator in ["\t", "→", ": ", " | "] {
            let number = |(n, line)| format!("{:5}{separator}{line}\n", n + 1);
            let text: String = python().lines().enumerate().map(number).collect();
            assert_reads(&text, Format::Code, &NEEDED);
        }
    }

    #[test]
    fn a_fragment_that_starts_inside_a_string_is_outlined() {
        let text = python()
            .replace("class Hold:\n", "        of the hold.\n        \"\"\"\n        return 1\n\n");
        let text = text.replace("load_0(self,\n            crate):", "load_0(self):");
        assert_reads(&text, Format::Code, &NEEDED);
    }

    #[test]
    fn each_output_in_a_shell_session_has_its_own_format() {
        let log = repeat(4000, |n| format!("10:00:00 INFO served order {n}\n"));
        let text = format!("$ tail shop.log\n{log}$ cat hold.py\n{}", python());
        assert_reads(&text, Format::Log, &["$ cat hold.py\n", "class Hold:", NEEDED[0], NEEDED[2]]);
    }

    #[test]
    fn code_in_markdown_brings_its_heading_and_both_fences() {
        let text = format!("# Loading\n\n{}\n\n```python\n{}```\n\n{0}\n", paragraph(0), python());
        assert_reads(
            &text,
            Format::Code,
            &["# Loading", "```python\n", NEEDED[0], NEEDED[2], "```\n"],
        );
    }
}
