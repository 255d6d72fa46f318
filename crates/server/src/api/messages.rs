//! `/v1/compress`: chat messages, as LiteLLM's `headroom` guardrail sends them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use germane::{Query, Tokenizer};
use germane_wire::excerpt::Hash;
use germane_wire::exempt::Call;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::settings::{Settings, SettingsSchema};
use super::texts::check_count;
use super::{Text, answer, json};
use crate::app::App;
use crate::body::{self, Payload};
use crate::caller::Caller;
use crate::compress::{Outcome, compress};
use crate::error::{Error, Failure};
use crate::pool::Job;
use crate::shared;
use crate::store::Deposit;
use crate::tuning::Tuning;

/// Of a call's arguments and of a question, this much goes into the query.
const QUERY_PART_BYTES: usize = 16 << 10;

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

/// The fields of a message that say what it is. One that does not fit is passed on unread.
#[derive(Default, Deserialize)]
struct Message<'a> {
    role: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    name: Option<String>,
    tool_call_id: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
    function_call: Option<Function>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
    #[serde(alias = "custom")]
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default, alias = "input", deserialize_with = "as_text")]
    arguments: String,
}

/// Some clients send arguments as an object, not as a string that holds one.
fn as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    Ok(serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))
}

/// One string of a message's content.
struct Passage<'a> {
    message: usize,
    source: &'a RawValue,
    text: Text<'a>,
    /// Set for the result of a tool.
    origin: Option<Origin<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Origin<'a> {
    call: Option<Call<'a>>,
    /// The passage with the user's last words before the call.
    question: Option<usize>,
}

/// Shortens the tool results among chat messages, and stores their originals
#[utoipa::path(post, path = "/v1/compress", request_body = MessagesInput,
    responses((status = OK, body = MessagesOutput), (status = "default", body = Failure)))]
pub async fn compress_messages(
    app: State<Arc<App>>,
    caller: Caller,
    body: Payload,
) -> Result<Response, Error> {
    let work = move |app: &App, body: &[u8], job: &Job| respond(app, caller, body, job);
    let (response, hashes) = answer(app.0.clone(), body, work).await?;
    // During an outage this replica can still serve them.
    _ = shared::publish(&app, caller.key, &hashes).await;
    Ok(response)
}

/// Also returns the hashes that the response offers.
fn respond(
    app: &App,
    caller: Caller,
    body: &[u8],
    job: &Job,
) -> Result<(Response, Vec<Hash>), Error> {
    let MessagesInput { messages: sources, model, settings } = body::parse(body)?;
    let defaults = &app.config.api;
    let dynamic = Some(defaults.tuning.target_compression_ratio.is_none());
    let dynamic = Tuning { dynamic, ..Tuning::default() };
    let mut recipe = settings.recipe(&defaults.tuning.clone().or(&dynamic))?;
    let tokenizer = Tokenizer::for_model(&model.unwrap_or_default());
    recipe.options.tokenizer = tokenizer;

    check_count("messages", sources.len(), 0)?;
    if let Some(at) = sources.iter().position(|source| !source.get().starts_with('{')) {
        return Err(Error::invalid(format!("messages[{at}]"), "expected an object"));
    }
    let messages: Vec<Message> =
        sources.iter().map(|it| serde_json::from_str(it.get()).unwrap_or_default()).collect();
    let passages = passages(&messages);
    let (results, others): (Vec<_>, Vec<_>) = passages.iter().partition(|it| it.origin.is_some());
    check_count("messages", results.len(), 0)?;
    let other_tokens: usize = job.map(&others, |it| Ok(tokenizer.count(&it.text)))?.iter().sum();
    let outcomes = job.map(&results, |passage| {
        let origin = passage.origin.unwrap_or_default();
        compress(&passage.text, &origin.query(&passages), origin.call, &recipe, &app.scorers, job)
    })?;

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
    let mut edits = Vec::new();
    for (passage, mut outcome) in results.into_iter().zip(outcomes) {
        if outcome.skip.is_none() && defaults.enable_retrieval {
            let hash = offer(&mut outcome, &mut deposit, tokenizer);
            output.ccr_hashes.extend(hash.filter(|hash| !output.ccr_hashes.contains(hash)));
        }
        outcome.record(&app.metrics);
        output.count(&outcome);
        edits.extend(outcome.skip.is_none().then_some((passage, outcome.text)));
    }
    for edits in edits.chunk_by(|a, b| a.0.message == b.0.message) {
        let at = edits[0].0.message;
        output.messages[at] = Cow::Owned(patch(sources[at], edits).map_err(|_| Error::Internal)?);
    }
    Ok((json(&output), output.ccr_hashes))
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

/// Finds the texts, and pairs each tool result with its call.
///
/// LiteLLM withholds the calls and the latest question. An older question would then be the wrong
/// one and change from turn to turn, so a question counts only where the call is there too.
fn passages<'a>(messages: &'a [Message]) -> Vec<Passage<'a>> {
    let mut passages = Vec::new();
    let mut origins: HashMap<&str, Origin> = HashMap::new();
    let mut question = None;
    for (at, message) in messages.iter().enumerate() {
        let calls = message.tool_calls.iter().flatten().map(|call| (&call.id, &call.function));
        for (id, function) in calls.chain(message.function_call.iter().map(|it| (&it.name, it))) {
            let call = Some(Call::new(&function.name, &function.arguments));
            origins.insert(id, Origin { call, question });
        }
        let origin = matches!(message.role.as_str(), "tool" | "function").then(|| {
            let name = message.name.as_deref();
            let called = message.tool_call_id.as_deref().or(name).and_then(|id| origins.get(id));
            called
                .copied()
                .unwrap_or(Origin { call: name.map(|it| Call::new(it, "")), question: None })
        });
        for source in message.content.map(strings).unwrap_or_default() {
            let Ok(text) = serde_json::from_str(source.get()) else { continue };
            if message.role == "user" {
                question = Some(passages.len());
            }
            passages.push(Passage { message: at, source, text, origin });
        }
    }
    passages
}

/// The content itself, or the texts of its parts.
fn strings(content: &RawValue) -> Vec<&RawValue> {
    #[derive(Deserialize)]
    struct Part<'a> {
        #[serde(borrow)]
        text: Option<&'a RawValue>,
    }
    if content.get().starts_with('"') {
        return vec![content];
    }
    let parts: Vec<Part> = serde_json::from_str(content.get()).unwrap_or_default();
    parts.into_iter().filter_map(|part| part.text).collect()
}

impl Origin<'_> {
    fn query(self, passages: &[Passage]) -> Query {
        fn head(text: &str) -> &str {
            &text[..text.floor_char_boundary(QUERY_PART_BYTES)]
        }
        let call = self.call.filter(|call| !call.arguments.is_empty());
        let call = call.map(|call| format!("{}: {}\n", head(call.name), head(call.arguments)));
        let question = self.question.map_or("", |at| head(&passages[at].text));
        Query::new(&(call.unwrap_or_default() + question)).unwrap_or_default()
    }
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

/// Replaces strings in a message's JSON, and keeps every other byte.
fn patch(message: &RawValue, edits: &[(&Passage, Cow<str>)]) -> serde_json::Result<Box<RawValue>> {
    let (source, mut patched, mut done) = (message.get(), String::new(), 0);
    for (passage, text) in edits {
        // A borrowed raw value is a slice of the JSON that it was read from.
        let start = passage.source.get().as_ptr().addr() - source.as_ptr().addr();
        patched.extend([&source[done..start], &serde_json::to_string(text)?]);
        done = start + passage.source.get().len();
    }
    RawValue::from_string(patched + &source[done..])
}
