// A text with its findings in it. Whatever is drawn, its text nodes are the text, in order, so that
// a selection's offsets can be counted.

import { h } from "./dom.js";

/** The text between two offsets, with a heading wherever a part, such as an attachment, begins. */
function run({ text, outline }, from, to) {
  const parts = outline.filter(([start]) => from <= start && start <= to);
  const cuts = [from, ...parts.map(([start]) => start), to];
  return cuts.slice(1).map((end, n) => [
    text.slice(cuts[n], end),
    parts[n] && h("span.part", { role: "heading", "aria-level": 4, "aria-label": parts[n][1], "data-title": parts[n][1] })]);
}

/** `markOf(span, content)` makes a finding's element. */
export function flowing(document, markOf) {
  const { text, all } = document;
  return h("p", {},
    all.map((span, place) => [run(document, all[place - 1]?.end ?? 0, span.start), markOf(span, span.text)]),
    run(document, all.at(-1)?.end ?? 0, text.length));
}
