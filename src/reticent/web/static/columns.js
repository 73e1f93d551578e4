// Each column's suggested role, and what the steward wants done with it.

import { adopted } from "./codebook.js";
import { declared } from "./describe.js";
import { button, capital, counted, field, h, newId, percent, put, select } from "./dom.js";

const WEIGHT = ["sampling_weight", "Sampling weight", "How many people a row stands for."];
const DROP = ["drop", "Leave out", "Not released."];
/** By the option of `anonymize` that each stands for. */
const ACTIONS = [
  ["quasi", "Generalize", "Others could know it, so it is blurred until people look alike."],
  ["sensitive", "Sensitive", "Released as it is, and every group holds several values of it."],
  ["keep", "Keep as is", "Released with no protection."],
  ["pseudonymize", "Pseudonymize", "Replaced by codes that only the key can repeat."],
  ["shift_dates", "Shift dates", "Each person's dates move by the same secret number of days."],
  ["relative_dates", "Days from the first", "Dates become days since the person's earliest."],
  ["redact", "Redact text", "Free text, less the identifiers that were found in it. There is no guarantee."],
  ["household", "Household", "Tells who lives together. It leaves as codes, and what its members share is blurred alike."],
  WEIGHT,
  DROP,
];
const SYNTHETIC = [["drawn", "Synthesize", "Drawn anew from a private model. Identifiers and free text never are."], DROP];
/** By the option of `tabulate`. */
const LAYOUT = [
  ["rows", "Down the side", "Its values label the table's rows."],
  ["cols", "Across the top", "Its values label the table's columns."],
  ["sum", "Add up", "The cells hold its sum. With no such column, they count."],
  ["counts", "Counts people", "Your file is counted already, and this is each line's number of people."],
  WEIGHT,
  DROP,
];
const CHOICES = { ranges: ACTIONS, values: ACTIONS, synthetic: SYNTHETIC, published: LAYOUT };
const NUMBERS = ["number"];
const ONLY_FOR = { shift_dates: ["date"], relative_dates: ["date"], redact: ["text", "category"], sampling_weight: NUMBERS, sum: NUMBERS, counts: NUMBERS };
/** The options that take one column, of one table. */
const SINGLE = ["household", "sampling_weight", "counts"];

export class Columns {
  meanings = h("dl");

  constructor(found, book, choices, handlers) {
    this.onChange = handlers.onChange;
    this.linked = found.tables.length > 1;
    /** What the steward chose, by column, also for an earlier file: for its rows, and for a table. */
    this.picked = adopted(choices.columns ?? [], found.columns);
    const layout = adopted(choices.layout ?? [], found.columns);
    this.layout = found.columns.some(({ name }) => layout.has(name)) ? layout : new Map(Object.entries(found.layout));
    const rows = found.columns.map((column) => this.row(column, book, handlers));
    this.rows = rows.filter((row) => !row.key);
    const list = (table) => [
      this.linked && this.heading(table, found.columns, handlers),
      h("ul.columns", {}, rows.filter((row) => row.table === table.name).map((row) => row.element))];
    this.element = h("div", {}, found.tables.map(list), h("details.meanings", {}, h("summary", {}, "What the choices mean"), this.meanings));
  }

  heading({ name, rows, key }, columns, { onKey }) {
    const own = columns.filter((column) => column.table === name).map((column) => [column.own, column.own]);
    const list = select([["", "None: it refers to another table"], ...own], key ?? "", { onchange: () => onKey(name, list.value) });
    return h("div.linked", {}, h("h3", {}, `${name}, ${counted(rows, "row")}`), field(`Column of people in ${name}`, list).element);
  }

