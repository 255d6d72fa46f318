//! Compresses through an outside service that speaks Compresr's API.

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use futures_util::future::try_join_all;
use germane::Unchanged;
use germane_wire::exempt::Verdict;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::answer::cause;
use super::guard::{Cut, Task};
use super::secrets::Secrets;
use crate::app::App;
use crate::compress::{Outcome, Skip};
use crate::config::{Guardrail, Remote};
use crate::error::Error;

const PATH: &str = "/api/compress/question-specific/";
/// The hosted service refuses a larger batch.
const MOST_ROWS: usize = 100;
const LONGEST_DETAIL: usize = 300;

#[derive(Deserialize)]
struct Envelope<T> {
    data: T,
}

#[derive(Deserialize)]
struct Row {
    compressed_context: Option<String>,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Row>,
}

/// What is left alone is judged here, and never leaves.
pub async fn cut(
    app: &App,
    settings: &Guardrail,
    remote: &Remote,
    tasks: Vec<Task>,
) -> Result<Vec<Cut>, Error> {
    let (bytes, tasks) = (tasks.iter().map(|task| task.text.len()).sum(), Arc::new(tasks));
    let judged = tasks.clone();
    let skips = app.pool.run(bytes, move |job| {
        job.map(&judged, |task| {
            Ok(match task.recipe.policy.judge(task.call(), &task.text, &task.recipe.options) {
                Ok(Verdict::Compress(_)) => None,
                Ok(Verdict::Leave(exemption)) => Some(Skip::Exempt(exemption)),
                Err(_) => Some(Skip::Failed),
            })
        })
    });
    let skips = skips.await?;
    let rows: Vec<&Task> =
        tasks.iter().zip(&skips).filter(|(_, skip)| skip.is_none()).map(|(t, _)| t).collect();
    let client = app.gateway.client().await?;
    let calls = rows.chunks(MOST_ROWS).map(|rows| ask(client, settings, remote, rows));
    let answers = try_join_all(calls).await.map_err(|detail| {
        tracing::warn!(guardrail = settings.name, detail, "the compression service failed");
        Error::ServiceFailed(settings.name.clone())
    })?;
    let cuts = app.pool.run(bytes, move |_| {
        let mut answers = answers.into_iter().flatten();
        let cut = |(task, skip): (&Task, Option<Skip>)| {
            let text = skip.map_or_else(|| answers.next()?.compressed_context, |_| None);
            Cut::new(outcome(task, text, skip), task)
        };
        Ok(tasks.iter().zip(skips).map(cut).collect())
    });
    cuts.await
}

/// The counts are ours, since a service's may be missing or in another vocabulary.
fn outcome(task: &Task, text: Option<String>, skip: Option<Skip>) -> Outcome<'_> {
    let count = |text: &str| task.recipe.options.tokenizer.count(text);
    let (original, original_tokens) = (&*task.text, count(&task.text));
    let counted = text.filter(|text| !text.trim().is_empty()).map(|text| (count(&text), text));
    match counted.filter(|(tokens, _)| *tokens < original_tokens) {
        Some((compressed_tokens, text)) => {
            Outcome { original, text: text.into(), original_tokens, compressed_tokens, skip: None }
        }
        None => Outcome::whole(
            original,
            original_tokens,
            skip.unwrap_or(Skip::Unchanged(Unchanged::NotWorthCutting)),
        ),
    }
}

/// One call. The error is for the log alone.
async fn ask(
    client: &reqwest::Client,
    settings: &Guardrail,
    remote: &Remote,
    rows: &[&Task],
) -> Result<Vec<Row>, String> {
    let mut fields = options(settings, remote);
    let row = |task: &&Task| json!({"context": task.text, "query": task.query});
    let (route, texts) = match rows {
        [one] => ("", row(one)),
        _ => ("batch", json!({"inputs": rows.iter().map(row).collect::<Vec<_>>()})),
    };
    fields.extend(texts.as_object().cloned().unwrap_or_default());
    let body = axum::body::Bytes::from(Value::from(fields).to_string());

    let url = format!("{}{PATH}{route}", remote.api_base.as_str().trim_end_matches('/'));
    let mut request =
        client.post(url).timeout(remote.timeout).header(CONTENT_TYPE, "application/json");
    let key = remote.api_key.as_ref().map(|key| key.expose());
    if let Some(key) = key {
        request = request.header("X-API-Key", key);
    }
    let response = request.body(body.clone()).send().await.map_err(cause)?;
    let (status, reply) = (response.status(), response.bytes().await.map_err(cause)?);
    if !status.is_success() {
        let secrets = Secrets::new(remote.api_key.as_ref(), Some(&remote.api_base));
        let reply = secrets.hide(&reply).map_or(reply, Into::into);
        return Err(format!("status {}: {}", status.as_u16(), detail(&reply, &body, key)));
    }
    let answers = match rows {
        [_] => serde_json::from_slice(&reply).map(|it: Envelope<Row>| vec![it.data]),
        _ => serde_json::from_slice(&reply).map(|it: Envelope<Batch>| it.data.results),
    };
    let answers = answers.ok().filter(|answers| answers.len() == rows.len());
    answers.ok_or_else(|| "the body does not hold one result for each text".into())
}

/// The fields that apply to every row. The named options win over `compression_params`.
fn options(settings: &Guardrail, remote: &Remote) -> Map<String, Value> {
    let tuning = &settings.tuning;
    let named = json!({
        "compression_model_name": settings.model,
        "target_compression_ratio": tuning.target_compression_ratio.unwrap_or(crate::tuning::DEFAULT_TARGET),
        "coarse": settings.recipe.options.coarse,
        "dynamic": tuning.dynamic,
        "dynamic_min_ratio": tuning.dynamic_min_ratio,
        "dynamic_max_ratio": tuning.dynamic_max_ratio,
        "heuristic_chunking": tuning.heuristic_chunking,
        "disable_placeholders": tuning.disable_placeholders,
        "compress_code": tuning.compress_code,
        "include_tools": tuning.include_tools,
        "source": "integration:germane",
    });
    let mut fields = remote.extra_params.clone();
    fields.extend(
        named
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, v)| !v.is_null())
            .map(|(k, v)| (k.clone(), v.clone())),
    );
    fields
}

/// The start of an error's body, unless it echoes what we sent: prompts and keys stay out of logs.
fn detail(reply: &[u8], sent: &[u8], key: Option<&str>) -> String {
    let start = &reply[..reply.len().min(LONGEST_DETAIL)];
    let holds = |text: &[u8], piece: &[u8]| memchr::memmem::find(text, piece).is_some();
    let echoes = start.windows(12).step_by(2).any(|piece| holds(sent, piece))
        || key.is_some_and(|key| holds(reply, key.as_bytes()));
    if echoes {
        "(not shown, as it quotes the request)".into()
    } else {
        String::from_utf8_lossy(start).into()
    }
}
