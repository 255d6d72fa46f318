//! Upstreams that break their own protocol.

use fastrand::Rng;
use germane_wire::relay::{Output, Progress, Relay, Setup};
use germane_wire::sse::Frame;
use germane_wire::stored::Keeping;

use crate::accumulate::{accumulate, events, relay};
use crate::fuzz::{damage, for_seeds, valid};
use crate::streams::{random_parts, request};
use crate::upstream::{self, Ending};
use crate::*;

/// A direction, with the translation of its request and a sound reply of its upstream.
fn exchange(rng: &mut Rng) -> (Surface, Surface, Replies, Value) {
    let (client, upstream) = directions().nth(rng.usize(..6)).unwrap();
    let ending = [Ending::Normal, Ending::Normal, Ending::Length, Ending::Blocked][rng.usize(..4)];
    let reply = upstream::reply(upstream, &random_parts(rng), ending);
    (client, upstream, translated(&request(client), client, upstream).1, reply)
}

/// Loses, repeats, swaps or cuts off a few frames, and damages values within others.
fn damage_stream(frames: &mut Vec<Frame>, rng: &mut Rng) {
    let rarity = [15, 60, 400][rng.usize(..3)];
    for frame in frames.iter_mut() {
        if let Ok(mut data) = serde_json::from_str(&frame.data()) {
            damage(&mut data, rng, rarity);
            *frame = Frame::new(frame.event(), &data.to_string());
        }
    }
    for _ in 0..rng.usize(..4).min(frames.len()) {
        let (at, other) = (rng.usize(..frames.len()), rng.usize(..frames.len()));
        match rng.u8(..10) {
            0..3 => _ = frames.remove(at),
            3..6 => frames.insert(other, frames[at].clone()),
            6..9 => frames.swap(at, other),
            _ => {
                let data = frames[at].data();
                let half = &data[..data.floor_char_boundary(data.len() / 2)];
                frames[at] = Frame::new(frames[at].event(), half);
            }
        }
    }
}

/// What a gateway does next with a translated reply. The calls of `find` stand for ours.
fn hiding_relay(surface: Surface) -> Relay {
    let keeping = Some(Keeping { items: true, thread: true });
    Relay::new(Setup { hidden_tools: vec!["find"], keeping, ..Setup::new(surface) })
}

#[test]
fn a_damaged_stream_ends_once_in_order_or_in_the_clients_own_error() {
    for_seeds(1500, |rng| {
        let (client, upstream, replies, reply) = exchange(rng);
        let mut frames = upstream::stream(upstream, &reply, rng);
        damage_stream(&mut frames, rng);
        let frames = relay(&replies, &frames);

        let events = events(&frames);
        let is_error = |event: &Value| {
            event["error"]["message"].is_string() || event["type"] == "response.failed"
        };
        let failure = events.iter().position(is_error);
        match failure {
            Some(at) => assert_eq!(at + 1, events.len()),
            None => assert!(accumulate(client, &frames).is_object()),
        }
        let mut relay = hiding_relay(client);
        frames.iter().for_each(|frame| relay.read_frame(frame));
        let expected = if failure.is_some() { Progress::Failed } else { Progress::Ended };
        assert_eq!(relay.progress(), expected);
    });
}

#[test]
fn a_damaged_whole_reply_is_the_upstreams_fault_or_becomes_valid_json() {
    for_seeds(3000, |rng| {
        let (client, upstream, replies, mut reply) = exchange(rng);
        damage(&mut reply, rng, 15);
        let reply = reply.to_string();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        assert!(valid(&text(replies.error(500, reply.as_bytes())))["error"]["message"].is_string());

        let translated = match replies.whole(reply.as_bytes()) {
            Ok(translated) => Some((client, text(translated))),
            Err(Error::BadReply(_) | Error::Failed(_)) => None,
            Err(error) => panic!("the client is blamed: {error}"),
        };
        for (surface, reply) in translated.into_iter().chain([(upstream, reply)]) {
            let (mut relay, is_object) = (hiding_relay(surface), valid(&reply).is_object());
            assert_eq!(relay.read_whole(&reply).is_ok(), is_object);
            let outputs = vec![Output::Served("\"x\"".into()); relay.requests().len()];
            if !outputs.is_empty() {
                relay.follow_up(outputs).iter().for_each(|entry| _ = valid(entry));
                relay.read_whole(&reply).unwrap();
            }
            relay.finish_whole(&reply, rng.bool().then_some("No.")).inspect(|it| _ = valid(it));
        }
    });
}
