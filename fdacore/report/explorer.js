// Finds curves and draws them over their cluster's band. explorer.py writes the data.
// Users' text enters the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("curves").textContent);
const [GAP, PAGE, MOST_LINES, MOST_BANDS] = [255, 50, 40, 6];
const MARGIN = { left: 58, right: 20, top: 8, bottom: 40 };
const part = (name) => document.getElementById(`explorer-${name}`);
const clusters = new Map(data.clusters.map((cluster, place) => [cluster.number, { ...cluster, place }]));
const everyCurve = data.names.map((_, curve) => curve);
const texts = everyCurve.map((curve) =>
  [data.names[curve], data.flags[curve], ...data.columns.map(([, cells]) => cells[curve])].join("\n").toLowerCase(),
);
const state = { cluster: null, unit: null, curve: null, listed: PAGE, matches: [] };

function element(tag, attributes, ...children) {
  const made = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function chip(number) {
  const { fill, ink } = clusters.get(number);
  return element("span", { class: "chip", style: `background:${fill};color:${ink}` }, String(number));
}

function unpack([low, step, levels]) {
  return Array.from(atob(levels), (level) => (level.charCodeAt(0) === GAP ? NaN : low + step * level.charCodeAt(0)));
}

// A whole id or cell wins over a part of one, so "s1" does not drown among s10 to s199.
function search(curves, query) {
  if (!query) return curves;
  const [name, value] = query.split(/\s*=\s*(.*)/);
  const column = value !== undefined && data.columns.find(([own]) => own.toLowerCase() === name);
  if (column) return curves.filter((curve) => column[1][curve].toLowerCase() === value);
  const words = query.split(/\s+/);
  const rank = (curve) => (data.names[curve].toLowerCase() === query ? 0 : texts[curve].split("\n").includes(query) ? 1 : 2);
  return curves.filter((curve) => words.every((word) => texts[curve].includes(word))).sort((a, b) => rank(a) - rank(b));
}

function update(change = {}) {
  Object.assign(state, { curve: null, listed: PAGE }, change);
  const query = part("search").value.trim().toLowerCase();
  const allowed = everyCurve.filter(
    (curve) =>
      (state.cluster === null || data.cluster[curve] === state.cluster) &&
      (state.unit === null || data.unit[curve] === state.unit) &&
      (!part("flagged").checked || data.flags[curve]),
  );
  state.matches = search(allowed, query);
  const [first] = state.matches;
  if (query && (state.matches.length === 1 || data.names[first]?.toLowerCase() === query)) state.curve = first;
  render();
}

function render() {
  const { matches, listed, curve, unit, cluster } = state;
  const count = `${matches.length.toLocaleString("en")} of ${everyCurve.length.toLocaleString("en")} curves`;
  const place = unit === null ? "" : ` in unit ${unit}`;
  part("status").textContent = `${count}${data.complete ? "" : " on this page"}${place}`;
  part("list").replaceChildren(...matches.slice(0, listed).map(listRow));
  part("more").hidden = matches.length <= listed;
  for (const button of part("clusters").children) button.ariaPressed = button.value === String(cluster ?? "") && unit === null;
  part("about").replaceChildren(...(curve === null ? [] : about(curve)));
  const plots = data.channels.map(({ label }) => element("div", {}, element("bdi", { class: "title" }, label)));
  part("plots").replaceChildren(...plots);
  plots.forEach((plot, channel) => plot.append(draw(channel, plot.clientWidth)));
}

function listRow(curve) {
  const note = data.cluster[curve] < 0 ? "not used" : `${data.flags[curve] ? "⚑ " : ""}${data.confidence[curve].toFixed(2)}`;
  const name = element("bdi", {}, data.names[curve]);
  const row = element("button", { "aria-pressed": curve === state.curve }, chip(data.cluster[curve]), name, element("span", { class: "note" }, note));
  row.onclick = () => {
    state.curve = curve === state.curve ? null : curve;
    render();
    part("list").children[state.matches.indexOf(curve)].focus({ preventScroll: true });
  };
  return row;
}

function about(curve) {
  const facts = [clusters.get(data.cluster[curve]).title];
  if (data.cluster[curve] >= 0) facts.push(`confidence ${data.confidence[curve].toFixed(2)}`, `unit ${data.unit[curve]}`);
  const why = [data.flags[curve], data.reason[curve]].filter(Boolean).join(": ");
  const cells = data.columns.filter(([, own]) => own[curve]).map(([name, own]) => `${name}: ${own[curve]}`);
  return [
    element("p", {}, element("b", {}, element("bdi", {}, data.names[curve])), ` · ${facts.join(" · ")}`),
    why ? element("p", { class: "alert" }, why) : "",
    element("p", { class: "note" }, [`row ${data.rows[curve] + 1}`, ...cells].join(" · ")),
  ];
}

function roundTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((size) => (high - low) / (size * power) <= 6);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step + 0);
}

function tickText(value) {
  const notation = Math.abs(value) >= 1e6 ? "compact" : "standard";
  return value.toLocaleString("en", { notation, maximumSignificantDigits: 7 });
}

