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
  #activity = new Activity();
  #words = h("span");
  #clear = button("Remove", () => this.set(), "small");

  constructor(onChange, { key = false } = {}) {
    this.onChange = onChange;
    const send = (files) => this.#activity.upload(files, (upload) => this.set(upload));
    const make = key && button("Make a new key", () => this.makeKey(), "small");
    const zone = dropZone("slim", this.#words, send, { multiple: !key });
    this.element = h("div", {}, h("div.row", {}, zone, this.#clear, make), this.#activity.element);
    this.#draw();
  }

  async makeKey() {
    await server.newKey().then((key) => this.set({ ...key, made: true }), (error) => this.#activity.fail(error));
  }

  /** A key made here exists nowhere else, so it is offered with the results. */
  get downloads() {
    const about = "Needed to repeat this release, and can undo part of it.";
    return this.upload?.made ? [{ folder: this.upload.folder, name: this.upload.names[0], label: "Key", about }] : [];
  }

  set(upload) {
    const old = this.upload;
    this.upload = upload;
    this.#draw();
    this.onChange();
    server.discard(old?.folder);
  }

  #draw() {
    const names = this.upload?.names ?? [];
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    put(this.#words, this.upload ? h("b", {}, names.slice(0, 3).join(", ") + more) : "Choose or drop a file");
    this.#clear.hidden = !this.upload;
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
  const shelf = (kind, title, chosen) =>
    chosen.length > 0 && h(`section.shelf.${kind}`, { "aria-label": title }, h("h3", {}, title), h("ul", {}, chosen.map(entry)));
  return h("div.shelves", {},
    shelf("share", "To share", items.filter((item) => item.share)),
    shelf("private", "Keep private", items.filter((item) => !item.share)));
}

export function commandLine(line) {
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(line);
    put(copy, "Copied");
  }, "small");
  return h("div.command", {}, h("code", {}, line), copy);
}
