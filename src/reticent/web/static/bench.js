// An open table: every change makes and verifies a release, and the page shows that very release.

import { Activity } from "./activity.js";
import { TradeOff } from "./chart.js";
import { adopted } from "./codebook.js";
import { Columns } from "./columns.js";
import { describeColumn, withDirections } from "./describe.js";
import { button, card, count, h, put, report } from "./dom.js";
import { FIGURES } from "./figures.js";
import { commandLine, downloadButton, downloads, dropZone } from "./files.js";
import { editHierarchy } from "./hierarchy.js";
import { ASK_FOR_KEY } from "./keys.js";
import { NEEDS, Needs } from "./needs.js";
import { offerButtons } from "./offers.js";
import { Protection } from "./protection.js";
import { discard, download, wasDownloaded } from "./server.js";
import { dataOf, samplesOf } from "./sheet.js";

/** Milliseconds of stillness before a moving slider starts a job. */
const SETTLE = 80;
const SECOND_RELEASE = "You have downloaded another release of this file. Share only one: together they reveal more than either's guarantee allows.";

export class Bench {
  making = new Activity((error) => this.blame(error));
  auditing = new Activity();
  saving = new Activity();
  verdict = h("div", { "aria-live": "polite" });
  figures = h("dl.figures");
  after = h("div.released");
  files = h("div");
  audit = h("div");
  auditButton = button("Attack it and write the reports", () => this.runAudit());
  guarantee = h("div");

  /** The `screen` keeps the key, the codebook and the choices from one file to the next. */
  constructor(found, screen) {
    Object.assign(this, { found, screen, linked: found.tables.length > 1 });
    const { choices } = screen;
    const changed = () => this.changed();
    /** The folder of each column's edited hierarchy. */
    this.edited = adopted(choices.edited ?? [], found.columns);
    this.needs = new Needs(choices.need, { linked: this.linked, rows: found.tables.reduce((sum, { rows }) => sum + rows, 0) }, changed);
    this.columns = new Columns(found, screen.book, choices, {
      onChange: changed,
      onHierarchy: (name) => this.edit(name),
      onDescribe: (column) => this.describe(column),
      onKey: (table, key) => screen.linkBy(found.tables.map((each) => [each.name, each.name === table ? key : each.key])),
    });
    this.protection = new Protection(this.columns, screen.key, changed);
    this.protection.restore(choices.protection);
    this.chart = new TradeOff(({ k, method }) => {
      this.protection.restore({ k, method });
      this.changed();
    });
    this.chartCard = card("Trade-off", this.chart.element);
    this.afterTitle = h("h3", {}, "Released, in random order");
    const own = [h("h3", {}, "Your file"), samplesOf(found.tables.map((table) => table.sample), "The first rows of your file")];
    this.element = h("div.bench", {},
      this.needs.element,
      h("div.stack", {}, card("Columns", this.codebookTools(), this.columns.element)),
      h("div.stack", {},
        card("Protection", this.protection.element),
        card("Risk and loss", this.figures, h("div.state", {}, this.verdict, this.making.element)),
        card("What leaves", this.afterTitle, this.after, own),
        this.chartCard,
        card("Downloads", this.files, h("div.row.actions", {}, this.auditButton, this.auditing.element)),
        this.audit, this.guarantee));
    this.changed();
  }

  codebookTools() {
    const { screen } = this;
    const save = () => this.saving.run("table/save", { values: screen.source, decided: this.decided },
      (item) => download(item).catch((error) => this.saving.fail(error)), "Writing");
    return [
      h("p.hint", {}, "The roles are guesses. Check each one."),
      h("div.row.codebook", { role: "group", "aria-label": "Codebook" },
        dropZone("bare", "Load a codebook", (files) => screen.loadCodebook(files, this.saving), { multiple: true }),
        button("Download it", save, "link", { "aria-label": "Download the codebook" }),
        button("Start afresh", () => screen.forget(), "link")),
      this.saving.element];
  }

