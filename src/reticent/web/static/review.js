// The findings, highlighted in their text, with the tools to accept, reject and add to them.

import { button, capital, counted, field, h, percent, put, select } from "./dom.js";
import { Spans } from "./spans.js";

const label = (kind) => (kind.length > 3 || kind === "AGE" ? capital(kind.toLowerCase()) : kind);

export class Review {
  paper = h("div.paper", { onkeydown: (event) => this.key(event) });
  legend = h("div.kinds");
  tally = h("span.hint", { role: "status" });
  about = h("div.about", { "aria-live": "polite" });
  toggle = button("Reject", () => this.decide([this.current]), "small");
  toggleAll = button("", () => this.decide(this.alike), "small");
  words = h("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  /** Each span's element. */
  marks = new Map();

  constructor({ texts, lines, kinds }, onChange) {
    this.onChange = onChange;
    this.documents = texts.map((text, place) => new Spans(text, lines[place]));
    this.kind = select(kinds.map((kind) => [kind, label(kind)]), kinds[0], { "aria-label": "Kind" });
    this.wordsField = field("Words", this.words, "Select them in the text, or type them.");
    this.marker = h("form", { onsubmit: (event) => this.mark(event) },
      this.wordsField.element, h("div.row", {}, this.kind, h("button", {}, "Mark everywhere")));
    this.buttons = h("div", {},
      h("div.row", {}, this.toggle, this.toggleAll),
      h("div.row", {}, button("Previous", () => this.step(-1), "link"), button("Next", () => this.step(1), "link"),
        h("span.hint", {}, "In the text: ← → and Space")));
    this.detail = [this.about, this.buttons];
    document.onselectionchange = () => this.takeSelection();
    this.draw();
  }

  get spans() {
    return this.documents.flatMap((each) => each.all);
  }

  get lines() {
    return this.documents.map((each) => each.reviewed);
  }

  get alike() {
    return this.spans.filter((span) => span.text.toLowerCase() === this.current.text.toLowerCase());
  }

  draw(current = this.spans[0]) {
    this.marks.clear();
    this.blocks = this.documents.map(({ text, all }) => h("p", {},
      all.map((span, place) => [text.slice(all[place - 1]?.end ?? 0, span.start), this.markOf(span)]),
      text.slice(all.at(-1)?.end ?? 0)));
    const title = (place) => this.documents.length > 1 && h("h3", {}, String(this.documents[place].line.id));
    put(this.paper, this.blocks.map((block, place) => [title(place), block]));
    this.count();
    this.choose(current);
  }

  markOf(span) {
    const attributes = { role: "checkbox", tabindex: -1, "data-kind": span.kind, "aria-checked": String(!span.rejected) };
    this.marks.set(span, h("mark", { ...attributes, onfocus: () => this.choose(span) }, span.text));
    return this.marks.get(span);
  }

  count() {
    const accepted = this.spans.filter((span) => !span.rejected);
    put(this.tally, `${counted(accepted.length, "finding")} to replace, ${this.marks.size - accepted.length} rejected`);
    const kinds = new Map();
    for (const { kind } of accepted) kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
    put(this.legend, [...kinds].map(([kind, number]) => h("span", { "data-kind": kind }, `${label(kind)} ${number}`)));
  }

  /** Only the current finding is a tab stop, so Tab gets past a long text at once. */
  choose(span) {
    this.marks.get(this.current)?.setAttribute("tabindex", -1);
    this.current = span;
    this.buttons.hidden = !span;
    if (!span) return put(this.about, h("p.hint", {}, "Nothing was found. Read the text, and mark what was missed."));
    this.marks.get(span).tabIndex = 0;
    const sure = span.score === undefined ? "" : `, score ${percent(span.score)}`;
    put(this.about, h("b", {}, span.text),
      h("p.hint", {}, `${label(span.kind)}${sure}: ${span.reason}. ${span.rejected ? "It stays." : "It will be replaced."}`));
    put(this.toggle, span.rejected ? "Accept" : "Reject");
    put(this.toggleAll, `${this.toggle.textContent} all ${this.alike.length} alike`).hidden = this.alike.length < 2;
  }

  decide(spans) {
    const rejected = !this.current.rejected;
    for (const span of spans) {
      span.rejected = rejected;
      this.marks.get(span).ariaChecked = String(!rejected);
    }
    this.count();
    this.choose(this.current);
    this.onChange();
  }

  step(by) {
    const { spans } = this;
    this.choose(spans.at((spans.indexOf(this.current) + by) % spans.length));
    this.marks.get(this.current).scrollIntoView({ block: "nearest" });
  }

  key(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by && event.key !== " ") return;
    event.preventDefault();
    if (by) this.step(by);
    else this.decide([this.current]);
    this.marks.get(this.current).focus();
  }

  takeSelection() {
    const selection = getSelection();
    if (selection.isCollapsed) return;
    const range = selection.getRangeAt(0);
    const place = this.blocks.findIndex((block) => block.contains(range.startContainer));
    if (place < 0) return;
    const before = new Range();
    before.setStart(this.blocks[place], 0);
    before.setEnd(range.startContainer, range.startOffset);
    const from = before.toString().length;
    const chosen = this.documents[place].text.slice(from, from + range.toString().length);
    const start = from + chosen.length - chosen.trimStart().length;
    this.words.value = chosen.trim().replace(/\s+/g, " ");
    this.selected = { place, at: [start, start + chosen.trim().length], words: this.words.value };
  }

  /** The selection itself is marked too, even if it is part of a word or crosses a line. */
  mark(event) {
    event.preventDefault();
    const words = this.words.value.trim();
    const added = words && this.documents.flatMap((each, place) => {
      const own = this.selected?.words === words && this.selected.place === place ? [this.selected.at] : [];
      return [...each.search(words), ...own].map((at) => each.add(at, this.kind.value));
    });
    if (!added.length) return this.wordsField.fail(words ? "The text does not hold these words." : "Select or type the words first.");
    this.wordsField.fail();
    this.words.value = "";
    this.draw(added.at(-1));
    this.onChange();
  }
}
