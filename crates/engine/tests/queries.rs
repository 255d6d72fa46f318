//! A query finds its evidence however it is spelled, and a request for everything gets everything.

mod common;

use common::{assert_keeps, checked, paragraph, repeat, within};
use germane::{Options, Target, Unchanged};

fn report(middle: &str) -> String {
    repeat(60, |n| if n == 37 { format!("{middle}\n\n") } else { paragraph(n) + "\n\n" })
}

fn orders() -> String {
    let row = |n: usize| {
        let city = ["Oslo", "Lima", "Pune", "Graz"][n % 4];
        format!("A{},{city},{}.50,{}\n", 1000 + n, 7 * n % 90, ["paid", "open", "paid"][n % 3])
    };
    "order,city,amount,status\n".to_owned() + &repeat(300, row)
}

mod matching {
    use super::*;

    #[test]
    fn every_script_is_matched_through_its_endings_and_particles() {
        let cases = [
            ("Склад проверяет ящики в зале #.", "Возвраты оформляются за неделю.", "срок возврата"),
            (
                "창고 #번의 재고를 매주 점검합니다.",
                "환불은 일주일 안에 됩니다.",
                "환불을 받으려면?",
            ),
            ("倉庫#の在庫を毎週確認します。", "返金は一週間以内です。", "返金の期限は？"),
            ("仓库#每周检查库存。", "退款需要一周时间。", "退款要多久？"),
            ("คลังสินค้า # ตรวจนับของทุกสัปดาห์", "การคืนเงินใช้เวลาเจ็ดวัน", "คืนเงินนานไหม"),
            (
                "يفحص المستودع # الصناديق كل أسبوع.",
                "يستغرق الاسترداد سبعة أيام.",
                "مدة استرداد المال",
            ),
            ("गोदाम # में हर हफ्ते बक्से गिने जाते हैं।", "शिकायतों का जवाब कल मिलेगा।", "शिकायत का क्या हुआ"),
            ("Das Lager # prüft die Kisten.", "Rückerstattungen dauern lange.", "Rückerstattung"),
        ];
        for (routine, fact, query) in cases {
            let line =
                |n: usize| if n == 83 { fact.into() } else { routine.replace('#', &n.to_string()) };
            assert_keeps(&within(70, &repeat(150, |n| line(n) + "\n"), query), &[fact]);
        }
    }

    #[test]
    fn stems_identifiers_dates_and_numbers_match_in_their_usual_spellings() {
        let cases = [
            ("Nobody was refunding anything.", "refunds"),
            ("Set maxRetryCount with care.", "max retry count"),
            ("Raise the socket timeout first.", "SOCKET_TIMEOUT"),
            ("The caf\u{65}\u{301} is shut.", "CAFÉ"),
            ("It flooded on 2024-03-09 at night.", "What happened on March 9, 2024?"),
            ("It flooded on 9 March 2024 at night.", "2024-03-09"),
            ("We lost 1,250,000 that way.", "1250000"),
        ];
        for (fact, query) in cases {
            assert_keeps(&within(40, &report(fact), query), &[fact]);
        }
    }

    #[test]
    fn a_tool_call_counts_as_its_arguments() {
        let text = report("환불은 일주일 안에 됩니다.");
        let plain = within(60, &text, "환불");
        assert_keeps(&plain, &["환불은"]);
        for call in [
            r#"search: {"query": "환불", "limit": 10}"#,
            r#"search: {"query": "\ud658\ubd88"}"#,
            r#"search({"query": "\\ud658\\ubd88"})"#,
        ] {
            assert_eq!(within(60, &text, call), plain, "{call}");
        }
    }

    #[test]
    fn a_call_that_says_little_leans_on_the_question_beside_it() {
        let query = "get_notes: {\"folder\": \"all\"}\nWhen does the ferry leave?";
        assert_keeps(&within(40, &report("The ferry leaves at nine."), query), &["at nine"]);
    }
}

mod dynamic_mode {
    use super::*;