  row(column, book, { onHierarchy, onDescribe }) {
    const { name, own, type, key } = column;
    const [id, why] = [newId(), newId()];
    const choice = h("select", { id, "aria-describedby": why, "aria-label": this.linked && name, onchange: () => this.choose(name, choice.value) });
    const edit = button("Hierarchy", () => onHierarchy(name), "link", { "aria-label": `Hierarchy of ${name}` });
    const describe = button(capital(type), () => onDescribe(column), "link", { "aria-label": `Describe ${name}`, title: "Its type, codes for no value, top code and more", "data-column": name });
    const loss = h("span.hint.loss");
    const element = h("li", {},
      h("div", {},
        h("div.named", {}, h(key ? "b" : "label", { for: !key && id }, own), describe),
        h("p.hint", { id: why }, `${capital(column.role)}: ${column.reason}.`),
        h("p.declared", {}, declared(book.entry(name), book.links[name]).map((words) => h("span.tag", {}, words)))),
      key ? h("p.hint", {}, "Links the tables, and leaves as new codes.") : h("div", {}, choice, h("div.under", {}, loss, edit)));
    const entry = book.entry(name);
    const isDrawable = !["identifier", "free text"].includes(column.role) || "categories" in entry || "bounds" in entry;
    return { ...column, isDrawable, choice, edit, loss, element };
  }

  allows(row, action) {
    if (action === "drawn") return row.isDrawable;
    return (ONLY_FOR[action] ?? [row.type]).includes(row.type) && !(this.linked && SINGLE.includes(action));
  }

  /** A choice that no longer fits its column leaves it out. */
  actionOf(row, need = "ranges") {
    const action = this.picked.get(row.name) ?? row.suggested;
    let chosen = action;
    if (need === "synthetic") chosen = ["drop", "pseudonymize", "redact", "household"].includes(action) ? "drop" : "drawn";
    if (need === "published" && action !== "sampling_weight") chosen = this.layout.get(row.name) ?? "drop";
    return this.allows(row, chosen) ? chosen : "drop";
  }

  having(action, need) {
    return this.rows.filter((row) => this.actionOf(row, need) === action).map((row) => row.name);
  }

  /** The options that name columns. Beside --quasi, whatever one table does not name is dropped. */
  values(need) {
    const isImplied = need === "published" || (need !== "synthetic" && !this.linked && this.having("quasi").length > 0);
    const actions = CHOICES[need].map(([action]) => action).filter((action) => action !== "drawn" && !(action === "drop" && isImplied));
    const named = (action) => (SINGLE.includes(action) ? this.having(action, need)[0] : this.having(action, need));
    return Object.fromEntries(actions.map((action) => [action, named(action)]));
  }

  /** A column that looks sensitive and is being left out. */
  get withheld() {
    return this.rows.find((row) => row.role === "sensitive" && this.actionOf(row) === "drop")?.name;
  }

  /** From a list, which shows the present need's choices. */
  choose(name, action) {
    const row = this.rows.find((each) => each.name === name);
    if (action === "drawn") return this.set(name, row.suggested !== "drop" ? row.suggested : row.role === "sensitive" ? "sensitive" : "quasi");
    if (this.need !== "published" || action === "sampling_weight") return this.set(name, action);
    if (this.picked.get(name) === "sampling_weight") this.picked.set(name, "drop");
    this.set(name, action, this.layout);
  }

  set(name, action, among = this.picked) {
    if (SINGLE.includes(action)) for (const [other, its] of among) if (its === action) among.set(other, "drop");
    among.set(name, action);
    this.onChange();
  }

  /** Whether a message's proposal, such as to keep a column, is one of the present choices. */
  takes({ option, value }) {
    return CHOICES[this.need].some(([action]) => action === option) && this.rows.some((row) => row.name === value && this.allows(row, option));
  }

  draw(need, edited) {
    const choices = CHOICES[need];
    for (const row of this.rows) {
      const options = choices.filter(([action]) => this.allows(row, action));
      if (need !== this.need) put(row.choice, options.map(([value, label]) => h("option", { value }, label)));
      row.choice.value = row.element.dataset.action = this.actionOf(row, need);
      put(row.edit, edited.has(row.name) ? "Edited" : need === "published" ? "Subtotals" : "Hierarchy");
    }
    if (need !== this.need) this.showLosses();
    this.need = need;
    put(this.meanings, choices.map(([, label, meaning]) => [h("dt", {}, label), h("dd.hint", {}, meaning)]));
  }

  showLosses(losses = {}) {
    for (const { name, loss } of this.rows) put(loss, Object.hasOwn(losses, name) && `${percent(losses[name])} lost`);
  }
}
