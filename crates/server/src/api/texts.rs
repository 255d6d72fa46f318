//! `/api/compress`: one text, a batch, a stream, or a tool's output.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use axum::response::Response;
use germane::Query;
use germane_wire::exempt::Call;
use serde::Deserialize;
use utoipa::ToSchema;

use super::report::{self, Batch, Piece, Row, Success, ToolOutput, milliseconds_since, success};
use super::settings::{Settings, SettingsSchema};
use super::{Text, answer};
use crate::app::App;
use crate::body::{self, Payload};
use crate::caller::Caller;
use crate::compress::{Outcome, compress};
use crate::error::{Error, Failure};
use crate::pool::Job;
use crate::tuning::Recipe;

/// Each row costs time and memory however short it is.
pub const MOST_ROWS: usize = 10_000;

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct Input<'a> {
    /// The text to shorten. Null counts as empty.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    #[schema(value_type = Option<String>, required)]
    context: Option<Text<'a>>,
    /// What the text must still answer. Required on the question-specific routes.
    #[schema(value_type = Option<String>)]
    query: Option<Text<'a>>,
    #[serde(flatten)]
    #[schema(value_type = SettingsSchema)]
    settings: Settings,
}

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct BatchRow<'a> {
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    #[schema(value_type = Option<String>, required)]
    context: Option<Text<'a>>,
    #[schema(value_type = Option<String>)]
    query: Option<Text<'a>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct BatchInput<'a> {
    /// From 1 to 10,000 rows.
    #[serde(borrow)]
    inputs: Vec<BatchRow<'a>>,
    #[serde(flatten)]
    #[schema(value_type = SettingsSchema)]
    settings: Settings,
}

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct ToolInput {
    tool_output: ToolTexts,
    tool_name: String,
    /// What the output must still answer. With none, what stands out is kept.
    query: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = SettingsSchema)]
    settings: Settings,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum ToolTexts {
    One(String),
    Many(Vec<String>),
}

/// Whether a route insists on a query.
#[derive(Clone, Copy, PartialEq)]
enum Question {
    Specific,
    Agnostic,
}

/// Shortens a text to what a query needs
#[utoipa::path(post, path = "/api/compress/question-specific/", request_body = Input,
    responses((status = OK, body = Success<Row>), (status = "default", body = Failure)))]
pub async fn specific(app: State<Arc<App>>, _: Caller, body: Payload) -> Result<Response, Error> {
    answer(app.0, body, |app, body, job| single(app, body, job, Question::Specific, row)).await
}

/// Shortens many texts, each to what its query needs
#[utoipa::path(post, path = "/api/compress/question-specific/batch", request_body = BatchInput,
    responses((status = OK, body = Success<Batch>), (status = "default", body = Failure)))]
pub async fn specific_batch(
    app: State<Arc<App>>,
    _: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app.0, body, |app, body, job| batch(app, body, job, Question::Specific)).await
}

/// Shortens a text to what a query needs, as server-sent events
#[utoipa::path(post, path = "/api/compress/question-specific/stream", request_body = Input,
    responses((status = OK, body = Piece, content_type = "text/event-stream"),
        (status = "default", body = Failure)))]
pub async fn specific_stream(
    app: State<Arc<App>>,
    _: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app.0, body, |app, body, job| single(app, body, job, Question::Specific, events)).await
}

/// Shortens a text to what stands out
#[utoipa::path(post, path = "/api/compress/question-agnostic/", request_body = Input,
    responses((status = OK, body = Success<Row>), (status = "default", body = Failure)))]
pub async fn agnostic(app: State<Arc<App>>, _: Caller, body: Payload) -> Result<Response, Error> {
    answer(app.0, body, |app, body, job| single(app, body, job, Question::Agnostic, row)).await
}

/// Shortens many texts to what stands out
#[utoipa::path(post, path = "/api/compress/question-agnostic/batch", request_body = BatchInput,
    responses((status = OK, body = Success<Batch>), (status = "default", body = Failure)))]
pub async fn agnostic_batch(
    app: State<Arc<App>>,
    _: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app.0, body, |app, body, job| batch(app, body, job, Question::Agnostic)).await
}

/// Shortens a text to what stands out, as server-sent events
#[utoipa::path(post, path = "/api/compress/question-agnostic/stream", request_body = Input,
    responses((status = OK, body = Piece, content_type = "text/event-stream"),
        (status = "default", body = Failure)))]
pub async fn agnostic_stream(
    app: State<Arc<App>>,
    _: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app.0, body, |app, body, job| single(app, body, job, Question::Agnostic, events)).await
}

