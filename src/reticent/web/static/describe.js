// Edit one column's entry in the codebook.

import { Activity } from "./activity.js";
import { button, capital, field, h, modal, newId, select } from "./dom.js";

const TYPES = ["number", "category", "date", "text"];
const ROLES = ["identifier", "free text", "sensitive", "quasi-identifier"];
const number = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
/** Each typed key's label and help, how a row of the list tells it, and how it is read. */
const KEYS = {
  missing: ["Codes for no value", "Such as -9,99 or 97:99. They are read as blanks. none says that there are none.", (x) => `no value: ${x}`],
  top_code: ["Top code", "With 85, that and all above are written 85+.", (x) => `top ${x}`, number],
  bottom_code: ["Bottom code", "With 18, that and all below are written <=18.", (x) => `bottom ${x}`, number],
  bands: ["Bands", "With 10, nothing finer than bands of ten leaves.", (x) => `bands of ${x}`, number],
  bounds: ["Bounds", "Such as 0:120, for synthetic rows. From what is public, never from your rows.", (x) => `bounds ${x}`],
  categories: ["Categories", "Such as F,M, for synthetic rows and published tables. Likewise public.", () => "categories"],
};

function typed(key, value = "") {
  if (!Array.isArray(value)) return String(value);
  return value.join(key === "bounds" ? ":" : ",") || "none";
}

/** A message that names one of these fields also says where they are. */
export const withDirections = (message) =>
  (Object.values(KEYS).some(([label]) => message.includes(`“${label}`)) ? `${message} To set that, click the type beside a column's name.` : message);

/** What an entry declares, in a few words each. */
export const declared = (entry, link) => [
  ...Object.entries(KEYS).filter(([key]) => key in entry).map(([key, [, , told]]) => told(typed(key, entry[key]))),
  ...(link ? [`refers to ${link}`] : []),
];

/** `tryBook(book, activity, done)` reads the file with the changed codebook, and keeps it if that works. */
export function describeColumn(column, book, targets, tryBook) {
  const entry = book.entry(column.name);
  const choice = (words, key) => select([["", entry[key] ? "Find out from the data" : `As found: ${column[key]}`], ...words.map((word) => [word, capital(word)])], entry[key] ?? "");
  const inputs = { type: choice(TYPES, "type"), role: choice(ROLES, "role") };
  for (const key of Object.keys(KEYS)) inputs[key] = h("input", { type: "text", autocomplete: "off", spellcheck: "false", value: typed(key, entry[key]) });
  const link = targets.length > 0 && select([["", "Nothing, or find out"], ...targets.map((name) => [name, name])], book.links[column.name] ?? "");
  const changes = () => Object.entries(inputs)
    .map(([key, input]) => [key, input.value.trim()])
    .filter(([key, text]) => text !== typed(key, entry[key]))
    .map(([key, text]) => [key, text && KEYS[key]?.[3] ? KEYS[key][3](text) : text]);
  const isChanged = () => changes().length > 0 || (link && link.value !== (book.links[column.name] ?? ""));
  const activity = new Activity();
  const apply = (event) => {
    event.preventDefault();
    if (!isChanged()) return dialog.close();
    tryBook(book.with(column.name, Object.fromEntries(changes()), link ? link.value : undefined), activity, () => dialog.close());
  };
  const title = h("h2", { id: newId() }, `Describe ${column.name}`);
  const mayClose = () => !isChanged() || confirm("Discard your changes to this column?");
  const dialog = modal("narrow", title, mayClose, () => activity.reset(),
    h("p.hint", {}, entry.label ?? "This goes into the codebook, and holds for every kind of release."),
    h("form", { onsubmit: apply },
      h("div.fields", {},
        field("Type", inputs.type, "Categories and texts are never put in ranges or averaged.").element,
        field("Role", inputs.role, "Identifiers and free text are never synthesized.").element,
        Object.entries(KEYS).map(([key, [label, help]]) => field(label, inputs[key], help).element),
        link && field("Refers to", link, "For a table that has no column of people: the key whose values this column holds.").element),
      activity.element,
      h("div.row.actions", {}, h("button.primary", {}, "Apply"), button("Close", () => mayClose() && dialog.close()))));
}
