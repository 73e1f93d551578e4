// One piece of work at a time, with its progress, its Cancel button and its error.
// Starting another cancels the last, so an old answer can never arrive after a new one.

import { button, h, put } from "./dom.js";
import * as server from "./server.js";

export class Activity {
  #control;
  #folder;
  #again;
  #stage = h("span", { role: "status" });
  #bar = h("progress", { "aria-label": "Progress" });
  #cancel = button("Cancel", () => this.#cancelled(), "small");
  #working = h("div.working", { hidden: true }, this.#stage, this.#bar, this.#cancel);
  #outcome = h("div", { role: "alert" });
  element = h("div.activity", {}, this.#working, this.#outcome);

  /** `blame(error)` returns true if it has shown the error beside its cause. */
  constructor(blame = () => false) {
    this.blame = blame;
  }

  /** Resolves to whether the job ran to its end. What the last job left to download is deleted. */
  run(path, request, onAnswer, stage = "Working") {
    this.reset();
    this.#again = () => this.run(path, request, onAnswer, stage);
    return this.#attempt(stage, async (signal) => {
      for await (const message of server.job(path, request, signal)) {
        signal.throwIfAborted();
        if (message.error) throw Object.assign(new Error(message.error), { field: message.field, options: message.options, offers: message.offers });
        if (message.folder) this.#folder = message.folder;
        if (message.stage) this.#show(message.stage, message.done);
        if (message.answer) onAnswer(message.answer);
      }
    });
  }

  upload(files, onUploaded) {
    this.reset();
    return this.#attempt("Copying", async (signal) => {
      onUploaded(await server.upload(files, signal, (done) => this.#show("Copying", done)));
    });
  }

  reset() {
    this.#stop();
    server.discard(this.#folder);
    this.#folder = this.#again = undefined;
    put(this.#outcome);
  }

  fail(error) {
    if (!this.blame(error)) put(this.#outcome, h("p.notice.bad", {}, error.message));
  }

  async #attempt(stage, work) {
    const { signal } = (this.#control = new AbortController());
    this.#show(stage);
    try {
      await work(signal);
      return !signal.aborted;
    } catch (error) {
      if (!signal.aborted) this.fail(error);
      return false;
    } finally {
      if (!signal.aborted) this.#working.hidden = true;
    }
  }

  #show(stage, done) {
    this.#working.hidden = false;
    if (this.#stage.textContent !== `${stage}…`) put(this.#stage, `${stage}…`);
    if (done == null) this.#bar.removeAttribute("value");
    else this.#bar.value = done;
  }

  #stop() {
    this.#control?.abort();
    this.#working.hidden = true;
  }

  #cancelled() {
    this.#stop();
    const again = this.#again && button("Start again", this.#again, "small");
    put(this.#outcome, h("p.notice.row", {}, h("span", {}, "Cancelled."), again));
    again?.focus();
  }
}
