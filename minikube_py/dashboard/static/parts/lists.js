// The page that lists Watchers, Runbooks or WatchedClusters, and leads to their form.

import { isFound } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { linkTo } from "../lib/route.js";
import { badge, heading, paged, table } from "./basics.js";
import { searchBox } from "./filters.js";
import { icon } from "./icons.js";
import { empty, whenLive } from "./states.js";

const BAD_STATES = ["RunsFailing", "BadKubeconfig", "Unreachable"];

export function listPage({ noun, summary, explanation, source, textsOf, columns, cellsOf }) {
  const [title, view] = [`${noun}s`, noun.toLowerCase()];
  const create = h("a.button.primary", { href: linkTo(view) }, icon("plus"), `New ${view}`);
  const tableRow = (row) => h("tr", { key: row.uid }, labelled(columns, cellsOf(row)));
  return [
    heading(title, summary, searchBox(`Find ${view}s`), create),
    whenLive(source, (rows) => {
      const found = rows.filter((row) => isFound(row.name, row.title, ...textsOf(row)));
      if (!rows.length) return empty(`${view}s`, `There are no ${title} yet`, explanation);
      if (!found.length) return empty("search", `No ${noun} matches`);
      return paged(view, found, 100, (shown) => table(title, columns, shown.map(tableRow)));
    }),
  ];
}

// Cells that know their column, so that a narrow screen can stack them.
export function labelled(columns, cells) {
  return cells.map((cell, at) => ({ ...cell, props: { ...cell.props, "data-label": columns[at] } }));
}

export function editLink(view, { name, title }) {
  return [h("a.name", { href: linkTo(view, { name }) }, title || name), title && h("small", name)];
}

// Takes the condition that gives an object's state.
export function stateCell(state) {
  if (!state) return badge(["busy", "Starting"]);
  const health = BAD_STATES.includes(state.reason) ? "bad" : state.status === "True" ? "good" : "busy";
  return [badge([health, state.reason]), state.message && h("small", state.message)];
}
