// A text's spans. JavaScript counts UTF-16 units and the server counts characters, so offsets are
// converted as they come in and as they go out.

export class Spans {
  /** `mark` tells the text from others, and shows nothing of it. */
  constructor(text, line, mark, outline) {
    Object.assign(this, { text, line, mark, units: [0] });
    for (const character of text) this.units.push(this.units.at(-1) + character.length);
    this.outline = outline.map(([start, title]) => [this.units[start], title]);
    this.characters = new Map(this.units.map((unit, character) => [unit, character]));
    this.restore(line.spans.map((span) => ({ ...span, start: this.units[span.start], end: this.units[span.end] })));
  }

  get reviewed() {
    const spans = this.all.map(({ start, end, kind, text, rejected = false }) =>
      ({ start: this.characters.get(start), end: this.characters.get(end), kind, text, rejected }));
    return { id: this.line.id, column: this.line.column, version: this.line.version, spans };
  }

  /** The review so far, without the words themselves. */
  get state() {
    return this.all.map(({ text, ...span }) => span);
  }

  restore(state) {
    this.all = state.map((span) => ({ ...span, text: this.text.slice(span.start, span.end) }));
  }

  /** The span that a place lies inside of, and that is more than that place. */
  around([start, end]) {
    return this.all.find((span) => span.start <= start && end <= span.end && span.end - span.start > end - start);
  }

  /** A new span swallows the accepted ones that it touches, so that nothing is half replaced. */
  add([start, end], kind) {
    const outer = this.around([start, end]);
    if (outer && !outer.rejected) return outer;
    const touched = this.all.filter((span) => span.start < end && start < span.end);
    const accepted = touched.filter((each) => !each.rejected);
    const longer = accepted.find((span) => span.end - span.start > end - start);
    for (const span of accepted) [start, end] = [Math.min(start, span.start), Math.max(end, span.end)];
    const span = { start, end, kind: longer?.kind ?? kind, text: this.text.slice(start, end), reason: "you marked it" };
    this.all = [...this.all.filter((each) => !touched.includes(each)), span].sort((a, b) => a.start - b.start);
    return span;
  }
}
