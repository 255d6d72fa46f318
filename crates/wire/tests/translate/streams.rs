use fastrand::Rng;
use germane_wire::sse::Frame;

use crate::accumulate::{accumulate, events, relay};
use crate::upstream::{self, Ending, Said, frame, text, thinking};
use crate::*;

/// A streamed request with a function whose name must be respelled, a free-text tool where the API
/// has them, and more stop strings than Chat takes.
pub fn request(client: Surface) -> Value {
    let stop = ["STOP", "수료", "é\n", "OP!", "#"];
    let fields = match client {
        Chat => json!({
            "stop": stop, "stream_options": {"include_usage": true},
            "tools": [{"type": "function", "function": {"name": "find"}}, {"type": "custom", "custom": {"name": "patch"}}],
        }),
        Responses => json!({"tools": [
            {"type": "namespace", "name": "shop", "tools": [{"type": "function", "name": "find"}]},
            {"type": "custom", "name": "patch"},
        ]}),
        Messages => {
            json!({"stop_sequences": stop, "tools": [{"name": "find", "input_schema": {}}]})
        }
    };
    asking(client, fields)
}

pub fn random_parts(rng: &mut Rng) -> Vec<Said> {
    let words =
        ["fee", " ", "\n", "\"", "\\", "é", "수", "수료", "🔎", "}", "ST", "OP", "!", "\u{1}"];
    let part = |rng: &mut Rng| {
        let text: String = (0..rng.usize(..8)).map(|_| rng.choice(words).unwrap()).collect();
        match rng.u8(..8) {
            0..3 => Said::Text(text),
            3 => Said::Thinking(text),
            4 => Said::Redacted,
            5 => Said::Call("find", json!({})),
            6 => Said::Call("shop__find", json!({"q": text, "within": {"days": [1, 2]}})),
            _ => Said::Call("patch", json!({"input": text})),
        }
    };
    (0..rng.usize(..6)).map(|_| part(rng)).collect()
}

#[test]
fn a_translated_stream_accumulates_to_the_translated_whole_reply() {
    for (client, upstream) in directions() {
        let (_, replies) = translated(&request(client), client, upstream);
        for seed in 0..400 {
            let rng = &mut Rng::with_seed(seed);
            let ending = rng
                .choice([Ending::Normal, Ending::Normal, Ending::Length, Ending::Blocked])
                .unwrap();
            let reply = upstream::reply(upstream, &random_parts(rng), ending);
            let frames = relay(&replies, &upstream::stream(upstream, &reply, rng));
            assert_eq!(
                accumulate(client, &frames),
                whole(&replies, &reply),
                "{client:?} on {upstream:?}, seed {seed}"
            );
        }
    }
}

#[test]
fn each_delta_is_passed_on_before_the_next_arrives() {
    let said = [thinking("αβγδεζηθ"), text("ικλμνξ"), Said::Call("find", json!({"q": "οπρστυφχ"}))];
    for (client, upstream) in directions() {
        let (_, replies) = translated(&request(client), client, upstream);
        let reply = upstream::reply(upstream, &said, Ending::Normal);
        let mut stream = replies.stream();
        let mut unseen: Vec<char> = ('α'..='χ').filter(|&letter| letter != 'ς').collect();
        for frame in upstream::stream(upstream, &reply, &mut Rng::with_seed(1)) {
            let sent: String =
                stream.push(&frame).iter().map(|frame| frame.data().into_owned()).collect();
            for letter in unseen.extract_if(.., |letter| frame.data().contains(*letter)) {
                assert!(sent.contains(letter), "{client:?} on {upstream:?} held back {letter}");
            }
        }
        assert_eq!((unseen, stream.is_finished()), (vec![], true));
        assert_eq!(stream.finish(), []);
    }
}

fn error_of(client: Surface, frames: &[Frame]) -> Value {
    let last = events(frames).pop().unwrap();
    if client == Responses { last["response"]["error"].clone() } else { last["error"].clone() }
}

#[test]
fn a_stream_that_breaks_off_ends_in_the_clients_own_error() {
    for (client, upstream) in directions() {
        let (_, replies) = translated(&request(client), client, upstream);
        let reply =
            upstream::reply(upstream, &[text("A long enough answer to break.")], Ending::Normal);
        let frames = upstream::stream(upstream, &reply, &mut Rng::with_seed(1));
        for kept in 0..3 {
            let cut = error_of(client, &relay(&replies, &frames[..kept]));
            assert_eq!(cut["message"], "the upstream's stream ended before its reply was complete");
            let garbled =
                [&frames[..kept], &[Frame::new(None, "{\"type\":")], &frames[kept..]].concat();
            let garbled = error_of(client, &relay(&replies, &garbled));
            assert!(garbled["message"].as_str().unwrap().contains("cannot be read"));
        }
    }
}

