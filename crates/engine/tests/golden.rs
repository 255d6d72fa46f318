//! Output bytes are a promise: a provider bills a changed prefix in full and may refuse its reasoning.
//! After a change that is meant, run with `UPDATE_EXPECT=1` and note it in the changelog.

mod common;

use common::{checked, filler, paragraph, repeat};
use expect_test::expect_file;
use germane::{Options, Target};

#[test]
fn outputs_do_not_change_by_accident() {
    let fact = "Refunds for the Zephyr plan take eleven days.";
    let record = |n| format!(r#"{{"id":"A{n}","city":"C{}","note":"{}"}},"#, n % 7, filler(n));
    let function =
        |n| format!("def step_{n}(order):\n    total = order.price * {n}\n    return total\n\n");
    let cases = [
        (include_str!("../../../examples/deploy.log").to_owned(), "Why did the deploy fail?"),
        (
            repeat(40, |n| if n == 23 { format!("{fact}\n\n") } else { paragraph(n) + "\n\n" }),
            "refund time",
        ),
        (format!("[{}null]", repeat(60, record)), r#"lookup: {"id": "A41"}"#),
        (
            "id,city,amount\n".to_owned()
                + &repeat(200, |n| format!("B{n},C{},{}\n", n % 7, n * 13 % 97)),
            "B77",
        ),
        (repeat(60, function), "step_31 returns the wrong total"),
        (repeat(90, |n| format!("{n}번 창고의 재고를 매주 점검합니다. ")), "57번 창고"),
    ];
    let output = |(text, query): &(String, &str)| {
        let targets = [Options::default(), Target::Budget(70).into()];
        targets
            .map(|options| format!("=== {query}\n{}\n", checked(text, query, options).text))
            .concat()
    };
    expect_file!["golden.txt"].assert_eq(&cases.iter().map(output).collect::<String>());
}
