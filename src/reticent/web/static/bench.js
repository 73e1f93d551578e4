// An open table: every change makes and verifies a release, and the page shows that very release.

import { Activity } from "./activity.js";
import { TradeOff } from "./chart.js";
import { Columns } from "./columns.js";
import { button, card, count, grid, h, percent, put, report } from "./dom.js";
import { commandLine, downloadButton, downloads } from "./files.js";
import { editHierarchy } from "./hierarchy.js";
import { offerButtons } from "./offers.js";
import { Protection } from "./protection.js";
import { discard } from "./server.js";

/** Milliseconds of stillness before a moving slider starts a job. */
const SETTLE = 80;

export class Bench {
  making = new Activity((error) => this.blame(error));
  auditing = new Activity();
  verdict = h("div", { "aria-live": "polite" });
  figures = h("dl.figures");
  after = h("div.released");
  files = h("div");
  audit = h("div");
  auditButton = button("Attack it and write the reports", () => this.runAudit());
  guarantee = h("div");
  columnsError = h("p.error", { role: "alert" });

  /** The `screen` keeps the key and the choices from one file to the next, and settles the reading. */
  constructor(source, found, screen) {
    Object.assign(this, { source, screen });
    /** The folder of each column's edited hierarchy. */
    this.edited = new Map(screen.choices.edited);
    this.columns = new Columns(found.columns, screen.choices.columns, { onChange: () => this.changed(), onHierarchy: (name) => this.edit(name) });
    this.protection = new Protection(this.columns, screen.key, () => this.changed());
    this.protection.restore(screen.choices.protection);
    this.columns.draw(this.edited);
    this.chart = new TradeOff(({ k, method }) => {
      this.protection.k.set(k);
      this.protection.method.value = method;
      this.changed();
    });
    this.element = h("div.bench", {},
      h("div.stack", {}, card("Columns", this.columnsError, this.columns.element)),
      h("div.stack", {},
        card("Protection", this.protection.element),
        card("Risk and loss", this.figures, h("div.state", {}, this.verdict, this.making.element)),
        card("Sample rows",
          h("h3", {}, "Released, in random order"), this.after,
          h("h3", {}, "Your file"), grid(found.sample, "The first rows of your file")),
        card("Trade-off", this.chart.element),
        card("Downloads", this.files, h("div.row.actions", {}, this.auditButton, this.auditing.element)),
        this.audit, this.guarantee));
    put(this.after, h("p.hint", {}, "They appear once there is a release."));
    this.showFigures({ before: found, rows: found.rows });
    this.changed();
  }

  get request() {
    const values = { ...this.source, ...this.columns.values, ...this.protection.values };
    const edited = this.columns.having("quasi").map((name) => this.edited.get(name)).filter(Boolean);
    return { values, edited };
  }

  /** From here until the new release is verified, there is nothing to download. */
  changed() {
    this.stop();
    this.screen.keep({ columns: [...this.columns.picked], protection: this.protection.state, edited: [...this.edited] });
    this.element.dataset.state = "stale";
    this.protection.draw();
    this.auditButton.disabled = true;
    put(this.files, h("p.hint", {}, "They appear once the release is verified."));
    for (const stale of [this.verdict, this.audit, this.guarantee, this.columnsError]) put(stale);
    if (this.protection.blank) this.protection.blank.fail("Enter a number.");
    else if (this.protection.keyed && !this.protection.key.upload) this.askForKey();
    else this.timer = setTimeout(() => this.make(), SETTLE);
  }

  make() {
    const request = { ...this.request, output: `safe.${this.protection.format.value}` };
    this.making.run("table/release", request, (answer) => this.show(answer), "Anonymizing");
  }

  askForKey() {
    this.protection.fields.key.fail("Choose last time's key, so that the codes match, or make a new one.");
    put(this.verdict, h("p.notice.warning", {}, "Nothing is released until there is a key."));
  }

  /** A question stands where the verdict would, with its answers. Other errors go to their setting. */
  blame(error) {
    const { field, message } = error;
    const isSetting = ({ option }) => option in this.screen.lists || option in this.protection.state;
    const answers = offerButtons(error, isSetting, (offer) => this.answer(offer));
    const beside = this.protection.fields[field];
    const marked = h("p.notice.bad", {}, "Nothing is released. The cause is marked beside its setting.");
    if (field === "person" && answers) put(this.verdict, h("p.notice.warning", {}, message), answers);
    else if (beside && !beside.element.hidden) {
      beside.fail(message);
      put(this.verdict, marked, answers);
    } else if (field in this.columns.values || field === "drop") {
      put(this.columnsError, message).scrollIntoView({ block: "nearest" });
      put(this.verdict, marked, answers);
    } else put(this.verdict, h("p.notice.bad", {}, message), answers);
    return true;
  }

