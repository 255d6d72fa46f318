//! Invents texts of every format from a seed.

use fastrand::Rng;
use serde_json::{Value, json};

pub const WORDS: [&str; 32] = [
    "the",
    "depot",
    "refund",
    "is",
    "not",
    "and",
    "which",
    "error",
    "order",
    "crate",
    "ships",
    "ledger",
    "courier",
    "of",
    "late,",
    "paid;",
    "Dr.",
    "it's",
    "(see",
    "above)",
    "-1,250.50",
    "2031-04-09",
    "https://shop.example/a?b=1",
    "snake_case",
    "환불은",
    "可能です。",
    "退款，",
    "возврат",
    "कीमत।",
    "ราคา",
    "café",
    "👩‍👩‍👧",
];

/// Pieces of syntax that send a parser down a wrong path.
const SPLINTERS: [&str; 44] = [
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    "    ",
    "\t",
    "\"",
    "'",
    "\\",
    "\\u",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    ": ",
    "<",
    ">",
    "</",
    "<a>",
    "</a>",
    "<!--",
    "<![CDATA[",
    "<table>",
    "</table>",
    "<tr>",
    "<h2>",
    "<pre>",
    "<script>",
    "```",
    "|",
    "---",
    "# ",
    "@@ -",
    "/*",
    "\"\"\"",
    "\x1b[31m",
    "\u{feff}",
    "\0",
    "。",
    "é",
    "\u{2028}",
];

pub const FORMATS: [fn(&mut Rng) -> String; 16] = [
    markdown, transcript, json, json_lines, xml, html, yaml, table, log, grep, diff, code,
    unbroken, fields, subtitles, mail,
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn some(rng: &mut Rng, most: usize, mut part: impl FnMut(&mut Rng, usize) -> String) -> String {
    (0..rng.usize(1..=most)).map(|n| part(rng, n)).collect()
}

fn words(rng: &mut Rng, most: usize) -> String {
    let range = if rng.u8(..4) == 0 { WORDS.len() } else { 16 };
    (0..rng.usize(1..=most)).map(|_| WORDS[rng.usize(..range)]).collect::<Vec<_>>().join(" ")
}

fn sentences(rng: &mut Rng, most: usize) -> String {
    some(rng, most, |rng, _| {
        let (subject, stop) = (pick(rng, &["The", "She", "Its"]), pick(rng, &[". ", "? ", ".) "]));
        format!("{subject} {}{stop}", words(rng, 16))
    })
}

pub fn any_format(rng: &mut Rng) -> String {
    FORMATS[rng.usize(..FORMATS.len())](rng)
}

pub fn mixture(rng: &mut Rng) -> String {
    some(rng, 4, |rng, _| {
        let wrappers =
            [("", "\n"), ("```\n", "\n```\n"), ("$ cat notes\n", "\n\n"), ("09:00:00 INFO ", "\n")];
        let (before, after) = wrappers[rng.usize(..wrappers.len())];
        format!("{before}{}{after}", any_format(rng))
    })
}

/// A text with parts cut off, removed and put in.
pub fn damaged(rng: &mut Rng) -> String {
    let mut text = if rng.bool() { any_format(rng) } else { mixture(rng) };
    for _ in 0..rng.usize(1..8) {
        let at = text.floor_char_boundary(rng.usize(..=text.len()));
        match rng.u8(..12) {
            0 => text.truncate(at),
            1 => text.replace_range(..at, ""),
            2 => text = text.replace('\n', "\r\n"),
            3..6 => text.replace_range(at..text.floor_char_boundary(at + rng.usize(..40)), ""),
            _ => text.insert_str(at, pick(rng, &SPLINTERS)),
        }
    }
    text
}

pub fn noise(rng: &mut Rng) -> String {
    let alphabet: Vec<String> = (0..rng.usize(2..24))
        .map(|_| match rng.u8(..6) {
            0 => rng.char(..).to_string(),
            1 => rng.char(..'\u{3100}').to_string(),
            2 => words(rng, 2),
            _ => pick(rng, &SPLINTERS).to_owned(),
        })
        .collect();
    some(rng, 1200, |rng, _| alphabet[rng.usize(..alphabet.len())].clone())
}

fn markdown(rng: &mut Rng) -> String {
    some(rng, 24, |rng, n| match rng.u8(..12) {
        0 => format!("{} {}\n\n", "#".repeat(rng.usize(1..4)), words(rng, 4)),
        1 => some(rng, 5, |rng, _| format!("- {}\n", sentences(rng, 2))),
        2 => format!("[{n}] {}\nhttps://shop.example/{n}\n", words(rng, 5)),
        3 => format!("{n}. **{}**\n   {}\n", words(rng, 3), sentences(rng, 2)),
        4 => format!("   --flag-{n}\n      {}\n\n", sentences(rng, 2)),
        _ => format!("{}\n\n", sentences(rng, 6)),
    })
}

fn transcript(rng: &mut Rng) -> String {
    let labels = [
        "Ana Ruiz: ",
        "[10:02:11] Bo: ",
        "<cleo> ",
        "**Agent:** ",
        "Dev:\n",
        "From: Eli\nDate: 3 May\n\n",
        "王：",
        "",
    ];
    some(rng, 30, |rng, _| format!("{}{}\n", pick(rng, &labels), sentences(rng, 4)))
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    let keys = ["id", "name", "note", "items", "metadata", "a\"b", "", "…", "…2", "total", "값"];
    match rng.u8(if depth == 0 { 0..6 } else { 2..11 }) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.i64(..) >> rng.u8(..64)),
        3 => json!(words(rng, 4)),
        4 => json!(rng.f32()),
        5 => json!(some(rng, 8, |rng, _| sentences(rng, 2) + pick(rng, &SPLINTERS))),
        6 | 7 => (0..rng.usize(..8)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..8)).map(|_| (pick(rng, &keys), value(rng, depth - 1))).collect(),
    }
}