#[test]
fn an_error_within_a_stream_keeps_its_kind() {
    let error = json!({"code": "server_is_overloaded", "message": "Busy"});
    for (upstream, event) in [
        (
            Messages,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
        ),
        (Chat, json!({"error": error})),
        (Responses, json!({"type": "response.failed", "response": {"error": error}})),
        (Responses, json!({"type": "error", "code": "server_is_overloaded", "message": "Busy"})),
    ] {
        for client in SURFACES.into_iter().filter(|&client| client != upstream) {
            let mut stream = translated(&request(client), client, upstream).1.stream();
            let error = error_of(client, &stream.push(&frame(&event)));
            let (field, kind) = if client == Messages {
                ("type", "overloaded_error")
            } else {
                ("code", "server_is_overloaded")
            };
            assert_eq!([&error[field], &error["message"]], [kind, "Busy"]);
        }
    }
}

#[test]
fn signs_of_life_are_passed_on_and_unknown_events_are_not() {
    let mut stream = translated(&request(Messages), Messages, Chat).1.stream();
    assert_eq!(stream.push(&Frame::keep_alive()), [frame(&json!({"type": "ping"}))]);
    let mut stream = translated(&request(Chat), Chat, Messages).1.stream();
    assert_eq!(stream.push(&frame(&json!({"type": "ping"}))), [Frame::keep_alive()]);
    assert_eq!(stream.push(&frame(&json!({"type": "novel"}))), []);
}

#[test]
fn a_chat_client_gets_usage_only_if_it_asked() {
    let (_, replies) = translated(&asking(Chat, json!({"stream": true})), Chat, Messages);
    let reply = upstream::reply(Messages, &[text("Hi")], Ending::Normal);
    let frames = relay(&replies, &upstream::stream(Messages, &reply, &mut Rng::with_seed(1)));
    assert!(
        events(&frames)
            .iter()
            .all(|chunk| chunk.get("usage").is_none() && chunk["choices"] != json!([]))
    );
}

#[test]
fn the_habits_of_chat_servers_still_give_separate_calls() {
    let calls = [
        json!({"index": 0, "id": "a"}),
        json!({"index": 0, "id": "a", "function": {"name": "late_name", "arguments": "{\"n\""}}),
        json!({"index": 0, "id": "a", "function": {"name": "late_name", "arguments": ":1}"}}),
        json!({"index": 0, "id": "b", "function": {"name": "same_index", "arguments": {"n": 2}}}),
        json!({"index": 4, "function": {"name": "no_id", "arguments": ""}}),
    ];
    let choices = calls.iter().map(|call| json!({"delta": {"tool_calls": [call]}}));
    let choices = choices.chain([json!({"finish_reason": "stop"})]);
    let frames: Vec<_> =
        choices.map(|choice| frame(&json!({"id": "7", "choices": [choice]}))).collect();
    let message =
        accumulate(Messages, &relay(&translated(&request(Messages), Messages, Chat).1, &frames));
    assert_eq!(each(&message["content"], "name"), json!(["late_name", "same_index", "no_id"]));
    assert_eq!(each(&message["content"], "id"), json!(["a", "b", "call_7_2"]));
    assert_eq!(each(&message["content"], "input"), json!([{"n": 1}, {"n": 2}, {}]));
    assert_eq!(message["stop_reason"], "tool_use");
}

#[test]
fn a_legacy_function_call_streams_as_it_reads_whole() {
    let fields =
        json!({"functions": [{"name": "find"}], "stream_options": {"include_usage": true}});
    let (_, replies) = translated(&asking(Chat, fields), Chat, Messages);
    let reply = upstream::reply(Messages, &[Said::Call("find", json!({"q": 1}))], Ending::Normal);
    let completion = whole(&replies, &reply);
    let choice = &completion["choices"][0];
    assert_eq!(
        choice["message"]["function_call"],
        json!({"name": "find", "arguments": "{\"q\":1}"})
    );
    assert_eq!(choice["finish_reason"], "function_call");
    let frames = upstream::stream(Messages, &reply, &mut Rng::with_seed(1));
    assert_eq!(accumulate(Chat, &relay(&replies, &frames)), completion);
}
