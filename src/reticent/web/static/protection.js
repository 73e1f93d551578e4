// Each need's sliders, and its rarer settings.

import { button, field, h, put, select } from "./dom.js";

export const METHODS = [["local", "Local"], ["global", "Global"], ["mondrian", "Mondrian"], ["suppress", "Blank cells"]];
const FORMATS = [["csv", "CSV"], ["xlsx", "Excel"], ["parquet", "Parquet"]];
const PRINTS = [["xlsx", "Excel, as shown"], ["html", "Web page, as shown"], ["csv", "CSV, a line for each cell"]];
const TABLE_METHODS = [["suppress", "Hide cells"], ["round", "Round every figure"], ["cell-key", "Add noise that a key fixes"]];
const GROUPED = ["k", "l", "t", "person", "key", "method", "suppress", "format"];
/** The settings of each need. */
const SETTINGS = {
  ranges: GROUPED,
  values: GROUPED,
  synthetic: ["epsilon", "person", "size", "format"],
  published: ["min_count", "protect", "person", "key", "print"],
};
/** Settings that go by another name than their option. */
const RENAMED = { synthetic: { rows: "size", output: "format" }, published: { method: "protect", output: "print" }, ranges: { output: "format" }, values: { output: "format" } };
const SLIDERS = ["k", "l", "t", "epsilon", "min_count"];
const ABOUT_METHODS = {
  local: "Blurs each group only as far as it must.",
  global: "Blurs a whole column alike, and leaves out rare rows.",
  mondrian: "Cuts the table into boxes. The quickest.",
  suppress: "Leaves each cell as it is, or blanks it.",
};

/** A slider for the usual range, beside a box that takes any number. */
function slider(label, range, explain, onChange) {
  const input = h("input", { type: "range", ...range });
  const exact = h("input", { type: "number", min: range.min, step: range.step, value: range.value, "aria-label": `${label}, exactly` });
  const made = field(label, input, explain(range.value), exact);
  const set = (value) => {
    input.value = value;
    if (exact.value !== String(value)) exact.value = value;
    put(made.hint, value === "" ? "Enter a number." : explain(Number(value)));
  };
  for (const each of [input, exact]) {
    each.addEventListener("input", () => {
      set(each.value);
      onChange();
    });
  }
  const enable = (enabled) => {
    input.disabled = exact.disabled = !enabled;
    put(made.hint, enabled ? explain(Number(exact.value)) : "Needs a sensitive column.");
  };
  return { ...made, set, enable, value: () => exact.value };
}

export class Protection {
  constructor(columns, key, onChange) {
    this.columns = columns;
    const slide = (label, range, explain) => slider(label, range, explain, onChange);
    this.k = slide("Group size k", { min: 2, max: 50, step: 1, value: 5 },
      (k) => (k > 1 ? `Everyone looks like at least ${k - 1} ${k > 2 ? "others" : "other"}.` : "Off: people can be unique."));
    this.l = slide("Diversity l", { min: 1, max: 10, step: 1, value: 2 },
      (l) => (l > 1 ? `Every group holds ${l} or more sensitive values.` : "Off: a group may share one value."));
    this.t = slide("Closeness t", { min: 0.05, max: 1, step: 0.05, value: 1 },
      (t) => (t < 1 ? `Every group's mix is within ${t} of the whole table's.` : "No value's share of a group is over 50 points above the table's."));
    this.epsilon = slide("Privacy budget ε", { min: 0.1, max: 10, step: 0.1, value: 1 },
      () => "Lower is more private, and less exact. Each release that you share spends it again.");
    this.min_count = slide("Fewest people in a cell", { min: 2, max: 30, step: 1, value: 5 },
      (least) => `No figure or label shows fewer than ${least} people.`);
    const list = (choices) => select(choices, choices[0][0], { onchange: onChange });
    const box = (placeholder) => h("input", { type: "text", placeholder, onchange: onChange });
    const people = [["", "Find out from the data"], ["none", "Each row is a different person"], ...columns.rows.map(({ name }) => [name, name])];
    Object.assign(this, {
      key, method: list(METHODS), protect: list(TABLE_METHODS), person: list(people), format: list(FORMATS), print: list(PRINTS),
      suppress: box("Default"), size: box("About as many as yours"),
    });
    this.fields = {
      ...Object.fromEntries(SLIDERS.map((name) => [name, this[name]])),
      method: field("Method", this.method),
      protect: field("Protect by", this.protect),
      suppress: field("Rows that may be left out", this.suppress, "Such as 2%. The default is none, or 5% for global."),
      size: field("Rows to draw", this.size, "More rows cost no privacy, and hold no more truth."),
      person: field("Whose row it is", this.person),
      format: field("Format", this.format, "Of the release."),
      print: field("Layout and format", this.print),
      key: field("Key", this.key.element),
    };
    const area = (kind, ...names) => h(`div.${kind}`, {}, names.map((name) => this.fields[name].element));
    this.offer = h("p.hint.offer");
    this.summary = h("summary");
    this.more = h("details", {}, this.summary, area("fields", "method", "suppress", "size", "format"));
    this.element = h("div", {}, area("sliders", ...SLIDERS, "protect", "print"), this.offer, this.fields.key.element,
      h("div.whose", {}, this.fields.person.element, this.more));
  }

