// Any command's form, drawn from the fields that the server reads off its signature.

import { Activity } from "./activity.js";
import { button, capital, card, field, h, put, report, select } from "./dom.js";
import { commandLine, downloads, FileBox } from "./files.js";
import { ASK_FOR_KEY, KeyBox } from "./keys.js";
import { recall, remember } from "./memory.js";
import { offerButtons, withSetting } from "./offers.js";
import { job } from "./server.js";
import { dataOf } from "./sheet.js";
import { ListBox } from "./typed.js";

const SELDOM = new Set(["encoding", "read", "seed", "key", "memory"]);
const NOT_KEPT = new Set(["seed"]);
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
  activity = new Activity((error) => this.blame(error));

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
    for (const [name, state] of recall(command) ?? []) this.controls.get(name)?.restore(state);
    this.offerColumns();
    if (command === "baskets hide") this.controls.get("secrets").list.offerPatterns(() => this.values, (error) => this.blame(error));
  }

  get values() {
    return Object.fromEntries([...this.controls].map(([name, each]) => [name, each.value()]));
  }

  blame(error) {
    const lacksKey = error.field === "key" && !this.values.key;
    this.controls.get(error.field)?.fail(lacksKey ? ASK_FOR_KEY : error.message);
    put(this.results, offerButtons(error, ({ option }) => this.controls.get(option)?.take, (offer) => this.answer(offer)));
    return this.controls.has(error.field);
  }

  /** Results that no longer match the form are taken away. */
  changed(name) {
    this.activity.reset();
    put(this.results);
    for (const each of this.controls.values()) each.fail();
    if (name && name === this.data) this.offerColumns();
    this.keep();
  }

  keep() {
    const kept = [...this.controls].filter(([each]) => !NOT_KEPT.has(each));
    remember(this.command, kept.map(([each, { box, value }]) => [each, box ? box.upload : value()]));
  }

  answer({ option, value }) {
    this.controls.get(option).take(value);
    this.run();
  }

  async offerColumns() {
    const upload = this.controls.get(this.data)?.value();
    const offer = (names) => this.controls.forEach((each) => each.offer?.(names));
    offer([]);
    if (!upload) return;
    for await (const { answer } of job("detail/columns", { upload })) {
      if (answer && upload === this.controls.get(this.data).value()) offer(answer.columns);
    }
  }

  run(event) {
    event?.preventDefault();
    this.changed();
    const absent = [...this.controls.values()].find(({ box }) => box?.isAwaited);
    if (absent) return absent.fail("This file has not arrived. Wait for it, choose it again, or remove it.");
    const { output, ...values } = this.values;
    const key = this.controls.get("key")?.box.upload;
    const request = { command: this.command, values, output, new_key: Boolean(key?.made && !key.drawn) };
    this.activity.run("other/run", request, (answer) => this.show(answer));
  }

  show(answer) {
    if (answer.key) {
      this.controls.get("key").box.restore({ ...answer.key, made: true, drawn: true });
      this.keep();
    }
    const keys = [...this.controls.values()].flatMap((each) => each.box?.downloads ?? []);
    const first = !this.results.children.length;
    put(this.results, outcome({ ...answer, downloads: [...answer.downloads, ...keys] }));
    if (first) this.activity.element.parentElement.scrollIntoView();
  }
}

function outcome({ sheets, samples, summary, audit, downloads: items, command }) {
  return [
    card("Downloads", downloads(items), commandLine(command)),
    sheets.length + samples.length > 0 && card(sheets.length ? "The table" : "Its first rows", dataOf({ sheets, samples }, "The first rows of the result")),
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

/** A control has a `value`, can `restore` one, and may `take` what a message offers. */
function typed(element) {
  const restore = (value) => { element.value = value ?? ""; };
  return { element, value: () => element.value.trim(), restore, take: restore };
}

const placeholder = (described) => described.default ?? (described.example?.match(/[=,%]/) ? described.example : null);
const textInput = (described, more) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", placeholder: placeholder(described), ...more });

function fileControl(described, onChange) {
  const box = described.kind === "key" ? new KeyBox(onChange) : new FileBox(onChange);
  return { element: box.element, box, value: () => box.upload?.folder, restore: (upload) => box.restore(upload) };
}

const CONTROLS = {
  file: fileControl,
  key: fileControl,
  list({ name }, onChange) {
    const list = new ListBox(capital(name), onChange);
    return { element: list.element, list, box: list.files, value: () => list.value, restore: (upload) => list.restore(upload) };
  },
  text: (described) => typed(textInput(described)),
  number: (described) => typed(textInput(described, { inputmode: "decimal" })),
  choice({ choices, default: chosen, required }) {
    const unset = chosen == null ? [["", required ? "Choose one" : "Default"]] : [];
    return typed(select([...unset, ...choices.map((choice) => [choice, choice])], chosen ?? ""));
  },
  switch({ default: checked }) {
    const element = h("input", { type: "checkbox", checked });
    return { element, value: () => element.checked, restore: (value) => { element.checked = value; } };
  },
  lines(described) {
    const example = `${described.example ?? "One"}, one a line`;
    const element = h("textarea", { rows: 2, spellcheck: "false", placeholder: example });
    const value = () => element.value.split("\n").map((line) => line.trim()).filter(Boolean);
    const restore = (lines) => { element.value = lines.join("\n"); };
    return { element, value, restore, take: (line) => restore(withSetting(value(), line)) };
  },
  column: (described) => columnControl(described, false),
  columns: (described) => columnControl(described, true),
};

/** Names are typed until the table's own are known, and then picked. A pick outlasts its file. */
function columnControl(described, several) {
  const name = described.name.replaceAll("_", " ");
  const input = textInput(described, { "aria-label": `${name}, typed`, placeholder: several ? "Names, with commas" : "A column's name" });
  const element = h("div.chips", { role: "group" });
  let known = [];
  const picked = () => [...element.querySelectorAll(":checked")].map((each) => each.value).filter(Boolean);
  const chosen = () => (element.contains(input) ? [input.value.trim()].filter(Boolean) : picked());
  /** A name that this file lacks stays in view, so that the command can refuse it. */
  const pick = (names) => {
    const all = [...new Set([...known, ...names])];
    const chip = (column) => h("label.chip", {}, h("input", { type: "checkbox", value: column, checked: names.includes(column) }), column);
    const blank = ["", described.required ? "Choose one" : "Default"];
    const list = several ? all.map(chip) : select([blank, ...all.map((column) => [column, column])], names[0] ?? "", { "aria-label": name });
    put(element, list, button("Type instead", () => type(picked()).focus(), "link"));
  };
  const type = (names) => {
    input.value = names.join(",");
    put(element, input);
    return input;
  };
  const restore = (value) => (Array.isArray(value) && value.length ? pick(value) : type([value ?? []].flat()));
  type([]);
  return {
    element,
    restore,
    take: (column) => (known.length ? pick(several ? [...chosen(), column] : [column]) : type([column])),
    offer(names) {
      const [earlier, isTyped] = [chosen(), element.contains(input)];
      known = names;
      if (isTyped && earlier.length) return;
      if (known.length || earlier.length) pick(earlier);
      else type([]);
    },
    value: () => (several && !element.contains(input) ? picked() : chosen()[0] ?? ""),
  };
}
