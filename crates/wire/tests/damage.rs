//! Seeded damage to JSON, requests and relayed streams.

mod fuzz;

use fastrand::Rng;
use fuzz::{any_value, damage, for_seeds, valid};
use germane::{Ranker, Tokenizer};
use germane_wire::json::{self, Patch};
use germane_wire::relay::{Output, Progress, Relay, Setup};
use germane_wire::request::{Chained, Changes, Request, Roles};
use germane_wire::sse::{Frame, Splitter};
use germane_wire::translate::{self, Target};
use germane_wire::{Surface, carrier, history, retrieval};
use serde_json::{Value, json};

const SURFACES: [Surface; 3] = [Surface::Chat, Surface::Responses, Surface::Messages];

fn spelled(value: &Value, rng: &mut Rng) -> String {
    if rng.bool() { value.to_string() } else { format!("{value:#}") }
}

fn request(surface: Surface, rng: &mut Rng) -> String {
    let text = |n: usize| format!("Crate {n} left the depot at noon. ").repeat(20);
    let turn = |n: usize| {
        let (id, parts) =
            (format!("c{n}"), [n, n + 9].map(|n| json!({"type": "text", "text": text(n)})));
        json!([
            {"role": "user", "content": "Where is crate 2?"},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
                {"type": "tool_use", "id": id, "name": "search", "input": {"n": n}}
            ]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": parts}]}
        ])
    };
    let messages: Vec<Value> = (0..3).flat_map(|n| turn(n).as_array().unwrap().clone()).collect();
    let tools = json!([{"name": "search", "input_schema": {"type": "object"}}]);
    let body = json!({"model": "m", "max_tokens": 99, "system": text(7), "tools": tools, "messages": messages});
    let body = body.to_string();
    let translated =
        translate::request(body.as_bytes(), Surface::Messages, surface, &Target::new("m"));
    let mut body: Value = serde_json::from_slice(&translated.unwrap().0).unwrap();
    body["metadata"] = json!({"guardrails": ["a"], "other": "b"});
    damage(&mut body, rng, 40);
    spelled(&body, rng)
}

#[test]
fn the_parser_agrees_with_serde_and_a_patch_with_the_same_change_to_a_value() {
    for_seeds(3000, |rng| {
        let mut value = json!({"a": any_value(rng, 3), "b": [any_value(rng, 2), 1, 2], "c": 3});
        let text = spelled(&value, rng);
        let root = json::parse(&text).unwrap();
        assert_eq!(root.to_value(), value);

        let (mut patch, keep) = (Patch::new(&text), [rng.bool(), rng.bool(), rng.bool()]);
        let (added, mut kept) = (vec!["7".to_owned(); rng.usize(..3)], keep.into_iter());
        patch.edit_members(root.get("b").unwrap(), |_| kept.next().unwrap(), &added);
        let changes = ["a", "c", "d"].map(|name| (name, rng.bool().then_some("8")));
        patch.set_fields(&root, &changes);
        let (items, mut kept) = (value["b"].as_array_mut().unwrap(), keep.into_iter());
        items.retain(|_| kept.next().unwrap());
        items.extend(added.iter().map(|_| json!(7)));
        for (name, new) in changes {
            match new {
                Some(_) => value[name] = json!(8),
                None => _ = value.as_object_mut().unwrap().shift_remove(name),
            }
        }
        assert_eq!(valid(&patch.apply()), value);

        let at = text.floor_char_boundary(rng.usize(..text.len()));
        let broken = [
            &text[..at],
            ["", ",", "}", "\"", "\\", "1"][rng.usize(..6)],
            &text[text.ceil_char_boundary(at + 1)..],
        ]
        .concat();
        let ours = json::parse(&broken).map(|root| root.to_value());
        if let Ok(theirs) = serde_json::from_str::<Value>(&broken) {
            assert_eq!(ours, Ok(theirs));
        }
    });
}

#[test]
fn a_damaged_request_stays_json_through_every_change() {
    for_seeds(400, |rng| {
        let surface = SURFACES[rng.usize(..3)];
        let body = request(surface, rng);
        let Ok(request) = Request::parse(surface, &body) else { return };
        let roles = Roles { tool_outputs: true, system: true, history: true, last_user: true };
        let targets = request.targets(roles, &Chained::default());
        let texts: Vec<_> =
            targets.iter().filter(|_| rng.bool()).map(|target| (target, "\"cut\"")).collect();
        valid(&request.with_texts(&texts));
        valid(&request.continued(vec!["{}".into()], rng.bool()));

        let restored = carrier::restore(surface, request.entries(), &mut |_| Some("\"x\"".into()));
        let entries = [None, Some(restored), Some(request.entries_without_reasoning())];
        let (tools, entries) = (&[retrieval::tool(surface)], entries[rng.usize(..3)].clone());
        let changes = Changes { model: Some("n"), tools, entries, ..Changes::default() };
        assert_eq!(valid(&request.changed(changes).unwrap())["model"], "n");

        let settings = history::Settings::new(rng.usize(..900), None, Tokenizer::default());
        if let Ok(result) =
            history::compress(request.entries(), surface, settings, Ranker::built_in())
        {
            valid(&result.to_json(false));
            assert!(result.compressed_tokens <= result.original_tokens);
        }
        let upstream = SURFACES[rng.usize(..3)];
        if let Ok((sent, _)) =
            translate::request(body.as_bytes(), surface, upstream, &Target::new("m"))
        {
            valid(str::from_utf8(&sent).unwrap());
        }
    });
}

