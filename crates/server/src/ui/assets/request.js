// One request: its lifecycle, and what each guardrail did with each text.

import { get } from "./api.js";
import { badge, dialog, fill, h, meter, problem, table } from "./dom.js";
import { callerName, count, latency, moment, money, percent, plural, reason, words } from "./format.js";

const TONES = { compressed: "good", retrieved: "warn", failed: "bad" };

export function outcome({ metadata: { outcome, status_code } }) {
  return badge(outcome === "failed" ? `failed: ${status_code}` : outcome, TONES[outcome]);
}

export async function openRequest(row) {
  const { metadata } = row;
  const texts = h("div");
  const evaluations = metadata.guardrail_information.map(evaluation);
  const content = h(
    "div.request",
    facts(row),
    h("h3", "Request Lifecycle"),
    lifecycle(row),
    h("h3", "Evaluation Details"),
    evaluations.length ? evaluations : h("p.note", "No guardrail ran on this request."),
    texts,
    h("details", h("summary", "The row as JSON"), h("pre", JSON.stringify(row, null, 2))),
  );
  dialog(`Request of ${moment(row.startTime)}`, content, "drawer");
  try {
    const [whole] = await get("/spend/logs", { request_id: row.litellm_call_id });
    fill(texts, cuts(whole ?? row));
  } catch (error) {
    fill(texts, problem(error.message));
  }
}

function facts(row) {
  const savings = row.metadata.compression_savings;
  const net = savings && `${count(savings.net_saved_tokens)} (${percent(savings.net_saved_tokens / savings.client_tokens)})`;
  const list = [
    ["Outcome", outcome(row)],
    ["Key", callerName(row)],
    ["Model", row.model_group],
    ["Net tokens saved", net],
    ["Money saved", savings && money(savings.net_saved_spend)],
    ["Spend", money(row.spend)],
    ["Team", row.metadata.user_api_key_team_alias ?? row.team_id],
    ["User", row.user],
    ["Call id", h("code", row.litellm_call_id)],
  ];
  return h("dl.facts", list.map(([name, value]) => value ? h("div", h("dt", name), h("dd", value)) : null));
}

function lifecycle(row) {
  const { guardrail_information, routing_decision: routing, rounds, ...metadata } = row.metadata;
  const savings = metadata.compression_savings;
  const step = (title, detail, milliseconds, tone = "") =>
    h("li", { "data-tone": tone }, h("div", h("b", title), h("p", detail)), milliseconds != null && h("span.time", latency(milliseconds)));
  const guardrail = ({ guardrail_name, guardrail_response: result, duration, guardrail_status }) =>
    step(
      `Pre-call guardrail: ${guardrail_name}`,
      result.tokens_saved == null
        ? guardrail_status === "success" ? "Changed nothing" : "Failed, so the texts went on whole"
        : `Cut ${plural(result.messages_compressed, "text")} from ${count(result.tokens_before)} to ${count(result.tokens_after)} tokens`,
      duration * 1000,
      guardrail_status === "success" ? "good" : "bad",
    );
  const round = (usage, at) =>
    step(
      at === 0 ? `Model call: ${row.model}` : `Retrieval round ${at}`,
      `${count(usage.input_tokens)} tokens in, ${count(usage.cache_read_tokens)} of them cached; ${count(usage.output_tokens)} out` +
        (metadata.usage_estimated ? " (estimated)" : ""),
      null,
      at === 0 ? "" : "warn",
    );
  const ending = [`Status ${metadata.status_code}`, metadata.error_code && words(metadata.error_code)];
  return h(
    "ol.lifecycle",
    step("Request received", savings ? `${count(savings.client_tokens)} tokens from the client` : words(row.call_type)),
    guardrail_information.filter((it) => !it.shadow).map(guardrail),
    routing && step(`Routed to ${routing.alias}`, [routing.tier, words(routing.cause)].filter(Boolean).join(", by ")),
    savings?.history_tokens_before != null &&
      step("History compacted", `From ${count(savings.history_tokens_before)} to ${count(savings.history_tokens_after)} tokens`, null, "good"),
    rounds.map(round),
    row.status === "success"
      ? step("Response returned", ending[0], row.request_duration_ms)
      : step("Request failed", ending.filter(Boolean).join(": "), row.request_duration_ms, "bad"),
  );
}

function evaluation({ guardrail_name, guardrail_status, guardrail_response: result, shadow, texts, texts_not_listed }) {
  const isCut = (text) => text.outcome === "compressed";
  const kept = (text) =>
    isCut(text) && h("span.gauge", count(text.compressed_tokens), meter(text.compressed_tokens / text.original_tokens));
  const columns = [
    ["Text", (text) => (text.tool ? h("code.name", text.tool) : "message")],
    ["Result", (text) => (isCut(text) ? badge(shadow ? "would be compressed" : "compressed", "good") : `Left alone: ${reason(text.outcome)}`)],
    ["Tokens", (text) => text.original_tokens > 0 && count(text.original_tokens), "number"],
    ["Kept", kept, "number"],
  ];
  const summary = result.tokens_saved == null ? words(guardrail_status) : `${count(result.tokens_saved)} tokens saved by ${result.compression_model}`;
  return h(
    "section.card",
    h("header", h("b.name", guardrail_name), h("span.note", shadow ? "shadow: only measured" : summary)),
    texts.length ? table(`Texts of ${guardrail_name}`, columns, texts) : h("p.note", "The request had no text of a kind that it compresses."),
    texts_not_listed > 0 && h("p.note", `${plural(texts_not_listed, "earlier text")} not listed.`),
  );
}

/** The strings that the gateway shortened, as `[before, after]`. */
function changed(before, after) {
  if (typeof before === "string" && typeof after === "string") {
    return after.length < before.length ? [[before, after]] : [];
  }
  if (!(before instanceof Object && after instanceof Object)) return [];
  return Object.keys(before).flatMap((name) => (name === "model" ? [] : changed(before[name], after[name])));
}

function cuts({ proxy_server_request: client, upstream_request: sent, metadata }) {
  if (!client) {
    return metadata.outcome === "compressed" && h("p.note", "To see the texts here, set store_prompts_in_spend_logs.");
  }
  const pair = ([before, after]) =>
    h("div.pair", h("div", h("p.note", "From the client"), h("pre", { tabindex: 0 }, before)), h("div", h("p.note", "To the model"), h("pre", { tabindex: 0 }, after)));
  const pairs = changed(client, sent).map(pair);
  return [
    pairs.length > 0 && [h("h3", "What was cut"), pairs],
    h("details", h("summary", "The client's request"), h("pre", JSON.stringify(client, null, 2))),
  ];
}
