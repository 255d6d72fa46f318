// Builds elements. A string is always a text node: nothing here parses markup.

import { queryString } from "./api.js";

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

/** `h("p.note", {id: "a"}, "text")`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = build(document.createElement(tag), attributes, rest);
  element.classList.add(...classes);
  return element;
}

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const href = (page, params = {}) => `#/${page}?${queryString(params)}`.replace(/\?$/, "");
export const refresh = () => dispatchEvent(new Event("hashchange"));

export const badge = (text, tone = "") => h("span.badge", { "data-tone": tone }, text);
export const button = (label, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", onclick }, label);

export const heading = (title, summary, ...actions) =>
  h("header.heading", h("div", h("h1", title), h("p", summary)), h("div.actions", actions));

export const empty = (title, advice, ...more) =>
  h("div.empty", h("h2", title), h("p", advice), more);

export const problem = (text = "") => h("p.problem", { role: "alert" }, text);

/** Links of which one is current. Each choice is `[label, address, isCurrent]`. */
export function segments(label, choices) {
  const link = ([text, address, isCurrent]) =>
    h("a", { href: address, id: `${label}-${text}`, "aria-current": isCurrent && "true" }, text);
  return h("nav.segments", { "aria-label": label }, choices.map(link));
}

/** Each column is `[title, cellOfRow, "number"?]`. */
export function table(label, columns, rows) {
  const title = ([text, , kind]) => h("th", { scope: "col", class: kind }, text);
  const head = h("thead", h("tr", columns.map(title)));
  const body = h("tbody", rows.map((row) => tableRow(columns, row)));
  return h("div.scrolls", h("table", { "aria-label": label }, head, body));
}

export const tableRow = (columns, row) =>
  h("tr", columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))));

export function meter(share, tone = "") {
  const bar = h("span");
  bar.style.width = `${Math.min(Math.max(share, 0), 1) * 100 || 0}%`;
  return h("span.meter", { "data-tone": tone, "aria-hidden": "true" }, bar);
}

/** Opens a modal dialog, which Escape closes. */
export function dialog(title, content, kind = "centered") {
  const close = h("button.close", { type: "button", "aria-label": "Close" }, "×");
  const attributes = { "aria-label": title, onclose: () => element.remove() };
  const element = h(`dialog.${kind}`, attributes, h("header", h("h2", title), close), content);
  close.addEventListener("click", () => element.close());
  document.body.append(element);
  element.showModal();
  element.querySelector("input:enabled")?.focus();
  return element;
}