/// One round in a surface's own events, by way of the translation from Messages.
fn round(surface: Surface, rng: &mut Rng) -> Vec<Frame> {
    let mut events = vec![
        json!({"type": "message_start", "message": {"id": "msg_1", "model": "m", "usage": {"input_tokens": 5}}}),
    ];
    for index in 0..rng.usize(..5) {
        let call = |name| json!({"type": "tool_use", "id": format!("t{index}"), "name": name, "input": {}});
        let arguments = json!({"type": "input_json_delta", "partial_json": "{\"hash\":\"1\"}"});
        let (block, delta) = match rng.usize(..4) {
            0 => {
                (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "é😀"}))
            }
            1 => (
                json!({"type": "thinking", "thinking": ""}),
                json!({"type": "signature_delta", "signature": "c2ln"}),
            ),
            2 => (call("search"), arguments),
            _ => (call(retrieval::TOOL_NAME), arguments),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 3}}));
    events.push(json!({"type": "message_stop"}));
    let asked = json!({"model": "m", "max_tokens": 99, "stream": true, surface.entries_field(): [{"role": "user", "content": "Hi"}]});
    let target = Target { drop_params: true, ..Target::new("m") };
    let (_, replies) =
        translate::request(asked.to_string().as_bytes(), surface, Surface::Messages, &target)
            .unwrap();
    let mut stream = replies.stream();
    events
        .iter()
        .flat_map(|event| stream.push(&Frame::new(event["type"].as_str(), &event.to_string())))
        .collect()
}

#[test]
fn a_stream_cut_anywhere_hides_our_calls_and_a_damaged_one_stays_json() {
    for_seeds(1500, |rng| {
        let (surface, is_damaged) = (SURFACES[rng.usize(..3)], rng.bool());
        let (alias, hidden_tools) = (Some("alias".into()), vec![retrieval::TOOL_NAME]);
        let setup =
            Setup { alias, hidden_tools, forgot_reasoning: rng.bool(), ..Setup::new(surface) };
        let mut relay = Relay::new(setup);
        for rounds_left in (0..3).rev() {
            let mut bytes = Vec::new();
            for frame in round(surface, rng) {
                match serde_json::from_str(&frame.data()).ok().filter(|_| is_damaged) {
                    Some(mut data) => {
                        damage(&mut data, rng, 30);
                        bytes.extend(Frame::new(frame.event(), &data.to_string()).raw());
                    }
                    None => bytes.extend(frame.raw()),
                }
            }
            let mut splitter = Splitter::new();
            for chunk in bytes.chunks(rng.usize(1..99)) {
                splitter.push(chunk).unwrap();
                std::iter::from_fn(|| splitter.next_frame())
                    .for_each(|frame| relay.read_frame(&frame));
            }
            assert!(is_damaged || relay.progress() == Progress::Ended);
            relay.end_round();
            let requests = relay.requests();
            if requests.is_empty() || rounds_left == 0 {
                break;
            }
            let entries = relay.follow_up(vec![Output::Served("\"x\"".into()); requests.len()]);
            entries.iter().for_each(|entry| _ = valid(entry));
        }
        relay.finish_stream(relay.lacks_answer().then_some("No answer."));
        let out = String::from_utf8(relay.take_bytes()).unwrap();
        let data = out.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|data| *data != "[DONE]").for_each(|data| _ = valid(data));
        assert!(is_damaged || !out.contains(retrieval::TOOL_NAME), "{out}");
    });
}

#[test]
fn any_bytes_split_into_the_same_frames_wherever_the_chunks_end() {
    let pieces: [&[u8]; 9] =
        [b"\n", b"\r", b"\r\n", b"data: ", b"event:", b":", b"x", b"\xef\xbb\xbf", b"\xf0\x9f"];
    for_seeds(2000, |rng| {
        let bytes = (0..rng.usize(..40)).flat_map(|_| pieces[rng.usize(..pieces.len())]);
        let bytes: Vec<u8> = bytes.copied().collect();
        let split = |chunk_bytes| {
            let (mut splitter, mut frames) = (Splitter::new(), Vec::new());
            for chunk in bytes.chunks(chunk_bytes) {
                splitter.push(chunk).unwrap();
                frames.extend(std::iter::from_fn(|| splitter.next_frame()));
            }
            frames.extend(splitter.finish());
            frames
        };
        let frames = split(rng.usize(1..9));
        assert_eq!(frames, split(usize::MAX));
        assert_eq!(frames.iter().map(Frame::raw).collect::<Vec<_>>().concat(), bytes);
        for frame in frames {
            let copy = Frame::new(frame.event(), &frame.data());
            assert_eq!((copy.event(), copy.data()), (frame.event(), frame.data()));
        }
    });
}
