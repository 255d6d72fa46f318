// What compression saved, over time and by key, team, model and tool.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { empty, h, heading, href, meter, segments, table } from "./dom.js";
import { count, hour, latency, money, percent, plural, short, utcDay } from "./format.js";

const RANGES = { 1: "24 hours", 7: "7 days", 30: "30 days", 90: "90 days" };
const DIMENSIONS = { key: "Key", team: "Team", model: "Model", tool: "Tool" };
const LOG_FILTERS = { key: "api_key", team: "team_id", model: "model" };

const dollars = (sum, nanos) => (sum.unpriced && !sum.spend_nanos ? null : nanos / 1e9);
const saved = (sum) => dollars(sum, sum.saved_nanos);
const spent = (sum) => dollars(sum, sum.spend_nanos);
const cacheRate = (sum) => sum.cache_read_tokens / sum.input_tokens;
const retrievalRate = (sum) => sum.retrieved / sum.compressed;
const added = (sum) => sum.added_micros / sum.timed / 1000;

const MEASURES = [
  {
    title: "Net tokens saved",
    kind: "bars",
    of: (sum) => sum.net_saved_tokens,
    format: short,
    note: (sum) =>
      `${percent(sum.net_saved_tokens / sum.client_tokens)} of ${short(sum.client_tokens)} input tokens` +
      (sum.shadow_saved_tokens ? `; ${short(sum.shadow_saved_tokens)} more in shadow` : ""),
  },
  {
    title: "Money saved",
    kind: "bars",
    of: saved,
    format: money,
    note: (sum) =>
      `${money(spent(sum))} spent on ${plural(sum.requests, "request")}` +
      (sum.unpriced ? `; ${count(sum.unpriced)} with no known price` : ""),
  },
  { title: "Cache hit rate", of: cacheRate, format: percent, note: () => "of billed input tokens" },
  { title: "Retrieval rate", of: retrievalRate, format: percent, note: () => "of compressed requests" },
  { title: "Added latency", of: added, format: latency, note: () => "mean, before the model call" },
];

export async function overview(params) {
  const view = { days: "30", by: "key", ...params };
  const data = await get("/spend/overview", view);
  const link = (change) => href("overview", { ...view, ...change });
  const ranges = Object.entries(RANGES).map(([days, label]) => [label, link({ days }), days === view.days]);
  const chosen = view.name && (data.totals.find((row) => row.name === view.name)?.label ?? view.name);
  const summary = chosen
    ? [`Only the ${view.by} `, h("b", chosen), ". ", h("a", { href: link({ name: "" }) }, "Show all")]
    : "Savings are net of markers, the retrieval tool and retrieval rounds.";
  const top = heading("Overview", summary, segments("Range", ranges));
  if (data.series.length === 0) return [top, firstSteps()];

  const tabs = Object.entries(DIMENSIONS).map(([by, label]) => [label, link({ by, name: "" }), by === view.by]);
  return [
    top,
    h("div.measures", MEASURES.map((measure) => card(measure, data))),
    h(
      "section.card",
      h("header", h("h2", `By ${view.by}`), segments("Breakdown", tabs)),
      data.totals.length
        ? breakdown(data.totals, view, link)
        : empty(`No ${view.by} yet`, `No request in this range involved a ${view.by}.`),
    ),
    h("p.note", `Tokens are counted in o200k_base. Money is an estimate, from list prices of ${data.prices_dated} and the config's own.`),
  ];
}

function card(measure, { series, span, from, until }) {
  const total = {};
  for (const [field, value] of series.flatMap(Object.entries)) {
    if (typeof value === "number") total[field] = (total[field] ?? 0) + value;
  }
  const [step, label] = span === "hour" ? [3_600_000, hour] : [86_400_000, utcDay];
  const sums = new Map(series.map((sum) => [Date.parse(sum.start), sum]));
  const points = [];
  for (let time = Date.parse(from); time < Date.parse(until); time += step) {
    points.push({ label: label(time), value: sums.has(time) ? measure.of(sums.get(time)) : null });
  }
  return h(
    "section.card.measure",
    { "aria-label": measure.title, "data-kind": measure.kind ?? "line" },
    h("h2", measure.title),
    h("p.figure", h("strong", measure.format(measure.of(total))), h("span", measure.note(total))),
    chart({ ...measure, points }),
  );
}

function breakdown(rows, view, link) {
  rows.sort((a, b) => b.net_saved_tokens - a.net_saved_tokens);
  const most = Math.max(...rows.map((row) => Math.abs(row.net_saved_tokens)));
  const filter = LOG_FILTERS[view.by];
  const name = (row) =>
    h("a.name", { href: link({ name: row.name }), "aria-current": row.name === view.name && "true" }, row.label);
  const requests = (row) =>
    filter ? h("a", { href: href("logs", { [filter]: row.name }) }, count(row.requests)) : count(row.requests);
  const tokens = ({ net_saved_tokens: net }) =>
    h("span.gauge", short(net), meter(Math.abs(net) / most, net < 0 ? "bad" : ""));
  return table(`By ${view.by}`, [
    [DIMENSIONS[view.by], name],
    ["Requests", requests, "number"],
    ["Net tokens saved", tokens, "number"],
    ["Of input", (row) => percent(row.net_saved_tokens / row.client_tokens), "number"],
    ["Money saved", (row) => money(saved(row)), "number"],
    ["Spend", (row) => money(spent(row)), "number"],
    ["Cache hits", (row) => percent(cacheRate(row)), "number"],
    ["Retrievals", (row) => percent(retrievalRate(row)), "number"],
    ["Added latency", (row) => latency(added(row)), "number"],
  ], rows);
}

function firstSteps() {
  const steps = h(
    "ol",
    h("li", h("a", { href: href("guardrails") }, "Create a guardrail"), ", which says what is compressed."),
    h("li", h("a", { href: href("keys") }, "Issue a key"), " with that guardrail to each developer."),
    h("li", "Point their clients at ", h("code", location.origin), " with that key."),
  );
  return h("div.card", empty("No requests in this range", "Savings appear here as soon as requests pass through.", steps));
}
