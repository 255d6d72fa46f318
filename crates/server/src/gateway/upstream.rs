//! Talks to a deployment. Whatever API it speaks, callers see the client's.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use germane_wire::Surface;
use germane_wire::translate;
use url::{Url, form_urlencoded};

use super::answer::Answer;
use super::route::{Choice, Route};
use super::{headers, sized};
use crate::app::App;
use crate::caller::Caller;
use crate::config::{Price, Provider};
use crate::error::Error;

/// A deployment, as one client's request reaches it.
#[derive(Clone)]
pub struct Upstream {
    client: reqwest::Client,
    pub route: Arc<Route>,
    pub model: String,
    /// The client's API.
    surface: Surface,
    headers: HeaderMap,
    query: Option<String>,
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

    /// Whether the client's own body may reach it, and not only a translation.
    pub fn may_speak_clients_api(&self) -> bool {
        match self.route.deployment.provider {
            Provider::OpenAi => self.surface != Surface::Messages,
            _ => self.speaks() == self.surface,
        }
    }

    /// Whether the call is made under the client's own account at the provider, and not under ours.
    pub fn has_clients_account(&self) -> bool {
        self.route.passes_through && headers::has_credentials(&self.headers)
    }

    /// The model's name upstream, and that upstream's address.
    pub fn destination(&self) -> (String, String) {
        (self.model.clone(), self.route.base().to_owned())
    }

    pub fn price(&self) -> Option<Price> {
        self.route.deployment.price.or_else(|| Price::listed(&self.model))
    }

    /// Whether the client's query string has this parameter.
    pub fn has_parameter(&self, name: &str, value: &str) -> bool {
        self.parameters().any(|it| it.0 == name && it.1 == value)
    }

    /// Replaces a parameter of the client's query string, or removes it.
    pub fn set_parameter(&mut self, name: &str, value: Option<&str>) {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.parameters().filter(|(other, _)| other != name));
        query.extend_pairs(value.map(|value| (name, value)));
        self.query = Some(query.finish()).filter(|query| !query.is_empty());
    }

    fn parameters(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.query.as_deref().unwrap_or_default().as_bytes())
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
        Ok(answer.translated(replies))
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
            let (status, headers, reply) = self.post(path, body.clone()).await?.whole().await?;
            return Ok(Some((status, headers, Body::from(reply)).into_response()));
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
        Answer::of(self.client.execute(request), &self.route).await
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