  requestOf(need) {
    const { command } = NEEDS[need];
    const values = { ...this.screen.source, ...this.columns.values(need), ...this.protection.values(need) };
    if (this.linked) values.person = this.found.person;
    if (this.linked && command === "anonymize") values.link = Object.entries(this.found.links).map((ends) => ends.join("="));
    const edited = [values.quasi, values.rows, values.cols].filter(Array.isArray).flat().map((name) => this.edited.get(name)).filter(Boolean);
    return { command, values, edited };
  }

  /** What goes into the codebook besides its entries. */
  get decided() {
    const { columns, edited } = this;
    const { household, sampling_weight } = columns.values("ranges");
    const actions = Object.fromEntries(columns.rows.map((row) => [row.name, columns.actionOf(row)]));
    const person = this.linked ? this.found.person : this.protection.person.value;
    return { actions, edited: Object.fromEntries(edited), person, household, sampling_weight };
  }

  /** From here until the new release is verified, there is nothing to download. */
  changed() {
    const need = this.needs.chosen;
    this.stop();
    this.screen.keep({ need, columns: [...this.columns.picked], layout: [...this.columns.layout], protection: this.protection.state, edited: [...this.edited] });
    this.request = this.requestOf(need);
    this.columns.draw(need, this.edited);
    this.protection.draw(need);
    this.needs.follow((name) => this.requestOf(name));
    if (this.element.dataset.need !== need) {
      put(this.after, h("p.hint", {}, "It appears once there is a release."));
      this.showFigures({});
    }
    Object.assign(this.element.dataset, { state: "stale", need });
    this.chartCard.hidden = need !== "ranges" || this.linked;
    this.afterTitle.hidden = need === "published";
    this.auditButton.disabled = true;
    put(this.files, h("p.hint", {}, "They appear once the release is verified."));
    for (const stale of [this.verdict, this.audit, this.guarantee]) put(stale);
    if (this.protection.blank) this.protection.blank.fail("Enter a number.");
    else if (this.protection.needsKey(need) && !this.protection.key.upload) this.askForKey();
    else if (need === "published" && !this.request.values.rows.length) this.ask("In the list of columns, choose one to go down the side.");
    else this.timer = setTimeout(() => this.make(), SETTLE);
  }

  make() {
    const need = this.needs.chosen;
    const request = { ...this.request, decided: this.decided, output: this.protection.output(need) };
    this.making.run("table/release", request, (answer) => this.show(answer), NEEDS[need].working);
  }

  ask(question, answers) {
    put(this.verdict, h("p.notice.warning", {}, question), answers);
  }

  askForKey() {
    this.protection.fields.key.fail(ASK_FOR_KEY);
    this.ask("Nothing is released until there is a key.");
  }

  /** A question stands where the verdict would, with its answers. Other errors go to their setting. */
  blame(error) {
    const { field, message } = error;
    const isSetting = (offer) => this.screen.settles(offer) || this.protection.takes(offer) || this.columns.takes(offer);
    const answers = offerButtons(error, isSetting, (offer) => this.answer(offer));
    const beside = this.protection.fieldOf(field);
    const marked = h("p.notice.bad", {}, "Nothing is released. The cause is marked beside its setting.");
    if (answers && ["person", "missing", "type", "read", "counts"].includes(field)) this.ask(message, answers);
    else if (beside) {
      beside.fail(message);
      put(this.verdict, marked, answers);
    } else put(this.verdict, h("p.notice.bad", {}, withDirections(message)), answers);
    return true;
  }

  answer(offer) {
    if (this.screen.settles(offer)) return this.screen.settle(offer);
    if (this.columns.takes(offer)) return this.columns.choose(offer.value, offer.option);
    this.protection.take(offer);
    this.changed();
  }

