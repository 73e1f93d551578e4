// A text's spans. JavaScript counts UTF-16 units and the server counts characters, so offsets are
// converted as they come in and as they go out.

export class Spans {
  constructor(text, line) {
    Object.assign(this, { text, line });
    const units = [0];
    for (const character of text) units.push(units.at(-1) + character.length);
    this.characters = new Map(units.map((unit, character) => [unit, character]));
    this.all = line.spans.map((span) => ({ ...span, start: units[span.start], end: units[span.end] }));
  }

  get reviewed() {
    const spans = this.all.map(({ start, end, kind, text, rejected = false }) =>
      ({ start: this.characters.get(start), end: this.characters.get(end), kind, text, rejected }));
    return { id: this.line.id, column: this.line.column, version: this.line.version, spans };
  }

  /** Where the words stand whole, in any letter case. */
  search(words) {
    const literal = words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const whole = new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "giu");
    return [...this.text.matchAll(whole)].map((found) => [found.index, found.index + found[0].length]);
  }

  /** A new span swallows the accepted ones that it touches, so that nothing is half replaced. */
  add([start, end], kind) {
    const touched = this.all.filter((span) => span.start < end && start < span.end);
    for (const span of touched.filter((each) => !each.rejected)) {
      [start, end] = [Math.min(start, span.start), Math.max(end, span.end)];
    }
    const span = { start, end, kind, text: this.text.slice(start, end), reason: "you marked it" };
    this.all = [...this.all.filter((each) => !touched.includes(each)), span].sort((a, b) => a.start - b.start);
    return span;
  }
}
