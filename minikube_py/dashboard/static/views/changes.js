// The changes that Watchers have intercepted.

import { isFound } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed, now } from "../lib/live.js";
import { linkTo, linkWith, route } from "../lib/route.js";
import { ago, count } from "../lib/words.js";
import { badge, heading, paged, table, tag } from "../parts/basics.js";
import { filter, searchBox } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { labelled } from "../parts/lists.js";
import { empty, whenLive } from "../parts/states.js";

const COLUMNS = ["Change", "Cluster and namespace", "Watcher", "Time", "Status", "Log"];
const SPANS = [
  ["", "Any time"],
  ["900", "Last 15 minutes"],
  ["3600", "Last hour"],
  ["86400", "Last day"],
  ["604800", "Last week"],
];
const HEALTHS = { Succeeded: "good", Failed: "bad", Simulated: "idle" };
const WAITING = "waiting: "; // How the message of a run that cannot go on begins.
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const FILTERS = {
  cluster: ["Cluster", "All clusters", (row) => row.cluster],
  namespace: ["Namespace", "All namespaces", (row) => row.about.namespace],
  action: ["Action", "All actions", (row) => row.action],
  watcher: ["Watcher", "All watchers", (row) => row.watcher],
};

export const actionTag = (action) => tag(action, action.toLowerCase());
export const date = (epoch) =>
  h("time", { datetime: new Date(epoch * 1000).toISOString() }, dates.format(epoch * 1000));

export const isWaiting = ({ message }) => message.startsWith(WAITING);

export function runState({ state, message, nextAttempt }) {
  if (state !== "InProgress") return [HEALTHS[state], state];
  return ["busy", isWaiting({ message }) ? "Waiting" : nextAttempt ? "Retrying" : "In progress"];
}

// The run's message as a sentence. The time of the next try is given as a countdown.
export function runNote({ message, nextAttempt }) {
  const text = message.replace(WAITING, "").replace(/^./, (first) => first.toUpperCase());
  if (!nextAttempt) return text;
  const left = Math.ceil(nextAttempt - now());
  return text.replace(/ at \S+$/, left > 0 ? ` in ${left}s` : " due now");
}

export function changes() {
  return [
    heading("Intercepted changes", "Each change that a Watcher matched, and how its runbook went."),
    whenLive(feed("interceptions"), (rows) => (rows.length ? list(rows) : nothingYet())),
  ];
}

function nothingYet() {
  const action = h("a.button", { href: linkTo("watchers") }, "Go to Watchers");
  return empty(
    "changes",
    "Nothing has been intercepted",
    "A change shows here the moment that a Watcher matches it.",
    action,
  );
}

function list(rows) {
  const found = rows
    .filter(isWanted)
    .sort((a, b) => b.time - a.time || b.about.resourceVersion - a.about.resourceVersion);
  const menus = Object.entries(FILTERS).map(([param, [label, all, valueOf]]) =>
    filter(label, param, [["", all], ...new Set(rows.map(valueOf).filter(Boolean).sort())]),
  );
  return [
    h(
      "div.tools.bar",
      searchBox("Search changes"),
      menus,
      filter("Time", "within", SPANS),
      h("span.dim", { role: "status" }, count(found.length, "change")),
    ),
    found.length
      ? paged("changes", found, 100, (shown) => table("Intercepted changes", COLUMNS, shown.map(tableRow)))
      : empty("search", "No change matches", h("a.button", { href: linkTo("changes") }, "Clear the filters")),
  ];
}

function isWanted(row) {
  const { params } = route;
  return (
    Object.entries(FILTERS).every(([param, [, , valueOf]]) => !params[param] || params[param] === valueOf(row)) &&
    (!params.within || now() - row.time <= params.within) &&
    isFound(row.name, ...namesOf(row), row.action, row.watcher, row.runbook, runState(row)[1])
  );
}

// The ways in which people write the object's name. A search also finds any part of one.
function namesOf({ cluster, about: { kind, namespace, name } }) {
  return [[kind], [cluster], [kind, namespace], [namespace, kind], [cluster, namespace]].map((before) =>
    [...before, name].filter(Boolean).join("/"),
  );
}

function tableRow(row) {
  const open = (tab) => linkWith({ change: row.name, tab, object: "" });
  const cells = [
    h(
      "td",
      h(
        "div.pair",
        actionTag(row.action),
        h("div", h("a.name", { href: open("") }, row.about.name), h("small", row.about.kind)),
      ),
    ),
    h("td", row.cluster, h("small", row.about.namespace || "No namespace")),
    h("td", h("a", { href: linkTo("watcher", { name: row.watcher }) }, row.watcher)),
    h("td.tight", date(row.time), h("small", ago(row.time))),
    h("td", badge(runState(row)), row.state !== "Succeeded" && h("small", runNote(row))),
    h(
      "td.tight",
      h("a.button.quiet", { href: open("log"), "aria-label": `Log for ${row.about.name}` }, icon("log"), "Log"),
    ),
  ];
  return h("tr", { key: row.uid, class: route.params.change === row.name && "current" }, labelled(COLUMNS, cells));
}
