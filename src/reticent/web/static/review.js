// The findings, highlighted in their text, with the tools to accept, reject and add to them.

import { button, capital, counted, field, h, percent, put, select } from "./dom.js";
import { PagedText } from "./pages.js";
import { flowing } from "./paper.js";
import { job } from "./server.js";
import { Spans } from "./spans.js";

const label = (kind) => (kind.length > 3 || kind === "AGE" ? capital(kind.toLowerCase()) : kind);
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ");

export class Review {
  paper = h("div.paper", { onkeydown: (event) => this.key(event) });
  legend = h("div.kinds");
  tally = h("span.hint", { role: "status" });
  about = h("div.about", { "aria-live": "polite" });
  toggle = button("Reject", () => this.decide([this.current]), "small");
  toggleAll = button("", () => this.decide(this.alike), "small");
  words = h("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  here = button("Only here", () => this.markSelection(), "", { disabled: true });
  undoButton = button("Undo", () => this.undo(), "small", { disabled: true });
  asText = h("input", { type: "checkbox", onchange: () => this.draw(this.current) });
  /** The review as it was before each change. */
  history = [];
  /** Each span's element. */
  marks = new Map();

  constructor({ texts, lines, marks, outlines, paged, kinds }, earlier, onChange) {
    this.onChange = onChange;
    this.documents = texts.map((text, place) => new Spans(text, lines[place], marks[place], outlines[place]));
    this.paged = paged.map((file, place) => file && new PagedText(this.documents[place], file));
    this.viewChoice = paged.some(Boolean) && h("label.check.as-text", {}, this.asText, "Show the text alone");
    this.restore(earlier ?? []);
    this.kind = select(kinds.map((kind) => [kind, label(kind)]), kinds[0], { "aria-label": "Kind" });
    this.wordsField = field("Words", this.words, "Select them in the text, or type them.");
    this.marker = h("form", { onsubmit: (event) => this.mark(event) },
      this.wordsField.element, h("div.row", {}, this.kind), h("div.row", {}, h("button", {}, "Mark everywhere"), this.here));
    this.words.addEventListener("input", () => { this.here.disabled = true; });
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

  get state() {
    return this.documents.map((each) => [each.mark, each.state]);
  }

  /** Texts that were not in the earlier review keep their findings. */
  restore(state) {
    const earlier = Map.groupBy(state, ([mark]) => mark);
    for (const each of this.documents) {
      const [, spans] = earlier.get(each.mark)?.shift() ?? [];
      if (spans) each.restore(spans);
    }
  }

  get alike() {
    return this.spans.filter((span) => plain(span.text) === plain(this.current.text));
  }

  draw(current = this.spans[0]) {
    this.marks.clear();
    const markOf = (span, content) => this.markOf(span, content);
    this.blocks = this.documents.map((each, place) => this.pagesOf(place)?.draw(markOf) ?? flowing(each, markOf));
    const title = (place) => this.documents.length > 1 && h("h3", {}, String(this.documents[place].line.id));
    put(this.paper, this.blocks.map((block, place) => [title(place), block]));
    this.count();
    this.choose(current);
  }

  pagesOf(place) {
    return (!this.asText.checked && this.paged[place]) || undefined;
  }

  markOf(span, content) {
    const attributes = { role: "checkbox", tabindex: -1, "data-kind": span.kind, "aria-checked": String(!span.rejected) };
    this.marks.set(span, h("mark", { ...attributes, onfocus: () => this.choose(span) }, content));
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

  noteForUndo() {
    this.history.push(this.state);
    this.undoButton.disabled = false;
  }

  undo() {
    this.restore(this.history.pop());
    this.undoButton.disabled = !this.history.length;
    this.draw();
    this.onChange();
  }

  decide(spans) {
    this.noteForUndo();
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
    // Firefox cuts a selection wherever it crosses something that cannot be selected.
    const range = selection.getRangeAt(0).cloneRange();
    const last = selection.getRangeAt(selection.rangeCount - 1);
    range.setEnd(last.endContainer, last.endOffset);
    const place = this.blocks.findIndex((block) => block.contains(range.startContainer));
    if (place < 0) return;
    const before = new Range();
    before.setStart(this.blocks[place], 0);
    before.setEnd(range.startContainer, range.startOffset);
    const from = before.toString().length;
    const chosen = this.documents[place].text.slice(from, from + range.toString().length);
    const start = from + chosen.length - chosen.trimStart().length;
    const exact = [start, start + chosen.trim().length];
    const at = this.pagesOf(place)?.widened(exact) ?? exact;
    this.words.value = this.documents[place].text.slice(...at).replace(/\s+/g, " ");
    this.selected = { place, at, words: this.words.value };
    this.here.disabled = !this.words.value;
  }

  /** The server finds the words as its finders would. An export waits for `marking`. */
  mark(event) {
    event.preventDefault();
    const words = this.words.value.trim();
    if (!words) return this.wordsField.fail("Select or type the words first.");
    const own = this.selected?.words === words ? [this.selected] : [];
    const kind = this.kind.value;
    this.clearWords();
    this.marking = Promise.resolve(this.marking)
      .then(() => this.search(words))
      .then((found) => this.add(found, own, kind, words), ({ message }) => this.wordsField.fail(message));
  }

  async search(words) {
    const request = { texts: this.documents.map((each) => each.text), words };
    for await (const { answer, error } of job("detail/mark", request)) {
      if (error) throw new Error(error);
      if (answer) {
        return answer.places.flatMap((found, place) =>
          found.map((ends) => ({ place, at: ends.map((end) => this.documents[place].units[end]) })));
      }
    }
    throw new Error("The words were not marked. Try again.");
  }

  markSelection() {
    this.add([], [this.selected], this.kind.value);
    this.clearWords();
  }

  /** At once, and not when the server answers: by then the next words may have been selected. */
  clearWords() {
    this.words.value = "";
    this.selected = undefined;
    this.here.disabled = true;
  }

  /** A rejected finding stays so, unless the words were selected in it. */
  add(found, selected, kind, words) {
    const open = found.filter(({ place, at }) => !this.documents[place].around(at)?.rejected);
    const left = found.length - open.length;
    const stay = left > 0 && `Not marked in ${counted(left, "finding")} that you rejected. Select the words there to mark them.`;
    this.wordsField.fail(stay || (open.length + selected.length ? "" : `The text does not hold “${words}”.`));
    if (!open.length && !selected.length) return;
    this.noteForUndo();
    const added = [...open, ...selected].map(({ place, at }) => this.documents[place].add(at, kind));
    this.draw(added.at(-1));
    this.onChange();
  }
}
