// The text screen: find identifiers, let the steward correct them, and export.

import { Activity } from "./activity.js";
import { button, card, field, h, put, report, select } from "./dom.js";
import { commandLine, downloadButton, downloads, dropZone } from "./files.js";
import { recall, remember } from "./memory.js";
import { offerButtons, withSetting } from "./offers.js";
import { Pictures } from "./pages.js";
import { Review } from "./review.js";
import * as server from "./server.js";

const STYLES = [["tag", "Tags, such as [PERSON]"], ["mask", "Masks"], ["surrogate", "Realistic stand-ins"]];

export function textScreen(opened) {
  const screen = new TextScreen();
  const earlier = recall("text");
  if (earlier) screen.resume(earlier);
  else if (opened) screen.take(opened);
  return screen.element;
}

class TextScreen {
  finding = new Activity((error) => this.offerFixes(error));
  fixes = h("div");
  exporting = new Activity();
  results = h("div.stack.exported");
  style = select(STYLES, "tag", { onchange: () => this.changed() });
  keepNames = h("input", { type: "checkbox", onchange: () => this.changed() });
  keepPictures = h("input", { type: "checkbox", onchange: () => this.changed() });
  /** Whether the review has changes, and the downloads that have held them since. */
  edited = false;
  copies = [];
  pasted = h("textarea", { rows: 6, spellcheck: "false", autocomplete: "off" });
  element = h("div");

  constructor() {
    // A review is the steward's own work, and lasts only as long as this tab.
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
    this.welcome();
  }

  get unsaved() {
    return this.edited && !this.copies.some(server.wasDownloaded);
  }

  welcome() {
    const send = (files) => this.finding.upload(files, (upload) => this.take(upload));
    const box = field("Or paste it", this.pasted);
    const paste = () => {
      box.fail(this.pasted.value.trim() ? "" : "Paste a text first, or choose a file.");
      if (this.pasted.value.trim()) send([new File([this.pasted.value], "text.txt")]);
    };
    put(this.element, h("div.welcome", {},
      h("h1", { tabindex: -1 }, "Take the identifiers out of a text"),
      h("p.lead", {}, "Reticent marks names, places, dates and numbers. It will miss some, so you check them."),
      dropZone("large.low", [
        h("b", {}, "Drop a text here"), h("span.as-button", {}, "Choose a file"),
        h("span.hint", {}, "Word, PDF, mail, HTML, RTF, plain text or JSON Lines. Several at once too.")], send, { multiple: true }),
      box.element,
      h("div.row", {}, button("Find identifiers", paste)),
      this.finding.element, this.fixes));
  }

  take(upload) {
    if (this.upload?.folder !== server.session.opened?.folder) server.discard(this.upload?.folder);
    this.upload = upload;
    this.find({});
  }

  resume({ upload, reading, review, style, keepNames, keepPictures, edited, copies }) {
    Object.assign(this, { upload, edited, copies });
    this.keepPictures.checked = keepPictures;
    this.style.value = style;
    this.keepNames.checked = keepNames;
    this.find(reading, review);
  }

  keep() {
    const { upload, reading, edited, copies } = this;
    const choices = { style: this.style.value, keepNames: this.keepNames.checked, keepPictures: this.keepPictures.checked };
    remember("text", this.review && { upload, reading, edited, copies, review: this.review.state, ...choices });
  }

  /** `reading` has the options that say where the text is, such as a table's column. */
  find(reading, earlier) {
    this.reading = reading;
    put(this.fixes);
    const values = { source: this.upload.folder, ...reading };
    this.finding.run("other/find", { values }, (found) => this.show(found, earlier), "Finding");
  }

  offerFixes(error) {
    const settle = ({ option, value }) => this.find({ ...this.reading, [option]: option === "read" ? withSetting(this.reading.read ?? [], value) : value });
    put(this.fixes, offerButtons(error, ({ option, value }) => value && ["read", "language", "encoding"].includes(option), settle));
    if (error.options?.includes("column")) this.offerColumns();
    return false;
  }