  get state() {
    const names = Object.keys(this.fields).filter((name) => name !== "key");
    return Object.fromEntries(names.map((name) => [name, SLIDERS.includes(name) ? this[name].value() : this[name].value]));
  }

  /** A choice that this file does not offer, such as a column that it lacks, is passed over. */
  restore(state = {}) {
    for (const [name, value] of Object.entries(state)) {
      const control = this[name];
      if (control.set) control.set(value);
      else if (!control.options || [...control.options].some((each) => each.value === value)) control.value = value;
    }
  }

  /** The field that stands for an option, if it is in view. */
  fieldOf(option) {
    const found = this.fields[RENAMED[this.need][option] ?? option];
    return found && !found.element.hidden ? found : undefined;
  }

  takes({ option, value }) {
    const options = this[RENAMED[this.need][option] ?? option]?.options;
    return option !== "key" && Boolean(this.fieldOf(option)) && (!options || [...options].some((each) => each.value === value));
  }

  take({ option, value }) {
    this.restore({ [RENAMED[this.need][option] ?? option]: value });
  }

  get sensitive() {
    return this.columns.having("sensitive").length > 0;
  }

  needsKey(need) {
    if (need === "published") return this.protect.value === "cell-key";
    return need !== "synthetic" && ["pseudonymize", "shift_dates"].some((action) => this.columns.having(action).length > 0);
  }

  /** Linked people and households get codes that last only if there is a key. */
  takesKey(need) {
    return this.needsKey(need) || (SETTINGS[need] === GROUPED && (this.columns.linked || this.columns.having("household").length > 0));
  }

  /** Follow the need and the columns' roles, and take away the last error. */
  draw(need) {
    this.need = need;
    const grouped = SETTINGS[need] === GROUPED;
    const withheld = need !== "published" && !this.sensitive && this.columns.withheld;
    const release = () => {
      this.columns.set(withheld, "sensitive");
      (grouped ? this.l : this.epsilon).element.querySelector("[type=range]").focus();
    };
    put(this.offer, withheld && [h("b", {}, withheld), " looks sensitive, so it is left out. ", button("Release it, protected", release, "link")]);
    for (const each of [this.l, this.t]) each.enable(this.sensitive);
    const idle = [...(this.takesKey(need) ? [] : ["key"]), ...(this.columns.linked ? ["person", "format"] : [])];
    for (const [name, each] of Object.entries(this.fields)) {
      each.fail();
      each.element.hidden = !SETTINGS[need].includes(name) || idle.includes(name);
    }
    put(this.fields.key.hint, this.needsKey(need) ? "Use last time's key to get the same codes, shifts or noise. Keep it secret." : "Without a key, the codes match no other release.");
    put(this.fields.method.hint, ABOUT_METHODS[this.method.value]);
    put(this.summary, grouped ? `More settings (method: ${this.method.value})` : "More settings");
    this.more.hidden = need === "published";
  }

  /** The options of the need's command. Defaults are left out where the command has the same. */
  values(need) {
    const shared = { person: this.person.value, ...(this.takesKey(need) && { key: this.key.upload?.folder }) };
    if (need === "synthetic") return { ...shared, epsilon: this.epsilon.value(), rows: this.size.value.trim() };
    const unless = (usual, { value }) => (value === usual ? null : value);
    if (need === "published") {
      return { ...shared, min_count: this.min_count.value(), method: unless("suppress", this.protect), layout: this.print.value === "xlsx" ? "wide" : null };
    }
    const t = this.t.value();
    return {
      ...shared,
      k: this.k.value(),
      ...(this.sensitive && { l: this.l.value(), t: Number(t) === 1 ? null : t }),
      cells: need,
      method: unless("local", this.method),
      suppress: this.suppress.value.trim(),
    };
  }

  output(need) {
    return this.columns.linked ? "safe" : `safe.${(need === "published" ? this.print : this.format).value}`;
  }

  /** A slider in use whose box is blank. */
  get blank() {
    const used = SLIDERS.filter((name) => SETTINGS[this.need].includes(name) && (this.sensitive || !["l", "t"].includes(name)));
    return used.map((name) => this[name]).find((each) => each.value() === "");
  }
}