  answer({ option, value }) {
    if (option in this.screen.lists) return this.screen.settle({ option, value });
    this.protection.restore({ [option]: value });
    this.changed();
  }

  show(answer) {
    const { facts, sampled, verdict, warnings } = answer;
    this.element.dataset.state = sampled ? "preview" : "verified";
    this.showFigures(answer);
    this.columns.showLosses(facts.column_loss);
    put(this.after, grid(answer.sample, sampled ? "Rows of the preview" : "Rows of the release"));
    if (sampled) {
      const text = `A preview from ${count(sampled)} sampled rows. The whole table usually loses less.`;
      put(this.verdict, h("p.notice.warning", {}, text));
      return;
    }
    this.release = answer.downloads[0];
    this.items = [...answer.downloads, ...(this.protection.keyed ? this.protection.key.downloads : [])];
    this.command = answer.command;
    put(this.verdict,
      h(`div.notice.row.${verdict.tone}`, {}, h("span", {}, `${verdict.text} ${verdict.counted}`), downloadButton(this.release, "Download release", "primary")),
      warnings.map((warning) => h("p.notice.warning", {}, warning)));
    this.showFiles([]);
    this.auditButton.disabled = false;
    this.showGuarantee(answer.guarantee);
    const { k, method, suppress, redact, ...shared } = this.request.values;
    this.chart.show({ ...this.request, values: shared }, { ...facts, k: Number(k) });
  }

  showFigures({ before, facts, sampled, rows = facts.rows_in }) {
    const figure = (name, from, to, hint) => h("div", {},
      h("dt", {}, name),
      h("dd", {}, from && [h("span.from", {}, from), h("span.unseen", {}, " today, and after: "), h("span.arrow", { "aria-hidden": "true" }, "→")], h("b", {}, to || "…")),
      h("dd.hint", {}, hint));
    const unique = facts && (facts.k > 1 ? "0%" : "some");
    const kept = facts && (sampled ? percent(facts.rows_out / rows) : count(facts.rows_out));
    put(this.figures,
      figure("Unique people", percent(before.unique_share), unique, "on the generalized columns"),
      figure("Highest risk", percent(1 / before.k), facts && percent(1 / facts.k), "of being picked out by them"),
      figure("Detail lost", null, facts && `${sampled ? "≈ " : ""}${percent(facts.mean_cell_loss)}`, facts ? `${percent(facts.exact_share)} of cells stay exact` : "in generalized cells"),
      figure("Rows released", null, kept, sampled ? "of the sample" : `of ${count(rows)}`));
  }

  showGuarantee({ statement, attacker, not_covered: gaps }) {
    const rows = [["Checked", [statement]], ["Attacker", [attacker]], ["Not covered", gaps]];
    put(this.guarantee, card("Guarantee",
      h("dl.terms", {}, rows.map(([name, lines]) => [h("dt", {}, name), lines.map((line) => h("dd", {}, line))]))));
  }

  showFiles(reports) {
    put(this.files, downloads([...this.items, ...reports]), h("h3", {}, "The same from a terminal"), commandLine(this.command));
  }

  /** The audit reads the saved file, as its recipient would. */
  runAudit() {
    const { tables, ...reading } = this.source;
    const values = { files: this.release.folder, original: tables, ...reading };
    this.auditing.run("detail/run", { command: "audit", values }, (answer) => {
      put(this.audit, h("section.card", {}, report(answer.summary)));
      this.showFiles(answer.downloads);
    }, "Auditing the release");
  }

  edit(name) {
    const values = { ...this.source, person: this.protection.person.value };
    editHierarchy(values, name, this.edited.get(name), (folder) => {
      discard(this.edited.get(name));
      if (folder) this.edited.set(name, folder);
      else this.edited.delete(name);
      this.columns.draw(this.edited);
      this.changed();
    });
  }

  stop() {
    clearTimeout(this.timer);
    this.making.reset();
    this.auditing.reset();
  }

  close() {
    this.stop();
    this.chart.activity.reset();
  }
}
