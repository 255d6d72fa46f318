//! A call as `/spend/logs` shows it: LiteLLM's fields, and ours beside them.

use std::time::Duration;

use germane_wire::Usage;
use serde::Serialize;
use serde_json::json;
use url::Url;

use super::Call;
use super::logs::Row;
use crate::caller::KeyHash;
use crate::clock::Moment;
use crate::gateway::{Decision, Report, TOKENIZER, TextReport};
use crate::storage::storable;
use crate::team::{Access, Team};

const FORMAT: u32 = 1;
/// A larger request is logged without its text.
const LARGEST_PROMPT: usize = 2 << 20;
/// Of a longer conversation the last texts are listed: earlier rows have the others.
const MOST_TEXTS: usize = 200;

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    request_id: &'a str,
    litellm_call_id: &'a str,
    call_type: &'a str,
    api_key: KeyHash,
    model: String,
    model_group: &'a str,
    api_base: String,
    spend: Option<f64>,
    prompt_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
    #[serde(rename = "startTime")]
    start_time: Moment,
    #[serde(rename = "endTime")]
    end_time: Moment,
    request_duration_ms: f64,
    status: &'a str,
    user: &'a str,
    team_id: &'a str,
    metadata: Metadata<'a>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    user_api_key_alias: Option<&'a str>,
    user_api_key_name: Option<&'a str>,
    user_api_key_team_alias: Option<&'a str>,
    applied_guardrails: Vec<&'a str>,
    guardrail_information: Vec<Evaluation<'a>>,
    compression_savings: Option<Saved>,
    routing_decision: Option<&'a Decision>,
    outcome: &'a str,
    status_code: u16,
    error_code: Option<&'a str>,
    rounds: &'a [Usage],
    usage_estimated: bool,
    cache_read_tokens: u64,
    retrievals: u64,
    added_latency_ms: Option<f64>,
}

#[derive(Serialize)]
struct Saved {
    client_tokens: u64,
    sent_tokens: u64,
    net_saved_tokens: i64,
    net_saved_spend: Option<f64>,
    shadow_saved_tokens: i64,
    history_tokens_before: Option<usize>,
    history_tokens_after: Option<usize>,
    tokenizer: &'static str,
}

#[derive(Serialize)]
struct Evaluation<'a> {
    guardrail_name: &'a str,
    guardrail_provider: &'a str,
    guardrail_mode: &'a str,
    guardrail_status: &'a str,
    start_time: f64,
    end_time: f64,
    duration: f64,
    guardrail_response: Verdict<'a>,
    shadow: bool,
    texts: &'a [TextReport],
    texts_not_listed: usize,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Verdict<'a> {
    Allow(&'a str),
    Changed {
        messages_compressed: usize,
        tokens_before: usize,
        tokens_after: usize,
        tokens_saved: usize,
        compression_model: &'a str,
    },
}

pub fn of(call: &Call, access: &Access, team: &Team) -> Row {
    let key = access.key.as_deref();
    let (user_id, team_id) =
        key.map(|it| (it.user_id.clone(), it.team_id.clone())).unwrap_or_default();
    let (alias, response_id) = (storable(call.alias), call.response_id.map(storable));
    let (model, api_base) = call.upstream.map_or((call.alias, ""), |(model, base)| (model, base));
    let (input, output) = (call.sum(|it| it.input_tokens), call.sum(|it| it.output_tokens));
    let document = Document {
        format: FORMAT,
        request_id: response_id.as_deref().unwrap_or(call.id),
        litellm_call_id: call.id,
        call_type: call.kind,
        api_key: call.key,
        model: storable(model),
        model_group: &alias,
        api_base: without_credentials(api_base),
        spend: call.money().map(|(spend, _)| spend),
        prompt_tokens: input,
        completion_tokens: output,
        total_tokens: input + output,
        start_time: call.started,
        end_time: call.started.plus(call.duration),
        request_duration_ms: milliseconds(call.duration),
        status: if call.succeeded() { "success" } else { "failure" },
        user: user_id.as_deref().unwrap_or_default(),
        team_id: team_id.as_deref().unwrap_or_default(),
        metadata: metadata(call, access),
    };
    let document = serde_json::to_string(&document).expect("it has no map that could fail");
    let prompts = call.savings.bodies.filter(|_| team.settings.keep_prompts);
    let prompts = prompts.filter(|(client, _)| client.len() <= LARGEST_PROMPT);
    let prompts = prompts.and_then(|bodies| {
        team.database.seal.close(call.id, &json!([bodies.0, bodies.1]).to_string()).ok()
    });
    Row {
        id: call.id.to_owned(),
        started: call.started,
        api_key: call.key.to_string(),
        user_id,
        team_id,
        model: alias,
        outcome: call.outcome(),
        response_id,
        document,
        prompts,
    }
}

