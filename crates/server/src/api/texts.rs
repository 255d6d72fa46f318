//! `/api/compress`: one text, a batch, a stream, or a tool's output.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use axum::response::Response;
use germane::Query;
use germane_wire::exempt::Call;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::report::{self, Batch, Piece, Row, Success, ToolOutput, milliseconds_since, success};
use super::settings::{Settings, SettingsSchema};
use super::{Work, answer, check_count};
use crate::app::App;
use crate::body::{self, Payload};
use crate::caller::Caller;
use crate::compress::{Outcome, compress};
use crate::error::{Error, Failure};
use crate::pool::Job;
use crate::scoring::Scoring;
use crate::tuning::Recipe;

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct Input<'a> {
    /// The text to shorten. Null counts as empty.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    #[schema(value_type = Option<String>, required)]
    context: Option<&'a RawValue>,
    /// What the text must still answer. Required on the question-specific routes.
    query: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = SettingsSchema)]
    settings: Settings,
}

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct BatchRow<'a> {
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    #[schema(value_type = Option<String>, required)]
    context: Option<&'a RawValue>,
    query: Option<String>,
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

/// How one text is returned.
enum Form {
    Row,
    Events,
}

/// Shortens a text to what a query needs
#[utoipa::path(post, path = "/api/compress/question-specific/", request_body = Input,
    responses((status = OK, body = Success<Row>), (status = "default", body = Failure)))]
pub async fn specific(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, |work| single(work, Question::Specific, Form::Row)).await
}

/// Shortens many texts, each to what its query needs
#[utoipa::path(post, path = "/api/compress/question-specific/batch", request_body = BatchInput,
    responses((status = OK, body = Success<Batch>), (status = "default", body = Failure)))]
pub async fn specific_batch(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, |work| batch(work, Question::Specific)).await
}

/// Shortens a text to what a query needs, as server-sent events
#[utoipa::path(post, path = "/api/compress/question-specific/stream", request_body = Input,
    responses((status = OK, body = Piece, content_type = "text/event-stream"),
        (status = "default", body = Failure)))]
pub async fn specific_stream(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, |work| single(work, Question::Specific, Form::Events)).await
}

/// Shortens a text to what stands out
#[utoipa::path(post, path = "/api/compress/question-agnostic/", request_body = Input,
    responses((status = OK, body = Success<Row>), (status = "default", body = Failure)))]
pub async fn agnostic(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, |work| single(work, Question::Agnostic, Form::Row)).await
}

/// Shortens many texts to what stands out
#[utoipa::path(post, path = "/api/compress/question-agnostic/batch", request_body = BatchInput,
    responses((status = OK, body = Success<Batch>), (status = "default", body = Failure)))]
pub async fn agnostic_batch(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, |work| batch(work, Question::Agnostic)).await
}

/// Shortens a text to what stands out, as server-sent events
#[utoipa::path(post, path = "/api/compress/question-agnostic/stream", request_body = Input,
    responses((status = OK, body = Piece, content_type = "text/event-stream"),
        (status = "default", body = Failure)))]
pub async fn agnostic_stream(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, |work| single(work, Question::Agnostic, Form::Events)).await
}

/// Shortens the output of a tool
#[utoipa::path(post, path = "/api/compress/tool-output/", request_body = ToolInput,
    responses((status = OK, body = Success<ToolOutput>), (status = "default", body = Failure)))]
pub async fn tool_output(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    answer(app, caller, body, tool).await
}

fn single(work: &Work, question: Question, form: Form) -> Result<Response, Error> {
    let start = Instant::now();
    let Input { context, query, settings } = body::parse(work.body)?;
    let recipe = settings.recipe(&work.app.config.api.tuning)?;
    let row = BatchRow { context, query };
    let text = row.read(question, str::to_owned)?;
    let outcome = row.compress(&text, &recipe, &work.scoring(&recipe)?, work.job)?;
    outcome.record(&work.app.metrics);
    Ok(match form {
        Form::Events => report::events(&outcome.text),
        Form::Row => {
            let row = row.result(&outcome, &recipe, milliseconds_since(start));
            success(&row, row.bytes())
        }
    })
}

fn batch(work: &Work, question: Question) -> Result<Response, Error> {
    let BatchInput { inputs, settings } = body::parse(work.body)?;
    let recipe = settings.recipe(&work.app.config.api.tuning)?;
    check_count("inputs", inputs.len(), 1)?;
    let mut rows = Vec::with_capacity(inputs.len());
    for (at, row) in inputs.iter().enumerate() {
        rows.push((row, row.read(question, |field| format!("inputs[{at}].{field}"))?));
    }
    let scoring = work.scoring(&recipe)?;
    let outcomes = work.job.map(&rows, |(row, text)| {
        let start = Instant::now();
        Ok((row.compress(text, &recipe, &scoring, work.job)?, milliseconds_since(start)))
    })?;
    outcomes.iter().for_each(|(outcome, _)| outcome.record(&work.app.metrics));
    let results = inputs.iter().zip(&outcomes);
    let results: Vec<_> = results.map(|(row, (it, ms))| row.result(it, &recipe, *ms)).collect();
    let bytes = results.iter().map(Row::bytes).sum();
    Ok(success(Batch::new(results), bytes))
}

fn tool(work: &Work) -> Result<Response, Error> {
    let Work { app, body, job, .. } = *work;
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
    let scoring = work.scoring(&recipe)?;
    let outcomes =
        job.map(&texts, |text| compress(text, &parsed, Some(call), &recipe, &scoring, job))?;
    outcomes.iter().for_each(|outcome| outcome.record(&app.metrics));
    let bytes = outcomes.iter().map(|outcome| outcome.text.len()).sum();
    Ok(success(ToolOutput::new(&outcomes, listed, &tool_name, start), bytes))
}

impl<'a> BatchRow<'a> {
    fn query(&self) -> &str {
        self.query.as_deref().unwrap_or_default()
    }

    fn context(&self) -> &'a RawValue {
        self.context.unwrap_or_else(|| serde_json::from_str(r#""""#).expect("it is a JSON string"))
    }

    /// Checks the row and returns its text. `path` gives a field's full name.
    fn read(
        &self,
        question: Question,
        path: impl Fn(&str) -> String,
    ) -> Result<Cow<'a, str>, Error> {
        /// Borrowed from the body unless it has escapes.
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        let Text(text) =
            serde_json::from_str(self.context().get()).map_err(|error| match error.is_data() {
                true => Error::invalid(path("context"), "expected a string"),
                false => Error::MalformedJson(format!("{}: {error}", path("context"))),
            })?;
        if question == Question::Specific && self.query().trim().is_empty() {
            let reason = "expected a question; with none, use /api/compress/question-agnostic/";
            return Err(Error::invalid(path("query"), reason));
        }
        Ok(text)
    }

    fn compress<'t>(
        &self,
        text: &'t str,
        recipe: &Recipe,
        scoring: &Scoring,
        job: &Job,
    ) -> Result<Outcome<'t>, Error> {
        let query = self.query();
        compress(text, &read_query(query)?, Call::from_query(query), recipe, scoring, job)
    }

    fn result(&self, outcome: &'a Outcome, recipe: &Recipe, milliseconds: u64) -> Row<'a> {
        Row::new(self.context(), outcome, recipe.target_ratio, milliseconds)
    }
}

fn read_query(query: &str) -> Result<Query, Error> {
    Query::new(query).map_err(|error| Error::invalid("query", error.to_string()))
}
