// Loss against k for each method. Every point is a button that applies its setting.

import { Activity } from "./activity.js";
import { h, percent, put, svg } from "./dom.js";
import { METHODS } from "./protection.js";

const [HEIGHT, LEFT, RIGHT, TOP, FLOOR] = [230, 46, 16, 14, 188];
/** Pixels, so that points which lose about the same can still be picked apart. */
const ASIDE = { global: -13, mondrian: 13 };

export class TradeOff {
  activity = new Activity();
  plot = h("div.plot");
  about = h("p.hint");
  points = [];
  element = h("div", {},
    h("p.hint", {}, "Detail lost against group size. Lower is more useful, and further right is safer. Pick a point to use it."),
    this.activity.element, this.plot, this.about);

  constructor(onPick) {
    this.onPick = onPick;
    new ResizeObserver(() => this.plot.clientWidth !== this.width && this.draw()).observe(this.plot);
  }

  /** The points are worked out again only when something other than k and the method changes. */
  show(request, current) {
    this.current = current;
    if (JSON.stringify(request) !== this.asked) {
      this.asked = JSON.stringify(request);
      this.points = [];
      this.activity.reset();
      put(this.about, !request.values.quasi.length && "No column is generalized, so there is nothing to compare.");
      if (request.values.quasi.length) this.comparing = this.compare(request);
    }
    this.draw();
    return this.comparing;
  }

  compare(request) {
    return this.activity.run("chart/chart", request, ({ points, about }) => {
      this.points = points;
      put(this.about, about);
      this.draw();
    }, "Comparing alternatives");
  }

  draw() {
    this.width = this.plot.clientWidth;
    if (!this.points.length || !this.width) return put(this.plot);
    const all = [...this.points, this.current];
    const ks = [...new Set(this.points.map((point) => point.k))];
    const [low, high] = [Math.min, Math.max].map((pick) => Math.log(pick(...all.map((point) => point.k))));
    const worst = Math.max(...all.map((point) => point.mean_cell_loss));
    const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25].find((each) => worst <= 4 * each) ?? 0.25;
    const x = (k, method) => LEFT + 24 + ((this.width - LEFT - RIGHT - 48) * (Math.log(k) - low)) / (high - low || 1) + (ASIDE[method] ?? 0);
    const y = (loss) => FLOOR - ((FLOOR - TOP) * loss) / (4 * step);
    const text = (words, left, top, anchor = "middle") => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
    const focused = this.plot.contains(document.activeElement) && document.activeElement.ariaLabel;
    put(this.plot,
      h("p.legend", {}, METHODS.map(([method, label]) => h(`span.${method}`, {}, label)), h("span.current", {}, "This release")),
      svg("svg", { width: this.width, height: HEIGHT, role: "group", "aria-label": "Detail lost against group size" },
        [0, 1, 2, 3, 4].map((n) => [
          svg("path", { class: "rule", d: `M${LEFT} ${y(n * step)}H${this.width - RIGHT}` }),
          text(percent(n * step), LEFT - 8, y(n * step) + 4, "end")]),
        ks.map((k) => text(String(k), x(k), FLOOR + 18)),
        text("Group size k", (LEFT + this.width) / 2, FLOOR + 37),
        svg("circle", { class: "current", cx: x(this.current.k, this.current.method), cy: y(this.current.mean_cell_loss), r: 10 }),
        METHODS.map(([method, label]) => this.series(method, label, x, y))));
    [...this.plot.querySelectorAll("[role=button]")].find((point) => point.ariaLabel === focused)?.focus();
  }

  series(method, label, x, y) {
    const points = this.points.filter((point) => point.method === method);
    const dot = (point) => {
      const words = `${label}, k = ${point.k}: about ${percent(point.mean_cell_loss)} lost`;
      const onkeydown = (event) => {
        if (!["Enter", " "].includes(event.key)) return;
        event.preventDefault();
        this.onPick(point);
      };
      const place = { cx: x(point.k, method), cy: y(point.mean_cell_loss), r: 5.5 };
      const control = { role: "button", tabindex: 0, "aria-label": words, onclick: () => this.onPick(point), onkeydown };
      return svg("circle", { ...place, ...control }, svg("title", {}, words));
    };
    const line = points.map((point) => `${x(point.k, method)},${y(point.mean_cell_loss)}`).join(" ");
    return svg("g", { class: method }, svg("polyline", { points: line }), points.map(dot));
  }
}
