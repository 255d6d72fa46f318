//! The intermediate form of an upstream's error.

use crate::json::Node;

/// How much of a body that is not JSON, such as a proxy's error page, is passed on.
const MAX_QUOTED_CHARS: usize = 500;

/// Anthropic's error types, with the status that each stands for.
const TYPES: [(u16, &str); 11] = [
    (400, "invalid_request_error"),
    (401, "authentication_error"),
    (402, "billing_error"),
    (403, "permission_error"),
    (404, "not_found_error"),
    (409, "conflict_error"),
    (413, "request_too_large"),
    (429, "rate_limit_error"),
    (500, "api_error"),
    (504, "timeout_error"),
    (529, "overloaded_error"),
];

/// OpenAI's error codes that clients act on, likewise.
const CODES: [(u16, &str); 4] = [
    (401, "invalid_api_key"),
    (402, "insufficient_quota"),
    (429, "rate_limit_exceeded"),
    (529, "server_is_overloaded"),
];

/// Clients shorten their history when they see their own provider's sign of an overflow.
const OVERFLOW_CODE: &str = "context_length_exceeded";
const OVERFLOW_WORDING: &str = "prompt is too long";
const OTHER_OVERFLOW_WORDINGS: [&str; 3] =
    ["maximum context length", "exceeds the context window", "exceeds the available context size"];

#[derive(Debug, Clone)]
pub struct Failure {
    /// The HTTP status, or the one that an error within a stream stands for.
    pub status: u16,
    pub message: String,
    code: Option<String>,
}

impl Failure {
    /// The upstream broke its protocol.
    pub fn bad_gateway(message: impl Into<String>) -> Self {
        Self { status: 502, message: message.into(), code: None }
    }

    pub fn from_http(status: u16, body: &[u8]) -> Self {
        let failure = match super::parse(body) {
            Ok(root) => Self::read(root.get("error").unwrap_or(&root)),
            Err(_) => Self::bad_gateway(quoted(&String::from_utf8_lossy(body))),
        };
        if failure.message.is_empty() {
            let message = format!("the upstream answered with status {status}");
            return Self { status, message, ..failure };
        }
        Self { status, ..failure }
    }

    /// The error that a reply or an event holds, in any of the three APIs' shapes.
    pub fn reported_in(body: &Node) -> Option<Self> {
        let nested = body.get("response").unwrap_or(body).get("error");
        nested.or((body.string("type") == "error").then_some(body)).map(Self::read)
    }

    fn read(error: &Node) -> Self {
        let words = error.get("message").or(error.get("detail")).unwrap_or(error);
        let code = error.get("code").and_then(Node::text);
        let by_code = CODES.iter().find(|(_, name)| Some(*name) == code.as_deref());
        let known = by_code.or(TYPES.iter().find(|(_, name)| *name == error.string("type")));
        let numeric = error.number("code").and_then(|code| u16::try_from(code).ok());
        let mut failure = Self {
            status: known.map(|(status, _)| *status).or(numeric).unwrap_or(500),
            message: words.text().map_or_else(|| quoted(words.raw()), Into::into),
            code: code.map(Into::into),
        };
        if failure.is_overflow() {
            failure.status = 400;
        }
        failure
    }

    pub fn anthropic_type(&self) -> &'static str {
        let status = if self.status == 503 { 529 } else { self.status };
        let other = if status < 500 { "invalid_request_error" } else { "api_error" };
        TYPES.iter().find(|(known, _)| *known == status).map_or(other, |(_, name)| name)
    }

    pub fn anthropic_message(&self) -> String {
        if self.is_overflow() && !self.message.starts_with(OVERFLOW_WORDING) {
            return format!("{OVERFLOW_WORDING}: {}", self.message);
        }
        self.message.clone()
    }

    pub fn openai_type(&self) -> &'static str {
        if self.status < 500 { self.anthropic_type() } else { "server_error" }
    }

    pub fn openai_code(&self) -> Option<&str> {
        let by_status =
            CODES.iter().find(|(status, _)| *status == self.status).map(|(_, code)| *code);
        self.is_overflow().then_some(OVERFLOW_CODE).or(self.code.as_deref()).or(by_status)
    }

    fn is_overflow(&self) -> bool {
        let says = |wording: &&str| self.message.contains(wording);
        self.code.as_deref() == Some(OVERFLOW_CODE)
            || says(&OVERFLOW_WORDING)
            || OTHER_OVERFLOW_WORDINGS.iter().any(says)
    }
}

fn quoted(text: &str) -> String {
    text.trim().chars().take(MAX_QUOTED_CHARS).collect()
}
