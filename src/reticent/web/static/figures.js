// The few figures above the verdict, for each need.

import { count, h, percent } from "./dom.js";
import { bestGuess } from "./needs.js";

const figure = (name, to, hint, from) => h("div", {},
  h("dt", {}, name),
  h("dd", {}, from && [h("span.from", {}, from), h("span.unseen", {}, " today, and after: "), h("span.arrow", { "aria-hidden": "true" }, "→")], h("b", {}, to ?? "…")),
  h("dd.hint", {}, hint));

/** A figure that has not come yet stays undefined. */
const shown = (value, spell) => (value === null ? "–" : value === undefined ? undefined : spell(value));

function grouped({ before, facts = {}, sampled }, { quasi }) {
  const kept = shown(facts.rows_out, (rows) => (sampled ? percent(rows / facts.rows_in) : count(rows)));
  const rows = figure("Rows released", kept, sampled ? "of the sample" : shown(facts.rows_in, (all) => `of ${count(all)}`));
  if (!quasi.length) return { risks: [figure("Highest risk", "–", "no column is generalized")], rows };
  const unique = figure("Unique people", shown(facts.k, (k) => (k > 1 ? "0%" : "some")), "on the generalized columns", before && percent(before.unique_share));
  const highest = figure("Highest risk", shown(facts.k, (k) => percent(1 / k)), "of being picked out by them", before && percent(1 / before.k));
  return { risks: [unique, highest], rows };
}

export const FIGURES = {
  ranges(answer, values) {
    const { facts = {}, sampled } = answer;
    const { risks, rows } = grouped(answer, values);
    const lost = shown(facts.mean_cell_loss, (loss) => `${sampled ? "≈ " : ""}${percent(loss)}`);
    return [risks, figure("Detail lost", lost, shown(facts.exact_share, (share) => `${percent(share)} of cells stay exact`) ?? "in generalized cells"), rows];
  },
  values(answer, values) {
    const { facts = {}, before } = answer;
    return [
      figure("Highest risk", shown(facts.k, (k) => percent(1 / k)), "of picking a person's row", before && percent(1 / before.k)),
      figure("Nearest row is theirs", shown(facts.linkage, percent), "as an attack found"),
      figure("False findings", shown(facts.false_findings, percent), "of regression coefficients"),
      grouped(answer, values).rows];
  },
  synthetic({ facts = {} }) {
    const chance = facts.fresh_sample_false_findings;
    return [
      figure("Guessing who took part", shown(facts.epsilon, (epsilon) => percent(bestGuess(epsilon))), "right at most, from even odds"),
      figure("False findings", shown(facts.false_findings, percent), chance == null ? "of regression coefficients" : `${percent(chance)} in a second real sample`),
      figure("Rows drawn", shown(facts.rows, count), "all invented")];
  },
  published({ facts = {} }, { method }) {
    const cells = figure("Cells", shown(facts.cells, count), "with the totals");
    const off = (error) => error.toLocaleString("en", { maximumFractionDigits: 2 });
    if (method) return [cells, figure("Mean error", shown(facts.mean_error, off), "of a figure"), figure("Largest error", shown(facts.largest_error, off), "of a figure")];
    return [cells,
      figure("Hidden", shown(facts.suppressed, count), shown(facts.primary, (own) => `${count(own)} sensitive, ${count(facts.suppressed - own)} to protect those`)),
      figure("Of the total hidden", shown(facts.share_suppressed, percent), "in the inner cells")];
  },
};
