// The list of Watchers.

import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { linkTo } from "../lib/route.js";
import { count, number } from "../lib/words.js";
import { tag } from "../parts/basics.js";
import { editLink, listPage, stateCell } from "../parts/lists.js";

const COLUMNS = ["Watcher", "Intercepts", "Where", "Runbook", "Status", "Changes"];

export function watchers() {
  return listPage({
    noun: "Watcher",
    summary: "When a resource changes like so, run that job.",
    explanation: "A Watcher runs a Job or calls a webhook for each change that fits its rule.",
    source: feed("watchers"),
    textsOf: ({ spec }) => [spec.description, spec.when, spec.runbook?.name, ...kindsOf(spec)],
    columns: COLUMNS,
    cellsOf,
  });
}

const kindsOf = (spec) => (spec.resources ?? []).map((each) => each.kind);

function cellsOf(watcher) {
  const { name, spec, intercepted, dropped } = watcher;
  const kinds = kindsOf(spec).map((kind) => tag(kind));
  const apart = Object.entries(spec.namespacesByCluster ?? {});
  return [
    h("td", editLink("watcher", watcher), h("small", spec.description)),
    h(
      "td",
      h("div.tools", kinds, h("span.dim", spec.events?.join(", ") || "Any change")),
      spec.when && h("small", h("code", spec.when)),
    ),
    h(
      "td.where",
      namespacesOf(spec.namespaces),
      h("small", spec.clusters?.join(", ") || "All clusters"),
      apart.map(([cluster, among]) => h("small", `${cluster}: ${namespacesOf(among)}`)),
    ),
    h("td", spec.runbook ? runbookLink(spec.runbook.name) : h("span.dim", "None")),
    h("td", status(watcher)),
    h(
      "td.tight",
      h("a", { href: linkTo("changes", { watcher: name }) }, `${number(intercepted)} intercepted`),
      dropped > 0 && h("small", `${number(dropped)} dropped`),
    ),
  ];
}

export const runbookLink = (name) => h("a", { href: linkTo("runbook", { name }) }, name);

function namespacesOf({ include, exclude } = {}) {
  return include?.join(", ") || (exclude?.length ? `All but ${exclude.join(", ")}` : "All namespaces");
}

function status({ state, isFailing, errors, lastError, gaps }) {
  return [
    stateCell(state),
    isFailing && state.reason !== "RunsFailing" && h("small", "Its runs are failing too."),
    errors > 0 && h("small", `The expression failed ${count(errors, "time")}: ${lastError}`),
    gaps > 0 && h("small", `${count(gaps, "stretch", "stretches")} of history went unseen`),
  ];
}
