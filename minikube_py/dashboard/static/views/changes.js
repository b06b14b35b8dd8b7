// The changes that Watchers have intercepted, and one of them in the drawer.

import { call, fetched } from "../lib/api.js";
import { isFound, podsOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed, link, now } from "../lib/live.js";
import { linkTo, linkWith, route } from "../lib/route.js";
import { change, remember } from "../lib/screen.js";
import { ago, count } from "../lib/words.js";
import { badge, button, heading, objectLink, paged, table, tag } from "../parts/basics.js";
import { logView, sideBySide } from "../parts/code.js";
import { drawer, fact } from "../parts/drawer.js";
import { filter, searchBox } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { empty, notice, whenAnswered, whenLive } from "../parts/states.js";
import { liveLog } from "./logs.js";

const COLUMNS = ["Change", "Cluster and namespace", "Watcher", "Time", "Job status", "Log"];
const SPANS = [
  ["", "Any time"],
  ["900", "Last 15 minutes"],
  ["3600", "Last hour"],
  ["86400", "Last day"],
  ["604800", "Last week"],
];
const PHASES = { InProgress: ["busy", "In progress"], Succeeded: ["good", "Succeeded"], Failed: ["bad", "Failed"] };
const FILTERS = {
  cluster: ["Cluster", "All clusters", (row) => row.cluster],
  namespace: ["Namespace", "All namespaces", (row) => row.about.namespace],
  action: ["Action", "All actions", (row) => row.action],
  watcher: ["Watcher", "All watchers", (row) => row.watcher],
};

export const actionTag = (action) => tag(action, action.toLowerCase());
const phaseBadge = ({ phase }) => badge(PHASES[phase] ?? ["idle", phase]);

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
    isFound(
      row.name,
      row.about.kind,
      row.about.name,
      row.about.namespace,
      row.cluster,
      row.action,
      row.watcher,
      row.phase,
    )
  );
}

function tableRow(row) {
  const open = (tab) => linkWith({ change: row.name, tab, object: "" });
  return h(
    "tr",
    { key: row.uid, class: route.params.change === row.name && "current" },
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
    h("td.dim.tight", ago(row.time)),
    h("td.tight", { title: row.message }, phaseBadge(row)),
    h(
      "td.tight",
      h("a.button.quiet", { href: open("log"), "aria-label": `Log for ${row.about.name}` }, icon("log"), "Log"),
    ),
  );
}

export function changeDrawer() {
  const { change: name } = route.params;
  const row = feed("interceptions").rows.find((each) => each.name === name);
  if (!row) {
    const gone = () => empty("search", "This change is no longer kept");
    return drawer({
      above: "Interception",
      title: name,
      tabs: { Change: () => whenLive(feed("interceptions"), gone) },
    });
  }
  const rerun = remember(`rerun ${name}`, () => ({}));
  const runAgain = () =>
    call("POST", "/api/interception/rerun", { name })
      .then(
        () => null,
        (error) => error,
      )
      .then((error) => change(rerun, { error }));
  const isRunning = row.phase === "InProgress";
  return drawer({
    isWide: true,
    above: [`${row.about.kind} ${row.action.toLowerCase()}`, row.cluster, row.about.namespace]
      .filter(Boolean)
      .join(" · "),
    title: row.about.name,
    actions: button([icon("again"), "Run again"], () => isRunning || runAgain(), { "aria-disabled": isRunning }),
    facts: [
      phaseBadge(row),
      fact("Watcher", row.watcher),
      fact("Runbook", row.runbook),
      row.job &&
        fact("Job", row.job.cluster === "local" ? objectLink({ resource: "jobs.batch", ...row.job }) : row.job.name),
      row.reruns > 0 && fact("Runs", row.reruns + 1),
      fact("Time", ago(row.time)),
      row.message && notice(row.phase === "Failed" ? "bad" : "idle", row.message),
      rerun.error && notice("bad", rerun.error.message),
    ],
    tabs: {
      Change: () =>
        whenAnswered(fetched("/api/interception/change", { name }, link.epoch), (pairs) => sideBySide(name, pairs)),
      Log: () => runLog(row),
    },
  });
}

function runLog({ name, phase, reruns, job }) {
  const local =
    job?.cluster === "local" &&
    feed("jobs").rows.find((each) => each.name === job.name && each.namespace === job.namespace);
  const running = local && podsOf(local).find((pod) => pod.status === "Running" && pod.ready === "1/1");
  if (running) return liveLog(running, {});
  const version = [link.epoch, phase, reruns, job?.name, local && podsOf(local).map((pod) => pod.status)].join();
  return whenAnswered(fetched("/api/interception/log", { name }, version), ({ text }) => logView(text));
}