    #[test]
    fn a_request_for_everything_gets_the_whole_text() {
        let about_prose = [
            "Summarize this.",
            "Give me a TL;DR",
            "Translate the report into French",
            "Proofread it, please",
            "List all the people mentioned",
            "What are the key points?",
            "이 문서를 요약해줘",
            "この文章を翻訳して",
            "Fasse den Bericht zusammen",
        ];
        let about_rows = [
            "What is the total amount?",
            "How many orders are open?",
            "Which ones lack a status?",
            "Average amount per city",
            "Which order is the largest?",
            "List every order from Lima",
            "Are there duplicates?",
            "Which orders are above 80?",
            r#"run_report: {"question": "sum of amount by city"}"#,
            "주문은 모두 몇 개인가요?",
        ];
        let (prose, rows) = (report(""), orders());
        let json =
            format!("[{}0]", repeat(200, |n| format!(r#"{{"order":{n},"amount":{}}},"#, n % 7)));
        let cases = about_prose.map(|query| (&prose, query)).into_iter();
        for (text, query) in cases.chain(about_rows.iter().flat_map(|&q| [(&rows, q), (&json, q)]))
        {
            let result = checked(text, query, Options::default());
            assert_eq!(result.unchanged, Some(Unchanged::RequestNeedsAll), "{query}");
        }
    }

    #[test]
    fn a_sum_over_a_table_in_a_report_sees_every_row() {
        let rows = repeat(40, |n| format!("| Site {n} | {} |\n", 100 + 37 * n));
        let text = report(&format!("| Site | Rent |\n|---|---|\n{rows}"));
        let result = checked(&text, "What is the total rent of the sites?", Options::default());
        assert_keeps(&result, &[&rows]);
    }

    #[test]
    fn looking_one_number_up_is_not_counting() {
        let result = checked(&orders(), "What is the total of order A1207?", Options::default());
        assert_keeps(&result, &["order,city", "A1207,"]);
        assert!(result.ratio() > 5.0);
    }

    #[test]
    fn a_pointed_question_cuts_harder_than_a_vague_one_and_both_keep_the_bounds() {
        let text = report("The ferry leaves at nine.");
        let ratio = |query| checked(&text, query, Options::default()).ratio();
        let (pointed, vague) = (ratio("When does the ferry leave?"), ratio("Any thoughts?"));
        assert!(1.5 <= vague && vague < pointed && pointed <= 10.0, "{vague} {pointed}");
    }

    #[test]
    fn a_floor_that_the_user_sets_holds_even_for_a_summary() {
        let target = Target::Dynamic { min_ratio: Some(3.0), max_ratio: None };
        assert!(checked(&report(""), "Summarize this.", target).ratio() >= 3.0);
    }
}

mod styles {
    use super::*;

    #[test]
    fn fine_mode_cuts_inside_a_record() {
        let record =
            |n: usize| format!(r#"{{"id":"u{n}","zone":"z{n}","note":"{}"}},"#, paragraph(n));
        let text = format!("[{}null]", repeat(80, record));
        let options = Options { coarse: false, ..Target::Budget(50).into() };
        let result = checked(&text, "zone of u41", options);
        assert_keeps(&result, &[r#""id":"u41""#, r#""zone":"z41""#]);
        assert!(!result.text.contains(&paragraph(41)));
    }

    #[test]
    fn with_no_query_the_unusual_stays() {
        let line = |n| match n {
            211 => "12:00:09 FATAL disk quota exceeded on /var\n".to_owned(),
            _ => format!("12:00:07 INFO request {n} served in 4 ms\n"),
        };
        assert_keeps(&within(100, &repeat(500, line), ""), &["disk quota exceeded"]);
    }

    #[test]
    fn with_markers_off_only_white_space_is_added() {
        let text = report("The ferry leaves at nine.");
        let result =
            checked(&text, "ferry", Options { markers: false, ..Target::Ratio(9.0).into() });
        let spans = result.spans.iter().flat_map(|span| text[span.clone()].split_whitespace());
        assert!(result.spans.len() > 1 && spans.eq(result.text.split_whitespace()));
    }

    #[test]
    fn a_text_of_white_space_meets_a_ratio() {
        let result = checked(&" \n\t".repeat(10_000), "anything", Target::Ratio(10.0));
        assert!(result.ratio() >= 10.0);
    }
}