/// Writes JSON as Python does by default, with every other script escaped.
fn ascii_only(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x80) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

pub fn json(rng: &mut Rng) -> String {
    let mut value = value(rng, 3);
    if rng.u8(..8) == 0 {
        value = (0..rng.usize(50..90)).fold(value, |inner, n| json!([n, inner]));
    }
    let text = if rng.bool() { format!("{value:#}\n") } else { value.to_string() };
    match rng.u8(..6) {
        0 | 1 => ascii_only(&text),
        2 => format!("\n\n    {}", text.replace('\n', "\r\n")),
        _ => text,
    }
}

pub fn json_lines(rng: &mut Rng) -> String {
    some(rng, 20, |rng, n| format!("{}\n", json!({"id": n, "body": value(rng, 2)})))
}

/// Records whose values each name their record and their key.
pub fn records(rng: &mut Rng) -> String {
    let record = |n| {
        let mut fields = json!({"id": format!("r{n}")});
        for key in 0..rng.usize(1..12) {
            fields[format!("f{key}")] = json!(format!("r{n} f{key} {}", words(rng, 10)));
        }
        fields
    };
    json!({"records": (0..20).map(record).collect::<Value>()}).to_string()
}

fn element(rng: &mut Rng, depth: usize) -> String {
    let name = pick(rng, &["order", "name", "id", "x:note", "항목", "part"]);
    let attributes = pick(rng, &["", "", " n=\"1\"", " test = 'a > b'"]);
    let content = some(rng, if depth == 0 { 1 } else { 6 }, |rng, _| match rng.u8(..12) {
        0 => format!("<!-- {} -->", sentences(rng, 30)),
        1 => format!("<![CDATA[<b> {}]]>", sentences(rng, 12)),
        2 => "<empty/><?note a > b?>".to_owned(),
        3 => format!("{}&amp; {}", sentences(rng, 6), words(rng, 3)),
        _ if depth == 0 => words(rng, 4),
        _ => element(rng, depth - 1) + pick(rng, &["", "\n  "]),
    });
    format!("<{name}{attributes}>{content}</{name}>")
}

pub fn xml(rng: &mut Rng) -> String {
    let declaration = pick(rng, &["", "<?xml version=\"1.0\"?>\n"]);
    let comment = |rng: &mut Rng| {
        if rng.bool() { format!("<!-- {} -->\n", sentences(rng, 8)) } else { String::new() }
    };
    let (doctype, entity) = if rng.u8(..4) == 0 {
        ("<!DOCTYPE root [<!ENTITY co \"Acme\">]>\n", "&co;")
    } else {
        ("", "")
    };
    let depth = if rng.u8(..8) == 0 { 70 } else { 0 };
    let body = format!("{}{}{}", "<d>".repeat(depth), element(rng, 3), "</d>".repeat(depth));
    let (before, after) = (comment(rng), comment(rng));
    format!("{declaration}{before}{doctype}<root xmlns:x=\"u\">{body}{entity}</root>\n{after}")
}

fn html(rng: &mut Rng) -> String {
    let row = |rng: &mut Rng, n| format!("<tr><td>{n}</td><td>{}</td></tr>\n", words(rng, 4));
    let body = some(rng, 20, |rng, _| match rng.u8(..8) {
        0 => format!("<h2>{}</h2>\n", words(rng, 3)),
        1 => format!("<script>if (a < b) {{ say('{}') }}</script>", words(rng, 9)),
        2 => format!("<nav><a href=\"/\">{}</a></nav>", words(rng, 3)),
        3 => format!("<table><tr><th>No</th><th>Item</th></tr>{}</table>", some(rng, 9, row)),
        4 => format!("<pre>{}\n{}</pre>", words(rng, 5), words(rng, 5)),
        5 => {
            let link = format!("<td><a href=\"{}\">{}</a>", "/a".repeat(300), words(rng, 2));
            format!("<table><tr>{link} {link}</tr> </table>")
        }
        _ => format!("<p>{}<b>{}</b></p>\n", sentences(rng, 4), sentences(rng, 2)),
    });
    format!("{}{body}</body></html>", pick(rng, &["<!DOCTYPE html><html><body>", "<div>"]))
}

