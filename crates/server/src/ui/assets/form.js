// Forms in dialogs, built from a list of fields.

import { button, dialog, h, problem, refresh } from "./dom.js";

/** Each option is `[value, label]`. A current value that is not among them is added. */
export function select(options, current = "") {
  const all = options.some(([value]) => value === current) ? options : [...options, [current, current]];
  return h("select", all.map(([value, label]) => h("option", { value, selected: value === current }, label)));
}

const textual = (show, parse, attributes = {}) => (field, value) => {
  const input = h("input", { value: value == null ? "" : show(value), placeholder: field.fallback, required: field.required, autocomplete: "off", spellcheck: "false", ...attributes });
  return [input, () => (input.value.trim() === "" ? null : parse(input.value.trim(), field))];
};

function parseJson(text, field) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${field.name}: expected JSON, such as {"owner": "search"}`);
  }
}

/** Each makes a control, and a function that reads it. An empty control reads as null. */
const CONTROLS = {
  text: textual(String, String),
  // What is no number goes on as text, which may name a variable or else is refused by name.
  number: textual(String, (text) => (Number.isFinite(Number(text)) ? Number(text) : text), { inputmode: "decimal" }),
  list: textual((names) => [names].flat().join(", "), (text) => text.split(",").map((name) => name.trim()).filter(Boolean)),
  json: textual(JSON.stringify, parseJson),
  choice(field, value) {
    const control = select(field.options, value ?? field.options[0][0]);
    return [control, () => control.value || null];
  },
  flag(field, value) {
    const initial = String(value ?? field.fallback).toLowerCase() === "true";
    const box = h("input", { type: "checkbox", checked: initial });
    return [box, () => (box.checked === initial ? (value ?? null) : box.checked)];
  },
  several(field, value) {
    const names = [...new Set([...field.options, ...(value ?? [])])];
    const boxes = names.map((name) => h("input", { type: "checkbox", value: name, checked: value?.includes(name) }));
    const labels = boxes.map((box) => h("label.tick", box, h("span.name", box.value)));
    const group = h("div.several", { role: "group", "aria-label": field.label }, labels.length ? labels : h("span.note", "None yet"));
    return [group, () => boxes.filter((box) => box.checked).map((box) => box.value)];
  },
};

/**
 * Opens a form. Each section is `{title?, folded?, fields}`, and each field
 * `{name, label, kind?, hint?, fallback?, options?}`. With no `submit` it can only be read.
 */
export function openForm({ title, intro, sections, values = {}, action, submit, tone = "primary" }) {
  const readers = {};
  const row = (field) => {
    const { name, label, kind = "text", hint } = field;
    const [control, read] = CONTROLS[kind](field, values[name]);
    [readers[name], control.id] = [read, `field-${name}`];
    const caption = h("label", { for: control.id }, label);
    const note = hint && h("small", { id: `hint-${name}` }, hint);
    if (note) control.setAttribute("aria-describedby", note.id);
    return h("div.field", { "data-kind": kind }, kind === "flag" ? [control, caption] : [caption, control], note);
  };
  const section = ({ title, folded, fields }) => {
    const rows = h("fieldset", { disabled: !submit }, fields.map(row));
    const isUsed = fields.some((field) => values[field.name] != null);
    return folded ? h("details", { open: isUsed }, h("summary", title), rows) : [title && h("h3", title), rows];
  };
  const [failure, confirm] = [problem(), submit && h(`button.${tone}`, action)];
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const answers = Object.entries(readers).map(([name, read]) => [name, read()]);
      const afterwards = await submit(Object.fromEntries(answers));
      opened.close();
      refresh();
      if (afterwards instanceof Function) afterwards();
    } catch (error) {
      failure.textContent = error.message;
      confirm.disabled = false;
      confirm.focus();
    }
  };
  const footer = h("footer", failure, button(submit ? "Cancel" : "Done", () => opened.close()), confirm);
  const opened = dialog(title, h("form", { onsubmit }, intro && h("p.intro", intro), sections.map(section), footer));
}

export const confirmDeletion = (title, intro, submit) =>
  openForm({ title, intro, sections: [], action: "Delete", tone: "danger", submit });
