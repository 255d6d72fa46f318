//! The path of a request to a model, on any surface.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use bytestring::ByteString;
use germane_wire::Surface;
use germane_wire::json::Node;
use germane_wire::request::Request;
use serde_json::json;

use super::billing::SideCall;
use super::chain::Chain;
use super::guard::{Guard, Reader};
use super::outgoing::Draft;
use super::record::Record;
use super::route::{self, Choice};
use super::router::Hops;
use super::upstream::Upstream;
use super::{exchange, report, size, sized};
use crate::app::App;
use crate::body::Payload;
use crate::caller::Caller;
use crate::error::Error;
use crate::team::Access;

/// What a route does with a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Generate,
    Count,
    /// Responses' own compaction, whose model cannot retrieve.
    Compact,
}

/// What every stage knows of a request.
#[derive(Clone)]
pub struct Context {
    pub app: Arc<App>,
    pub caller: Caller,
    pub surface: Surface,
    /// The client's body.
    pub body: ByteString,
    pub chain: Arc<Chain>,
}

pub async fn handle(
    surface: Surface,
    purpose: Purpose,
    State(app): State<Arc<App>>,
    caller: Caller,
    head: Parts,
    payload: Payload,
) -> Result<Response, Error> {
    let body = sized(payload.0.len(), || payload.text())?;
    let request = sized(body.len(), || Request::parse(surface, &body))?;
    let chain = Chain::of(&app, &caller, &request).await;
    let context = Context { app, caller, surface, body: body.clone(), chain };
    let mut record = Record::new(context.clone(), &request, purpose);
    let (draft, upstream) = match prepare(&context, purpose, &head, &request, &mut record).await {
        Ok(prepared) => prepared,
        Err(error) => return Err(record.failed(error)),
    };
    let applied =
        record.guardrails.iter().filter(|report| !report.failed).map(|report| &*report.name);
    let ours = [
        ("x-litellm-applied-guardrails", applied.collect::<Vec<_>>().join(",")),
        ("x-litellm-call-id", record.id.clone()),
        ("x-germane-texts", report::outcomes(&record.guardrails)),
        (
            "x-germane-routed-to",
            record.routing.as_ref().map(|it| it.alias.clone()).unwrap_or_default(),
        ),
    ];
    let mut response = match purpose {
        Purpose::Generate => exchange::run(&request, draft, upstream, record).await?,
        Purpose::Count => {
            let body = draft.for_upstream(&context, &request, &upstream, false).await?;
            count(&context, &body, &upstream).await?
        }
        Purpose::Compact => {
            let body = draft.for_upstream(&context, &request, &upstream, false).await?;
            compact(&context, body.into_bytes(), &record.alias, &upstream).await?
        }
    };
    for (name, value) in ours.into_iter().filter(|(_, value)| !value.is_empty()) {
        let value = HeaderValue::try_from(value);
        response.headers_mut().extend(value.map(|value| (HeaderName::from_static(name), value)));
    }
    Ok(response)
}

/// Routes and compresses.
async fn prepare(
    context: &Context,
    purpose: Purpose,
    head: &Parts,
    request: &Request<'_>,
    record: &mut Record,
) -> Result<(Draft, Upstream), Error> {
    let Context { app, caller, surface, .. } = context;
    let access = Access::of(app, caller);
    access.permit(&record.alias)?;
    if purpose != Purpose::Count {
        access.afford(app)?;
    }
    // Its usage comes long after its reply.
    if request.root.get("background").is_some_and(Node::is_true) {
        access.permit_uncounted()?;
    }
    let router = app.config.routers.iter().find(|router| router.alias == record.alias);
    let find = |alias: &str| route::candidates(&app.gateway.routes, alias, *surface);
    let mut candidates = match router {
        Some(router) => router.targets().map(find).collect::<Result<Vec<_>, _>>()?.concat(),
        None => find(&record.alias)?,
    };
    let attached = attached(app, &access, request)?;
    let mut hops = Hops::new(app, router, attached);
    record.guarded = !hops.model.is_empty();
    let bypass = head.headers.get("x-compresr-bypass");
    if bypass.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"true")) {
        hops.retain(|guard| !guard.settings.allow_bypass_header);
    }

    let tools =
        usize::from(!hops.model.is_empty()) + usize::from(app.config.interception.is_some());
    let takes_tools = |Choice { route, model }: &Choice| {
        route.deployment.takes_tools && request.can_take_tools(tools, model)
    };
    let reader =
        if candidates.iter().all(takes_tools) { Reader::Model } else { Reader::ModelWithoutTool };
    record.shadows =
        hops.model.extract_if(.., |guard| guard.settings.shadow).map(|it| (it, reader)).collect();
    let mut draft = Draft::untouched(context);
    if purpose != Purpose::Compact {
        draft.guard(context, request, &hops.model, reader).await?;
    }
    record.guardrails = std::mem::take(&mut draft.reports);

    if let Some(router) = router {
        let decision =
            super::router::decide(context, router, &hops, head, request, &draft, purpose).await?;
        let pinned = |choice: &Choice| Some(choice.route.id) == context.chain.route;
        if !candidates.iter().any(pinned) || !request.is_in_tool_loop() {
            candidates = find(&decision.alias)?;
        }
        record.routing = Some(decision);
    }
    if reader == Reader::Model && purpose != Purpose::Compact {
        draft.intercept(context, request).await?;
    }
    let choice = route::pick(candidates, context.chain.route, || request.opening());
    let upstream = Upstream::new(app, choice, *surface, caller, head).await?;
    record.routed(&upstream, &draft);
    if purpose != Purpose::Count {
        access.require_price(&upstream.model, record.price)?;
    }
    Ok((draft, upstream))
}

/// The guardrails that are on by default or that the key, its team or the request names.
fn attached(app: &App, access: &Access, request: &Request) -> Result<Vec<Arc<Guard>>, Error> {
    let (guards, names) = (Guard::in_force(app), request.guardrails()?);
    if let Some(unknown) =
        names.iter().find(|name| !guards.iter().any(|it| it.settings.name == **name))
    {
        return Err(Error::UnknownGuardrail(unknown.clone()));
    }
    let runs = |guard: &Arc<Guard>| {
        let (name, default_on) = (&guard.settings.name, guard.settings.default_on);
        default_on && !access.disables_global_guardrails()
            || names.contains(name)
            || access.attaches(name)
    };
    Ok(guards.into_iter().filter(runs).collect())
}

/// An upstream that cannot count gets our estimate.
async fn count(
    context: &Context,
    body: &ByteString,
    upstream: &Upstream,
) -> Result<Response, Error> {
    if let Some(response) = upstream.count(body.as_bytes()).await? {
        return Ok(response);
    }
    let tokens = size::of_body(context, body);
    Ok(match context.surface {
        Surface::Messages => Json(json!({"input_tokens": tokens})),
        _ => Json(json!({"object": "response.input_tokens", "input_tokens": tokens})),
    }
    .into_response())
}

async fn compact(
    context: &Context,
    body: Bytes,
    alias: &str,
    upstream: &Upstream,
) -> Result<Response, Error> {
    let Context { app, caller, surface, .. } = context;
    if upstream.speaks() != *surface {
        return Err(Error::bad_request("this model's upstream cannot compact a conversation"));
    }
    let call = SideCall::begin(app, caller, "acompact_responses", alias, upstream, &body)?;
    call.relay(upstream.post("/responses/compact", body).await).await
}
