//! Gives a request its scorer, and charges its key for what a provider embeds on the way.

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;
use germane::Scorer;
use germane_semantic::{self as semantic, Embedder, Meter, Model, Vector, with_scorer};
use germane_wire::Usage;
use tokio::task::block_in_place;

use crate::app::App;
use crate::caller::{Caller, KeyHash};
use crate::clock::Moment;
use crate::config::{Embedding, Price};
use crate::error::Error;
use crate::spend::{Call, Savings};
use crate::team::Access;

/// The built-in ranker, with an embedding model if one is named.
///
/// It is logged when dropped, so work that outlives its request is charged too.
#[derive(Default)]
pub struct Scoring(Option<WithModel>);

struct WithModel {
    app: Arc<App>,
    model: Model,
    /// Set if the model is a provider's and spend is counted.
    bill: Option<Bill>,
}

struct Bill {
    key: KeyHash,
    is_virtual_key: bool,
    alias: String,
    upstream: (String, String),
    price: Option<Price>,
    started: (Moment, Instant),
    meter: Arc<Meter>,
}

impl Scoring {
    /// Fails if the model costs money and the caller's key may not spend it.
    pub fn begin(
        app: &Arc<App>,
        caller: &Caller,
        embedding: Option<&Embedding>,
    ) -> Result<Self, Error> {
        let Some(embedding) = embedding else { return Ok(Self::default()) };
        let model = app.scorers.model(embedding).map_err(failed)?;
        let mut bill = None;
        if let Some(upstream) = model.destination().filter(|_| app.team.is_some()) {
            let price = app.scorers.own_price(embedding).or_else(|| Price::listed(&upstream.0));
            let access = Access::of(app, caller);
            access.afford(app)?;
            access.require_price(&embedding.model, price)?;
            bill = Some(Bill {
                key: caller.key,
                is_virtual_key: access.key.is_some(),
                alias: embedding.model.clone(),
                upstream,
                price,
                started: (Moment::now(), Instant::now()),
                meter: Arc::default(),
            });
        }
        Ok(Self(Some(WithModel { app: app.clone(), model, bill })))
    }

    /// Runs `work` with the scorer, on a worker or on an async thread.
    pub fn with<T>(&self, work: impl FnOnce(&dyn Scorer) -> T) -> Result<T, Error> {
        let result = match &self.0 {
            None => with_scorer(None, work),
            // A small job runs inline, where waiting for a model would hold up other requests.
            Some(model) => block_in_place(|| with_scorer(Some(&model.embedder()?), work)),
        };
        result.map_err(failed)
    }

    /// One vector of length 1 for each text. Fails if there is no model.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, Error> {
        let model = self.0.as_ref().ok_or(Error::EmbeddingFailed)?;
        block_in_place(|| model.embedder()?.embed(texts)).map_err(failed)
    }
}

impl WithModel {
    fn embedder(&self) -> Result<Embedder, semantic::Error> {
        let embedder = self.app.scorers.open(&self.model)?;
        let Some(bill) = &self.bill else { return Ok(embedder) };
        let embedder = embedder.metered(bill.meter.clone());
        Ok(if bill.is_virtual_key { embedder.private_to(&bill.key.to_string()) } else { embedder })
    }
}

impl Drop for WithModel {
    fn drop(&mut self) {
        let Some((bill, team)) = self.bill.as_ref().zip(self.app.team.as_ref()) else { return };
        let billed = bill.meter.read();
        if billed.tokens == 0 {
            return;
        }
        let call = Call {
            id: &uuid::Uuid::new_v4().to_string(),
            kind: "gateway_embedding",
            key: bill.key,
            is_master_key: self.app.master_key == Some(bill.key),
            started: bill.started.0,
            duration: bill.started.1.elapsed(),
            alias: &bill.alias,
            upstream: Some(&bill.upstream),
            price: bill.price,
            status: StatusCode::OK.as_u16(),
            failure: None,
            response_id: None,
            rounds: vec![Usage { input_tokens: billed.tokens, ..Usage::default() }],
            is_estimated: billed.is_estimated,
            savings: Savings::default(),
        };
        call.record(team);
    }
}

fn failed(error: semantic::Error) -> Error {
    tracing::error!(error = %error.redacted(), "embedding failed");
    Error::EmbeddingFailed
}
