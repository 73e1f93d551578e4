// Each column's suggested role, and what the steward wants done with it.

import { button, capital, h, newId, percent, put, select } from "./dom.js";

/** By the option of `anonymize` that each stands for. */
const ACTIONS = [
  ["quasi", "Generalize", "Others could know it, so it is blurred until people look alike."],
  ["sensitive", "Sensitive", "Released as it is, and every group holds several values of it."],
  ["keep", "Keep as is", "Released with no protection."],
  ["pseudonymize", "Pseudonymize", "Replaced by codes that only the key can repeat."],
  ["shift_dates", "Shift dates", "Each person's dates move by the same secret number of days."],
  ["redact", "Redact text", "Free text, less the identifiers that were found in it. There is no guarantee."],
  ["drop", "Leave out", "Not released."],
];
const ONLY_FOR = { shift_dates: ["date"], redact: ["text", "category"] };

export class Columns {
  constructor(columns, earlier = [], { onChange, onHierarchy }) {
    this.onChange = onChange;
    /** What the steward chose, by column, also for an earlier file. */
    this.picked = new Map(earlier);
    this.rows = columns.map((column) => {
      const actions = ACTIONS.filter(([action]) => (ONLY_FOR[action] ?? [column.type]).includes(column.type));
      const [id, why] = [newId(), newId()];
      const suggested = column.role === "quasi-identifier" ? "quasi" : "drop";
      const first = actions.find(([action]) => action === this.picked.get(column.name))?.[0] ?? suggested;
      const choice = select(actions, first, { id, "aria-describedby": why, onchange: () => this.set(column.name, choice.value) });
      const edit = button("Hierarchy", () => onHierarchy(column.name), "link", { "aria-label": `Hierarchy of ${column.name}` });
      const loss = h("span.hint.loss");
      const element = h("li", {},
        h("div", {},
          h("label", { for: id }, column.name),
          h("p.hint", { id: why }, `${capital(column.role)}: ${column.reason}.`)),
        h("div", {}, choice, h("div.under", {}, loss, edit)));
      return { ...column, choice, edit, loss, element };
    });
    this.element = h("div", {},
      h("p.hint", {}, "The roles are guesses. Check each one."),
      h("ul.columns", {}, this.rows.map((row) => row.element)),
      h("details", {}, h("summary", {}, "What the choices mean"),
        h("dl", {}, ACTIONS.map(([, label, meaning]) => [h("dt", {}, label), h("dd.hint", {}, meaning)]))));
    this.draw();
  }

  having(...actions) {
    return this.rows.filter((row) => actions.includes(row.choice.value)).map((row) => row.name);
  }

  /** Beside --quasi, whatever is not named is dropped. */
  get values() {
    const named = ACTIONS.map(([action]) => [action, this.having(action)]);
    return Object.fromEntries(named.filter(([action]) => action !== "drop" || !this.having("quasi").length));
  }

  /** A column that looks sensitive and is being left out. */
  get withheld() {
    return this.rows.find((row) => row.role === "sensitive" && row.choice.value === "drop")?.name;
  }

  set(name, action) {
    this.rows.find((row) => row.name === name).choice.value = action;
    this.picked.set(name, action);
    this.changed();
  }

  changed() {
    this.draw();
    this.onChange();
  }

  draw(edited = this.edited) {
    this.edited = edited;
    for (const row of this.rows) {
      row.element.dataset.action = row.choice.value;
      put(row.edit, edited?.has(row.name) ? "Edited" : "Hierarchy");
    }
  }

  showLosses(losses) {
    for (const { name, loss } of this.rows) put(loss, Object.hasOwn(losses, name) && `${percent(losses[name])} lost`);
  }
}
