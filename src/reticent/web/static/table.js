// The table screen: choose a file, settle how to read it, and hand it to the bench.

import { Activity } from "./activity.js";
import { Bench } from "./bench.js";
import { button, counted, field, h, put } from "./dom.js";
import { dropZone } from "./files.js";
import * as server from "./server.js";

/** The ways of reading that a message offers, such as "dates=day-first". */
const OFFERED = /\b(?:separator|decimal|dates|years|header|cells)=[a-z\d-]+\b/g;

export function tableScreen(opened) {
  const screen = new TableScreen();
  if (opened) screen.take(opened);
  return screen.element;
}

class TableScreen {
  activity = new Activity((error) => this.offerFixes(error));
  fixes = h("div.row");
  encoding = h("input", { type: "text", placeholder: "Detected" });
  read = h("input", { type: "text", placeholder: "NAME=VALUE, NAME=VALUE" });
  reading = h("details.reading", { hidden: true },
    h("summary", {}, "How the file is read"),
    h("form", { onsubmit: (event) => { event.preventDefault(); this.open(); } },
      h("div.fields", {},
        field("Settings", this.read, "Such as sheet=2, header=3, decimal=comma or dates=day-first.", h("code", {}, "--read")).element,
        field("Encoding", this.encoding, "Such as windows-1252, if accents look wrong.", h("code", {}, "--encoding")).element),
      h("button", {}, "Read again")));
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
      this.activity.element, this.fixes, this.reading,
      h("ol.steps", {},
        step("Check the columns", "Names and notes are left out. Whatever others could know is blurred."),
        step("Choose the protection", "Watch the risk fall, and see what it costs in detail."),
        step("Download the release", "It is verified before you can download it."))));
  }

  take(upload) {
    if (this.upload !== server.session.opened) server.discard(this.upload?.folder);
    this.upload = upload;
    this.encoding.value = this.read.value = "";
    this.reading.open = false;
    this.open();
  }

  open() {
    if (this.bench) this.welcome();
    this.bench = this.bench?.close();
    put(this.fixes);
    this.reading.hidden = true;
    const read = this.read.value.split(/,\s*(?=\w+=)/).map((setting) => setting.trim()).filter(Boolean);
    const source = { tables: this.upload.folder, encoding: this.encoding.value.trim(), read };
    this.activity.run("table/open", { values: source }, (found) => this.show(source, found), "Reading");
  }

  /** An ambiguous file is settled with one click, just under the message. */
  offerFixes({ message }) {
    this.reading.hidden = !this.upload;
    const offered = [...new Set(message.match(OFFERED))];
    this.reading.open = /--(read|encoding)/.test(message) && !offered.length;
    put(this.fixes, offered.map((setting) => button(`Read with ${setting}`, () => {
      this.read.value = [this.read.value, setting].filter(Boolean).join(", ");
      this.open();
    })));
    return false;
  }

  show(source, found) {
    this.bench = new Bench(source, found);
    this.reading.hidden = false;
    const people = found.people < found.rows ? ` of ${counted(found.people, "person", "people")}` : "";
    const title = h("h1", { tabindex: -1 }, this.upload.names[0]);
    put(this.element,
      h("div.title", {}, title,
        h("span.hint", {}, `${counted(found.rows, "row")}${people}, ${counted(found.columns.length, "column")}`),
        this.chooser("bare", "Choose another file")),
      this.activity.element,
      h("div.notes", {}, found.notes.map((note) => h("p.hint", {}, note)), this.reading),
      this.bench.element);
    title.focus();
  }
}