  async offerColumns() {
    for await (const { answer } of server.job("detail/columns", { upload: this.upload.folder })) {
      const choose = (name) => button(name, () => this.find({ ...this.reading, column: [name] }));
      if (answer) put(this.fixes, h("div.row.offers", { role: "group", "aria-label": "Column" }, h("b", {}, "Column"), answer.columns.map(choose)));
    }
  }

  show(found, earlier) {
    this.review = new Review(found, earlier, () => {
      Object.assign(this, { edited: true, copies: [] });
      this.changed();
    });
    this.keep();
    const title = h("h1", { tabindex: -1 }, this.upload.names.length > 1 ? `${this.upload.names.length} files` : this.upload.names[0]);
    const again = () => {
      if (this.unsaved && !confirm("Discard your changes to this review? You have not downloaded them.")) return;
      this.edited = this.keepNames.checked = this.keepPictures.checked = false;
      this.review = undefined;
      this.changed();
      this.welcome();
      this.element.querySelector("h1").focus();
    };
    put(this.element,
      h("div.title", {}, title, this.review.tally, this.review.undoButton, button("Choose another text", again, "link")),
      found.left_out.map(([name, why]) => h("p.notice.warning", {}, h("b", {}, name), ` is left out: ${why}`)),
      found.foreign > 0 && h("div.row.offers", {},
        button("Review it anyway", () => this.find({ ...this.reading, language: "en" }, this.review.state)),
        h("span.hint", {}, "In another language most names are missed, so you must mark them yourself.")),
      this.reading.language && h("p.notice.warning", {}, "Every text is read as English. In any other, mark the names yourself."),
      this.finding.element,
      h("div.review", {},
        h("section.card", {}, h("h2.unseen", {}, "The text"), this.review.viewChoice, this.review.legend, this.review.paper),
        h("div.stack.tools", {},
          card("Finding", this.review.detail),
          card("Mark what was missed", this.review.marker),
          card("Export", field("Replace by", this.style).element,
            found.folder && h("label.check", {}, this.keepNames, "Keep the files' names"),
            found.paged.some(Boolean) && h("label.check", {}, this.keepPictures, "Keep pictures, with any face or signature"),
            h("div.row.actions", {}, button("Export", () => this.export(), "primary"), this.exporting.element))),
        this.results));
    title.focus();
  }

  /** An export that no longer matches the review is taken away. */
  changed() {
    this.exporting.reset();
    put(this.results);
    this.keep();
  }

  async export() {
    await this.review.marking;
    this.changed();
    const keep = [this.keepNames.checked && "names", this.keepPictures.checked && "pictures"].filter(Boolean);
    const values = { source: this.upload.folder, ...this.reading, replace: this.style.value, keep };
    const request = { values, lines: this.review.lines };
    this.exporting.run("other/export", request, (answer) => {
      this.copies.push(...answer.downloads.filter(({ label }) => ["Release", "Review"].includes(label)).map(({ folder }) => folder));
      this.keep();
      const named = ([before, after]) => after && h("h3", {}, `${before} is now ${after}`);
      const shown = (text, place) => [named(answer.names[place]), answer.paged[place] ? new Pictures(answer.paged[place]).element : h("p", {}, text)];
      const heading = h("h2", { tabindex: -1 }, "The result");
      put(this.results,
        h("section.card", {}, heading,
          h("div.notice.row.warning", {}, h("span", {}, "There is no guarantee. Read it before you share it."), downloadButton(answer.downloads[0], "Download release", "primary")),
          answer.notes.map((note) => h("p.notice.warning", {}, note)),
          h("div.paper.result", { tabindex: 0, role: "region", "aria-label": "The exported text" }, answer.texts.map(shown))),
        card("Downloads", downloads(answer.downloads), commandLine(answer.command)),
        h("section.card", {}, report(answer.summary)));
      heading.focus({ preventScroll: true });
      this.results.scrollIntoView();
    }, "Replacing");
  }
}