/// Shortens the output of a tool
#[utoipa::path(post, path = "/api/compress/tool-output/", request_body = ToolInput,
    responses((status = OK, body = Success<ToolOutput>), (status = "default", body = Failure)))]
pub async fn tool_output(
    app: State<Arc<App>>,
    _: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app.0, body, tool).await
}

fn row(outcome: &Outcome, recipe: &Recipe, start: Instant) -> Response {
    success(Row::new(outcome, recipe.target_ratio, milliseconds_since(start)))
}

fn events(outcome: &Outcome, _: &Recipe, _: Instant) -> Response {
    report::events(&outcome.text)
}

fn single(
    app: &App,
    body: &[u8],
    job: &Job,
    question: Question,
    respond: fn(&Outcome, &Recipe, Instant) -> Response,
) -> Result<Response, Error> {
    let start = Instant::now();
    let Input { context, query, settings } = body::parse(body)?;
    let recipe = settings.recipe(&app.config.api.tuning)?;
    let row = BatchRow { context, query };
    row.check(question, || "query".to_owned())?;
    let outcome = row.compress(app, &recipe, job)?;
    outcome.record(&app.metrics);
    Ok(respond(&outcome, &recipe, start))
}

fn batch(app: &App, body: &[u8], job: &Job, question: Question) -> Result<Response, Error> {
    let BatchInput { inputs, settings } = body::parse(body)?;
    let recipe = settings.recipe(&app.config.api.tuning)?;
    check_count("inputs", inputs.len(), 1)?;
    for (at, row) in inputs.iter().enumerate() {
        row.check(question, || format!("inputs[{at}].query"))?;
    }
    let outcomes = job.map(&inputs, |row| {
        let start = Instant::now();
        Ok((row.compress(app, &recipe, job)?, milliseconds_since(start)))
    })?;
    outcomes.iter().for_each(|(outcome, _)| outcome.record(&app.metrics));
    let rows = outcomes.iter().map(|(outcome, ms)| Row::new(outcome, recipe.target_ratio, *ms));
    Ok(success(Batch::new(rows.collect())))
}

fn tool(app: &App, body: &[u8], job: &Job) -> Result<Response, Error> {
    let start = Instant::now();
    let ToolInput { tool_output, tool_name, query, settings } = body::parse(body)?;
    let recipe = settings.recipe(&app.config.api.tuning)?;
    if !(1..=Call::LONGEST_NAME).contains(&tool_name.trim().len()) {
        let expected = format!("expected a name of 1 to {} bytes", Call::LONGEST_NAME);
        return Err(Error::invalid("tool_name", expected));
    }
    let (texts, listed) = match tool_output {
        ToolTexts::One(text) => (vec![text], false),
        ToolTexts::Many(texts) => (texts, true),
    };
    check_count("tool_output", texts.len(), 0)?;
    let query = query.unwrap_or_default();
    let arguments = match Call::from_query(&query) {
        Some(call) if call.name == tool_name => call.arguments,
        _ if query.starts_with('{') => &query,
        _ => "",
    };
    let (call, parsed) = (Call::new(&tool_name, arguments), read_query(&query)?);
    let outcomes =
        job.map(&texts, |text| compress(text, &parsed, Some(call), &recipe, &app.scorers, job))?;
    outcomes.iter().for_each(|outcome| outcome.record(&app.metrics));
    Ok(success(ToolOutput::new(&outcomes, listed, &tool_name, start)))
}

impl BatchRow<'_> {
    fn query(&self) -> &str {
        self.query.as_deref().unwrap_or_default()
    }

    fn check(&self, question: Question, field: impl Fn() -> String) -> Result<(), Error> {
        if question == Question::Specific && self.query().trim().is_empty() {
            let reason = "expected a question; with none, use /api/compress/question-agnostic/";
            return Err(Error::invalid(field(), reason));
        }
        Ok(())
    }

    fn compress(&self, app: &App, recipe: &Recipe, job: &Job) -> Result<Outcome<'_>, Error> {
        let (context, query) = (self.context.as_deref().unwrap_or_default(), self.query());
        compress(context, &read_query(query)?, Call::from_query(query), recipe, &app.scorers, job)
    }
}

fn read_query(query: &str) -> Result<Query, Error> {
    Query::new(query).map_err(|error| Error::invalid("query", error.to_string()))
}

pub fn check_count(field: &str, count: usize, least: usize) -> Result<(), Error> {
    if (least..=MOST_ROWS).contains(&count) {
        return Ok(());
    }
    Err(Error::invalid(field, format!("expected {least} to {MOST_ROWS} entries, not {count}")))
}
