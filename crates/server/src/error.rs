//! Every way a request can fail, and the one place that turns a failure into a response.

use std::time::Duration;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use germane_wire::{Surface, excerpt, request, translate};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::body::MAX_NESTING;
use crate::compress::MODEL_NAMES;
use crate::team::Refusal;
use crate::tuning::InvalidOption;

const RETRY_AFTER_SECONDS: u32 = 1;

/// Why a request failed. A message may quote the request, so only the code is logged.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the body is not valid JSON: {0}")]
    MalformedJson(String),
    #[error("the body could not be read: {0}")]
    UnreadableBody(String),
    #[error("the body is nested more than {MAX_NESTING} levels deep")]
    TooDeep,
    #[error(
        "the body is larger than the limit of {limit} bytes, as sent or decoded: split it, or \
         raise general_settings.max_request_size_mb"
    )]
    TooLarge { limit: usize },
    #[error("the Content-Encoding is not supported: expected gzip, zstd or none")]
    UnsupportedEncoding,
    #[error("the body stopped arriving")]
    BodyStalled,
    #[error("{field}: {reason}")]
    Invalid { field: String, reason: String },
    #[error("unknown compression model {0:?}: expected one of {names}", names = MODEL_NAMES.join(", "))]
    UnknownModel(String),
    #[error("no API key was sent: pass it as X-API-Key or as Authorization: Bearer")]
    MissingKey,
    #[error("the API key is not valid")]
    WrongKey,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(
        "the {0} header is not this machine's: without a master key, only programs that use a \
         loopback address are served"
    )]
    Foreign(&'static str),
    #[error("there is no such route: /openapi.json lists those of the compression service")]
    NoRoute,
    #[error("this route does not take that method")]
    WrongMethod,
    #[error(
        "this key has no original with that hash, or it has expired; asking again will not help"
    )]
    NoOriginal,
    #[error("the server is at capacity: try again shortly")]
    Busy,
    #[error(
        "compression did not finish within {0:?}: send less at once, or raise \
         germane_settings.compression_timeout"
    )]
    Deadline(Duration),
    #[error("{message}")]
    BadRequest { message: String, field: Option<String> },
    #[error("no model is named {0:?}: /v1/models lists the names")]
    UnknownAlias(String),
    #[error("no guardrail is named {0:?}")]
    UnknownGuardrail(String),
    #[error("this key has no response with that id")]
    NoResponse,
    #[error(
        "{0} names something that the provider did not give to this key: an admin can share it \
         with germane_settings.shared_provider_ids"
    )]
    NotIssued(String),
    #[error("there is no key for the provider: send your own, or list the model in model_list")]
    NoProviderKey,
    #[error("the upstream cannot be reached")]
    Unreachable,
    #[error("the upstream closed the connection before its reply was complete")]
    Disconnected,
    #[error("the upstream was silent for {0:?}")]
    UpstreamTimeout(Duration),
    #[error(
        "the upstream answered with a redirect ({0}), which is not followed: configure its final \
         address"
    )]
    Redirected(u16),
    #[error("the upstream's reply cannot be used: {0}")]
    BadReply(String),
    /// Holds the guardrail's name. The details are in the log alone.
    #[error("the compression service failed")]
    ServiceFailed(String),
    /// The details are in the log alone.
    #[error("the embedding model failed: try again")]
    EmbeddingFailed,
    #[error("the model only asked for compressed text that does not exist: try again")]
    NoAnswer,
    #[error("the caller left")]
    Abandoned,
    #[error("the server failed on this request")]
    Internal,
}

/// The error body that the Compresr SDK turns into its exceptions.
#[derive(Serialize, ToSchema)]
pub struct Failure<'a> {
    /// Always false.
    success: bool,
    /// What went wrong.
    error: String,
    /// A stable name for the kind of failure.
    code: &'a str,
    /// The request field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
    /// Seconds to wait before trying again.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    available_models: Option<&'a [&'a str]>,
}

