// The list of requests.

import { allKeys, allTeams, get, session } from "./api.js";
import { button, empty, h, heading, href, problem, refresh, table, tableRow } from "./dom.js";
import { select } from "./form.js";
import { callerName, count, keyName, latency, moment, money, teamName } from "./format.js";
import { openRequest, outcome } from "./request.js";

const PAGE = 50;
const OUTCOMES = ["compressed", "retrieved", "unchanged", "failed"];

export async function logs(filters) {
  const page = (after) => get("/spend/logs", { ...filters, summarize: "false", limit: PAGE, after });
  let [rows, keys, teams] = await Promise.all([page(), allKeys(), allTeams()]);
  const top = heading("Logs", "Each call to a model, newest first.", button("Refresh", refresh));
  if (rows.length === 0) {
    return [top, filterBar(filters, keys, teams), h("div.card", nothing(filters))];
  }

  const columns = [
    ["Time", (row) => button(moment(row.startTime), () => openRequest(row), "link")],
    ["Key", (row) => h("span.name", callerName(row))],
    ["Model", (row) => h("span.name", row.model_group)],
    ["Outcome", outcome],
    ["Billed input", (row) => count(row.prompt_tokens), "number"],
    ["Net saved", (row) => count(row.metadata.compression_savings?.net_saved_tokens ?? 0), "number"],
    ["Spend", (row) => money(row.spend), "number"],
    ["Added", (row) => latency(row.metadata.added_latency_ms), "number"],
    ["Duration", (row) => latency(row.request_duration_ms), "number"],
  ];
  const [list, failure] = [table("Requests", columns, rows), problem()];
  list.classList.add("openable");
  list.addEventListener("click", ({ target }) => {
    if (!target.closest("button")) target.closest("tr")?.querySelector("button")?.click();
  });
  const more = button("Load older", async () => {
    more.disabled = true;
    try {
      rows = await page(rows.at(-1).litellm_call_id);
      list.querySelector("tbody").append(...rows.map((row) => tableRow(columns, row)));
      more.hidden = rows.length < PAGE;
    } catch (error) {
      failure.textContent = error.message;
    }
    more.disabled = false;
  });
  more.hidden = rows.length < PAGE;
  return [top, filterBar(filters, keys, teams), h("div.card", list), h("p.more", more), failure];
}

function filterBar(filters, keys, teams) {
  const field = (label, name, control) => {
    Object.assign(control, { name, id: `filter-${name}` });
    return h("div.field", h("label", { for: control.id }, label), control);
  };
  const choice = (label, name, options) => field(label, name, select([["", "All"], ...options], filters[name]));
  const input = (label, name, type) => field(label, name, h("input", { type, value: filters[name] }));
  const apply = (event) => {
    event.preventDefault();
    location.hash = href("logs", Object.fromEntries(new FormData(event.currentTarget)));
  };
  return h(
    "form.filters",
    { "aria-label": "Filters", onchange: apply, onsubmit: apply },
    choice("Key", "api_key", keys.map((key) => [key.token, keyName(key)])),
    choice("Team", "team_id", teams.map((team) => [team.team_id, teamName(team)])),
    choice("Model", "model", session.models.filter((name) => !name.includes("*")).map((name) => [name, name])),
    choice("Outcome", "outcome", OUTCOMES.map((name) => [name, name])),
    input("From (UTC)", "start_date", "date"),
    input("To (UTC)", "end_date", "date"),
    input("Request id", "request_id", "search"),
  );
}

function nothing(filters) {
  if (!session.storage.keeps_logs) {
    return empty("Logs are off", "The config sets disable_spend_logs. Budgets and the overview still count.");
  }
  return Object.keys(filters).length
    ? empty("No request matches", "Try a wider range, or fewer filters.", h("a", { href: href("logs") }, "Clear the filters"))
    : empty("No requests yet", `Calls to ${location.origin} appear here within a second.`);
}
