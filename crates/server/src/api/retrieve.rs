//! `/v1/retrieve`: an original that `/v1/compress` stored, or a part of it.

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::response::Response;
use germane_wire::excerpt::{Hash, Part};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::json;
use crate::app::App;
use crate::caller::Caller;
use crate::error::{Error, Failure};
use crate::pool::Job;
use crate::shared;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// Return only what this needs.
    query: Option<String>,
    /// Return the lines from this one, counted from 1.
    start_line: Option<usize>,
    /// Return the lines up to and including this one.
    end_line: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Original<'a> {
    #[schema(value_type = String)]
    hash: Hash,
    original_content: &'a str,
}

/// Returns an original, or a part of it, to the key that sent it
#[utoipa::path(get, path = "/v1/retrieve/{hash}", params(("hash" = String, Path), Wanted),
    responses((status = OK, body = Original), (status = "default", body = Failure)))]
pub async fn retrieve(
    State(app): State<Arc<App>>,
    caller: Caller,
    hash: Result<Path<String>, PathRejection>,
    wanted: Result<Query<Wanted>, QueryRejection>,
) -> Result<Response, Error> {
    let hash: Hash = hash.map_err(|_| Error::NoOriginal)?.parse()?;
    let wanted =
        wanted.map_err(|rejection| Error::invalid("query string", rejection.body_text()))?;
    let part = Part::from_arguments(wanted.query.as_deref(), wanted.start_line, wanted.end_line)?;
    shared::recall(&app, caller.key, &[hash]).await?;
    let original = app.store.get(caller.key, hash).ok_or(Error::NoOriginal)?;
    let bytes = original.len() + wanted.query.as_ref().map_or(0, String::len);
    let respond = move |_: &Job| {
        let original_content = &*part.of(&original)?;
        Ok(json(Original { hash, original_content }, original_content.len()))
    };
    app.pool.run(bytes, respond).await
}
