// Guardrails: the config file's, and those stored in the database.

import { allGuardrails, allKeys, allTeams, call, post } from "./api.js";
import { badge, button, dialog, empty, h, heading, table } from "./dom.js";
import { confirmDeletion, openForm } from "./form.js";
import { plural } from "./format.js";

const field = (name, kind, fallback, hint) => ({ name, label: name, kind, fallback, hint });
const SECTIONS = [
  {
    fields: [
      { name: "guardrail_name", label: "Name", required: true, hint: "Keys, teams and requests opt in by it" },
      field("model", "text", "latte_v2", "The compression model's name"),
      field("default_on", "flag", false, "Run on every request, without opt-in"),
      field("shadow", "flag", false, "Only measure, and change nothing"),
    ],
  },
  {
    title: "How hard to cut",
    fields: [
      field("dynamic", "flag", true, "Choose a ratio for each text"),
      field("coarse", "flag", true, "Keep sentences, lines and records whole"),
      field("dynamic_min_ratio", "number", "1.5", "At least this many times smaller"),
      field("dynamic_max_ratio", "number", "10", "At most this many times smaller"),
      field("target_compression_ratio", "number", "0.5", "Without dynamic: the share to remove, or times smaller"),
      field("min_chars_to_compress", "number", "500", "Shorter texts are skipped"),
    ],
  },
  {
    title: "What to compress",
    folded: true,
    fields: [
      field("compress_tool_outputs", "flag", true, "Results of tools"),
      field("compress_code", "flag", false, "Source code and file reads too"),
      field("compress_system", "flag", false, "System messages"),
      field("compress_history", "flag", false, "Earlier user messages"),
      field("compress_last_user", "flag", false, "The last user message"),
      field("disable_placeholders", "flag", false, "Leave gaps unmarked"),
      field("exclude_tools", "list", "", "Never these, such as mcp__billing__*"),
      field("include_tools", "list", "", "These, whatever they look like"),
    ],
  },
  {
    title: "Retrieval and bypass",
    folded: true,
    fields: [
      field("enable_retrieval", "flag", true, "Let the model fetch back what was cut"),
      field("allow_bypass_header", "flag", false, "Honour x-compresr-bypass: true"),
      field("max_bytes_per_call", "number", "10485760", "Originals stored for one call; 0 for no cap"),
    ],
  },
  {
    title: "Embeddings",
    folded: true,
    fields: [
      field("embedding_model", "text", "", "A model that helps to rank; slower"),
      field("embedding_model_params", "json", "", "As JSON"),
    ],
  },
  {
    title: "An outside compression service",
    folded: true,
    fields: [
      field("api_base", "text", "", "With none, the built-in engine compresses"),
      field("api_key", "text", "", "Stored encrypted, or write os.environ/NAME"),
      field("timeout", "number", "60", "Seconds"),
      { ...field("unreachable_fallback", "choice"), options: [["", "fail_closed"], ["fail_open", "fail_open"]] },
    ],
  },
  {
    title: "Other settings",
    folded: true,
    fields: [
      field("compression_params", "json", "", "As JSON: extra fields for an outside service"),
      { name: "others", label: "More litellm_params", kind: "json", hint: "As JSON: any that have no field here" },
    ],
  },
];
const NAMES = SECTIONS.flatMap((section) => section.fields.map((field) => field.name));

/** The settings in one level, where those of `optional_params` win. */
function settings({ litellm_params: { guardrail, mode, optional_params, ...direct } }) {
  return { ...direct, ...optional_params };
}

const address = (guardrail) => `/guardrails/${encodeURIComponent(guardrail.guardrail_id)}`;
const isStored = (guardrail) => guardrail.guardrail_definition_location === "db";

export async function guardrails() {
  const [all, keys, teams] = await Promise.all([allGuardrails(), allKeys(), allTeams()]);
  const create = () => button("New guardrail", () => edit(), "primary");
  const top = heading("Guardrails", "What is compressed, and how hard. A change needs no restart.", create());
  if (all.length === 0) {
    return [top, h("div.card", empty("No guardrails yet", "Nothing is compressed until there is one. The defaults suit most agents."))];
  }
  const users = (guardrail) => {
    const uses = (list) => list.filter((it) => it.guardrails.includes(guardrail.guardrail_name)).length;
    return `${plural(uses(keys), "key")}, ${plural(uses(teams), "team")}`;
  };
  const remove = (guardrail) =>
    confirmDeletion(
      `Delete ${guardrail.guardrail_name}?`,
      `It is attached to ${users(guardrail)}. Their requests will go on without it.`,
      () => call("DELETE", address(guardrail)),
    );
  const actions = (guardrail) =>
    isStored(guardrail)
      ? [button("Edit", () => edit(guardrail), "link"), button("Delete", () => remove(guardrail), "link")]
      : button("View", () => edit(guardrail), "link");
  return [top, h("div.card", table("Guardrails", [
    ["Name", (it) => [h("b.name", it.guardrail_name), it.problem && h("p.problem", `Not running: ${it.problem}`)]],
    ["Runs", (it) => [settings(it).default_on ? badge("by default", "good") : badge("on opt-in"), settings(it).shadow && badge("shadow", "warn")]],
    ["Ratio", (it) => ratio(settings(it))],
    ["Engine", (it) => h("span.name", settings(it).api_base ?? "built in")],
    ["Attached to", users],
    ["Defined in", (it) => (isStored(it) ? "database" : "config file")],
    ["Actions", actions, "number"],
  ], all))];
}

function ratio({ dynamic, dynamic_max_ratio = 10, target_compression_ratio: target = 0.5 }) {
  if (dynamic !== false) return `dynamic, up to ${dynamic_max_ratio}×`;
  return `${Number((target < 1 ? 1 / (1 - target) : Number(target)).toFixed(1))}×`;
}

function edit(guardrail) {
  const values = guardrail ? { guardrail_name: guardrail.guardrail_name, ...settings(guardrail) } : {};
  const others = Object.entries(values).filter(([name]) => !NAMES.includes(name));
  if (others.length) values.others = Object.fromEntries(others);
  const submit = async ({ guardrail_name, others, ...answers }) => {
    const given = Object.fromEntries(Object.entries(answers).filter(([, value]) => value != null));
    const litellm_params = { guardrail: guardrail?.litellm_params.guardrail ?? "germane", mode: "pre_call", ...others, ...given };
    const body = { guardrail: { guardrail_name, litellm_params, guardrail_info: guardrail?.guardrail_info } };
    const { notices } = await (guardrail ? call("PUT", address(guardrail), body) : post("/guardrails", body));
    return notices.length && (() => dialog("Saved, with a remark", notices.map((notice) => h("p.intro", notice))));
  };
  const isFixed = guardrail && !isStored(guardrail);
  openForm({
    title: guardrail ? guardrail.guardrail_name : "New guardrail",
    intro: isFixed && "This guardrail is in the config file, and is changed there.",
    sections: SECTIONS,
    values,
    action: guardrail ? "Save" : "Create",
    submit: isFixed ? null : submit,
  });
}
