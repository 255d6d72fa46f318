//! Input built to exhaust a parser's stack, time or memory.

use germane::{Document, Options};

/// Segments on a small stack. A quadratic segmenter would run for minutes here.
fn segments(text: String) -> usize {
    let count = move || Document::new(&text, &Options::default()).expect("within the limit").len();
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(count);
    thread.expect("a thread starts").join().expect("no panic")
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let pairs = [
        ("[", "]"),
        ("[\n", "]"),
        ("{\"a\":", "}"),
        ("<a>", "</a>"),
        ("<table><tr>", "</tr></table>"),
    ];
    for (open, close) in pairs {
        segments(open.repeat(50_000));
        segments(format!("{}1{} and more", open.repeat(50_000), close.repeat(50_000)));
    }
}

#[test]
fn what_is_opened_again_and_again_is_not_sought_to_the_end_each_time() {
    for start in ["", "<html>", "<?xml version=\"1.0\"?>", "a,b,c\n1,2,3\n1,2,3\n1,2,3\n"] {
        for unit in
            ["```a\n", "<pre></a>", "<a \"\n", "<!--\n", "/*\n", "a,\"\n", "f(\n", ",", "\n"]
        {
            segments(start.to_owned() + &unit.repeat(30_000));
        }
    }
}

#[test]
fn lines_that_look_ahead_do_not_each_read_to_the_end() {
    let starts = ["", "a: 1\nb:\n  c: 1\n", "1\n0:01 --> 0:02\n", "-[ RECORD 1 ]\n", "x = f(1);\n"];
    let units =
        ["// a {\n", "Bo wrote:\n> a\n", "> Bo wrote:\n", "0:01 --> 0:02\n", "a: 1\n", "a\r"];
    for (start, unit) in starts.into_iter().flat_map(|start| units.map(|unit| (start, unit))) {
        segments(start.to_owned() + &unit.repeat(30_000));
    }
}

#[test]
fn tiny_lines_and_items_do_not_each_get_a_segment() {
    for (start, unit) in [("", "a\n"), ("[", "1,"), ("", "A. "), ("<?xml?><r>", "<a/>")] {
        assert!(segments(start.to_owned() + &unit.repeat(400_000)) < 100_000, "{unit:?}");
    }
}
