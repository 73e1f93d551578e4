// A release's data: a tabulation as a grid with its hidden cells, or else each table's first rows.

import { count, grid, h } from "./dom.js";

const HIDDEN = "*";
const WHY = { sensitive: "Hidden: it would tell of a few people", covering: "Hidden so that others cannot be worked out" };

export const samplesOf = (samples, label) =>
  samples.map((sample) => [sample.title && h("p.hint.of", {}, sample.title), grid(sample, `${label} ${sample.title}`.trim())]);

export const dataOf = ({ sheets, samples }, label) => [sheets.map(sheet), samplesOf(samples, label)];

/** Equal neighbours in a header, under the same label above, are one cell. */
function headerRow(header, level) {
  const path = (place) => JSON.stringify(header.slice(0, level + 1).map((row) => row[place]));
  const isLast = level === header.length - 1;
  const starts = header[level].map((_, place) => place).filter((place) => isLast || !place || path(place) !== path(place - 1));
  return h("tr", {}, starts.map((start, n) =>
    h("th", { scope: isLast ? "col" : "colgroup", colspan: (starts[n + 1] ?? header[level].length) - start }, header[level][start])));
}

function sheet({ title, footnote, header, stubs, body, sensitive, rows }) {
  const kinds = new Set();
  const cell = (text, row, place) => {
    if (text !== HIDDEN) return h("td", {}, text.replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ","));
    const kind = sensitive?.[row][place] === false ? "covering" : "sensitive";
    kinds.add(kind);
    return h(`td.${kind}`, { title: WHY[kind], "aria-label": WHY[kind] }, text);
  };
  const line = (labels, row) => h(labels.some((stub) => stub.is_total) ? "tr.total" : "tr", {},
    labels.map(({ text, indent }) => h("th", { scope: "row" }, "\u2003".repeat(indent), text)),
    body[row].map((text, place) => cell(text, row, place)));
  const table = h("table", {}, h("thead", {}, header.map((_, level) => headerRow(header, level))), h("tbody", {}, stubs.map(line)));
  return h("div.sheet", {},
    h("h3", {}, title),
    h("div.grid", { tabindex: 0, role: "region", "aria-label": title }, table),
    stubs.length < rows && h("p.hint", {}, `The first ${count(stubs.length)} of ${count(rows)} rows. The download has all.`),
    h("p.key.hint", {}, Object.keys(WHY).filter((kind) => kinds.has(kind)).map((kind) => h("span", {}, h(`span.${kind}`, {}, HIDDEN), WHY[kind]))),
    h("p.hint", {}, footnote, kinds.size > 1 && " The file does not say which is which, so share no picture of this grid."));
}
