// A chart over time, which the pointer or the arrow keys can read point by point.

import { fill, h, svg } from "./dom.js";

/** A round number at or above `value`, whose half is round too. */
function ceiling(value) {
  if (value <= 0) return 0;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= value);
}

/** Each point is `{label, value}`, with a value that is not finite where there is none. */
export function chart({ title, points, format, kind }) {
  const values = points.map((point) => point.value).filter(Number.isFinite);
  const bottom = -ceiling(-Math.min(0, ...values)) || 0;
  const top = ceiling(Math.max(0, ...values)) || (bottom ? 0 : 1);
  const y = (value) => (100 * (top - value)) / (top - bottom);

  const bar = ({ value }, at) =>
    Number.isFinite(value) &&
    svg("rect", {
      class: value < 0 ? "bar loss" : "bar",
      x: at + 0.14,
      width: 0.72,
      y: y(Math.max(value, 0)),
      height: Math.abs(y(value) - y(0)),
    });
  // A line of no length is drawn as a dot, so a lone point shows.
  const known = points.flatMap(({ value }, at) => (Number.isFinite(value) ? [[at + 0.5, y(value)]] : []));
  const line = () => [
    svg("path", { class: "area", d: `M${known[0][0]},100 L${known.join(" ")} V100` }),
    svg("path", { class: known.length > 1 ? "line" : "line lone", d: `M${known[0]} L${known.join(" ")}` }),
  ];
  const rule = (level) => svg("path", { class: "rule", d: `M0,${level} H${points.length}` });
  const cursor = svg("rect", { class: "cursor", x: -9, width: 1, y: 0, height: 100 });
  const marks = kind === "bars" ? points.map(bar) : known.length > 0 && line();
  const box = { viewBox: `0 0 ${points.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const drawing = svg("svg", box, cursor, [0, 50, 100].map(rule), marks);

  const readout = h("output.readout");
  let current = null;
  const point = (at) => {
    current = at == null ? null : Math.min(Math.max(at, 0), points.length - 1);
    cursor.setAttribute("x", current ?? -9);
    cursor.classList.toggle("shown", current != null);
    const { label, value } = points[current] ?? {};
    fill(readout, label && [`${label}: `, h("b", Number.isFinite(value) ? format(value) : "none")]);
  };
  const plot = h("div.plot", {
    tabindex: 0,
    role: "img",
    "aria-label": `${title} over time. The arrow keys read each value.`,
    onpointermove: ({ clientX }) => {
      const { left, width } = drawing.getBoundingClientRect();
      point(Math.floor(((clientX - left) / width) * points.length));
    },
    onpointerleave: () => point(null),
    onfocus: () => point(current ?? points.length - 1),
    onblur: () => point(null),
    onkeydown: ({ key }) => point((current ?? 0) + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)),
  }, drawing);

  const levels = [top, (top + bottom) / 2, bottom].map((level) => h("span", format(level)));
  const times = [0, points.length >> 1, -1].map((at) => h("span", points.at(at).label));
  return h("div.chart", readout, h("div.levels", levels), plot, h("div.times", times));
}
