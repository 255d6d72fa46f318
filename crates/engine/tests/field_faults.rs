//! The ways in which context compressors are known to let their users down.

mod common;

use common::{assert_keeps, checked, filler, paragraph, repeat, within};
use germane::{Error, Options, Target, compress};
use serde_json::{Value, json};

/// The counts of all markers in a result.
fn omitted(text: &str) -> usize {
    let words: Vec<&str> = text.split([' ', '[', '"']).collect();
    let markers = words.windows(3).filter(|words| words[2].starts_with("omitted"));
    markers.map(|words| words[0].parse::<usize>().expect("a count")).sum()
}

fn in_a_report(middle: &str) -> String {
    let routine = repeat(40, |n| paragraph(n) + "\n\n");
    format!("{routine}{middle}\n\n{routine}")
}

mod false_statements {
    use super::*;

    #[test]
    fn a_line_number_stays_with_its_own_text() {
        let hit = |n| match n {
            14 => "cart.py:14: retries = 3\n".to_owned(),
            88 => "cart.py:88: retries = 0\n".to_owned(),
            _ => format!("cart.py:{n}: price_{n} = lookup({n})\n"),
        };
        let text = repeat(300, hit);
        for (coarse, markers) in [(true, true), (false, true), (true, false), (false, false)] {
            let options = Options { coarse, markers, ..Options::default() };
            let result = checked(&text, "What is retries set to?", options);
            assert_keeps(&result, &[&hit(14), &hit(88)]);
            let mut lines = result.text.lines().filter(|line| !line.starts_with('['));
            assert!(lines.all(|line| text.lines().any(|original| original == line)));
        }
    }
}

mod silent_losses {
    use super::*;

    #[test]
    fn kept_and_omitted_items_add_up_to_the_list() {
        let hosts: Vec<_> = (0..90).map(|n| format!("node-{n}.shop.example")).collect();
        let result =
            within(120, &json!({"count": 90, "hosts": hosts}).to_string(), "Is node-61 there?");
        assert_keeps(&result, &["\"count\":90", "node-61."]);
        assert_eq!(result.text.matches("node-").count() + omitted(&result.text), 90);
    }

    #[test]
    fn kept_and_omitted_lines_add_up_to_the_text() {
        let result = within(120, &repeat(200, |n| format!("option_{n}=on\n")), "Is turbo set?");
        assert_eq!(result.text.matches("=on").count() + omitted(&result.text), 200);
    }

    #[test]
    fn counts_stay_true_where_a_flood_of_items_is_handled_in_bulk() {
        let text = Value::from_iter((0..60_000).map(|n| n % 10)).to_string();
        let result = within(400, &text, "7");
        let kept = serde_json::from_str::<Vec<Value>>(&result.text).unwrap();
        assert_eq!(
            kept.iter().filter(|item| item.is_number()).count() + omitted(&result.text),
            60_000
        );
    }
}

mod lost_failures {
    use super::*;

    #[test]
    fn a_failure_with_no_alarming_word_survives_with_the_totals_and_the_status() {
        let passing = |from| repeat(2500, |n| format!("ok {} cart keeps item\n", from + n));
        let failure = "cart_test.go:41: wanted 12, got 13\n";
        let ending = "4999 of 5000 passed\nexit status 2\n";
        let text = [&passing(0), failure, &passing(2500), ending].concat();
        for target in [Target::default(), Target::Budget(200)] {
            assert_keeps(&checked(&text, "did it work?", target), &[failure, ending]);
        }
    }

    #[test]
    fn a_rare_failure_survives_a_flood_of_another() {
        let flood = repeat(400, |n| format!("10:00:00 ERROR timeout on shard {n}\n"));
        let text = format!("{flood}10:00:01 ERROR disk full on /var\n{flood}");
        assert_keeps(&within(200, &text, "what went wrong?"), &["timeout on shard", "disk full"]);
    }
}

mod changed_meanings {
    use super::*;

    #[test]
    fn a_negation_stays_with_its_amount_and_condition() {
        let rule =
            "Do not refund above -1,250.50 EUR, and do not offer credit, unless a manager signs.";
        for coarse in [true, false] {
            let options = Options { coarse, ..Target::Budget(80).into() };
            assert_keeps(&checked(&in_a_report(rule), "refund limit", options), &[rule]);
        }
    }

    #[test]
    fn a_link_is_never_cut() {
        let link = "https://pay.example/v2.1/refund?id=7&next=a.b!c#top";
        let text = in_a_report(&format!("Refunds start at {link} on weekdays."));
        let options = Options { coarse: false, ..Target::Budget(80).into() };
        assert_keeps(&checked(&text, "Where do refunds start?", options), &[link]);
    }

