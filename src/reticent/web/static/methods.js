// The list of commands, from the catalog.

import { Activity } from "./activity.js";
import { capital, h, put } from "./dom.js";

export function methodsScreen() {
  const activity = new Activity();
  const list = h("div");
  activity.run("other/catalog", {}, ({ groups }) => put(list, groups.map(group)), "Loading");
  return h("div.page", {},
    h("h1", { tabindex: -1 }, "More methods"),
    h("p.lead", {}, "Each has a form with all of its options, and ends in the same kind of report."),
    activity.element, list);
}

function group({ name, line, commands }) {
  const open = commands.filter((command) => !command.barred);
  const barred = commands.filter((command) => command.barred);
  const link = (command) => h("li", {},
    h("a", { href: `#run/${encodeURIComponent(command.name)}` },
      h("b", {}, capital(command.name)), h("span.hint", {}, command.line)));
  return h("section.methods", {},
    h("h2", {}, capital(name), h("span.hint", {}, line)),
    open.length > 0 && h("ul", {}, open.map(link)),
    barred.length > 0 && h("p.notice", {},
      "In a terminal only: ", h("code", {}, `reticent ${open.length ? barred[0].name : name} --help`), ". ", barred[0].barred));
}
