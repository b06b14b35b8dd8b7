// What is around every view: the navigation, the state of the connection, and the drawer.

import { h } from "../lib/dom.js";
import { feed, isClusterAway, link } from "../lib/live.js";
import { linkTo, route } from "../lib/route.js";
import { number } from "../lib/words.js";
import { badge, button } from "../parts/basics.js";
import { icon } from "../parts/icons.js";
import { empty, notice } from "../parts/states.js";
import { applyYaml } from "./apply.js";
import { changeDrawer } from "./change.js";
import { changes } from "./changes.js";
import { clusterForm, clusters } from "./clusters.js";
import { events } from "./events.js";
import { inspector } from "./inspector.js";
import { objects } from "./objects.js";
import { overview } from "./overview.js";
import { runbookForm, runbooks } from "./runbooks.js";
import { watcherForm } from "./watcher-form.js";
import { watchers } from "./watchers.js";
import { workloads } from "./workloads.js";

const FORMS = { watcher: watcherForm, runbook: runbookForm, cluster: clusterForm, apply: applyYaml };
const VIEWS = new Map(
  Object.entries({ overview, workloads, events, objects, watchers, runbooks, clusters, changes, ...FORMS }),
);
const TITLES = {
  overview: "Overview",
  workloads: "Workloads",
  events: "Events",
  objects: "Objects",
  watchers: "Watchers",
  apply: "Apply YAML",
  runbooks: "Runbooks",
  clusters: "Clusters",
  changes: "Intercepted changes",
};

export function frame() {
  if (link.state === "locked") return locked();
  const view = VIEWS.get(route.view) ?? (() => route.view !== "open" && empty("search", "There is no such page"));
  const [state, trouble] = connection();
  const mounted = (main) => {
    document.title = `${main.querySelector("h1")?.textContent ?? "Dashboard"} · mkp`;
    if (document.activeElement === document.body) main.focus();
  };
  return h(
    "div.frame",
    button("Skip to the content", () => document.querySelector("main").focus(), { class: "skip" }),
    sidebar(state),
    h("main", { key: route.view, tabindex: -1, mounted }, trouble && notice("bad", trouble), view()),
    route.params.object ? inspector() : route.params.change && changeDrawer(),
  );
}

function connection() {
  const meanwhile = "This is the last known state. The page reconnects by itself.";
  if (link.state === "lost") return [["bad", "Disconnected"], `mkp dashboard does not answer. ${meanwhile}`];
  if (isClusterAway()) return [["bad", "Disconnected"], `The API server does not answer. ${meanwhile}`];
  if (feed("pods").state === "failed") return [["bad", "Disconnected"], feed("pods").message];
  return [link.state === "open" ? ["good", "Live"] : ["busy", "Connecting"]];
}

function sidebar(state) {
  const item = (view, params, amount) => {
    const isCurrent = view === route.view || view === `${route.view}s`; // A form belongs to its list.
    const props = { href: linkTo(view, params), title: TITLES[view], "aria-current": isCurrent ? "page" : null };
    return h(
      "a",
      props,
      icon(view),
      h("span", TITLES[view]),
      amount > 0 && h("small", { "aria-hidden": true }, number(amount)),
    );
  };
  return h(
    "div.sidebar",
    h("div.brand", h("img", { src: "/logo.svg", alt: "" }), h("span", "mkp")),
    h(
      "nav",
      { "aria-label": "Pages" },
      h("p", "Cluster"),
      ["overview", "workloads", "events", "objects"].map((view) => item(view, { namespace: route.params.namespace })),
      item("apply"),
      h("p", "Automation"),
      item("watchers", {}, feed("watchers").byUid.size),
      item("runbooks", {}, feed("runbooks").byUid.size),
      item("clusters", {}, feed("watchedclusters").byUid.size),
      item("changes", {}, feed("interceptions").byUid.size),
    ),
    h(
      "footer",
      h("span", { role: "status", "aria-label": "Connection" }, badge(state)),
      button(icon("theme"), switchTheme, { class: "quiet", "aria-label": "Switch between light and dark" }),
    ),
  );
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (dataset.theme = isDark ? "light" : "dark"));
}

function locked() {
  const how = "Each link works once. Press Enter where mkp dashboard runs, and it prints another.";
  return h("main.locked", empty("lock", "This page needs a fresh link", how));
}