fn metadata<'a>(call: &'a Call, access: &'a Access) -> Metadata<'a> {
    let (savings, totals) = (&call.savings, call.savings.totals);
    let applied = savings.guardrails.iter().filter(|report| !report.failed);
    let evaluations = savings.guardrails.iter().map(|report| evaluation(report, false));
    let shadows = savings.shadows.iter().map(|report| evaluation(report, true));
    let key_name = access.key.as_ref().map(|key| &*key.key_name);
    Metadata {
        user_api_key_alias: access.key.as_ref().and_then(|key| key.key_alias.as_deref()),
        user_api_key_name: key_name.or(call.is_master_key.then_some("master key")),
        user_api_key_team_alias: access.group.as_ref().and_then(|it| it.team_alias.as_deref()),
        applied_guardrails: applied.map(|report| &*report.name).collect(),
        guardrail_information: evaluations.chain(shadows).collect(),
        compression_savings: (totals.requests > 0).then(|| Saved {
            client_tokens: totals.client_tokens,
            sent_tokens: totals.sent_tokens,
            net_saved_tokens: totals.net_saved_tokens(),
            net_saved_spend: call.money().map(|(_, saved)| saved),
            shadow_saved_tokens: totals.shadow_saved_tokens,
            history_tokens_before: savings.compaction.map(|(before, _)| before),
            history_tokens_after: savings.compaction.map(|(_, after)| after),
            tokenizer: TOKENIZER.name(),
        }),
        routing_decision: savings.routing,
        outcome: call.outcome(),
        status_code: call.status,
        error_code: call.failure,
        rounds: &call.rounds,
        usage_estimated: call.is_estimated,
        cache_read_tokens: call.sum(|round| round.cache_read_tokens),
        retrievals: totals.retrievals,
        added_latency_ms: savings.added.map(milliseconds),
    }
}

fn evaluation(report: &Report, shadow: bool) -> Evaluation<'_> {
    let changed = || report.texts.iter().filter(|text| text.is_compressed());
    let tokens_before: usize = changed().map(|text| text.original_tokens).sum();
    let tokens_after = changed().map(|text| text.compressed_tokens).sum();
    let guardrail_response = match changed().count() {
        messages_compressed @ 1.. if !shadow => Verdict::Changed {
            messages_compressed,
            tokens_before,
            tokens_after,
            tokens_saved: tokens_before.saturating_sub(tokens_after),
            compression_model: &report.model,
        },
        _ => Verdict::Allow("allow"),
    };
    let (started, texts_not_listed) =
        (Moment::from(report.started), report.texts.len().saturating_sub(MOST_TEXTS));
    Evaluation {
        guardrail_name: &report.name,
        guardrail_provider: "compresr",
        guardrail_mode: "pre_call",
        guardrail_status: if report.failed { "guardrail_failed_to_respond" } else { "success" },
        start_time: started.seconds(),
        end_time: started.plus(report.duration).seconds(),
        duration: report.duration.as_secs_f64(),
        guardrail_response,
        shadow,
        texts: &report.texts[texts_not_listed..],
        texts_not_listed,
    }
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

fn without_credentials(address: &str) -> String {
    if !address.contains(['@', '?']) {
        return address.to_owned();
    }
    let bare = |url: Url| url.origin().ascii_serialization() + url.path();
    Url::parse(address).map(bare).unwrap_or_default()
}
