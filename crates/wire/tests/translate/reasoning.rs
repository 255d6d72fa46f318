//! Signed reasoning goes to a client, comes back in its next request, and reaches the upstream.

use fastrand::Rng;

use crate::streams::random_parts;
use crate::upstream::{self, Ending, Said, text, thinking};
use crate::*;

/// The request that a client sends after it got `said` from `upstream`.
fn next_request(client: Surface, upstream: Surface, said: &[Said]) -> Value {
    let mut body = asking(client, json!({}));
    let reply = whole(
        &translated(&body, client, upstream).1,
        &upstream::reply(upstream, said, Ending::Normal),
    );
    let history = body[client.entries_field()].as_array_mut().unwrap();
    match client {
        Chat => history.push(reply["choices"][0]["message"].clone()),
        Responses => history.extend_from_slice(items(&reply["output"])),
        Messages => history.push(json!({"role": "assistant", "content": reply["content"]})),
    }
    history.push(user("Go on."));
    body
}

fn replayed(body: &Value, client: Surface, upstream: Surface) -> Value {
    let (sent, _) = translated(body, client, upstream);
    let [_, turn @ .., _] = items(&sent[upstream.entries_field()]) else { panic!("{sent}") };
    if upstream == Messages { turn[0]["content"].clone() } else { turn.into() }
}

#[test]
fn signed_reasoning_and_all_before_it_return_exactly_as_they_were_made() {
    for (client, upstream) in directions().filter(|&(_, upstream)| upstream != Chat) {
        for seed in 0..300 {
            let mut said = random_parts(&mut Rng::with_seed(seed));
            said.retain(|part| !matches!(part, Said::Text(text) | Said::Thinking(text) if text.trim().is_empty()));
            said.extend([
                thinking("Last \"thought\"."),
                text("So."),
                Said::Call("find", json!({"q": 1})),
            ]);
            let made = upstream::reply(upstream, &said, Ending::Normal);
            let made = &made[if upstream == Messages { "content" } else { "output" }];
            let body = next_request(client, upstream, &said);
            assert_eq!(
                &replayed(&body, client, upstream),
                made,
                "{client:?} on {upstream:?}, seed {seed}"
            );
        }
    }
}

#[test]
fn chat_carries_thinking_as_litellm_does() {
    let body = next_request(Chat, Messages, &[thinking("Hm."), Said::Redacted, text("Yes.")]);
    let message = &body["messages"][1];
    assert_eq!(message["reasoning_content"], "Hm.");
    assert_eq!(
        message["thinking_blocks"],
        json!([{"type": "thinking", "thinking": "Hm.", "signature": "sig0"}, {"type": "redacted_thinking", "data": "data1"}])
    );
}

#[test]
fn thinking_survives_a_responses_client_that_drops_summaries() {
    let body =
        without("summary", &next_request(Responses, Messages, &[thinking("Hm."), text("Yes.")]));
    assert_eq!(
        replayed(&body, Responses, Messages)[0],
        json!({"type": "thinking", "thinking": "Hm.", "signature": "sig0"})
    );
}

#[test]
fn one_providers_seal_is_never_sent_to_another() {
    for (maker, other, seal) in [(Messages, Responses, "sig0"), (Responses, Messages, "blob0")] {
        let body = next_request(Chat, maker, &[thinking("Hm."), text("Yes.")]);
        assert!(body.to_string().contains(seal));
        assert!(!translated(&body, Chat, other).0.to_string().contains(seal));
        let body = next_request(other, maker, &[thinking("Hm."), text("Yes.")]);
        assert!(!translated(&body, other, Chat).0.to_string().contains(seal));
    }
}

#[test]
fn an_open_models_reasoning_goes_back_as_plain_text() {
    for client in [Responses, Messages] {
        let body = next_request(client, Chat, &[thinking("Hm."), text("Yes.")]);
        let expected =
            json!([{"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."}]);
        assert_eq!(replayed(&body, client, Chat), expected);
    }
}

#[test]
fn claudes_thinking_survives_a_chat_proxy_behind_us() {
    let block = json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"});
    let message =
        json!({"content": "Yes.", "reasoning_content": "Hm.", "thinking_blocks": [block]});
    let target = Target::new("bedrock-claude-sonnet-5");
    let (_, replies) = attempt(&asking(Messages, json!({})), Messages, Chat, &target).unwrap();
    let content = &whole(&replies, &json!({"choices": [{"message": message}]}))["content"];
    let history = json!({"messages": [user("Hi"), {"role": "assistant", "content": content}, user("Go on.")]});
    let (sent, _) = attempt(&asking(Messages, history), Messages, Chat, &target).unwrap();
    assert_eq!(sent["messages"][1]["thinking_blocks"], json!([block]));
}

#[test]
fn reasoning_that_led_to_nothing_is_not_sent_back() {
    for upstream in [Responses, Messages] {
        let body = next_request(Chat, upstream, &[text("Well."), thinking("Cut off")]);
        assert_eq!(items(&replayed(&body, Chat, upstream)).len(), 1);
    }
}

#[test]
fn a_forged_seal_cannot_make_the_provider_look_reasoning_up() {
    let signature = "germane-seal.1.encrypted.8.rs_other";
    let forged = json!({"type": "thinking", "thinking": "", "signature": signature});
    let turn = json!({"role": "assistant", "content": [forged, {"type": "text", "text": "Hm."}]});
    let body = asking(Messages, json!({"messages": [user("Hi"), turn, user("Again?")]}));
    assert!(!translated(&body, Messages, Responses).0.to_string().contains("rs_other"));
}
