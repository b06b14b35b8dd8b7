// The list of Watchers.

import { isFound } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { linkTo } from "../lib/route.js";
import { count, number } from "../lib/words.js";
import { badge, heading, paged, table, tag } from "../parts/basics.js";
import { searchBox } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { empty, whenLive } from "../parts/states.js";

const COLUMNS = ["Watcher", "Intercepts", "Where", "Runbook", "Status", "Changes"];

export function watchers() {
  const create = h("a.button.primary", { href: linkTo("watcher") }, icon("plus"), "New watcher");
  return [
    heading("Watchers", "When a resource changes like so, run that job.", searchBox("Find watchers"), create),
    whenLive(feed("watchers"), (rows) => {
      const found = rows.filter(({ name, spec }) =>
        isFound(name, spec.description, spec.when, spec.runbook?.name, kindsOf(spec)),
      );
      if (!rows.length)
        return empty(
          "watchers",
          "There are no Watchers yet",
          "A Watcher runs a Job or calls a webhook for each change that fits its rule.",
        );
      if (!found.length) return empty("search", "No Watcher matches");
      return paged("watchers", found, 100, (shown) => table("Watchers", COLUMNS, shown.map(row)));
    }),
  ];
}

const kindsOf = (spec) => (spec.resources ?? []).map((each) => each.kind);

function row(watcher) {
  const { uid, name, spec, intercepted, dropped } = watcher;
  return h(
    "tr",
    { key: uid },
    h("td", h("a.name", { href: linkTo("watcher", { name }) }, name), h("small", spec.description)),
    h(
      "td",
      h(
        "div.pair",
        kindsOf(spec).map((kind) => tag(kind)),
        h("span.dim", spec.events?.join(", ") || "Any change"),
      ),
      spec.when && h("small", h("code", spec.when)),
    ),
    h("td.where", namespacesOf(spec), h("small", spec.clusters?.join(", ") || "All clusters")),
    h("td.tight", spec.runbook?.name ?? h("span.dim", "None")),
    h("td", status(watcher)),
    h(
      "td.tight",
      h("a", { href: linkTo("changes", { watcher: name }) }, `${number(intercepted)} intercepted`),
      dropped > 0 && h("small", `${number(dropped)} dropped`),
    ),
  );
}

function namespacesOf({ namespaces: { include, exclude } = {} }) {
  return include?.join(", ") || (exclude?.length ? `All but ${exclude.join(", ")}` : "All namespaces");
}

function status({ readiness, errors, lastError, gaps }) {
  return [
    badge([readiness.status === "True" ? "good" : "busy", readiness.reason ?? "Starting"]),
    readiness.message && h("small", readiness.message),
    errors > 0 && h("small", `The expression failed ${count(errors, "time")}: ${lastError}`),
    gaps > 0 && h("small", `${count(gaps, "stretch", "stretches")} of history went unseen`),
  ];
}
