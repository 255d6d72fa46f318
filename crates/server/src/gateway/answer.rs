//! Reads an upstream's response, whole or as a stream, in the client's API.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use germane_wire::sse::{Frame, FrameTooLarge, Splitter};
use germane_wire::translate::{self, Replies};

use super::route::Route;
use super::secrets::{self, Secrets};
use super::{headers, sized};
use crate::error::Error;

const LARGEST_REPLY: usize = 256 << 20;

/// An upstream's response, of which only the head has been read.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    response: reqwest::Response,
    replies: Option<Replies>,
    patience: Option<Duration>,
    secrets: Arc<Secrets>,
}

impl Answer {
    /// Waits for the head of a response.
    pub async fn of(
        sending: impl Future<Output = reqwest::Result<reqwest::Response>>,
        route: &Route,
    ) -> Result<Self, Error> {
        let (patience, secrets) = (route.deployment.timeout, route.secrets.clone());
        let response = within(patience, sending).await?;
        let (status, mut headers) = (response.status(), headers::for_client(response.headers()));
        secrets.hide_in_headers(&mut headers);
        // A client would follow it, and take its whole prompt and its key there.
        if status.is_redirection() && status != StatusCode::NOT_MODIFIED {
            let failure = Error::Redirected(status.as_u16());
            let to =
                headers.get(LOCATION).and_then(|to| response.url().join(to.to_str().ok()?).ok());
            tracing::warn!(to = to.map(|url| url.origin().ascii_serialization()), "{failure}");
            return Err(failure);
        }
        Ok(Self { status, headers, response, replies: None, patience, secrets })
    }

    pub fn translated(self, replies: Replies) -> Self {
        Self { replies: Some(replies), ..self }
    }

    pub fn is_stream(&self) -> bool {
        self.status.is_success() && self.is_of_type("text/event-stream")
    }

    fn is_of_type(&self, kind: &str) -> bool {
        self.headers.get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(kind.as_bytes()))
    }

    /// Reads the body, a reply or an error, in the client's API.
    pub async fn whole(mut self) -> Result<(StatusCode, HeaderMap, Bytes), Error> {
        let mut body = Vec::new();
        while let Some(chunk) = within(self.patience, self.response.chunk()).await? {
            if body.len() + chunk.len() > LARGEST_REPLY {
                return Err(Error::BadReply(format!(
                    "it is larger than {} MiB",
                    LARGEST_REPLY >> 20
                )));
            }
            body.extend_from_slice(&chunk);
        }
        let failed =
            || !self.status.is_success() || secrets::is_failure(&String::from_utf8_lossy(&body));
        let hidden = sized(body.len(), || self.secrets.hide(&body).filter(|_| failed()));
        let mut body = Bytes::from(hidden.unwrap_or(body));
        if let Some(replies) = &self.replies {
            self.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            body = match self.status.is_success() {
                true => replies.whole(&body)?.into(),
                false => replies.error(self.status.as_u16(), &body).into(),
            };
        }
        Ok((self.status, self.headers, body))
    }

    /// The response as it is, but for our secrets. Only for an upstream of the client's own API.
    pub async fn passed_on(self) -> Result<Response, Error> {
        let (status, headers) = (self.status, self.headers.clone());
        let is_file =
            status.is_success() && !self.is_stream() && !self.is_of_type("application/json");
        let body = if self.secrets.is_empty() || is_file {
            Body::from_stream(self.response.bytes_stream())
        } else if self.is_stream() {
            self.frames().into_body(|_| {})
        } else {
            self.whole().await?.2.into()
        };
        Ok((status, headers, body).into_response())
    }

    pub fn frames(self) -> Frames {
        let Self { response, patience, secrets, .. } = self;
        let translation = self.replies.map(|replies| Box::new(replies.stream()));
        Frames { response, patience, secrets, splitter: Splitter::new(), translation }
    }
}

/// A streamed reply in the client's API.
pub struct Frames {
    response: reqwest::Response,
    patience: Option<Duration>,
    secrets: Arc<Secrets>,
    splitter: Splitter,
    translation: Option<Box<translate::Stream>>,
}

impl Frames {
    /// Waits for more of the stream and hands over its frames. Returns whether more may come.
    pub async fn read(&mut self, mut take: impl FnMut(&Frame)) -> Result<bool, Error> {
        let too_large = |error: FrameTooLarge| Error::BadReply(error.to_string());
        let chunk = within(self.patience, self.response.chunk()).await?;
        if let Some(chunk) = &chunk {
            self.splitter.push(chunk).map_err(too_large)?;
        }
        let mut frames: Vec<_> = std::iter::from_fn(|| self.splitter.next_frame()).collect();
        // A last frame may lack its blank line, but half of one must not reach the client.
        let last = if chunk.is_none() { self.splitter.finish() } else { None };
        let is_whole = |data: &str| data == "[DONE]" || germane_wire::json::parse(data).is_ok();
        frames.extend(
            last.filter(|last| is_whole(&last.data())).map(|it| Frame::new(it.event(), &it.data())),
        );
        for frame in &mut frames {
            if let Some(hidden) = self.secrets.hide(frame.raw())
                && (frame.event() == Some("error") || secrets::is_failure(&frame.data()))
            {
                *frame = Frame::from_raw(hidden);
            }
        }
        if let Some(translation) = &mut self.translation {
            frames = frames.iter().flat_map(|frame| translation.push(frame)).collect();
            frames.extend(if chunk.is_none() { translation.finish() } else { Vec::new() });
        }
        frames.iter().for_each(&mut take);
        self.splitter.check().map_err(too_large)?;
        Ok(chunk.is_some())
    }

    /// The frames as a body, each shown to `watch` on its way.
    pub fn into_body(self, watch: impl FnMut(&Frame) + Send + 'static) -> Body {
        Body::from_stream(futures_util::stream::try_unfold(Some((self, watch)), |state| async {
            let Some((mut frames, mut watch)) = state else { return Ok::<_, Error>(None) };
            let mut bytes = Vec::new();
            let more = frames.read(|frame| {
                watch(frame);
                bytes.extend_from_slice(frame.raw());
            });
            let more = more.await?;
            Ok(Some((bytes, more.then_some((frames, watch)))))
        }))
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
