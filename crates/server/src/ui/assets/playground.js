// Shows what would be kept of a text, as its question and the ratio change.

import { post } from "./api.js";
import { button, fill, h, heading, problem } from "./dom.js";
import { count, latency, reason } from "./format.js";
import { QUESTION, TEXT } from "./sample.js";

const TYPING_PAUSE_MS = 60;
const LARGEST_FILE = 8 << 20;
const RATIOS = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50];

export function playground() {
  const text = h("textarea", { id: "text", spellcheck: "false", placeholder: "Paste a text, or drop a file here" }, TEXT);
  const question = h("input", { id: "question", value: QUESTION, autocomplete: "off" });
  const ratio = h("input", { id: "ratio", type: "range", min: 0, max: RATIOS.length - 1, value: RATIOS.indexOf(4) });
  const tick = (label) => h("label.tick", h("input", { type: "checkbox" }), label);
  const [dynamic, fine, sent] = [tick("Dynamic"), tick("Cut within sentences"), tick("As the model sees it")];
  const isOn = (label) => label.firstChild.checked;
  const [times, figures, remark, failure] = [h("b"), h("output.figures"), h("p.remark"), problem()];
  const result = h("pre.result", { tabindex: 0, role: "region", "aria-label": "Result" });
  let timer, running;

  async function update() {
    running?.abort();
    const { signal } = (running = new AbortController());
    const [source, target] = [text.value.toWellFormed(), RATIOS[ratio.value]];
    ratio.disabled = isOn(dynamic);
    ratio.ariaValueText = times.textContent = isOn(dynamic) ? "chosen for the text" : `${target}× smaller`;
    const options = { dynamic: isOn(dynamic), coarse: !isOn(fine), target_compression_ratio: target };
    try {
      const answer = await post("/ui/preview", { text: source, query: question.value.toWellFormed(), options }, { signal });
      if (signal.aborted) return;
      fill(result, isOn(sent) ? answer.text : highlighted(source, answer.spans));
      fill(figures, source ? summary(answer) : "Kept text is highlighted here.");
      fill(remark, source && explanation(answer));
      fill(failure);
    } catch (error) {
      if (signal.aborted) return;
      [result, figures, remark].forEach((stale) => fill(stale));
      fill(failure, error.message);
    }
  }
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(update, TYPING_PAUSE_MS);
  };
  const load = async (file) => {
    if (file.size > LARGEST_FILE) return fill(failure, `Expected a file of at most ${LARGEST_FILE >> 20} MiB.`);
    text.value = await file.text();
    update();
  };
  const ondrop = (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    load(file);
  };
  const picker = h("input", { type: "file", hidden: true, onchange: () => picker.files[0] && load(picker.files[0]) });

  update();
  return [
    heading("Playground", "Try the engine on a text of your own. Nothing is stored, and no model is called."),
    h(
      "div.playground",
      { oninput, ondrop, ondragover: (event) => event.preventDefault() },
      h(
        "div.card.controls",
        h("div.field", h("label", { for: "question" }, "Question"), question),
        h("div.field", h("div.actions", h("label", { for: "ratio" }, "Ratio"), times), ratio),
        h("div.several", dynamic, fine),
      ),
      h("section.card.pane", h("header", h("label", { for: "text" }, "Text"), button("Open a file", () => picker.click(), "link"), picker), text),
      h("section.card.pane", h("header", figures, sent), remark, failure, result),
    ),
  ];
}

/** Spans are byte ranges of the text in UTF-8. */
function highlighted(text, spans) {
  const [bytes, decoder] = [new TextEncoder().encode(text), new TextDecoder("utf-8", { ignoreBOM: true })];
  const piece = (tag, start, end) => start < end && h(tag, decoder.decode(bytes.subarray(start, end)));
  const pieces = spans.map(([start, end], at) => [piece("del", spans[at - 1]?.[1] ?? 0, start), piece("mark", start, end)]);
  return [pieces, piece("del", spans.at(-1)?.[1] ?? 0, bytes.length)];
}

function summary({ original_tokens: before, compressed_tokens: after, format, milliseconds }) {
  const times = (before / Math.max(after, 1)).toFixed(1);
  return [h("b", `${count(before)} → ${count(after)} tokens`), ` · ${times}× · ${format} · ${latency(milliseconds)}`];
}

function explanation({ unchanged, exemption }) {
  if (unchanged) return `Left whole: ${reason(unchanged)}.`;
  return exemption && `By default the gateway would leave this text alone: ${reason(exemption)}.`;
}
