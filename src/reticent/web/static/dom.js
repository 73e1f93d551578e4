// Elements are built from nodes and plain strings, so data can never become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** An element from a tag with classes, such as "p.hint". */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children. Lists are flattened, and whatever is false or absent is skipped. */
export function put(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) nodes.append(child);
  element.replaceChildren(nodes);
  return element;
}

let ids = 0;
export const newId = () => `e${++ids}`;

export const button = (label, onclick, kind = "", attributes = {}) =>
  h(`button${kind && `.${kind}`}`, { type: "button", onclick, ...attributes }, label);

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export function select(choices, chosen, attributes = {}) {
  const options = choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", attributes, options);
}

/** A control with its label, its help, and a place for its error. */
export function field(label, control, help, aside) {
  const hint = h("p.hint", { id: newId() }, help);
  const error = h("p.error", { id: newId(), role: "alert" });
  const caption = h("label", { id: newId() }, label);
  const target = control.matches("input, select, textarea, [role=group]") ? control : control.querySelector("input");
  target.id ||= newId();
  if (target.matches("[role=group]")) target.setAttribute("aria-labelledby", caption.id);
  else caption.htmlFor = target.id;
  target.setAttribute("aria-describedby", `${hint.id} ${error.id}`);
  return {
    element: h("div.field", {}, h("div.caption", {}, caption, aside), control, hint, error),
    hint,
    fail(message) {
      put(error, message);
      target.setAttribute("aria-invalid", Boolean(message));
      if (message) error.closest("details")?.setAttribute("open", "");
      if (message) error.scrollIntoView({ block: "nearest" });
    },
  };
}

/** A dialog over the page, which asks `mayClose` before Escape or a reload discards its content. */
export function modal(kind, title, mayClose, onClosed, ...children) {
  const dialog = h(`dialog.${kind}`, { "aria-labelledby": title.id }, title, children);
  // A browser lets only every other cancel event be refused, so the key itself is caught.
  const escape = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    if (mayClose()) dialog.close();
  };
  const reload = (event) => event.preventDefault();
  addEventListener("keydown", escape);
  addEventListener("beforeunload", reload);
  dialog.addEventListener("close", () => {
    removeEventListener("keydown", escape);
    removeEventListener("beforeunload", reload);
    onClosed();
    dialog.remove();
  });
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/** Rows of text that scroll sideways, also by keyboard. */
export function grid({ names, rows }, label) {
  const table = h("table", {},
    h("thead", {}, h("tr", {}, names.map((name) => h("th", { scope: "col", title: name }, name)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", { title: cell }, cell))))));
  return h("div.grid", { tabindex: 0, role: "region", "aria-label": label }, table);
}

const reports = globalThis.trustedTypes?.createPolicy("report", { createHTML: (html) => html });

/** The shared report, which the server's template has already escaped. */
export function report(html) {
  const element = h("div.report");
  element.innerHTML = reports ? reports.createHTML(html) : html;
  for (const [from, to] of [["h2", "h3"], ["h1", "h2"]]) {
    for (const heading of element.querySelectorAll(from)) heading.replaceWith(h(to, {}, heading.textContent));
  }
  return element;
}

export const count = (number) => number.toLocaleString("en");
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** Never rounds a few people to none, or nearly all to all. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
