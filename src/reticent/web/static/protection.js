// The sliders for k, l and t, and the rarer settings.

import { button, field, h, put, select } from "./dom.js";

export const METHODS = [["local", "Local"], ["global", "Global"], ["mondrian", "Mondrian"], ["suppress", "Blank cells"]];
const FORMATS = [["csv", "CSV"], ["xlsx", "Excel"], ["parquet", "Parquet"]];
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
    this.method = select(METHODS, "local", { onchange: onChange });
    this.suppress = h("input", { type: "text", placeholder: "Default", onchange: onChange });
    this.person = select([["", "Find out from the data"], ["none", "Each row is a different person"], ...columns.rows.map(({ name }) => [name, name])], "", { onchange: onChange });
    this.format = select(FORMATS, "csv", { onchange: onChange });
    this.key = key;
    this.fields = {
      k: this.k,
      l: this.l,
      t: this.t,
      method: field("Method", this.method),
      suppress: field("Rows that may be left out", this.suppress, "Such as 2%. The default is none, or 5% for global."),
      person: field("Whose row it is", this.person, "Where a person has several rows, groups count people."),
      output: field("Format", this.format, "Of the release."),
      key: field("Key", this.key.element, "Use last time's key to get the same codes and shifts. Keep it secret."),
    };
    const area = (kind, ...names) => h(`div.${kind}`, {}, names.map((name) => this.fields[name].element));
    this.offer = h("p.hint.offer");
    this.summary = h("summary");
    this.element = h("div", {}, area("sliders", "k", "l", "t"), this.offer, area("whose", "person"), this.fields.key.element,
      h("details", {}, this.summary, area("fields", "method", "suppress", "output")));
  }

  get state() {
    const typed = ["method", "suppress", "person", "format"].map((name) => [name, this[name].value]);
    return Object.fromEntries([...typed, ...["k", "l", "t"].map((name) => [name, this[name].value()])]);
  }

  /** A choice that this file does not offer, such as a column that it lacks, is passed over. */
  restore(state = {}) {
    for (const [name, value] of Object.entries(state)) {
      const control = this[name];
      if (control.set) control.set(value);
      else if (!control.options || [...control.options].some((each) => each.value === value)) control.value = value;
    }
  }

  get sensitive() {
    return this.columns.having("sensitive").length > 0;
  }

  get keyed() {
    return this.columns.having("pseudonymize", "shift_dates").length > 0;
  }

  /** Follow the columns' roles, and take away the last error. */
  draw() {
    const withheld = !this.sensitive && this.columns.withheld;
    const release = () => {
      this.columns.set(withheld, "sensitive");
      this.l.element.querySelector("[type=range]").focus();
    };
    put(this.offer, withheld && [h("b", {}, withheld), " looks sensitive, so it is left out. ", button("Release it, protected", release, "link")]);
    for (const each of [this.l, this.t]) each.enable(this.sensitive);
    for (const each of Object.values(this.fields)) each.fail();
    this.fields.key.element.hidden = !this.keyed;
    put(this.fields.method.hint, ABOUT_METHODS[this.method.value]);
    put(this.summary, `More settings (method: ${this.method.value})`);
  }

  /** The options of `anonymize`. Naming t alone would turn the default l off, so l is always named. */
  get values() {
    const t = this.t.value();
    return {
      k: this.k.value(),
      ...(this.sensitive && { l: this.l.value(), t: Number(t) === 1 ? null : t }),
      ...(this.keyed && { key: this.key.upload?.folder }),
      method: this.method.value === "local" ? null : this.method.value,
      suppress: this.suppress.value.trim(),
      person: this.person.value,
    };
  }

  /** A slider whose box is blank. */
  get blank() {
    return (this.sensitive ? [this.k, this.l, this.t] : [this.k]).find((each) => each.value() === "");
  }
}
