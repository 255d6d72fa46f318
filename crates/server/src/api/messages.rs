//! `/v1/compress`: chat messages, as LiteLLM's `headroom` guardrail sends them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use germane::{Query, Tokenizer};
use germane_wire::conversation::{self, Message, Output, call_query};
use germane_wire::excerpt::Hash;
use germane_wire::exempt::Call;
use germane_wire::json::{self, Node, Patch, quote};
use germane_wire::request;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::settings::{Settings, SettingsSchema};
use super::{Work, answer, check_count};
use crate::app::App;
use crate::body::{self, Payload};
use crate::caller::Caller;
use crate::compress::{Outcome, compress};
use crate::error::{Error, Failure};
use crate::shared;
use crate::store::Deposit;
use crate::tuning::{Recipe, Tuning};

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object")]
struct MessagesInput<'a> {
    /// Chat Completions messages. Only the results of tools are compressed.
    #[serde(borrow)]
    #[schema(value_type = Vec<Object>)]
    messages: Vec<&'a RawValue>,
    /// The model that will read them, which selects the vocabulary.
    model: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = SettingsSchema)]
    settings: Settings,
}

#[derive(Serialize, ToSchema)]
struct MessagesOutput<'a> {
    /// The same messages, byte for byte but for the compressed texts.
    #[schema(value_type = Vec<Object>)]
    messages: Vec<Cow<'a, RawValue>>,
    /// The hashes that `/v1/retrieve` will answer.
    #[schema(value_type = Vec<String>)]
    ccr_hashes: Vec<Hash>,
    /// The tokens of all text content.
    tokens_before: usize,
    tokens_after: usize,
    tokens_saved: usize,
    /// The share of tokens kept.
    compression_ratio: f64,
    /// For each text of a tool, `germane:compressed` or why it is whole, as in `germane:file_read`.
    transforms_applied: Vec<String>,
}

/// One text of a tool's result.
struct Passage<'a> {
    message: usize,
    node: &'a Node<'a>,
    text: Cow<'a, str>,
    /// Whether a program or a citation depends on its exact content.
    exact: bool,
    /// Its index among the origins.
    origin: usize,
}

/// What is known of the call behind a result.
struct Origin<'a> {
    name: Cow<'a, str>,
    arguments: Cow<'a, str>,
    /// What the user had last asked for.
    question: Option<Arc<str>>,
}

/// Shortens the tool results among chat messages, and stores their originals
#[utoipa::path(post, path = "/v1/compress", request_body = MessagesInput,
    responses((status = OK, body = MessagesOutput), (status = "default", body = Failure)))]
pub async fn compress_messages(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    let (response, hashes) = answer(app.clone(), caller, body, respond).await?;
    // During an outage this replica can still serve them.
    _ = shared::publish(&app, caller.key, &hashes).await;
    Ok(response)
}

/// Also returns the hashes that the response offers.
fn respond(work: &Work) -> Result<(Response, Vec<Hash>), Error> {
    let Work { app, caller, body, job } = *work;
    let MessagesInput { messages: sources, model, settings } = body::parse(body)?;
    let defaults = &app.config.api;
    let dynamic = Some(defaults.tuning.target_compression_ratio.is_none());
    let dynamic = Tuning { dynamic, ..Tuning::default() };
    let mut recipe = settings.recipe(&defaults.tuning.clone().or(&dynamic))?;
    let tokenizer = Tokenizer::for_model(&model.unwrap_or_default());
    recipe.options.tokenizer = tokenizer;

    check_count("messages", sources.len(), 0)?;
    let entries = entries(&sources)?;
    let messages = conversation::read(&entries);
    let (passages, origins) = passages(&messages);
    check_count("messages", passages.len(), 0)?;
    let others = messages.iter().flat_map(|it| &it.texts).filter(|text| text.output.is_none());
    let others: Vec<_> = others.collect();
    let other_tokens = job.map(&others, |text| Ok(tokenizer.count(&text.read())))?.iter().sum();
    let outcomes = cut(work, &recipe, &passages, &origins)?;

    let mut output = MessagesOutput {
        messages: sources.iter().copied().map(Cow::Borrowed).collect(),
        ccr_hashes: Vec::new(),
        tokens_before: other_tokens,
        tokens_after: other_tokens,
        tokens_saved: 0,
        compression_ratio: 1.0,
        transforms_applied: Vec::new(),
    };
    let mut deposit = app.store.deposit(caller.key, defaults.max_bytes_per_call);
    let (mut edits, mut offered) = (Vec::new(), HashSet::new());
    for (passage, mut outcome) in passages.iter().zip(outcomes) {
        if outcome.skip.is_none() && defaults.enable_retrieval {
            let hash = offer(&mut outcome, &mut deposit, tokenizer);
            output.ccr_hashes.extend(hash.filter(|hash| offered.insert(*hash)));
        }
        outcome.record(&app.metrics);
        output.count(&outcome);
        edits.extend(outcome.skip.is_none().then_some((passage, outcome.text)));
    }
    for edits in edits.chunk_by(|a, b| a.0.message == b.0.message) {
        let at = edits[0].0.message;
        let mut patch = Patch::new(sources[at].get());
        edits.iter().for_each(|(passage, text)| patch.replace(passage.node, quote(text)));
        let patched = RawValue::from_string(patch.apply().into()).map_err(|_| Error::Internal)?;
        output.messages[at] = Cow::Owned(patched);
    }
    let bytes = output.messages.iter().map(|message| message.get().len()).sum();
    Ok((super::json(&output, bytes), output.ccr_hashes))
}