impl Error {
    /// A request field with a value that it cannot have.
    pub fn invalid(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), reason: reason.into() }
    }

    /// The HTTP status, and a stable name that is safe to log.
    pub fn class(&self) -> (StatusCode, &'static str) {
        match self {
            Self::MalformedJson(_) | Self::UnreadableBody(_) | Self::TooDeep => {
                (StatusCode::BAD_REQUEST, "bad_request")
            }
            Self::TooLarge { .. } => (StatusCode::PAYLOAD_TOO_LARGE, "request_too_large"),
            Self::UnsupportedEncoding => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "bad_encoding"),
            Self::BodyStalled | Self::Abandoned => (StatusCode::REQUEST_TIMEOUT, "request_timeout"),
            Self::Invalid { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "validation_error"),
            Self::UnknownModel(_) => (StatusCode::UNPROCESSABLE_ENTITY, "model_not_found"),
            Self::MissingKey | Self::WrongKey => (StatusCode::UNAUTHORIZED, "authentication_error"),
            Self::Refused(refusal) => refusal.class(),
            Self::Foreign(_) => (StatusCode::FORBIDDEN, "scope_error"),
            Self::NoRoute | Self::NoOriginal => (StatusCode::NOT_FOUND, "not_found"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "service_unavailable"),
            Self::Deadline(_) => (StatusCode::GATEWAY_TIMEOUT, "deadline_exceeded"),
            Self::BadRequest { .. } => (StatusCode::BAD_REQUEST, "bad_request"),
            Self::UnknownAlias(_) => (StatusCode::BAD_REQUEST, "model_not_found"),
            Self::UnknownGuardrail(_) => (StatusCode::BAD_REQUEST, "guardrail_not_found"),
            Self::NoResponse | Self::NotIssued(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::NoProviderKey => (StatusCode::UNAUTHORIZED, "no_provider_key"),
            Self::Unreachable => (StatusCode::BAD_GATEWAY, "upstream_unreachable"),
            Self::Disconnected => (StatusCode::BAD_GATEWAY, "upstream_disconnected"),
            Self::UpstreamTimeout(_) => (StatusCode::GATEWAY_TIMEOUT, "upstream_timeout"),
            Self::Redirected(_) => (StatusCode::BAD_GATEWAY, "upstream_redirected"),
            Self::BadReply(_) => (StatusCode::BAD_GATEWAY, "bad_upstream_reply"),
            Self::ServiceFailed(_) => (StatusCode::BAD_GATEWAY, "compression_service_failed"),
            Self::EmbeddingFailed => (StatusCode::BAD_GATEWAY, "embedding_failed"),
            Self::NoAnswer => (StatusCode::BAD_GATEWAY, "no_answer"),
            Self::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "server_error"),
        }
    }

    /// A request to the gateway that cannot be served as it is.
    pub fn bad_request(message: impl ToString) -> Self {
        Self::BadRequest { message: message.to_string(), field: None }
    }

    /// The body that a provider's SDK expects, with LiteLLM's additions.
    pub fn envelope(&self, surface: Surface) -> Value {
        let (status, message) = (self.class().0.as_u16(), self.to_string());
        let litellm_kind = match self {
            Self::WrongKey => Some("token_not_found_in_db"),
            Self::Refused(refusal) => Some(refusal.class().1),
            _ => None,
        };
        let kind = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            ..500 => "invalid_request_error",
            _ if surface == Surface::Messages => "api_error",
            _ => "internal_server_error",
        };
        let field = if let Self::BadRequest { field, .. } = self { field.as_deref() } else { None };
        let mut body = match surface {
            Surface::Messages => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            _ => {
                let kind = litellm_kind.unwrap_or(kind);
                json!({"error": {"message": message, "type": kind, "param": field, "code": status.to_string()}})
            }
        };
        if let Self::ServiceFailed(name) = self {
            body["error"]["provider_specific_fields"] =
                json!({"error": message, "guardrail_name": name, "guardrail_mode": "pre_call"});
        }
        body
    }

    /// The response that the caller sees: in a surface's envelope, or else the compression API's.
    pub fn render(&self, surface: Option<Surface>) -> Response {
        let (status, code) = self.class();
        let model_name = if let Self::UnknownModel(name) = self { Some(&**name) } else { None };
        let failure = Failure {
            success: false,
            error: self.to_string(),
            code,
            field: if let Self::Invalid { field, .. } = self { Some(field) } else { None },
            retry_after: match self {
                Self::Refused(refusal) => refusal.retry_after(),
                _ => matches!(self, Self::Busy).then_some(RETRY_AFTER_SECONDS),
            },
            model_name,
            available_models: model_name.map(|_| MODEL_NAMES),
        };
        let mut response = match surface {
            Some(surface) => (status, Json(self.envelope(surface))).into_response(),
            None => (status, Json(&failure)).into_response(),
        };
        if *self == Self::NoAnswer {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("true"));
        }
        if let Some(seconds) = failure.retry_after {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl IntoResponse for Error {
    /// Only carries the error out to [`crate::front`], which knows the route and renders it.
    fn into_response(self) -> Response {
        (self.class().0, axum::Extension(self)).into_response()
    }
}

impl From<InvalidOption> for Error {
    fn from(InvalidOption { key, reason }: InvalidOption) -> Self {
        Self::invalid(key, reason)
    }
}

impl From<excerpt::Error> for Error {
    fn from(error: excerpt::Error) -> Self {
        match error {
            excerpt::Error::MalformedHash => Self::NoOriginal,
            excerpt::Error::EmptyRange { .. } | excerpt::Error::PastTheEnd { .. } => {
                Self::invalid("start_line", error.to_string())
            }
            _ => Self::invalid("query", error.to_string()),
        }
    }
}

impl From<request::Error> for Error {
    fn from(error: request::Error) -> Self {
        Self::bad_request(error)
    }
}

impl From<translate::Error> for Error {
    fn from(error: translate::Error) -> Self {
        match error {
            translate::Error::BadReply(why) | translate::Error::Failed(why) => Self::BadReply(why),
            _ => Self::BadRequest {
                message: error.to_string(),
                field: error.field().map(Into::into),
            },
        }
    }
}
