// The answers that a message proposes, as buttons.

import { button, capital, h } from "./dom.js";

/** A list of NAME=VALUE with one more, which replaces any other for the same name. */
export function withSetting(settings, setting) {
  const name = (each) => each.split("=")[0].toLowerCase();
  return [...settings.filter((each) => name(each) !== name(setting)), setting];
}

function label({ option, value }) {
  if (option === "read") return `Read with ${value}`;
  if (option === "person") return value === "none" ? "Each row is a different person" : `${value} tells the person`;
  if (option === "language") return "Review it anyway";
  const [, column, setting] = value.match(/^(.*)=([^=]*)$/s) ?? [];
  if (option === "missing" && column) return setting === "none" ? `All of ${column} is real` : `${setting} in ${column} means no answer`;
  if (option === "type" && column) return `Read ${column} as ${setting}`;
  if (option === "counts") return `${value} counts people`;
  return `Use ${option.length > 1 ? capital(option.replaceAll("_", " ")) : option}: ${value}`;
}

/** A button for each of an error's offers that the screen `takes`. */
export function offerButtons({ offers = [] }, takes, apply) {
  const buttons = offers.filter(takes).map((offer) => button(label(offer), () => apply(offer)));
  return buttons.length > 0 && h("div.row.offers", {}, buttons);
}
