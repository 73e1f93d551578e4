// View and edit one column's hierarchy: a line for each value, and ever wider groups to its right.

import { Activity } from "./activity.js";
import { button, count, counted, h, modal, newId, put } from "./dom.js";
import { dropZone } from "./files.js";
import { discard } from "./server.js";

const PAGE = 50;

/** `onApply` gets the folder of the edited hierarchy, or nothing for the automatic one. */
export function editHierarchy(values, column, edited, onApply) {
  return new Editor({ values, column }, edited, onApply);
}

class Editor {
  rows = [];
  start = 0;
  activity = new Activity();
  filter = h("input", { type: "search", placeholder: "Find a value", "aria-label": "Find a value", oninput: () => this.turn(0) });
  together = h("input", { type: "checkbox", checked: true });
  table = h("div.grid.levels");
  position = h("span.hint", { role: "status" });
  previous = button("Previous", () => this.turn(this.start - PAGE), "small");
  next = button("Next", () => this.turn(this.start + PAGE), "small");
  addLevel = button("Add a level", () => this.reshape((row) => row.splice(-1, 0, row.at(-2))), "small");
  apply = button("Apply", () => this.save(), "primary", { disabled: true });

  constructor(request, edited, onApply) {
    Object.assign(this, { request, onApply });
    const title = h("h2", { id: newId() }, `Hierarchy of ${request.column}`);
    this.dialog = modal("wide", title, () => this.mayClose(), () => this.activity.reset(),
      h("p.hint", {}, "Each level is a wider group than the last. Give values the same label to group them. A range is written [20..29]."),
      h("div.row", {}, this.filter, h("label.check", {}, this.together, "Rename a whole group at once"), this.addLevel,
        dropZone("bare", "Load an ARX file", (files) => this.activity.upload(files, ({ folder }) => this.load({ upload: folder })))),
      this.table,
      h("div.row", {}, this.previous, this.next, this.position),
      this.activity.element,
      h("div.row.actions", {}, this.apply, button("Close", () => this.mayClose() && this.dialog.close()),
        edited && button("Go back to the automatic one", () => this.done(), "link")));
    this.load({ edited });
  }

  async load(which) {
    await this.activity.run("detail/hierarchy", { ...this.request, ...which }, (answer) => {
      this.rows = answer.rows;
      this.partial = answer.count > answer.rows.length && answer.count;
      this.apply.disabled = !which.upload || Boolean(this.partial);
      this.addLevel.disabled = Boolean(this.partial);
      this.turn(0);
    }, "Loading");
    discard(which.upload);
  }

  turn(start) {
    const wanted = this.filter.value.toLowerCase();
    const found = this.rows.filter((row) => row.some((cell) => cell.toLowerCase().includes(wanted)));
    this.start = start;
    this.shown = found.slice(start, start + PAGE);
    this.previous.disabled = start === 0;
    this.next.disabled = start + PAGE >= found.length;
    const cut = this.partial ? `, the first of ${count(this.partial)}: too many to edit here` : "";
    put(this.position, found.length ? `${start + 1} to ${start + this.shown.length} of ${counted(found.length, "value")}${cut}` : "No value matches.");
    put(this.table, h("table", {},
      h("thead", {}, h("tr", {}, this.rows[0]?.map((_, level) => this.heading(level)))),
      h("tbody", {}, this.shown.map((row) => h("tr", {}, row.map((_, level) => this.cell(row, level)))))));
  }

  heading(level) {
    const removable = level > 0 && level < this.rows[0].length - 1 && !this.partial;
    const remove = () => this.reshape((row) => row.splice(level, 1));
    return h("th", { scope: "col" }, level ? `Level ${level} ` : "Value",
      removable && button("Remove", remove, "link", { "aria-label": `Remove level ${level}` }));
  }

  cell(row, level) {
    if (level === 0) return h("th", { scope: "row" }, row[0] || "(blank)");
    return h("td", {}, h("input", {
      type: "text",
      value: row[level],
      title: row[level],
      readonly: Boolean(this.partial),
      spellcheck: "false",
      "aria-label": `Level ${level} of ${row[0]}`,
      oninput: () => { this.apply.disabled = false; },
      onchange: (event) => this.relabel(row, level, event.target.value.trim()),
    }));
  }

  /** The group below moves as one, and takes the parents of the group that it joins: so it stays a tree. */
  relabel(row, level, label) {
    const by = this.together.checked ? level : level - 1;
    const moved = this.rows.filter((other) => other[by] === row[by]);
    const parents = (this.rows.find((other) => other[level] === label) ?? row).slice(level + 1);
    for (const other of moved) other.splice(level, Infinity, label, ...parents);
    const labels = this.shown.flatMap((other) => other.slice(1));
    this.table.querySelectorAll("input").forEach((input, place) => { input.value = input.title = labels[place]; });
  }

  reshape(change) {
    this.rows.forEach(change);
    this.apply.disabled = false;
    this.turn(this.start);
    this.addLevel.focus();
  }

  save() {
    this.activity.run("detail/edit", { ...this.request, rows: this.rows }, ({ edited }) => {
      this.done(edited);
    }, "Checking");
  }

  mayClose() {
    return this.apply.disabled || confirm("Discard your changes to this hierarchy?");
  }

  done(folder) {
    this.dialog.close();
    this.onApply(folder);
  }
}
