// A form's list, such as secret rules or terms to deny: a file, or its lines typed or picked.

import { Activity } from "./activity.js";
import { button, count, h, put } from "./dom.js";
import { FileBox } from "./files.js";

const MOST_SHOWN = 100;

export class ListBox {
  lines = h("textarea", { rows: 3, spellcheck: "false", autocomplete: "off", placeholder: "Or type them, one a line" });
  picker = h("div");

  constructor(name, onChange) {
    this.onChange = onChange;
    this.lines.ariaLabel = `${name}, typed`;
    this.files = new FileBox(() => {
      this.draw();
      onChange();
    });
    this.element = h("div.list", {}, this.files.element, this.lines, this.picker);
    // The lines may be names, so the tab's storage does not keep them.
    addEventListener("beforeunload", (event) => this.value?.typed && event.preventDefault());
  }

  get value() {
    const typed = this.lines.value.trim();
    return this.files.upload?.folder ?? (typed ? { typed } : undefined);
  }

  restore(upload) {
    this.files.restore(upload);
    this.draw();
  }

  draw() {
    this.lines.hidden = this.picker.hidden = Boolean(this.files.upload);
  }

  /** Offer the patterns of the form's baskets. `values` gives the form's other fields. */
  offerPatterns(values, blame) {
    const activity = new Activity(blame);
    const found = h("div");
    const load = () => activity.run("detail/patterns", { values: values() }, (answer) => put(found, this.patterns(answer)), "Mining");
    put(this.picker, button("Pick from what can be mined", load, "link"), activity.element, found);
  }

  patterns({ patterns, count: all }) {
    const typed = () => this.lines.value.split("\n").map((line) => line.trim()).filter(Boolean);
    const toggle = (line, on) => {
      this.lines.value = [...typed().filter((each) => each !== line), ...(on ? [line] : [])].join("\n");
      this.onChange();
    };
    const chip = ([line, baskets]) => h("label.chip", {},
      h("input", { type: "checkbox", checked: typed().includes(line), onchange: (event) => toggle(line, event.target.checked) }),
      line, h("span.hint", {}, baskets));
    const list = h("div.chips", { role: "group", "aria-label": "Patterns" });
    const filter = h("input", { type: "search", placeholder: "Find an item", "aria-label": "Find an item" });
    const draw = () => put(list, patterns.filter(([line]) => line.toLowerCase().includes(filter.value.toLowerCase())).slice(0, MOST_SHOWN).map(chip));
    filter.addEventListener("input", draw);
    draw();
    const among = all > patterns.length ? `The strongest ${count(patterns.length)} of ${count(all)}` : `${count(all)} found`;
    return [h("div.row", {}, filter, h("span.hint", {}, `${among}, each with its baskets.`)), list];
  }
}