// The chosen curve alone, or an even choice of the matches, with the bands of their clusters.
function draw(place, width) {
  const channel = data.channels[place];
  const height = data.channels.length > 1 ? 220 : 340;
  const stride = Math.ceil(state.matches.length / MOST_LINES);
  const shown = state.curve === null ? state.matches.filter((_, i) => i % stride === 0) : [state.curve];
  const lines = shown.map((curve) => {
    const packed = channel.curves[curve];
    return { curve, y: unpack(packed), x: data.sparse ? unpack(packed.slice(3)) : channel.x };
  });
  const owners = [...new Set(shown.map((curve) => data.cluster[curve]))].filter((number) => number >= 0);
  const bands = owners.map((number) => {
    const { place, fill } = clusters.get(number);
    return { fill, rows: channel.bands[place].map(unpack) };
  });

  const values = [...lines.map((line) => line.y), ...bands.flatMap((band) => band.rows)].flat().filter(Number.isFinite);
  let [low, high] = values.length ? [Infinity, -Infinity] : [0, 1];
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const pad = 0.05 * (high - low) || 0.1 * Math.abs(high) || 1;
  [low, high] = [low - pad, high + pad];
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const across = (x) => left + ((x - channel.ends[0]) / (channel.ends[1] - channel.ends[0])) * (right - left);
  const down = (y) => bottom - ((y - low) / (high - low)) * (bottom - top);
  const point = (x, y) => `${across(x).toFixed(1)} ${down(y).toFixed(1)}`;
  // A stretch starts with a stroke of no length, so that a lone point shows as a dot.
  const path = (x, y) => y.map((value, i) => (isNaN(value) ? "" : isNaN(y[i - 1]) ? `M${point(x[i], value)}h0` : `L${point(x[i], value)}`)).join("");

  const svg = element("svg:svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": channel.label });
  const add = (tag, attributes, ...children) => svg.appendChild(element(`svg:${tag}`, attributes, ...children));
  const mark = data.marks[state.curve];
  if (mark?.[0] === place) add("path", { d: `M${across(mark[1])} ${top}V${bottom}`, class: "mark" });
  for (const value of roundTicks(low, high)) {
    add("path", { d: `M${left} ${down(value)}H${right}`, class: "rule" });
    add("text", { x: left - 6, y: down(value) + 4, "text-anchor": "end" }, tickText(value));
  }
  for (const [x, label] of channel.ticks) add("text", { x: across(x), y: bottom + 16, "text-anchor": "middle" }, label);
  add("text", { x: (left + right) / 2, y: height - 6, "text-anchor": "middle" }, channel.xLabel);
  for (const { fill, rows: [under, median, over] } of bands) {
    const x = channel.bandX;
    const strip = (i) => `M${point(x[i - 1], under[i - 1])}L${point(x[i], under[i])} ${point(x[i], over[i])} ${point(x[i - 1], over[i - 1])}z`;
    if (bands.length <= MOST_BANDS) add("path", { d: x.map((_, i) => (isNaN(median[i] + median[i - 1]) ? "" : strip(i))).join(""), fill, class: "band" });
    add("path", { d: path(x, median), stroke: fill, class: data.sparse ? "median estimate" : "median" });
  }
  for (const { curve, x, y } of lines) {
    const kind = curve === state.curve ? "curve chosen" : "curve";
    const stroke = clusters.get(data.cluster[curve]).fill;
    add("path", { d: path(x, y), stroke, class: kind, "data-row": data.rows[curve] }, element("svg:title", {}, data.names[curve]));
    if (data.sparse) add("path", { d: y.map((value, i) => `M${point(x[i], value)}h0`).join(""), stroke, class: `${kind} visits` });
  }
  return svg;
}

function show({ cluster = null, unit = null, curve = null }) {
  [part("search").value, part("flagged").checked] = ["", false];
  update({ cluster, unit, curve });
  document.getElementById("find").scrollIntoView();
}

// Names, clusters and map units anywhere on the page lead to the explorer.
function follow(event) {
  const { row, cluster, unit } = event.target.closest("[data-row], [data-cluster], [data-unit]")?.dataset ?? {};
  const curve = data.rows.indexOf(Number(row));
  if (curve >= 0) show({ curve, cluster: data.cluster[curve] });
  else if (cluster) show({ cluster: Number(cluster) });
  else if (unit) show({ unit: Number(unit) });
}

document.documentElement.classList.add("scripted");
for (const link of document.querySelectorAll("span[data-row], span[data-cluster]")) Object.assign(link, { role: "button", tabIndex: 0 });
document.addEventListener("click", follow);
document.addEventListener("keydown", (event) => event.key === "Enter" && event.target.role === "button" && follow(event));
part("map").append(
  ...data.units.map((box, unit) => {
    const style = ["left", "top", "width", "height"].map((side, i) => `${side}:${100 * box[i]}%`).join(";");
    return element("button", { style, "data-unit": unit, title: `Unit ${unit}`, tabindex: -1 });
  }),
);
for (const number of [null, ...clusters.keys()]) {
  const button = element("button", { value: number ?? "" }, number === null ? "All" : chip(number));
  button.onclick = () => update({ cluster: number, unit: null });
  part("clusters").append(button);
}
// A search looks among all curves, whatever was clicked before.
part("search").oninput = () => update({ cluster: null, unit: null });
part("flagged").onchange = () => update();
part("more").onclick = () => {
  state.listed += 4 * PAGE;
  render();
};
addEventListener("resize", render);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((fold) => (fold.open = true)));
update();
