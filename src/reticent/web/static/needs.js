// The four kinds of release, side by side, each with its risk and its false findings.

import { Activity } from "./activity.js";
import { count, h, newId, percent, put } from "./dom.js";

/** The most false findings that a release fit for regression has. */
const TOLERATED = 0.05;
/** With more rows than this, a need is measured only once it is chosen. */
const MOST_ROWS_TRIED = 100_000;

/** The best that anyone can do, from even odds, at telling whether a person was in the data. */
export const bestGuess = (epsilon) => 1 / (1 + Math.exp(-epsilon));

function groupRisk({ k, quasi, keep, shift_dates, relative_dates, redact }, facts) {
  if (!quasi.length || (facts?.k ?? Number(k)) < 2) return "not limited";
  const aside = [keep, shift_dates, relative_dates, redact].some((names) => names.length) ? ", kept columns aside" : "";
  return `at most 1 in ${count(facts?.k ?? Number(k))}${aside}`;
}

export const NEEDS = {
  ranges: { title: "Ranges", about: "Real rows, blurred. For counts and tables.", command: "anonymize", working: "Anonymizing", risk: groupRisk },
  values: { title: "Plain values", about: "Redrawn within groups. For regressions.", command: "anonymize", working: "Anonymizing", risk: groupRisk },
  synthetic: {
    title: "Synthetic rows", about: "Invented people. For testing and planning.", command: "synthesize", working: "Synthesizing",
    risk: ({ epsilon }) => `differential privacy, ε = ${epsilon}`,
  },
  published: {
    title: "A published table", about: "Counts or sums, and no rows. For anyone.", command: "tabulate", working: "Tabulating",
    risk: ({ method, min_count }) => ({ round: "small cells are rounded", "cell-key": "noise, with no guarantee" })[method] ?? `cells under ${min_count} are hidden`,
    findings: ({ method }) => (method ? "not measured" : "none, figures are exact"),
  },
};

export class Needs {
  constructor(chosen, { linked, rows }, onChange) {
    this.rows = rows;
    const group = newId();
    this.cards = Object.entries(NEEDS).map(([name, need]) => {
      const barred = linked && (name === "values" || name === "published");
      const input = h("input", { type: "radio", name: group, value: name, disabled: barred, "aria-label": need.title, onchange: onChange });
      const figures = h("span.outcome", { id: newId() }, barred && h("span.hint", {}, "Takes one table. Join them first."));
      input.setAttribute("aria-describedby", figures.id);
      const card = { name, need, input, figures, barred };
      card.activity = new Activity((error) => this.fail(card, error));
      card.element = h("label.need", { "data-need": name }, h("span.check", {}, input, h("b", {}, need.title)), h("span.hint", {}, need.about), figures);
      return card;
    });
    (this.cards.find((card) => card.name === chosen && !card.barred) ?? this.cards[0]).input.checked = true;
    this.element = h("div.needs", { role: "radiogroup", "aria-label": "What the recipient needs" }, this.cards.map((card) => card.element));
  }

  get card() {
    return this.cards.find((card) => card.input.checked);
  }

  get chosen() {
    return this.card.name;
  }

  /** Figures of other settings are taken away. The chosen need's always come from its own release. */
  follow(requestOf) {
    for (const card of this.cards.filter((each) => !each.barred)) {
      const request = requestOf(card.name);
      if (card !== this.card && JSON.stringify(request) === JSON.stringify(card.request)) continue;
      card.activity.reset();
      Object.assign(card, { request, facts: undefined, tried: false });
      this.draw(card);
    }
  }

  show(facts) {
    Object.assign(this.card, { facts: { ...this.card.facts, ...facts }, tried: "false_findings" in facts });
    this.draw(this.card);
  }

  /** Make the other kinds too, only to measure them. */
  async tryOthers() {
    for (const card of this.cards) {
      if (card === this.card || card.barred || card.tried || card.need.findings || this.rows > MOST_ROWS_TRIED) continue;
      card.tried = true;
      const measured = ({ facts }) => this.draw(Object.assign(card, { facts }));
      if (!(await card.activity.run("chart/try", card.request, measured)) && !card.tried) return;
    }
  }

  fail(card, { message }) {
    put(card.figures, h("span.hint", { title: message }, "Not with these settings. Choose it to see why."));
    return true;
  }

  draw(card) {
    const { need, request: { values }, facts } = card;
    const share = facts?.false_findings;
    const waiting = card !== this.card && this.rows > MOST_ROWS_TRIED ? "choose it to measure" : "…";
    const found = share === undefined ? waiting : share === null ? "nothing to regress" : percent(share);
    put(card.figures,
      h("span", {}, h("span.hint", {}, "Risk: "), need.risk(values, facts)),
      h("span", { title: "The share of regression coefficients that are significant in the release, and not so in your file." },
        h("span.hint", {}, "False findings: "), h(`span.false${share > TOLERATED ? ".many" : ""}`, {}, need.findings?.(values) ?? found)));
  }

  close() {
    for (const card of this.cards) Object.assign(card, { tried: true }).activity.reset();
  }
}