  show(answer) {
    const { facts, sampled, verdict, warnings } = answer;
    this.element.dataset.state = sampled ? "preview" : "verified";
    this.showFigures(answer);
    this.columns.showLosses(facts.column_loss);
    put(this.after, dataOf(answer, sampled ? "Rows of the preview" : "Rows of the release"));
    if (sampled) return this.ask(`A preview from ${count(sampled)} sampled rows. The whole table usually loses less.`);
    this.shown = answer;
    this.release = answer.downloads[0];
    this.items = [...answer.downloads, ...(this.request.values.key ? this.protection.key.downloads : [])];
    put(this.verdict,
      h(`div.notice.row.${verdict.tone}`, {}, h("span", {}, `${verdict.text} ${verdict.counted}`), downloadButton(this.release, "Download release", "primary")),
      [...(this.screen.releases.some(wasDownloaded) ? [SECOND_RELEASE] : []), ...warnings].map((warning) => h("p.notice.warning", {}, withDirections(warning))));
    this.screen.released(this.release.folder);
    this.needs.show(facts);
    this.showFiles([]);
    this.auditButton.disabled = false;
    this.showGuarantee(answer);
    if (this.needs.chosen === "synthetic") this.runAudit();
    this.compare(answer);
  }

  async compare(answer) {
    if (!this.chartCard.hidden) {
      const { k, method, suppress, redact, ...shared } = this.request.values;
      await this.chart.show({ values: shared, edited: this.request.edited }, { ...answer.facts, k: Number(k) });
    }
    if (this.shown === answer) this.needs.tryOthers();
  }

  showFigures(answer) {
    put(this.figures, FIGURES[this.needs.chosen](answer, this.request.values));
  }

  showGuarantee({ guarantee: { kind, statement, attacker, not_covered: gaps }, summary }) {
    const rows = [[{ checked: "Checked", none: "None" }[kind] ?? "By construction", [statement]], ["Attacker", [attacker]], ["Not covered", gaps]];
    put(this.guarantee, card("Guarantee",
      h("dl.terms", {}, rows.map(([name, lines]) => [h("dt", {}, name), lines.map((line) => h("dd", {}, line))])),
      h("details", {}, h("summary", {}, "All that was done"), report(summary))));
  }

  showFiles(reports) {
    put(this.files, downloads([...this.items, ...reports]), h("h3", {}, "The same from a terminal"), commandLine(this.shown.command));
  }

  /** Synthetic rows get their false findings from here, so the page and the report agree. */
  runAudit() {
    const { tables, person, ...reading } = this.screen.source;
    const whose = this.request.command === "anonymize" && !this.linked && { person: this.request.values.person };
    this.auditing.run("detail/audit", { values: { files: this.release.folder, original: tables, ...reading, ...whose } }, (answer) => {
      put(this.audit, h("section.card", {}, report(answer.summary)));
      this.showFiles(answer.downloads);
      if (answer.verdict.tone === "bad") this.verdict.append(h("p.notice.bad", {}, `The audit: ${answer.verdict.text}`));
      if (this.needs.chosen !== "synthetic") return this.audit.scrollIntoView({ block: "nearest" });
      const facts = { false_findings: null, ...answer.facts, ...this.shown.facts };
      this.needs.show(facts);
      this.showFigures({ facts });
    }, "Auditing the release");
  }

  describe(column) {
    const targets = this.found.columns.filter(({ table }) => table !== column.table).map(({ name }) => name);
    describeColumn(column, this.screen.book, targets, (book, activity, done) => this.screen.tryBook(book, activity, done, column.name));
  }

  edit(name) {
    const values = { person: this.protection.person.value, ...this.screen.source };
    editHierarchy(values, name, this.edited.get(name), (folder) => {
      discard(this.edited.get(name));
      if (folder) this.edited.set(name, folder);
      else this.edited.delete(name);
      this.changed();
    });
  }

  stop() {
    this.shown = undefined;
    clearTimeout(this.timer);
    this.making.reset();
    this.auditing.reset();
  }

  close() {
    this.stop();
    this.needs.close();
    this.chart.activity.reset();
  }
}
