// The cluster at a glance: its nodes with their pods, what is rolling out, and the latest warnings.

import { inNamespace, isFound, ownedBy, podState, podsOf, roots, workloadState } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { linkTo, route } from "../lib/route.js";
import { ago, count, number, shortImage } from "../lib/words.js";
import { badge, heading, inspectLink, objectLink, paged, section } from "../parts/basics.js";
import { namespaceFilter, searchBox } from "../parts/filters.js";
import { podGrid, podLegend, podStrip } from "../parts/pods.js";
import { empty, whenLive } from "../parts/states.js";
import { newestEvents } from "./events.js";

export function overview() {
  const pods = feed("pods").rows.filter(inNamespace);
  const workloads = roots().filter((each) => each.kind !== "Pod" && inNamespace(each));
  const found = pods.filter((pod) => isFound(pod.name, pod.namespace, pod.status, pod.node));
  const moving = workloads.filter(
    (each) => each.kind !== "Job" && !each.progress.done && isFound(each.name, each.namespace),
  );
  const { namespace } = route.params;
  return [
    heading("Overview", "Every node and pod, as it changes.", searchBox("Find pods"), namespaceFilter()),
    h(
      "div.tiles",
      tile("Nodes", "nodes", feed("nodes").rows.map(ownState), linkTo("objects", { kind: "nodes" })),
      tile("Pods", "pods", pods.map(podState), linkTo("objects", { kind: "pods", namespace })),
      tile("Workloads", "deployments", workloads.map(workloadState), linkTo("workloads", { namespace })),
      tile("Intercepted changes", "interceptions", feed("interceptions").rows.map(runState), linkTo("changes")),
    ),
    section(
      "Nodes",
      podLegend(),
      whenLive(feed("pods"), () => nodes(found)),
    ),
    h(
      "div.halves",
      section(
        "Rollouts",
        null,
        whenLive(feed("deployments"), () => rollouts(moving)),
      ),
      section(
        "Warnings",
        h("a", { href: linkTo("events", { namespace }) }, "All events"),
        whenLive(feed("events"), warnings),
      ),
    ),
  ];
}

const ownState = (row) => row.state;
const runState = ({ phase }) => [{ Succeeded: "good", Failed: "bad" }[phase] ?? "busy"];

function tile(title, source, states, href) {
  const { good = [], busy = [], bad = [], idle = [] } = Object.groupBy(states, ([health]) => health);
  const troubles = [
    bad.length > 0 && badge(["bad", `${number(bad.length)} failing`]),
    busy.length > 0 && badge(["busy", `${number(busy.length)} waiting`]),
  ];
  const shares = Object.entries({ good, busy, bad, idle }).filter(([, each]) => each.length);
  return h(
    "a.tile.card",
    { href },
    h("span", title),
    h("div", h("strong", feed(source).isKnown ? number(states.length) : "–"), troubles),
    h(
      "div.meter",
      shares.map(([health, each]) => h("i", { class: health, style: { "flex-grow": each.length } })),
    ),
  );
}

function nodes(pods) {
  const byNode = Map.groupBy(pods, (pod) => pod.node);
  const known = new Map(feed("nodes").rows.map((node) => [node.name, node]));
  // Pods may be on no node, or on one that the user may not list.
  const names = [...new Set([...known.keys(), ...byNode.keys()])];
  const shown = names.filter((name) => !route.params.search || byNode.has(name) || isFound(name));
  shown.sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  if (!shown.length && route.params.search) return empty("search", "No pod matches");
  if (!shown.length)
    return whenLive(feed("nodes"), () => empty("overview", "There are no nodes", "Add one with: mkp node add"));
  const card = (name) => nodeCard(name, known.get(name), byNode.get(name) ?? []);
  return paged("nodes", shown, 60, (some) => h("div.nodes", some.map(card)));
}

function nodeCard(name, node, pods) {
  const title = name || "Waiting for a node";
  const state = node?.state ?? ["busy"];
  const size = node ? [node.zone, `${node.size.cpu} CPU`, node.size.memory].filter(Boolean).join(" · ") : "";
  return h(
    "article.node.card",
    { key: name, class: state[0], "aria-label": title },
    h("header", h("h3", node ? objectLink(node) : title), node && badge(state)),
    pods.length ? paged(`pods ${name}`, pods, 1100, (some) => podGrid(`Pods: ${title}`, some)) : h("p.none", "No pods"),
    h("footer", h("span", size), h("span", count(pods.length, "pod"))),
  );
}

function rollouts(workloads) {
  if (!workloads.length) return empty("check", "Everything has rolled out");
  const releasesFirst = workloads.toSorted((one, other) => setsOf(other).length - setsOf(one).length);
  return paged("rollouts", releasesFirst, 3, (some) => h("div.list.card", some.map(rollout)));
}

function setsOf(workload) {
  return workload.kind === "Deployment" ? ownedBy(workload).filter((each) => podsOf(each).length) : [workload];
}

function rollout(workload) {
  return h(
    "article.rollout",
    { key: workload.uid, "aria-label": workload.name },
    h("header", objectLink(workload), h("small", workload.namespace), badge(workloadState(workload))),
    setsOf(workload).map((set) =>
      h(
        "div.revision",
        { key: set.uid },
        h("small", set.revision ? `rev ${set.revision}` : set.kind),
        h("code", set.images.map(shortImage).join(", ")),
        podStrip(podsOf(set)),
        h("small", `${set.ready}/${set.wanted}`),
      ),
    ),
    h(
      "p",
      workload.progress.message.replace(/^Waiting for .* to finish: /, ""),
      " ",
      h("a", { href: inspectLink(workload, "why") }, "Why?"),
    ),
  );
}

function warnings() {
  const events = newestEvents()
    .filter((each) => each.warning && inNamespace(each))
    .slice(0, 5);
  if (!events.length) return empty("check", "No warnings");
  return h(
    "div.list.card",
    events.map((event) =>
      h(
        "article.warning",
        { key: event.uid },
        h("header", h("strong", event.reason), objectLink(event.about), ago(event.time)),
        h("p", { title: event.message }, event.message),
      ),
    ),
  );
}
