// The table screen: choose files, settle how to read them, and hand them to the bench.

import { Activity } from "./activity.js";
import { Bench } from "./bench.js";
import { Codebook } from "./codebook.js";
import { button, counted, field, h, put, select } from "./dom.js";
import { dropZone } from "./files.js";
import { KeyBox } from "./keys.js";
import { recall, remember } from "./memory.js";
import { offerButtons, withSetting } from "./offers.js";
import * as server from "./server.js";

/** The options that are short forms of a column's entry in the codebook. */
const ENTRIES = ["type", "missing", "top_code", "bottom_code", "bands", "bounds", "categories"];

export function tableScreen(opened) {
  const screen = new TableScreen();
  const earlier = recall("table");
  if (earlier) screen.resume(earlier);
  else if (opened) screen.take(opened);
  return screen.element;
}

class TableScreen {
  activity = new Activity((error) => this.offerFixes(error));
  fixes = h("div");
  sheets = h("div.sheets");
  encoding = h("input", { type: "text", placeholder: "Detected" });
  settings = h("textarea", { rows: 2, spellcheck: "false", placeholder: "NAME=VALUE, one a line" });
  reading = h("details.reading", { hidden: true },
    h("summary", {}, "How the file is read"),
    h("form", { onsubmit: (event) => { event.preventDefault(); this.open(this.typedReading); } },
      h("div.fields", {},
        field("Settings", this.settings, "Such as header=3, decimal=comma or dates=day-first.", h("code", {}, "--read")).element,
        field("Encoding", this.encoding, "Such as windows-1252, if accents look wrong.", h("code", {}, "--encoding")).element),
      h("button", {}, "Read again")));
  /** The key, the codebook and the choices outlast a file, since next month's has the same columns. */
  key = new KeyBox(() => this.bench?.changed());
  book = new Codebook();
  choices = {};
  /** The folders of this file's releases, to know whether one has been downloaded. */
  releases = [];
  element = h("div");

  constructor() {
    this.welcome();
  }

  chooser(kind, words) {
    return dropZone(kind, words, (files) => this.activity.upload(files, (upload) => this.take(upload)), { multiple: true });
  }

  welcome() {
    const step = (title, text) => h("li", {}, h("b", {}, title), h("span.hint", {}, text));
    put(this.element, h("div.welcome", {},
      h("h1", { tabindex: -1 }, "Protect a table before you share it"),
      h("p.lead", {}, "Your file stays on this computer, and the workbench deletes its copy when it stops."),
      this.chooser("large", [
        h("b", {}, "Drop a table here, or several linked ones"), h("span.as-button", {}, "Choose a file"),
        h("span.hint", {}, `Excel, CSV, Parquet, JSON Lines, SPSS, Stata or SAS, up to ${server.limit()}`)]),
      this.activity.element, this.fixes, this.sheets, this.reading,
      h("ol.steps", {},
        step("Say what is needed", "Ranges, plain values, synthetic rows or a published table, each with its risk."),
        step("Check the columns", "Names and notes are left out. Whatever others could know is blurred."),
        step("Download the release", "It is verified before you can download it."))));
  }

  /** Answers such as skip=42, or that each row is a different person, fit one file only. */
  take(upload) {
    if (this.upload?.folder !== server.session.opened?.folder) server.discard(this.upload?.folder);
    const isAlike = String(upload.names) === String(this.upload?.names);
    if (!isAlike) this.book = new Codebook({ entries: this.book.entries });
    if (this.choices.protection?.person === "none") delete this.choices.protection.person;
    Object.assign(this, { upload, releases: [] });
    this.reading.open = false;
    this.open({ read: [], encoding: "", person: isAlike ? this.how.person : undefined });
  }

  resume({ upload, how, book, choices, releases, key }) {
    Object.assign(this, { upload, choices, releases, book: new Codebook(book) });
    this.key.restore(key);
    this.open(how);
  }

  keep(choices = this.choices) {
    this.choices = choices;
    const { upload, how, releases } = this;
    remember("table", { upload, how, book: this.book.state, choices, releases, key: this.key.upload });
  }

  released(folder) {
    this.releases = [...this.releases.filter(server.wasDownloaded), folder];
    this.keep();
  }

  get typedReading() {
    const read = this.settings.value.split("\n").map((line) => line.trim()).filter(Boolean);
    return { ...this.how, read, encoding: this.encoding.value.trim() };
  }

  /** The options that say what is read, and how. Only linked tables have a `person` here. */
  sourceWith(book) {
    const { person, ...how } = this.how;
    const linked = this.upload.names.length > 1;
    return { tables: this.upload.folder, ...how, ...(linked && { person }), codebook: book.content(linked) };
  }

  get source() {
    return this.sourceWith(this.book);
  }

