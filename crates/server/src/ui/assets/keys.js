// Virtual keys and teams.

import { allGuardrails, allKeys, allTeams, post, session } from "./api.js";
import { badge, button, dialog, empty, h, heading, href, meter, table } from "./dom.js";
import { confirmDeletion, openForm } from "./form.js";
import { day, keyName, money, plural, short, teamName } from "./format.js";

const TONES = { active: "good", expired: "warn", revoked: "bad" };
const MOST_SHOWN = 200;

export async function keys() {
  const [keys, teams, guardrails] = await Promise.all([allKeys(), allTeams(), allGuardrails()]);
  const known = { teams, guardrails: guardrails.map((it) => it.guardrail_name) };
  const teamOf = (key) => teams.find((team) => team.team_id === key.team_id);
  const members = (team) => plural(keys.filter((key) => key.team_id === team.team_id).length, "key");
  const actions = (edit, remove) => [button("Edit", edit, "link"), button("Delete", remove, "link")];
  const removeKey = (key) =>
    confirmDeletion(`Delete ${keyName(key)}?`, "It stops working, for good. Its logs stay.", () => post("/key/delete", { keys: [key.token] }));
  const removeTeam = (team) =>
    confirmDeletion(`Delete ${teamName(team)}?`, `Its ${members(team)} will be deleted with it.`, () => post("/team/delete", { team_ids: [team.team_id] }));
  const logs = (filter, name) => h("a.name", { href: href("logs", filter) }, name);

  const keyColumns = [
    ["Key", (key) => [logs({ api_key: key.token }, keyName(key)), key.key_alias && h("code.note", key.key_name)]],
    ["Team", (key) => teamOf(key) && h("span.name", teamName(teamOf(key)))],
    ...ruleColumns(known, teamOf),
    ["Actions", (key) => actions(() => editKey(known, key), () => removeKey(key)), "number"],
  ];
  const teamColumns = [
    ["Team", (team) => logs({ team_id: team.team_id }, teamName(team))],
    ["Keys", members],
    ...ruleColumns(known, () => null),
    ["Actions", (team) => actions(() => editTeam(known, team), () => removeTeam(team)), "number"],
  ];
  const list = h("div");
  const search = (text) => {
    const names = (key) => [key.key_alias, key.key_name, key.user_id, teamOf(key)?.team_alias].join(" ");
    const found = keys.filter((key) => names(key).toLowerCase().includes(text.toLowerCase()));
    list.replaceChildren(table("Keys", keyColumns, found.slice(0, MOST_SHOWN)));
    if (found.length > MOST_SHOWN) list.append(h("p.note", `The newest ${MOST_SHOWN} of ${found.length}: search for the others.`));
  };
  search("");
  const box = h("input", { type: "search", placeholder: "Search", "aria-label": "Search keys", oninput: () => search(box.value) });
  return [
    heading(
      "Keys",
      "A developer changes only the base URL and the key.",
      button("New team", () => editTeam(known)),
      button("New key", () => editKey(known), "primary"),
    ),
    h("section.card", keys.length
      ? [h("header", h("h2", plural(keys.length, "key")), box), list]
      : empty("No keys yet", "Issue one to each developer, with the guardrail that their requests should get.")),
    h("section.card", teams.length
      ? [h("header", h("h2", plural(teams.length, "team"))), table("Teams", teamColumns, teams)]
      : empty("No teams yet", "A team gives its keys shared guardrails, models, limits and one budget.")),
  ];
}

function ruleColumns(known, teamOf) {
  const attached = (name) => (known.guardrails.includes(name) ? badge(name) : badge(`${name} (gone)`, "bad"));
  const guardrails = (it) => [...new Set([...it.guardrails, ...(teamOf(it)?.guardrails ?? [])])].map(attached);
  const models = (it) => it.models.join(", ") || (teamOf(it)?.models.length ? "the team's" : "all");
  const limits = (it) =>
    [["rpm", it.rpm_limit], ["tpm", it.tpm_limit]].flatMap(([unit, most]) => (most == null ? [] : `${short(most)} ${unit}`)).join(", ");
  const spend = ({ spend, max_budget: budget }) =>
    budget == null
      ? money(spend)
      : h("span.gauge", `${money(spend)} of ${money(budget)}`, meter(spend / budget, spend >= budget ? "bad" : ""));
  const status = (it) => [
    badge(it.blocked ? "blocked" : it.status, TONES[it.status]),
    it.status === "active" && it.expires && h("span.note", `until ${day(it.expires)}`),
  ];
  return [
    ["Guardrails", guardrails],
    ["Models", (it) => h("span.name", models(it))],
    ["Limits", limits],
    ["Spend", spend, "number"],
    ["Status", status],
  ];
}

