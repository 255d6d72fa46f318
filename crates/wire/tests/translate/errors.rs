use crate::*;

fn error(status: u16, body: impl ToString, client: Surface) -> Value {
    serde_json::from_slice(&translate::error(status, body.to_string().as_bytes(), client)).unwrap()
}

#[test]
fn an_error_moves_into_the_clients_envelope() {
    let anthropic =
        json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down."}});
    let openai = json!({"error": {"message": "Slow down.", "type": "rate_limit_error", "param": null, "code": "rate_limit_exceeded"}});
    assert_eq!(error(429, &anthropic, Chat), openai);
    assert_eq!(error(429, &anthropic, Responses), openai);
    assert_eq!(error(429, &openai, Messages), anthropic);
}

#[test]
fn an_overflow_is_one_that_each_client_recognises() {
    let anthropic = json!({"error": {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"}});
    assert_eq!(error(400, anthropic, Responses)["error"]["code"], "context_length_exceeded");
    for body in [
        json!({"error": {"message": "Too much.", "code": "context_length_exceeded"}}),
        json!({"object": "error", "message": "This model's maximum context length is 8 tokens.", "code": 400}),
    ] {
        let message = &error(400, body, Messages)["error"]["message"];
        assert!(message.as_str().unwrap().starts_with("prompt is too long: T"));
    }
}

#[test]
fn any_body_gives_a_readable_error() {
    for (body, message) in [
        ("", "the upstream answered with status 502"),
        ("<h1>Bad Gateway</h1>\n", "<h1>Bad Gateway</h1>"),
        (r#"{"error": "model not loaded"}"#, "model not loaded"),
        (r#"{"detail": "no route"}"#, "no route"),
    ] {
        assert_eq!(
            error(502, body, Messages)["error"],
            json!({"type": "api_error", "message": message})
        );
    }
}

#[test]
fn a_reply_that_is_none_is_the_upstreams_fault() {
    for (client, upstream) in directions() {
        let (_, replies) = translated(&asking(client, json!({})), client, upstream);
        for body in [&b"<html>"[..], b"{}", b"[]", b"\xff"] {
            assert!(matches!(replies.whole(body), Err(Error::BadReply(_))));
        }
        let failed = replies.whole(br#"{"error": {"message": "Out of memory"}}"#).unwrap_err();
        assert_eq!(failed, Error::Failed("Out of memory".into()));
    }
}
