// Any command's form, drawn from the fields that the server reads off its signature.

import { Activity } from "./activity.js";
import { button, capital, card, field, grid, h, put, report, select } from "./dom.js";
import { commandLine, downloads, FileBox } from "./files.js";
import { job } from "./server.js";

const SELDOM = new Set(["encoding", "read", "seed", "key", "memory"]);
/** Past this many, the optional fields are folded away. */
const MOST_SHOWN = 9;
const OUTPUT = { name: "output", label: "Save as", kind: "text", help: "A file name, whose ending picks the format." };

export function formScreen(command) {
  const loading = new Activity();
  const body = h("div");
  loading.run("other/form", { command }, (form) => put(body, new Form(command, form).elements), "Loading");
  return h("div.page", {}, h("h1", { tabindex: -1 }, capital(command)), loading.element, body);
}

class Form {
  controls = new Map();
  results = h("div.stack");
  activity = new Activity((error) => {
    this.controls.get(error.field)?.fail(error.message);
    return this.controls.has(error.field);
  });

  constructor(command, { about, fields, saves }) {
    this.command = command;
    // A network's columns are those of its table of nodes.
    this.data = fields.findLast((each) => each.kind === "file" && (each.flag === null || each.name === "nodes"))?.name;
    const all = saves ? [...fields, OUTPUT] : fields;
    for (const each of all) this.controls.set(each.name, control(each, () => this.changed(each.name)));
    const usual = fields.filter((each) => !SELDOM.has(each.name));
    const shown = usual.filter((each, place) => each.required || place < MOST_SHOWN);
    const area = (list) => h("div.fields", {}, list.map((each) => this.controls.get(each.name).element));
    const form = h("form.card", { novalidate: true, onsubmit: (event) => this.run(event), oninput: () => this.changed() },
      area(shown),
      h("details", {}, h("summary", {}, "More options"), area(all.filter((each) => !shown.includes(each)))),
      h("div.row.actions", {}, h("button.primary", {}, `Run ${command}`), this.activity.element));
    this.elements = [h("p.lead", {}, about), h("div.stack", {}, form, this.results)];
  }

  /** Results that no longer match the form are taken away. */
  changed(name) {
    this.activity.reset();
    put(this.results);
    for (const each of this.controls.values()) each.fail();
    if (name && name === this.data) this.offerColumns();
  }

  async offerColumns() {
    const upload = this.controls.get(this.data).value();
    const offer = (names) => this.controls.forEach((each) => each.offer?.(names));
    offer([]);
    if (!upload) return;
    for await (const { answer } of job("detail/columns", { upload })) {
      if (answer && upload === this.controls.get(this.data).value()) offer(answer.columns);
    }
  }

  run(event) {
    event.preventDefault();
    this.changed();
    const entries = [...this.controls].map(([name, each]) => [name, each.value()]);
    const { output, ...values } = Object.fromEntries(entries);
    this.activity.run("other/run", { command: this.command, values, output }, (answer) => this.show(answer));
  }

  show(answer) {
    const keys = [...this.controls.values()].flatMap((each) => each.box?.downloads ?? []);
    const first = !this.results.children.length;
    put(this.results, outcome({ ...answer, downloads: [...answer.downloads, ...keys] }));
    if (first) this.activity.element.parentElement.scrollIntoView();
  }
}

function outcome({ sample, summary, audit, downloads: items, command }) {
  return [
    card("Downloads", downloads(items), commandLine(command)),
    sample && card("Its first rows", grid(sample, "The first rows of the result")),
    h("section.card", {}, report(summary)),
    audit && h("section.card", {}, report(audit)),
  ];
}

function control(described, onChange) {
  const { name, label, flag, required, help, kind } = described;
  const made = CONTROLS[kind](described, onChange);
  const words = label ?? (name.length > 1 ? capital(name.replaceAll("_", " ")) : name);
  const aside = [required && h("span.tag", {}, "required"), flag && h("code", {}, flag)];
  return { ...made, ...field(words, made.element, help, aside) };
}

const typed = (element) => ({ element, value: () => element.value.trim() });
const placeholder = (described) => described.default ?? (described.example?.match(/[=,%]/) ? described.example : null);
const textInput = (described, more) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", placeholder: placeholder(described), ...more });

function fileControl(described, onChange) {
  const box = new FileBox(onChange, { key: described.kind === "key" });
  return { element: box.element, box, value: () => box.upload?.folder };
}

const CONTROLS = {
  file: fileControl,
  key: fileControl,
  text: (described) => typed(textInput(described)),
  number: (described) => typed(textInput(described, { inputmode: "decimal" })),
  choice({ choices, default: chosen, required }) {
    const unset = chosen == null ? [["", required ? "Choose one" : "Default"]] : [];
    return typed(select([...unset, ...choices.map((choice) => [choice, choice])], chosen ?? ""));
  },
  switch({ default: checked }) {
    const element = h("input", { type: "checkbox", checked });
    return { element, value: () => element.checked };
  },
  lines(described) {
    const example = `${described.example ?? "One"}, one a line`;
    const element = h("textarea", { rows: 2, spellcheck: "false", placeholder: example });
    return { element, value: () => element.value.split("\n").map((line) => line.trim()).filter(Boolean) };
  },
  column: (described) => columnControl(described, false),
  columns: (described) => columnControl(described, true),
};

/** Names are typed until the table's own are known, and then picked. */
function columnControl(described, several) {
  const name = described.name.replaceAll("_", " ");
  const input = textInput(described, { "aria-label": `${name}, typed`, placeholder: several ? "Names, with commas" : "A column's name" });
  const element = h("div.chips", { role: "group" }, input);
  let known = [];
  const chips = () => known.map((column) => h("label.chip", {}, h("input", { type: "checkbox", value: column }), column));
  const list = () => select([["", described.required ? "Choose one" : "Default"], ...known.map((column) => [column, column])], "", { "aria-label": name });
  const type = () => {
    input.value = [...element.querySelectorAll(":checked")].map((each) => each.value).join(",");
    known = [];
    put(element, input);
    input.focus();
  };
  return {
    element,
    offer(names) {
      known = input.value ? [] : names;
      if (known.length) put(element, several ? chips() : list(), button("Type instead", type, "link"));
      else if (!input.isConnected) put(element, input);
    },
    value() {
      if (!known.length) return input.value.trim();
      const chosen = [...element.querySelectorAll(":checked")].map((each) => each.value);
      return several ? chosen : chosen[0];
    },
  };
}