fn yaml(rng: &mut Rng) -> String {
    some(rng, 10, |rng, n| {
        let items = some(rng, 5, |rng, n| format!("  - name: c{n}\n    note: {}\n", words(rng, 6)));
        format!("kind: Job\nmetadata:\n  name: job-{n}\n# {}\nspec:\n{items}---\n", words(rng, 4))
    })
}

fn table(rng: &mut Rng) -> String {
    let delimiter = pick(rng, &[",", ";", "\t", " | ", "    "]);
    let rule = if delimiter == " | " { "---|---|---\n" } else { "" };
    let rows = some(rng, 60, |rng, n| {
        let note = match rng.u8(..12) {
            0 => format!("\"{}\n\"\"{}\"", words(rng, 4), words(rng, 4)),
            1 => sentences(rng, 20),
            _ => words(rng, 2),
        };
        format!("{n}{delimiter}{}{delimiter}{note}\n", rng.u16(..))
    });
    format!("ID{delimiter}AMOUNT{delimiter}NOTE\n{rule}{rows}")
}

fn log(rng: &mut Rng) -> String {
    some(rng, 60, |rng, n| match rng.u8(..20) {
        0 => "Traceback (most recent call last):\n  File \"a.py\", line 3\n    go()\nKeyError: 7\n"
            .to_owned(),
        1 => format!("10:00:{n:02} WARN reply {}\n", json!({"body": value(rng, 2)})),
        2 => format!("\x1b[31mERROR\x1b[0m {}\n\tat a.B.c(B.java:{n})\n", words(rng, 5)),
        3 => format!("____ test_{n} ____\n>   assert ok\nE   assert {}\n", words(rng, 3)),
        4 => format!("commit 0a1b2c3d{n}\nAuthor: Ana\n\n    {}\n\n", words(rng, 5)),
        5 => format!("root\n├── a{n}\n│   └── b\n"),
        6 => format!("thread 'a' panicked at a.rs:{n}:1:\n{}\n", words(rng, 5)),
        7 => format!("error: {}\n --> a.rs:{n}:1\n  |\n", words(rng, 5)),
        8 => format!("failures:\n    a\n\ntest result: FAILED. {n} passed\n"),
        9 => format!("goroutine {n} [select]:\nmain.f()\n\t/a.go:3\n\n"),
        _ => format!("2031-04-09 10:00:{n:02} INFO {}\n", words(rng, 8)),
    })
}

fn fields(rng: &mut Rng) -> String {
    let banner = pick(rng, &["-[ RECORD 1 ]---\n", "*** 1. row ***\n", "\n"]);
    let mark = pick(rng, &[" | ", ": ", " = "]);
    some(rng, 20, |rng, n| {
        let notes = some(rng, 12, |rng, _| format!("note{mark}{}\n", words(rng, 9)));
        format!("{banner}  id{mark}{n}\nname{mark}a\nsize{mark}\n{notes}")
    })
}

fn subtitles(rng: &mut Rng) -> String {
    some(rng, 40, |rng, n| {
        let gap = "\n".repeat(if rng.u8(..9) == 0 { 200 } else { 1 });
        format!("{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{}\n{gap}", words(rng, 9))
    })
}

fn mail(rng: &mut Rng) -> String {
    some(rng, 6, |rng, _| {
        let quoted = some(rng, 6, |rng, _| format!("> {}\n", sentences(rng, 2)));
        format!("From: Ana\n\nBo wrote:\n{quoted}\n  --flag\n    {}\n\n", sentences(rng, 4))
    })
}

fn grep(rng: &mut Rng) -> String {
    some(rng, 60, |rng, n| format!("src/part_{}.py:{}: {}\n", n / 7, n * 3, words(rng, 8)))
}

fn diff(rng: &mut Rng) -> String {
    let line =
        |rng: &mut Rng, _| format!("{}{}\n", pick(rng, &[" ", " ", "+", "-"]), words(rng, 7));
    some(rng, 5, |rng, n| {
        let hunks = some(rng, 3, |rng, n| format!("@@ -{n},7 +{n},8 @@\n{}", some(rng, 12, line)));
        format!("diff --git a/{n}.txt b/{n}.txt\n--- a/{n}.txt\n+++ b/{n}.txt\n{hunks}")
    })
}

pub fn code(rng: &mut Rng) -> String {
    let python = rng.bool();
    let text = some(rng, 12, |rng, n| {
        let body = some(rng, 8, |rng, n| format!("\tv{n} = call(\"{}\");\n", words(rng, 8)));
        let about = words(rng, 12);
        if python {
            format!("def task_{n}(a,\n\t\tb):\n\t\"\"\"{about}\"\"\"\n{body}\treturn a\n\n")
        } else {
            format!("// {about}\nfn task_{n}(a: u8) {{\n{body}\treturn a;\n}}\n\n")
        }
    });
    if rng.u8(..3) > 0 {
        return text;
    }
    text.lines().enumerate().map(|(n, line)| format!("{:6}\t{line}\n", n + 1)).collect()
}

/// One long line, with or without spaces.
fn unbroken(rng: &mut Rng) -> String {
    let joint = pick(rng, &["", " ", ","]);
    some(rng, 1200, |rng, _| pick(rng, &WORDS[..14]).to_owned() + joint)
}
