import { h, put } from "./dom.js";
import { formScreen } from "./form.js";
import { methodsScreen } from "./methods.js";
import * as server from "./server.js";
import { tableScreen } from "./table.js";
import { textScreen } from "./text.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const quit = document.querySelector("#quit");
/** A screen is made when it is first visited, and keeps its state while others show. */
const screens = new Map();

const opensAsText = () => /\.(txt|md|docx|pdf|eml|msg|mbox|html?|rtf)$/i.test(server.session.opened?.names[0] ?? "");

function makeScreen(route) {
  const { opened } = server.session;
  if (route.startsWith("#run/")) return formScreen(decodeURIComponent(route.slice(5)));
  if (route === "#methods") return methodsScreen();
  if (route === "#text") return textScreen(opensAsText() && opened);
  return tableScreen(!opensAsText() && opened);
}

function show(event) {
  const first = opensAsText() ? "#text" : "#table";
  const route = /^#(table$|text$|methods$|run\/)/.test(location.hash) ? location.hash : first;
  if (!screens.has(route)) screens.set(route, main.appendChild(makeScreen(route)));
  for (const [name, screen] of screens) screen.hidden = name !== route;
  const links = [...nav.children];
  const current = links.find((link) => link.hash === route) ?? links.at(-1);
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  if (event) screens.get(route).querySelector("h1")?.focus();
}

function end(title, text) {
  removeEventListener("hashchange", show);
  nav.hidden = quit.hidden = true;
  put(main, h("div.welcome", {}, h("h1", {}, title), h("p.lead", {}, text)));
}

// A file dropped beside its target would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

quit.addEventListener("click", async () => {
  if (!confirm("Quit the workbench? Whatever you have not downloaded is deleted.")) return;
  await server.quit().catch(() => {});
  sessionStorage.clear();
  end("The workbench has stopped", "Its copies of your files, and its results, are deleted. You can close this tab.");
});

try {
  await server.connect();
  nav.hidden = quit.hidden = false;
  addEventListener("hashchange", show);
  show();
} catch (error) {
  end("This tab is not connected", error.message);
}
