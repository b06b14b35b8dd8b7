// Workloads as trees of what they own. Those that are not well are open until the user says otherwise.

import { WORKLOADS, inNamespace, isFound, ownedBy, podsOf, roots, stateOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { arrows } from "../lib/keys.js";
import { feed } from "../lib/live.js";
import { go, route } from "../lib/route.js";
import { redraw } from "../lib/screen.js";
import { age, count, shortImage } from "../lib/words.js";
import { addressOf, badge, heading, inspectLink, paged, tag } from "../parts/basics.js";
import { filter, namespaceFilter, searchBox } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { podStrip } from "../parts/pods.js";
import { empty, notice, whenLive } from "../parts/states.js";

const FEW_PODS = 12;
const opened = new Map(); // By UID.

const isUnwell = (row) => ["bad", "busy"].includes(stateOf(row)[0]);

export function workloads() {
  const health = filter("Health", "health", [
    ["", "Any health"],
    ["unwell", "Not ready"],
  ]);
  return [
    heading(
      "Workloads",
      "Each workload, and all that it owns.",
      searchBox("Find workloads"),
      health,
      namespaceFilter(),
    ),
    whatIsAllowed(),
  ];
}

// The user may be allowed some of the kinds, and those in one namespace only.
function whatIsAllowed() {
  const names = ["pods", ...WORKLOADS];
  const known = names.map(feed).filter((each) => each.isKnown);
  if (!known.length || feed("pods").state === "loading") return whenLive(feed("pods"), tree);
  const refused = names.filter((name) => feed(name).state === "forbidden");
  const narrowed = known.find((each) => each.state === "live" && each.message);
  return [
    narrowed && notice("busy", narrowed.message),
    refused.length > 0 && notice("busy", `You may not list ${refused.join(", ")}, so they are left out.`),
    tree(),
  ];
}

function tree() {
  const isWanted = (row) =>
    inNamespace(row) &&
    (!route.params.health || isUnwell(row)) &&
    (isFound(row.kind, row.namespace, row.name, row.images) || podsOf(row).some((pod) => isFound(pod.name)));
  const lines = roots()
    .filter(isWanted)
    .flatMap((root) => branch(root, 1));
  if (!roots().length) return empty("workloads", "Nothing is running yet", "Start something with: mkp apply -f FILE");
  if (!lines.length) return empty("search", "No workload matches");
  const columns = ["Name", "Namespace", "Status", "Pods", "Image or node", "Age"];
  return paged("workloads", lines, 200, (shown) =>
    h(
      "div.tree.card",
      h(
        "div.columns",
        { "aria-hidden": true },
        columns.map((name) => h("span", name)),
      ),
      h("div", { role: "tree", "aria-label": "Workloads", onkeydown: arrows("[role=treeitem]") }, shown.map(item)),
    ),
  );
}

function branch(row, level) {
  const children = ownedBy(row);
  const isOpen = children.length ? (opened.get(row.uid) ?? startsOpen(row, level)) : null;
  return [{ row, level, isOpen }, ...(isOpen ? children.flatMap((child) => branch(child, level + 1)) : [])];
}

const startsOpen = (row, level) => (level === 1 ? isUnwell(row) : podsOf(row).length <= FEW_PODS);

function item({ row, level, isOpen }, position) {
  const setOpen = (event, value) => {
    event.stopPropagation();
    opened.set(row.uid, value);
    redraw();
  };
  const onclick = () => go(inspectLink(row));
  const onkeydown = (event) => {
    if (event.key === "Enter") onclick();
    else if (isOpen !== null && event.key === (isOpen ? "ArrowLeft" : "ArrowRight")) setOpen(event, !isOpen);
  };
  const aria = {
    "aria-level": level,
    "aria-expanded": isOpen,
    "aria-selected": route.params.object === addressOf(row),
  };
  const twist =
    isOpen === null
      ? h("span.twist")
      : h("span.twist", { onclick: (event) => setOpen(event, !isOpen) }, icon("chevron"));
  return h(
    "div",
    { key: row.uid, role: "treeitem", ...aria, tabindex: position ? -1 : 0, onclick, onkeydown },
    h(
      "span.what",
      { style: { "--level": level - 1 } },
      twist,
      tag(row.kind),
      h("span.name", { title: row.name }, row.name),
      row.revision && level > 1 && h("small", `rev ${row.revision}`),
    ),
    h("span.dim", level === 1 && row.namespace),
    h("span", wrappingBadge(stateOf(row))),
    row.kind === "Pod" ? podCells(row) : workloadCells(row),
    h("span.dim", age(row.created)),
  );
}

// A status such as Init:CreateContainerConfigError may wrap before a capital.
function wrappingBadge([health, text]) {
  const pieces = text.split(/(?=[A-Z])/).map((piece) => [h("wbr"), piece]);
  return badge([health, h("span", pieces)]);
}

function podCells({ ready, restarts, node }) {
  return [h("span.amount", ready, restarts > 0 && h("small", count(restarts, "restart"))), h("span.dim", node)];
}

function workloadCells(row) {
  return [
    h("span.amount", row.schedule ? h("code", row.schedule) : [`${row.ready}/${row.wanted}`, podStrip(podsOf(row))]),
    h("code.dim", { title: row.images.join("\n") }, row.images.map(shortImage).join(", ")),
  ];
}