    #[test]
    fn json_numbers_keep_their_spelling() {
        let record = r#"{"id":9007199254740993,"rate":1.10,"plan":"gold"}"#;
        let others = repeat(200, |n| format!(r#"{{"id":{n},"rate":2.50,"plan":"basic"}},"#));
        assert_keeps(&within(100, &format!("[{others}{record}]"), "gold plan rate"), &[record]);
    }
}

mod broken_json {
    use super::*;

    #[test]
    fn a_kept_record_has_each_field_or_counts_it_as_omitted() {
        let order = |n: usize| {
            let items = json!([{"sku": format!("k-{n}"), "units": 2}, {"sku": "bag", "units": 1}]);
            let note = format!("She said \"{}\" and left. {}", paragraph(n), paragraph(n + 1));
            json!({"id": n, "items": items, "note": note, "state": "paid"})
        };
        let text = Value::from_iter((0..200).map(order)).to_string();
        for coarse in [true, false] {
            let result =
                checked(&text, "Who ordered k-150?", Options { coarse, ..Options::default() });
            assert_keeps(&result, &["\"id\":150", "k-150"]);
            let orders: Vec<Value> = serde_json::from_str(&result.text).unwrap();
            for order in orders.iter().filter_map(Value::as_object) {
                let fields = order.iter().map(|(key, value)| match value.as_str() {
                    Some(marker) if key.starts_with('…') => omitted(marker),
                    _ => 1,
                });
                assert_eq!(fields.sum::<usize>(), 4, "{order:?}");
            }
        }
    }
}

mod costly_cuts {
    use super::*;

    #[test]
    fn a_short_listing_and_a_dense_paragraph_pass_unchanged() {
        let listing = repeat(12, |n| {
            format!("-rw-r--r-- 1 ana staff {} Apr  9 10:{n:02} part_{n}.rs\n", n * 913)
        });
        for text in [listing, repeat(10, |n| filler(n) + " ")] {
            assert_eq!(checked(&text, "part_3 depot", Target::default()).text, text);
        }
    }

    #[test]
    fn markers_never_make_a_result_longer() {
        let text = repeat(300, |n| format!("{}\n", ["hit", "x"][n % 2]));
        let result = checked(&text, "hit", Target::Ratio(1.01));
        assert!(result.compressed_tokens < result.original_tokens);
    }
}

mod lost_rarities {
    use super::*;

    fn shipments() -> String {
        let row = |n| format!("{n},{},{}\n", 20 + n % 9, if n == 313 { "HELD" } else { "SENT" });
        "id,weight,status\n".to_owned() + &repeat(500, row)
    }

    #[test]
    fn the_odd_row_survives_with_the_header() {
        for query in ["anything unusual?", ""] {
            let result = checked(&shipments(), query, Target::Ratio(10.0));
            assert_keeps(&result, &["id,weight,status\n", "313,27,HELD\n"]);
        }
    }

    #[test]
    fn a_count_sees_every_row_or_the_true_total() {
        let (text, query) = (shipments(), "How many shipments are there?");
        assert_eq!(checked(&text, query, Target::default()).text, text);
        let cut = within(100, &text, query).text;
        assert_eq!(cut.matches("SENT").count() + cut.matches("HELD").count() + omitted(&cut), 500);
    }

    #[test]
    fn linked_facts_in_different_paragraphs_both_survive() {
        let (supplier, fee) =
            ("Our turbines come from Veltrane.", "Veltrane puts its fee at 4 percent.");
        let text = in_a_report(supplier) + &in_a_report(fee);
        let result = checked(&text, "What fee does the turbine maker charge?", Target::Ratio(10.0));
        assert_keeps(&result, &[supplier, fee]);
    }
}

mod mishandled_scripts {
    use super::*;

    #[test]
    fn the_answer_survives_in_korean_japanese_and_chinese() {
        let cases = [
            (
                "제#조 직원은 매일 창고를 점검합니다. ",
                "환불은 14일 이내에만 가능합니다.",
                " ",
                "환불 기간은?",
            ),
            (
                "第#条、職員は毎日倉庫を点検します。",
                "返金は14日以内に限り可能です。",
                "",
                "返金の期間は？",
            ),
            ("第#条，员工每天检查仓库。", "退款只能在14天内办理。", "", "退款期限是多久？"),
        ];
        for (routine, answer, space, query) in cases {
            let routine = repeat(100, |n| routine.replace('#', &n.to_string()));
            let text = format!("{routine}{answer}{space}{routine}");
            assert_keeps(&checked(&text, query, Target::Ratio(10.0)), &[answer]);
        }
    }

    #[test]
    fn emoji_at_every_cut_point_stay_whole() {
        let family = "👩‍👩‍👧";
        let text = repeat(200, |n| format!("{family}第{n}条を確認します{family}。"));
        for budget in [40, 90, 400] {
            let result = within(budget, &text, "第77条").text;
            assert_eq!(result.matches('👧').count(), result.matches(family).count());
        }
    }
}

mod misread_markers {
    use super::*;

    #[test]
    fn a_marker_stands_apart_and_the_first_says_that_only_the_view_is_shortened() {
        let text = repeat(400, |n| format!("10:00:00 INFO wrote chunk {n}\n"));
        let result = within(80, &text, "chunk 217");
        let markers: Vec<_> = result.text.lines().filter(|line| !text.contains(line)).collect();
        assert!(markers[0].ends_with(" omitted from this view]"), "{markers:?}");
        assert!(markers.iter().all(|line| line.starts_with('[') && line.contains(" line")));
        assert_eq!(result.text.matches("from this view").count(), 1);
    }
}

mod missed_sizes {
    use super::*;

    #[test]
    fn a_target_is_met_at_any_size_and_the_tail_is_read() {
        let answer = "The zeppelin moors at gate 41.";
        for paragraphs in [4, 90, 9000] {
            let text =
                format!("{}{answer} {}", repeat(paragraphs, |n| paragraph(n) + "\n\n"), filler(0));
            for target in [Target::Ratio(2.0), Target::Budget(500)] {
                assert_keeps(&checked(&text, "Where does the zeppelin moor?", target), &[answer]);
                checked(&text, "", target);
            }
        }
    }

    #[test]
    fn empty_input_gives_empty_output() {
        for target in [Target::default(), Target::Ratio(2.0), Target::Budget(0)] {
            assert_eq!(checked("", "anything", target).text, "");
        }
    }

    #[test]
    fn a_budget_that_holds_nothing_is_refused() {
        let refusal = compress(&in_a_report(""), "depot", &Target::Budget(2).into());
        assert_eq!(refusal, Err(Error::BudgetTooSmall { budget: 2 }));
    }
}
