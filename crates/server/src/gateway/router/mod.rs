//! The auto router: chooses a model for each request of the user's, with compression per hop.

mod classifier;
mod heuristic;
mod semantic;

use std::sync::Arc;

use axum::http::request::Parts;
use germane_wire::conversation::Message;
use germane_wire::request::Request;
use serde::Serialize;

use super::guard::{Guard, Reader};
use super::handle::{Context, Purpose};
use super::memo::{Key, in_arc, on_heap, stable_hash};
use super::outgoing::{self, Draft};
use crate::app::App;
use crate::config::{Classifier, Hop, Method, Router, TIERS};
use crate::error::Error;
use crate::team::Access;

/// Where a request was sent, and why.
#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    /// The router's own alias.
    pub router: String,
    /// The alias that it chose.
    pub alias: String,
    pub tier: Option<&'static str>,
    pub score: Option<f64>,
    /// `heuristic`, `llm`, `semantic`, `tool_loop`, or why the default model was used.
    pub cause: &'static str,
}

/// The guardrails of each hop.
pub struct Hops {
    pub model: Vec<Arc<Guard>>,
    /// Applied on top of the model's, for the classifier alone.
    routing: Vec<Arc<Guard>>,
    /// The classifier reads the client's own text.
    routes_on_original: bool,
}

impl Hops {
    /// A router that names a guardrail for either hop replaces those that are `attached`.
    pub fn new(app: &App, router: Option<&Router>, attached: Vec<Arc<Guard>>) -> Self {
        let named = |router: &&Router| {
            router.routing_compression.is_some() || router.model_compression.is_some()
        };
        let Some(router) = router.filter(named) else {
            return Self { model: attached, routing: Vec::new(), routes_on_original: false };
        };
        let find = |hop: &Option<Hop>| {
            let Some(Hop::Guardrail(name)) = hop else { return Vec::new() };
            let found = Guard::in_force(app).into_iter().find(|guard| guard.settings.name == *name);
            if found.is_none() {
                tracing::warn!(
                    router = router.alias,
                    guardrail = name,
                    "no such guardrail: the hop is not compressed"
                );
            }
            Vec::from_iter(found)
        };
        let shared = router.routing_compression == router.model_compression;
        Self {
            model: find(&router.model_compression),
            routing: if shared { Vec::new() } else { find(&router.routing_compression) },
            routes_on_original: router.routing_compression == Some(Hop::Uncompressed),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Arc<Guard>) -> bool) {
        self.model.retain(&keep);
        self.routing.retain(keep);
    }
}

/// `draft` is the request as the model will see it.
pub async fn decide(
    context: &Context,
    router: &Router,
    hops: &Hops,
    head: &Parts,
    request: &Request<'_>,
    draft: &Draft,
    purpose: Purpose,
) -> Result<Arc<Decision>, Error> {
    let asked: Vec<String> = request.messages().iter().filter_map(Message::request).collect();
    let (memo, key) =
        (&context.app.gateway.choices, Key::new(&context.caller, (&router.alias, &asked)));
    let earlier =
        memo.get(key).filter(|_| purpose != Purpose::Generate || request.is_in_tool_loop());
    if let Some(earlier) = earlier.filter(|_| !asked.is_empty()) {
        return Ok(Arc::new(Decision { cause: "tool_loop", ..Decision::clone(&earlier) }));
    }
    let mut view = Draft::untouched(context);
    if !hops.routes_on_original {
        view.body = draft.body.clone();
    }
    view.guard(context, request, &hops.routing, Reader::Classifier).await?;
    let mut reread = None;
    let view = outgoing::read(&view.body, request, &mut reread)?;

    let question = view.question().or(context.chain.chained.question.clone());
    let decision = |alias: Option<&String>, tier: Option<usize>, score, cause| Decision {
        router: router.alias.clone(),
        alias: alias.unwrap_or(&router.default_model).clone(),
        tier: tier.map(|tier| TIERS[tier]),
        score,
        cause,
    };
    let default = |cause| decision(None, None, None, cause);
    let in_tier = |tiers: &[Vec<String>], tier: usize, score, cause| {
        let opening = request.opening();
        let alias = tiers[tier].iter().max_by_key(|alias| stable_hash(&[alias, &opening]));
        decision(alias, Some(tier), score, cause)
    };
    let decision = Arc::new(match (&router.method, question) {
        (_, None) => default("no_question"),
        (Method::Semantic { embedding, topics }, Some(question)) => {
            match semantic::closest(context, embedding, topics, &question) {
                Ok(Some((topic, score))) => {
                    decision(Some(&topic.name), None, Some(score), "semantic")
                }
                Ok(None) => default("no_route_matched"),
                Err(_) => default("embedding_failed"),
            }
        }
        (Method::Complexity { tiers, classifier: Classifier::Llm { model, timeout }, .. }, _)
            if purpose == Purpose::Generate
                && Access::of(&context.app, &context.caller).allows(model) =>
        {
            match tokio::time::timeout(*timeout, classifier::tier(context, model, head, view)).await
            {
                Ok(Some(tier)) => in_tier(tiers, tier, None, "llm"),
                Ok(None) => default("classifier_failed"),
                Err(_) => default("classifier_timed_out"),
            }
        }
        (Method::Complexity { tiers, boundaries, .. }, Some(question)) => {
            let score = heuristic::score(&question);
            in_tier(tiers, boundaries.partition_point(|&it| it <= score), Some(score), "heuristic")
        }
    });
    if purpose == Purpose::Generate {
        let names = [&decision.router, &decision.alias].map(|name| on_heap(name.len()));
        memo.put(key, decision.clone(), in_arc::<Decision>() + names.iter().sum::<usize>());
    }
    Ok(decision)
}
