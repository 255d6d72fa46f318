//! Talks to a deployment. Whatever API it speaks, callers see the client's.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use germane_wire::Surface;
use germane_wire::sse::{Frame, Splitter};
use germane_wire::translate::{self, Replies};
use url::Url;

use super::route::{Choice, Route};
use super::{headers, sized};
use crate::app::App;
use crate::caller::Caller;
use crate::config::{Price, Provider};
use crate::error::Error;

const LARGEST_REPLY: usize = 256 << 20;

/// A deployment, as one client's request reaches it.
pub struct Upstream {
    client: reqwest::Client,
    pub route: Arc<Route>,
    pub model: String,
    /// The client's API.
    surface: Surface,
    headers: HeaderMap,
    query: Option<String>,
}

/// An upstream's response, of which only the head has been read.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    response: reqwest::Response,
    replies: Option<Replies>,
    patience: Option<Duration>,
}

impl Upstream {
    pub async fn new(
        app: &App,
        Choice { route, model }: Choice,
        surface: Surface,
        caller: &Caller,
        head: &Parts,
    ) -> Result<Self, Error> {
        let translated =
            (route.deployment.provider == Provider::Anthropic) != (surface == Surface::Messages);
        Ok(Self {
            headers: headers::for_upstream(&head.headers, caller, &route, translated)?,
            query: head.uri.query().filter(|_| !translated).map(str::to_owned),
            client: app.gateway.client().await?.clone(),
            route,
            model,
            surface,
        })
    }

    /// The API in which the deployment is asked.
    pub fn speaks(&self) -> Surface {
        match self.route.deployment.provider {
            Provider::Anthropic => Surface::Messages,
            Provider::Compatible => Surface::Chat,
            _ if self.surface == Surface::Chat || self.route.only_chat.load(Ordering::Relaxed) => {
                Surface::Chat
            }
            Provider::OpenAi => Surface::Responses,
        }
    }

    pub fn price(&self) -> Option<Price> {
        self.route.deployment.price.or_else(|| Price::listed(&self.model))
    }

    /// Asks the model.
    pub async fn generate(&self, body: &Bytes) -> Result<Answer, Error> {
        let speaks = self.speaks();
        let answer = self.generate_in(speaks, body).await?;
        // `openai/` with an address of its own may be a server that has only Chat.
        let may_lack_route = speaks == Surface::Responses
            && self.route.deployment.api_base.is_some()
            && !self.route.passes_through
            && matches!(answer.status.as_u16(), 404 | 405 | 501);
        if may_lack_route
            && let Ok(chat) = self.generate_in(Surface::Chat, body).await
            && chat.status != StatusCode::NOT_FOUND
        {
            self.route.only_chat.store(chat.status.is_success(), Ordering::Relaxed);
            return Ok(chat);
        }
        Ok(answer)
    }

    async fn generate_in(&self, api: Surface, body: &Bytes) -> Result<Answer, Error> {
        let path = match api {
            Surface::Chat => "/chat/completions",
            Surface::Responses => "/responses",
            Surface::Messages => "/v1/messages",
        };
        if api == self.surface {
            return self.post(path, body.clone()).await;
        }
        let (body, replies) =
            sized(body.len(), || translate::request(body, self.surface, api, &self.target()))?;
        let mut answer = self.post(path, body.into()).await?;
        let dropped = replies.dropped().join(",");
        if let Some(dropped) =
            HeaderValue::try_from(dropped).ok().filter(|it| (1..4096).contains(&it.len()))
        {
            answer.headers.insert("x-germane-dropped-params", dropped);
        }
        Ok(Answer { replies: Some(replies), ..answer })
    }

    /// Has the upstream count a request's tokens. `None` if it cannot.
    pub async fn count(&self, body: &Bytes) -> Result<Option<Response>, Error> {
        let api = self.speaks();
        let path = if api == Surface::Messages {
            "/v1/messages/count_tokens"
        } else {
            "/responses/input_tokens"
        };
        if api == self.surface {
            return Ok(Some(self.post(path, body.clone()).await?.relayed().await?));
        }
        let Some(body) = translate::count_request(body, self.surface, api, &self.target())? else {
            return Ok(None);
        };
        let (status, headers, reply) = self.post(path, body.into()).await?.whole().await?;
        let reply = match status {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED if api == Surface::Responses => {
                return Ok(None);
            }
            _ if status.is_success() => translate::count_reply(&reply, self.surface)?,
            _ => translate::error(status.as_u16(), &reply, self.surface),
        };
        Ok(Some((status, headers, Body::from(reply)).into_response()))
    }

    fn target(&self) -> translate::Target<'_> {
        translate::Target {
            model: &self.model,
            max_output_tokens: self.route.deployment.max_output_tokens,
            drop_params: self.route.deployment.drop_params,
            received_at: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        }
    }

    /// Posts JSON, whatever the client called it.
    pub async fn post(&self, path: &str, body: Bytes) -> Result<Answer, Error> {
        let mut headers = self.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.send_with(Method::POST, path, headers, body).await
    }

    pub async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Answer, Error> {
        self.send_with(method, path, self.headers.clone(), body).await
    }

    async fn send_with(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Answer, Error> {
        let mut request = reqwest::Request::new(method, self.url(path)?);
        *request.headers_mut() = headers;
        *request.body_mut() = (!body.is_empty()).then(|| body.into());
        let patience = self.route.deployment.timeout;
        let response = within(patience, self.client.execute(request)).await?;
        let (status, headers) = (response.status(), headers::for_client(response.headers()));
        Ok(Answer { status, headers, response, replies: None, patience })
    }

    fn url(&self, path: &str) -> Result<Url, Error> {
        let mut url = Url::parse(self.route.base()).map_err(|_| Error::Internal)?;
        // Anthropic's paths bring their own `/v1`, which people often write into the base too.
        let base = url.path().trim_end_matches('/');
        let base = base.strip_suffix("/v1").filter(|_| path.starts_with("/v1/")).unwrap_or(base);
        let path = format!("{base}{path}");
        url.set_path(&path);
        // Parsing resolves `..`, with which a caller could use our key on any route.
        if !url
            .path()
            .starts_with(&path[..path.find(|c: char| !c.is_ascii()).unwrap_or(path.len())])
        {
            return Err(Error::NoRoute);
        }
        let query =
            url.query().into_iter().chain(self.query.as_deref()).collect::<Vec<_>>().join("&");
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
        Ok(url)
    }
}

impl Answer {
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

    /// The response as it is.
    pub async fn relayed(self) -> Result<Response, Error> {
        let (status, headers, body) = self.whole().await?;
        Ok((status, headers, Body::from(body)).into_response())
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