impl MessagesOutput<'_> {
    fn count(&mut self, outcome: &Outcome) {
        self.tokens_before += outcome.original_tokens;
        self.tokens_after += outcome.compressed_tokens;
        self.tokens_saved = self.tokens_before - self.tokens_after;
        self.compression_ratio = self.tokens_after.max(1) as f64 / self.tokens_before.max(1) as f64;
        self.transforms_applied.push(format!("germane:{}", outcome.name()));
    }
}

fn entries<'a>(sources: &[&'a RawValue]) -> Result<Vec<Node<'a>>, Error> {
    let entry = |(at, source): (usize, &&'a RawValue)| match json::parse(source.get()) {
        Ok(entry) if entry.is_object() => Ok(entry),
        Ok(_) => Err(Error::invalid(format!("messages[{at}]"), "expected an object")),
        Err(error) => Err(Error::MalformedJson(error.to_string())),
    };
    sources.iter().enumerate().map(entry).collect()
}

/// Finds the texts of the tools' results, and the calls that they answer, each once.
///
/// LiteLLM withholds the calls and the latest question. An older question would then be the wrong
/// one and change from turn to turn, so a question counts only where the call is there too.
fn passages<'a>(messages: &[Message<'a>]) -> (Vec<Passage<'a>>, Vec<Origin<'a>>) {
    let (mut passages, mut origins, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    let (mut asked_before, mut question) = (Vec::new(), None::<Arc<str>>);
    for (at, message) in messages.iter().enumerate() {
        asked_before.push(question.clone());
        question = message.request().map(Into::into).or(question);
        for text in &message.texts {
            let Some(Output { call, .. }) = text.output.map(|it| &message.outputs[it]) else {
                continue;
            };
            let place = call.as_ref().map_or((at, None), |it| (it.message, Some(it.id.clone())));
            let origin = *known.entry(place).or_insert_with(|| {
                origins.push(Origin {
                    name: call.as_ref().map_or(message.node.string("name"), |it| it.name.clone()),
                    arguments: call.as_ref().map(|call| call.arguments()).unwrap_or_default(),
                    question: call.as_ref().and_then(|call| asked_before[call.message].clone()),
                });
                origins.len() - 1
            });
            let (node, exact) = (text.node, text.exact);
            passages.push(Passage { message: at, node, text: text.read(), exact, origin });
        }
    }
    (passages, origins)
}

fn cut<'p>(
    work: &Work,
    recipe: &Recipe,
    passages: &'p [Passage],
    origins: &[Origin],
) -> Result<Vec<Outcome<'p>>, Error> {
    let calls = work.job.map(origins, |Origin { name, arguments, .. }| {
        let written = (!arguments.is_empty()).then(|| call_query(name, arguments));
        Ok((Call::new(name, arguments), written))
    })?;
    let scoring = work.scoring(recipe)?;
    work.job.map(passages, |Passage { text, exact, origin, .. }| {
        let ((call, written), question) = (&calls[*origin], origins[*origin].question.as_deref());
        let query = request::query(written.as_deref(), question, text.len());
        let call = Some(call.read_by_program(*exact)).filter(|it| *exact || !it.name.is_empty());
        compress(text, &Query::new(&query).unwrap_or_default(), call, recipe, &scoring, work.job)
    })
}

/// Stores the original and says so in the text. A text that is not stored gets no offer.
fn offer(outcome: &mut Outcome, deposit: &mut Deposit, tokenizer: Tokenizer) -> Option<Hash> {
    let hash = Hash::of(outcome.original);
    let marker = format!(
        "\n\n[Only this view is shortened. For what it omits, call headroom_retrieve with hash={hash}]"
    );
    let marked = outcome.with_marker(&marker, tokenizer);
    if marked.skip.is_none() && !deposit.put(hash, outcome.original) {
        return None;
    }
    *outcome = marked;
    outcome.skip.is_none().then_some(hash)
}
