// Controls whose value is a parameter of the address.

import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { linkWith, replace, route } from "../lib/route.js";
import { icon } from "./icons.js";

const setter = (param) => (event) => replace(linkWith({ [param]: event.target.value }));

export function searchBox(label) {
  const props = { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/" };
  const input = h("input", { ...props, value: route.params.search ?? "", oninput: setter("search") });
  return h("div.search", icon("search"), input, h("kbd", { "aria-hidden": true }, "/"));
}

// A choice is a value, or [value, text]. One that the address names is offered even if it no longer exists.
export function filter(label, param, choices, value = route.params[param] ?? choices[0]?.[0]) {
  const pairs = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  const options = pairs.map(([each, text]) => h("option", { key: each, value: each }, text));
  const props = { key: param, "aria-label": label, class: route.params[param] ? "set" : "" };
  return h("select", { ...props, value, onchange: setter(param) }, options);
}

export function namespaceFilter() {
  const names = feed("namespaces").rows.map((each) => each.name);
  return filter("Namespace", "namespace", [["", "All namespaces"], ...names]);
}
