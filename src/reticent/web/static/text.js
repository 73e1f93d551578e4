// The text screen: find identifiers, let the steward correct them, and export.

import { Activity } from "./activity.js";
import { button, card, field, h, put, report, select } from "./dom.js";
import { commandLine, downloads, dropZone } from "./files.js";
import { Review } from "./review.js";
import * as server from "./server.js";

const STYLES = [["tag", "Tags, such as [PERSON]"], ["mask", "Masks"], ["surrogate", "Realistic stand-ins"]];

export function textScreen(opened) {
  const screen = new TextScreen();
  if (opened) screen.find(opened);
  return screen.element;
}

class TextScreen {
  finding = new Activity();
  exporting = new Activity();
  results = h("div.stack.exported");
  style = select(STYLES, "tag", { onchange: () => this.changed() });
  pasted = h("textarea", { rows: 6, spellcheck: "false", autocomplete: "off" });
  element = h("div");

  constructor() {
    // A review is the steward's own work, and lives only in this page.
    addEventListener("beforeunload", (event) => this.unexported && event.preventDefault());
    this.welcome();
  }

  welcome() {
    const send = (files) => this.finding.upload(files, (upload) => this.find(upload));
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
        h("span.hint", {}, "Plain text, Word or JSON Lines")], send, { multiple: true }),
      box.element,
      h("div.row", {}, button("Find identifiers", paste),
        h("span.hint", {}, "For a table's column, use ", h("a", { href: "#run/text%20redact" }, "Text redact"), ".")),
      this.finding.element));
  }

  find(upload) {
    if (this.upload !== server.session.opened) server.discard(this.upload?.folder);
    this.upload = upload;
    this.finding.run("other/find", { values: { source: upload.folder } }, (found) => this.show(found), "Finding");
  }

  show(found) {
    this.review = new Review(found, () => {
      this.unexported = true;
      this.changed();
    });
    const title = h("h1", { tabindex: -1 }, this.upload.names.length > 1 ? `${this.upload.names.length} files` : this.upload.names[0]);
    const again = () => {
      if (this.unexported && !confirm("Discard your changes to this review?")) return;
      this.unexported = false;
      this.changed();
      this.welcome();
      this.element.querySelector("h1").focus();
    };
    put(this.element,
      h("div.title", {}, title, this.review.tally, button("Choose another text", again, "link")),
      h("div.review", {},
        h("section.card", {}, h("h2.unseen", {}, "The text"), this.review.legend, this.review.paper),
        h("div.stack.tools", {},
          card("Finding", this.review.detail),
          card("Mark what was missed", this.review.marker),
          card("Export", field("Replace by", this.style).element,
            h("div.row.actions", {}, button("Export", () => this.export(), "primary"), this.exporting.element))),
        this.results));
    title.focus();
  }

  /** An export that no longer matches the review is taken away. */
  changed() {
    this.exporting.reset();
    put(this.results);
  }

  export() {
    this.changed();
    const request = { values: { source: this.upload.folder, replace: this.style.value }, lines: this.review.lines };
    this.exporting.run("other/export", request, (answer) => {
      this.unexported = false;
      const heading = h("h2", { tabindex: -1 }, "The result");
      put(this.results,
        h("section.card", {}, heading,
          h("p.notice.warning", {}, "There is no guarantee. Read it before you share it."),
          h("div.paper.result", { tabindex: 0, role: "region", "aria-label": "The exported text" }, answer.texts.map((text) => h("p", {}, text)))),
        card("Downloads", downloads(answer.downloads), commandLine(answer.command)),
        h("section.card", {}, report(answer.summary)));
      heading.focus({ preventScroll: true });
      this.results.scrollIntoView();
    }, "Replacing");
  }
}
