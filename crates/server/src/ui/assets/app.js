// Signs in, and shows the page that the address names.

import { call, get, post, session } from "./api.js";
import { button, empty, fill, h, heading, href, problem, refresh, svg } from "./dom.js";
import { plural } from "./format.js";
import { guardrails } from "./guardrails.js";
import { keys } from "./keys.js";
import { logs } from "./logs.js";
import { overview } from "./overview.js";
import { playground } from "./playground.js";

/** Each page's title, what draws it, and the path of its icon. */
const PAGES = {
  overview: ["Overview", overview, "M4 20V12M10 20V5M16 20V9M21 20H3"],
  logs: ["Logs", logs, "M4 6H20M4 12H20M4 18H14"],
  guardrails: ["Guardrails", guardrails, "M4 5H20L14 13V19L10 21V13Z"],
  keys: ["Keys", keys, "M11 12A4 4 0 1 1 3 12A4 4 0 1 1 11 12H21V16M17 12V15"],
  playground: ["Playground", playground, "M7 4L19 12L7 20Z"],
};
const THEMES = ["system", "light", "dark"];

const brand = () => h("div.brand", h("img", { src: "/ui/icon.svg", alt: "" }), "Germane");
const main = h("main", { tabindex: -1 });
const links = h("nav", { "aria-label": "Pages" });
let latest;

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  return `Theme: ${theme}`;
}

function enter(context) {
  Object.assign(session, { csrf_token: null }, context);
  if (!session.signed_in) return signIn();
  const { storage, version } = session;
  const next = () => THEMES[(THEMES.indexOf(localStorage.theme) + 1) % THEMES.length];
  const theme = button(setTheme(localStorage.theme), () => (theme.textContent = setTheme(next())), "link");
  const signOut = storage && button("Sign out", async () => enter(await call("DELETE", "/ui/session")), "link");
  const about = [`v${version}`, storage?.database, storage?.replicas > 1 && plural(storage.replicas, "replica")];
  const footer = h("footer", theme, signOut, h("span.note", about.filter(Boolean).join(" · ")));
  fill(document.body, button("Skip to the content", () => main.focus(), "skip"), h("aside", brand(), links, footer), fill(main));
  show();
}

function signIn() {
  const key = h("input", { id: "key", type: "password", required: true, autocomplete: "current-password" });
  const failure = problem();
  const onsubmit = (event) => {
    event.preventDefault();
    post("/ui/session", {}, { key: key.value.trim() }).then(enter, (error) => fill(failure, error.message));
  };
  const field = h("div.field", h("label", { for: "key" }, "Master key"), key, h("small", "The server's GERMANE_MASTER_KEY"));
  document.title = "Sign in · Germane";
  fill(document.body, h("main.gate", h("form.card", { onsubmit }, brand(), field, failure, h("button.primary", "Sign in"))));
  key.focus();
}

async function show() {
  if (!session.signed_in) return;
  const [path, query] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(PAGES, path) ? path : session.storage ? "overview" : "playground";
  const [title, draw] = PAGES[name];
  const [mine, focused] = [(latest = {}), document.activeElement.id];
  const link = ([page, [label, , icon]]) =>
    h("a", { href: href(page), id: `to-${page}`, "aria-current": page === name && "page" }, svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icon })), label);
  document.title = `${title} · Germane`;
  main.ariaBusy = "true";
  const trouble = (...notice) => [heading(title), h("div.card", empty(...notice))];
  let content;
  try {
    content = session.storage || name === "playground"
      ? await draw(Object.fromEntries(new URLSearchParams(query)))
      : trouble("This server has no master key", "Start it with GERMANE_MASTER_KEY set to get keys, guardrails and logs.");
  } catch (error) {
    content = trouble("This page could not be loaded", error.message, button("Try again", refresh));
  }
  if (mine !== latest) return;
  fill(links, Object.entries(PAGES).map(link));
  fill(main, content);
  main.ariaBusy = "false";
  // The control that caused this has been drawn anew.
  if (focused) document.getElementById(focused)?.focus();
}

setTheme(localStorage.theme ?? THEMES[0]);
addEventListener("hashchange", show);
addEventListener("signed-out", () => enter({ signed_in: false }));
get("/ui/session").then(enter, (error) =>
  fill(document.body, h("main.gate", empty("Germane is not answering", error.message, button("Try again", () => location.reload())))),
);