function ruleSections(known, current) {
  const expiry = current?.expires ? `Now ${day(current.expires)}; -1 for never` : "Such as 12h, 30d or 3mo";
  return [
    {
      title: "Compression",
      fields: [
        { name: "guardrails", label: "Guardrails", kind: "several", options: known.guardrails },
        { name: "disable_global_guardrails", label: "Skip default guardrails", kind: "flag", hint: "Those with default_on" },
      ],
    },
    {
      title: "Limits",
      fields: [
        { name: "models", label: "Models", kind: "list", fallback: "all", hint: session.models.slice(0, 4).join(", ") },
        { name: "duration", label: "Expires in", fallback: current?.expires ? "unchanged" : "never", hint: expiry },
        { name: "max_budget", label: "Budget in dollars", kind: "number", fallback: "none" },
        { name: "budget_duration", label: "Budget renews every", fallback: "never" },
        { name: "rpm_limit", label: "Requests a minute", kind: "number", fallback: "no limit" },
        { name: "tpm_limit", label: "Tokens a minute", kind: "number", fallback: "no limit" },
        { name: "blocked", label: "Blocked", kind: "flag", hint: "Refuse every request, until unblocked" },
      ],
    },
    { title: "Notes", folded: true, fields: [{ name: "metadata", label: "Metadata", kind: "json", hint: "As JSON" }] },
  ];
}

/** Opens the form of a key or a team, with its `own` fields before those that both have. */
function editRules({ noun, name, own, known, current, save }) {
  const { guardrails, disable_global_guardrails, ...notes } = current?.metadata ?? {};
  openForm({
    title: current ? name(current) : `New ${noun}`,
    sections: [{ fields: own }, ...ruleSections(known, current)],
    values: { ...current, disable_global_guardrails, metadata: Object.keys(notes).length ? notes : null },
    action: current ? "Save" : "Create",
    submit: (answers) => save({ ...answers, duration: answers.duration ?? undefined }),
  });
}

function editKey(known, current) {
  const teams = known.teams.map((team) => [team.team_id, teamName(team)]);
  const prefixes = [["sk-", "sk-"], ["cmp_", "cmp_ (for the Compresr SDK)"]];
  const own = [
    { name: "key_alias", label: "Alias" },
    { name: "team_id", label: "Team", kind: "choice", options: [["", "None"], ...teams] },
    { name: "user_id", label: "User id" },
    ...(current ? [] : [{ name: "key_prefix", label: "Prefix", kind: "choice", options: prefixes }]),
  ];
  const save = async (fields) => {
    if (current) return post("/key/update", { ...fields, key: current.token });
    const { key } = await post("/key/generate", fields);
    return () => reveal(key);
  };
  editRules({ noun: "key", name: keyName, own, known, current, save });
}

function editTeam(known, current) {
  const own = [{ name: "team_alias", label: "Alias", required: !current }];
  const save = (fields) => post(current ? "/team/update" : "/team/new", { ...fields, team_id: current?.team_id });
  editRules({ noun: "team", name: teamName, own, known, current, save });
}

function reveal(key) {
  const secret = h("input", { value: key, readonly: true, "aria-label": "The new key", onfocus: () => secret.select() });
  const copy = button("Copy", () => navigator.clipboard.writeText(key).then(() => (copy.textContent = "Copied")), "primary");
  const setup = [
    `export OPENAI_BASE_URL=${location.origin}/v1`,
    `export OPENAI_API_KEY=${key}`,
    `export ANTHROPIC_BASE_URL=${location.origin}`,
    `export ANTHROPIC_API_KEY=${key}`,
  ];
  dialog("Key created", h(
    "div.reveal",
    h("p.intro", "Copy it now. Only its hash is stored, so it cannot be shown again."),
    // Browsers offer the clipboard only over HTTPS and on loopback.
    h("div.actions", secret, navigator.clipboard && copy),
    h("pre", setup.join("\n")),
  ));
}
