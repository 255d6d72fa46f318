//! Reads an upstream's response, whole or as a stream, in the client's API.

use std::error::Error as _;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use germane_wire::sse::{Frame, Splitter};
use germane_wire::translate::{self, Replies};

use super::headers;
use crate::error::Error;

const LARGEST_REPLY: usize = 256 << 20;

/// An upstream's response, of which only the head has been read.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    response: reqwest::Response,
    replies: Option<Replies>,
    patience: Option<Duration>,
}

impl Answer {
    /// Waits for the head of a response. `patience` is how long the upstream may ever be silent.
    pub async fn of(
        sending: impl Future<Output = reqwest::Result<reqwest::Response>>,
        patience: Option<Duration>,
    ) -> Result<Self, Error> {
        let response = within(patience, sending).await?;
        let (status, headers) = (response.status(), headers::for_client(response.headers()));
        Ok(Self { status, headers, response, replies: None, patience })
    }

    pub fn translated(self, replies: Replies) -> Self {
        Self { replies: Some(replies), ..self }
    }

    pub fn is_stream(&self) -> bool {
        let kind = self.headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        self.status.is_success() && kind.starts_with(b"text/event-stream")
    }

    /// Reads the body, a reply or an error, in the client's API.
    pub async fn whole(mut self) -> Result<(StatusCode, HeaderMap, Bytes), Error> {
        let (mut chunks, mut length) = (Vec::new(), 0);
        while let Some(chunk) = within(self.patience, self.response.chunk()).await? {
            length += chunk.len();
            if length > LARGEST_REPLY {
                return Err(Error::BadReply(format!(
                    "it is larger than {} MiB",
                    LARGEST_REPLY >> 20
                )));
            }
            chunks.push(chunk);
        }
        let mut body = if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() };
        if let Some(replies) = &self.replies {
            self.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            body = match self.status.is_success() {
                true => replies.whole(&body)?.into(),
                false => replies.error(self.status.as_u16(), &body).into(),
            };
        }
        Ok((self.status, self.headers, body))
    }

    /// The response as it is and as it arrives. Only for an upstream of the client's own API.
    pub fn streamed(self) -> Response {
        (self.status, self.headers, Body::from_stream(self.response.bytes_stream())).into_response()
    }

    pub fn frames(self) -> Frames {
        let Self { response, patience, .. } = self;
        let translation = self.replies.map(|replies| Box::new(replies.stream()));
        Frames { response, patience, splitter: Splitter::new(), translation }
    }
}

/// A streamed reply in the client's API.
pub struct Frames {
    response: reqwest::Response,
    patience: Option<Duration>,
    splitter: Splitter,
    translation: Option<Box<translate::Stream>>,
}

impl Frames {
    /// Waits for more of the stream and hands over its frames. Returns whether more may come.
    pub async fn read(&mut self, mut take: impl FnMut(&Frame)) -> Result<bool, Error> {
        let chunk = within(self.patience, self.response.chunk()).await?;
        if let Some(chunk) = &chunk {
            self.splitter.push(chunk).map_err(|error| Error::BadReply(error.to_string()))?;
        }
        let mut frames: Vec<_> = std::iter::from_fn(|| self.splitter.next_frame()).collect();
        // A last frame may lack its blank line, but half of one must not reach the client.
        let last = if chunk.is_none() { self.splitter.finish() } else { None };
        let is_whole = |data: &str| data == "[DONE]" || germane_wire::json::parse(data).is_ok();
        frames.extend(
            last.filter(|last| is_whole(&last.data())).map(|it| Frame::new(it.event(), &it.data())),
        );
        if let Some(translation) = &mut self.translation {
            frames = frames.iter().flat_map(|frame| translation.push(frame)).collect();
            frames.extend(if chunk.is_none() { translation.finish() } else { Vec::new() });
        }
        frames.iter().for_each(&mut take);
        Ok(chunk.is_some())
    }
}

async fn within<T>(
    patience: Option<Duration>,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Error> {
    let result = match patience {
        Some(patience) => tokio::time::timeout(patience, step)
            .await
            .map_err(|_| Error::UpstreamTimeout(patience))?,
        None => step.await,
    };
    result.map_err(|error| {
        let failure = if error.is_connect() { Error::Unreachable } else { Error::Disconnected };
        tracing::warn!(cause = cause(error), "{failure}");
        failure
    })
}

/// What lies behind a failed call, without its address, which may hold a key.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
