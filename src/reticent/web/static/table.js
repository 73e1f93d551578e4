// The table screen: choose a file, settle how to read it, and hand it to the bench.

import { Activity } from "./activity.js";
import { Bench } from "./bench.js";
import { button, counted, field, h, put, select } from "./dom.js";
import { dropZone } from "./files.js";
import { KeyBox } from "./keys.js";
import { recall, remember } from "./memory.js";
import { offerButtons, withSetting } from "./offers.js";
import * as server from "./server.js";

/** The options that say how the file is read, each a list of NAME=VALUE. */
const LISTS = {
  read: ["Settings", "Such as header=3, decimal=comma or dates=day-first."],
  type: ["Types", "Such as zip=category. A type is number, category, date or text."],
  missing: ["Codes for no value", "Such as income=-9,999."],
};

export function tableScreen(opened) {
  const screen = new TableScreen();
  const earlier = recall("table");
  if (earlier) screen.resume(earlier);
  else if (opened) screen.take(opened);
  return screen.element;
}

const oneALine = (box) => box.value.split("\n").map((line) => line.trim()).filter(Boolean);

class TableScreen {
  activity = new Activity((error) => this.offerFixes(error));
  fixes = h("div");
  sheets = h("div.sheets");
  encoding = h("input", { type: "text", placeholder: "Detected" });
  lists = Object.fromEntries(Object.keys(LISTS).map((name) =>
    [name, h("textarea", { rows: 2, spellcheck: "false", placeholder: "NAME=VALUE, one a line" })]));
  reading = h("details.reading", { hidden: true },
    h("summary", {}, "How the file is read"),
    h("form", { onsubmit: (event) => { event.preventDefault(); this.open(); } },
      h("div.fields", {},
        Object.entries(LISTS).map(([name, [label, help]]) => field(label, this.lists[name], help, h("code", {}, `--${name}`)).element),
        field("Encoding", this.encoding, "Such as windows-1252, if accents look wrong.", h("code", {}, "--encoding")).element),
      h("button", {}, "Read again")));
  /** The key and the steward's choices outlast a file, since next month's has the same columns. */
  key = new KeyBox(() => this.bench?.changed());
  choices = {};
  element = h("div");

  constructor() {
    this.welcome();
  }

  chooser(kind, words) {
    return dropZone(kind, words, (files) => this.activity.upload(files, (upload) => this.take(upload)));
  }

  welcome() {
    const step = (title, text) => h("li", {}, h("b", {}, title), h("span.hint", {}, text));
    put(this.element, h("div.welcome", {},
      h("h1", { tabindex: -1 }, "Protect a table before you share it"),
      h("p.lead", {}, "Your file stays on this computer, and the workbench deletes its copy when it stops."),
      this.chooser("large", [
        h("b", {}, "Drop a table here"), h("span.as-button", {}, "Choose a file"),
        h("span.hint", {}, `Excel, CSV, Parquet, JSON Lines, SPSS, Stata or SAS, up to ${server.limit()}`)]),
      this.activity.element, this.fixes, this.sheets, this.reading,
      h("ol.steps", {},
        step("Check the columns", "Names and notes are left out. Whatever others could know is blurred."),
        step("Choose the protection", "Watch the risk fall, and see what it costs in detail."),
        step("Download the release", "It is verified before you can download it."))));
  }

  /** Answers such as skip=42, or that each row is a different person, fit one file only. */
  take(upload) {
    if (this.upload?.folder !== server.session.opened?.folder) server.discard(this.upload?.folder);
    this.upload = upload;
    this.setReading({});
    delete this.choices.protection?.person;
    this.reading.open = false;
    this.open();
  }

  resume({ upload, reading, choices, key }) {
    Object.assign(this, { upload, choices });
    this.key.restore(key);
    this.setReading(reading);
    this.open();
  }

  setReading({ encoding = "", ...lists }) {
    this.encoding.value = encoding;
    for (const [name, box] of Object.entries(this.lists)) box.value = (lists[name] ?? []).join("\n");
  }

  keep(choices = this.choices) {
    this.choices = choices;
    const { tables, ...reading } = this.source;
    remember("table", { upload: this.upload, reading, choices, key: this.key.upload });
  }

  open() {
    if (this.bench) this.welcome();
    this.bench = this.bench?.close();
    put(this.fixes);
    put(this.sheets);
    this.reading.hidden = true;
    const lists = Object.entries(this.lists).map(([name, box]) => [name, oneALine(box)]);
    const source = { tables: this.upload.folder, encoding: this.encoding.value.trim(), ...Object.fromEntries(lists) };
    this.source = source;
    this.keep();
    this.activity.run("table/open", { values: source },
      (found) => (found.sheets ? this.offerSheets(found.sheets) : this.show(source, found)), "Reading");
  }

  /** One answer replaces an earlier one to the same question. */
  settle({ option, value }) {
    const box = this.lists[option];
    box.value = withSetting(oneALine(box), value).join("\n");
    this.open();
  }

  offerSheets(names) {
    const chosen = this.source.read.find((setting) => setting.startsWith("sheet="))?.slice("sheet=".length) ?? "";
    const list = select([...(chosen ? [] : [["", "Choose one"]]), ...names.map((name) => [name, name])], chosen,
      { onchange: () => this.settle({ option: "read", value: `sheet=${list.value}` }) });
    put(this.sheets, field("Sheet", list).element);
  }

  /** An ambiguous file is settled with one click, just under the message. */
  offerFixes(error) {
    this.reading.hidden = !this.upload;
    const buttons = offerButtons(error, ({ option }) => option in LISTS, (offer) => this.settle(offer));
    const isAboutReading = error.options?.some((option) => option in LISTS || option === "encoding");
    this.reading.open = Boolean(isAboutReading) && !buttons && !this.sheets.children.length;
    put(this.fixes, buttons);
    return false;
  }

  show(source, found) {
    this.bench = new Bench(source, found, this);
    this.reading.hidden = false;
    const people = found.people < found.rows ? ` of ${counted(found.people, "person", "people")}` : "";
    const title = h("h1", { tabindex: -1 }, this.upload.names[0]);
    put(this.element,
      h("div.title", {}, title,
        h("span.hint", {}, `${counted(found.rows, "row")}${people}, ${counted(found.columns.length, "column")}`),
        this.chooser("bare", "Choose another file")),
      this.activity.element,
      h("div.notes", {}, found.notes.map((note) => h("p.hint", {}, note)), this.sheets, this.reading),
      this.bench.element);
    title.focus();
  }
}
