// A key's control. A key is never made unasked, and never lost before it is downloaded.

import { button, h, put } from "./dom.js";
import { FileBox } from "./files.js";
import * as server from "./server.js";

export const ASK_FOR_KEY = "Choose last time's key, so that the codes match, or make a new one.";
const UNSAVED = "This key has not been downloaded, and exists nowhere else. Discard it?";

export class KeyBox {
  #about = h("p.hint.fingerprint", { role: "status" });

  constructor(onChange) {
    this.onChange = onChange;
    this.files = new FileBox(() => this.#changed(), {
      multiple: false,
      words: "Choose last time's key",
      mayReplace: () => !this.unsaved || confirm(UNSAVED),
      beside: button("Make a new key", () => this.#make(), "small"),
    });
    this.element = h("div", {}, this.files.element, this.#about);
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  get upload() {
    return this.files.upload;
  }

  get isAwaited() {
    return this.files.isAwaited;
  }

  get unsaved() {
    return Boolean(this.upload?.made) && !server.wasDownloaded(this.upload.folder);
  }

  get downloads() {
    const about = "New. Needed to repeat this release, and can undo part of it.";
    return this.upload?.made ? [{ folder: this.upload.folder, name: this.upload.names[0], label: "Key", about }] : [];
  }

  restore(upload) {
    this.files.restore(upload);
    this.#describe();
  }

  async #make() {
    if (this.unsaved && !confirm(UNSAVED)) return;
    await server.newKey().then((key) => this.files.set({ ...key, made: true }), (error) => this.files.activity.fail(error));
  }

  #changed() {
    this.#describe();
    this.onChange();
  }

  async #describe() {
    const { upload } = this;
    put(this.#about);
    if (!upload) return;
    for await (const { answer } of server.job("detail/key", { upload: upload.folder })) {
      const age = upload.made ? "New: its codes match no earlier release." : "The same as last time's gives the same codes.";
      if (answer && upload === this.upload) put(this.#about, "Fingerprint ", h("b", {}, answer.fingerprint), `. ${age}`);
    }
  }
}
