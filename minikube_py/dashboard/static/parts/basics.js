// Small pieces that most views use.

import { h } from "../lib/dom.js";
import { linkWith } from "../lib/route.js";
import { change, remember } from "../lib/screen.js";
import { number } from "../lib/words.js";

export const badge = ([health, text]) => h("span.badge", { class: health }, text);
export const tag = (text, kind = "") => h("span.tag", { class: kind }, text);

export const button = (label, onclick, props = {}) => h("button.button", { type: "button", onclick, ...props }, label);

export function heading(title, summary, ...tools) {
  return h("header.heading", h("div", h("h1", title), h("p", summary)), h("div.tools", tools));
}

export function section(title, aside, ...content) {
  return h("section", { key: title, "aria-label": title }, h("header", h("h2", title), aside), content);
}

export function table(label, columns, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return h("div.sheet.card", h("table", { "aria-label": label }, head, h("tbody", rows)));
}

// Gives `draw` the first rows, and a button for more.
export function paged(name, rows, size, draw) {
  const state = remember(`paged ${name}`, () => ({ shown: size }));
  const left = rows.length - state.shown;
  const more = () => change(state, { shown: state.shown + size });
  return [draw(rows.slice(0, state.shown)), left > 0 && h("p.more", button(`Show more (${number(left)} left)`, more))];
}

// An object as the address has it. One that an Event or a change names has a kind in place of a resource.
export function addressOf({ resource, apiVersion, kind, namespace, name }) {
  const group = apiVersion?.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return [resource ?? kind.toLowerCase() + group, namespace, name].join("/");
}

export function inspectLink(object, tab = "") {
  return linkWith({ object: addressOf(object), tab, from: "", pod: "", container: "", previous: "", change: "" });
}

export const objectLink = (object, tab) => h("a.name", { href: inspectLink(object, tab) }, object.name);
