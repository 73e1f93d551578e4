// Files come in by a chooser or a drop, and leave by download.

import { Activity } from "./activity.js";
import { button, h, newId, put } from "./dom.js";
import * as server from "./server.js";

/** A place to drop or choose files. `onFiles` gets them as a list. */
export function dropZone(kind, words, onFiles, attributes = {}) {
  const input = h("input.unseen", { type: "file", id: newId(), ...attributes });
  const zone = h(`label.drop.${kind}`, { for: input.id }, input, words);
  const take = (files) => files.length && onFiles([...files]);
  input.addEventListener("change", () => {
    take(input.files);
    input.value = "";
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    take(event.dataTransfer.files);
  });
  return zone;
}

/** A form's file control. Its `upload` is absent, or has the `folder` and the `names` in it. */
export class FileBox {
  upload;
  /** A file was chosen and has not arrived, so a run would go without it. */
  isAwaited = false;
  activity = new Activity();
  #words = h("span");

  /** `mayReplace` is asked before the file that it holds is given up. */
  constructor(onChange, { multiple = true, words = "Choose or drop a file", mayReplace = () => true, beside } = {}) {
    Object.assign(this, { onChange, words });
    // The last file goes first, so that it cannot stand in for one that fails to arrive.
    const send = (files) => {
      if (!mayReplace()) return;
      if (this.upload) this.set();
      Object.assign(this, { isAwaited: true }).clear.hidden = false;
      this.activity.upload(files, (upload) => this.set(upload));
    };
    this.clear = button("Remove", () => {
      if (!mayReplace()) return;
      this.activity.reset();
      this.set();
    }, "small");
    const zone = dropZone("slim", this.#words, send, { multiple });
    this.element = h("div", {}, h("div.row", {}, zone, this.clear, beside), this.activity.element);
    this.restore();
  }

  set(upload) {
    const old = this.upload;
    this.restore(upload);
    this.onChange();
    server.discard(old?.folder);
  }

  restore(upload) {
    Object.assign(this, { upload, isAwaited: false });
    const names = upload?.names ?? [];
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    put(this.#words, upload ? h("b", {}, names.slice(0, 3).join(", ") + more) : this.words);
    this.clear.hidden = !upload;
  }
}

export function downloadButton(item, label, kind, attributes) {
  const error = h("span.error", { role: "alert" });
  const save = () => server.download(item).then(() => put(error), ({ message }) => put(error, message));
  return h("span.download", {}, button(label, save, kind, attributes), error);
}

/** What may be shared, and apart from it what must not be. */
export function downloads(items) {
  const entry = (item) => h("li", {},
    h("div", {}, h("b", {}, item.label), h("p.hint", {}, item.about)),
    downloadButton(item, item.name, "small.file", { "aria-label": `Download ${item.label}: ${item.name}` }));
  const group = (kind, title, chosen) =>
    chosen.length > 0 && h(`section.downloads-group.${kind}`, { "aria-label": title }, h("h3", {}, title), h("ul", {}, chosen.map(entry)));
  return h("div.downloads", {},
    group("share", "To share", items.filter((item) => item.share)),
    group("private", "Keep private", items.filter((item) => !item.share)));
}

export function commandLine(line) {
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(line);
    put(copy, "Copied");
  }, "small");
  return h("div.command", {}, h("code", {}, line), copy);
}