  open(how = this.how) {
    this.how = how;
    this.settings.value = how.read.join("\n");
    this.encoding.value = how.encoding;
    if (this.bench) this.welcome();
    this.bench = this.bench?.close();
    put(this.fixes);
    put(this.sheets);
    this.reading.hidden = true;
    this.keep();
    this.activity.run("table/open", { values: this.source },
      (found) => (found.sheets ? this.offerSheets(found.sheets) : this.show(found)), "Reading");
  }

  /** A codebook that the file cannot be read with is not kept, and the bench stays as it was. */
  tryBook(book, activity, done, column) {
    activity.run("table/open", { values: this.sourceWith(book) }, (found) => {
      if (found.sheets) return;
      const { scrollY } = window;
      done();
      this.book = book;
      this.show(found);
      [...this.element.querySelectorAll("[data-column]")].find((each) => each.dataset.column === column)?.focus();
      scrollTo(0, scrollY);
    }, "Reading");
  }

  loadCodebook(files, activity) {
    if (this.hasDecisions && !confirm("Replace your choices for the columns by this codebook's?")) return;
    activity.upload(files, async ({ folder }) => {
      await activity.run("table/load", { upload: folder }, (loaded) => this.use(loaded), "Reading");
      server.discard(folder);
    });
  }

  use({ columns, links, picked, edited, person, read, encoding, ...units }) {
    const entries = Object.entries(columns).filter(([, entry]) => Object.keys(entry).length);
    const survey = Object.entries(units).filter(([, name]) => name).map(([unit, name]) => [name, unit]);
    this.bench = this.bench?.close();
    this.book = new Codebook({ entries, links });
    const protection = { ...this.choices.protection, person: person ?? "" };
    this.choices = { ...this.choices, columns: [...Object.entries(picked), ...survey], edited: Object.entries(edited), protection };
    this.welcome();
    this.open({ read: read.reduce(withSetting, this.how.read), encoding: encoding || this.how.encoding, person });
  }

  get hasDecisions() {
    return !this.book.isEmpty || this.choices.columns?.length > 0 || this.choices.edited?.length > 0;
  }

  forget() {
    if (this.hasDecisions && !confirm("Discard the codebook, the hierarchies and your choices for the columns?")) return;
    this.book = new Codebook();
    this.choices = { need: this.choices.need, protection: { ...this.choices.protection, person: "" } };
    this.open({ ...this.how, person: undefined });
  }

  linkBy(keys) {
    this.open({ ...this.how, person: keys.filter(([, key]) => key).map((place) => place.join(".")).join(",") });
  }

  settles({ option, value }) {
    return value.includes("=") && (option === "read" || ENTRIES.includes(option));
  }

  /** One answer replaces an earlier one to the same question. */
  settle({ option, value }) {
    if (option === "read") return this.open({ ...this.how, read: withSetting(this.how.read, value) });
    const [, name, setting] = value.match(/^(.*)=([^=]*)$/s);
    const isNumber = !["type", "missing", "bounds", "categories"].includes(option) && setting !== "none";
    this.book = this.book.with(name, { [option]: isNumber ? Number(setting) : setting });
    this.open();
  }

  offerSheets(names) {
    const chosen = this.how.read.find((setting) => setting.startsWith("sheet="))?.slice("sheet=".length) ?? "";
    const list = select([...(chosen ? [] : [["", "Choose one"]]), ...names.map((name) => [name, name])], chosen,
      { onchange: () => this.settle({ option: "read", value: `sheet=${list.value}` }) });
    put(this.sheets, field("Sheet", list).element);
  }

  /** An ambiguous file is settled with one click, just under the message. */
  offerFixes(error) {
    this.reading.hidden = !this.upload;
    const buttons = offerButtons(error, (offer) => this.settles(offer), (offer) => this.settle(offer));
    const isAboutReading = error.options?.some((option) => option === "read" || option === "encoding");
    this.reading.open = Boolean(isAboutReading) && !buttons && !this.sheets.children.length;
    const mayBeBook = !this.bench && !this.book.isEmpty && !buttons;
    put(this.fixes, buttons, mayBeBook && h("div.row.offers", {}, button("Read it without the codebook", () => this.forget())));
    return false;
  }

  show(found) {
    this.bench?.close();
    this.book = this.book.for(found.columns);
    this.bench = new Bench(found, this);
    this.reading.hidden = false;
    const [{ rows, people }, ...others] = found.tables;
    const whose = people < rows ? ` of ${counted(people, "person", "people")}` : "";
    const size = others.length ? counted(found.tables.length, "linked table") : `${counted(rows, "row")}${whose}`;
    const title = h("h1", { tabindex: -1 }, this.upload.names.join(", "));
    const notes = found.tables.flatMap(({ name, notes }) => notes.map((note) => (others.length ? `${name}: ${note}` : note)));
    put(this.element,
      h("div.title", {}, title, h("span.hint", {}, `${size}, ${counted(found.columns.length, "column")}`),
        this.chooser("bare", "Choose another file")),
      this.activity.element,
      h("div.notes", {}, notes.map((note) => h("p.hint", {}, note)), this.sheets, this.reading),
      this.bench.element);
    title.focus();
  }
}
