// One object of any kind, in the drawer. A tab is read again when a watch reports a change.

import { fetched } from "../lib/api.js";
import { findMember, stateOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed, followed, link } from "../lib/live.js";
import { linkWith, route } from "../lib/route.js";
import { age, ago, count, number } from "../lib/words.js";
import { badge, objectLink, paged, table, tag } from "../parts/basics.js";
import { unifiedDiff, yamlView } from "../parts/code.js";
import { drawer, fact } from "../parts/drawer.js";
import { empty, notice, whenAnswered } from "../parts/states.js";
import { eventTable } from "./events.js";
import { podLogs } from "./logs.js";

const VERBS = { created: "good", updated: "idle", deleted: "bad" };

export function inspector() {
  const [resource, namespace = "", name = ""] = route.params.object.split("/");
  const address = { resource, namespace, name };
  const {
    rows: [row],
    state,
    version,
  } = followed("inspected", address);
  const member = row && findMember(row.uid);
  const own = `${link.epoch} ${version}`;
  const withPods = `${own} ${feed("pods").version}`;
  const tab = (path, draw, at, params) => () =>
    whenAnswered(fetched(`/api/object${path}`, { ...address, ...params }, at), draw);
  const isAbout = ({ about }) =>
    about.name === name && about.namespace === namespace && (!row || about.kind === row.kind);
  return drawer({
    above: [row?.kind ?? resource, namespace].filter(Boolean).join(" · "),
    title: name,
    facts: row ? facts(row, member) : state === "live" && badge(["idle", "Does not exist now"]),
    tabs: {
      Why: tab("/why", (answer) => why(answer, namespace), withPods),
      YAML: tab("", ({ lines }) => yamlView(lines), own),
      ...(member || route.params.tab === "logs" ? { Logs: () => podLogs(member) } : {}),
      Events: () => eventTable(isAbout, { namesObjects: false }),
      Tree: tab("/tree", tree, withPods),
      History: tab("/history", history, own),
      Trace: tab("/trace", trace, own, { from: route.params.from }),
    },
  });
}

function facts(row, member) {
  const cells = row.cells.filter(([name]) => !member || name !== "Status");
  return [
    member && badge(stateOf(member)),
    cells.map(([name, value]) => fact(name, name === "Restarts" ? parseInt(value) : String(value ?? ""))),
    member?.node && fact("Node", objectLink({ resource: "nodes", name: member.node })),
    fact("Age", age(row.created)),
  ];
}

function why({ headline, findings }, namespace) {
  const finding = ({ resource, kind, namespaced, names, problem, details, remedy }) =>
    h(
      "article.finding.card",
      h(
        "header",
        tag(kind),
        namespaced && !namespace
          ? h("span.name", names[0])
          : objectLink({ resource, namespace: namespaced ? namespace : "", name: names[0] }),
        names.length > 1 && h("small", `and ${number(names.length - 1)} more`),
      ),
      h("p", withCode(problem)),
      details.length > 0 && h("pre.code", details.join("\n")),
      h("p.remedy", h("strong", "To fix it: "), withCode(remedy)),
    );
  return [notice(headline.startsWith("Nothing is wrong") ? "good" : "busy", headline), findings.map(finding)];
}

const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

function tree(branches) {
  const line = (each) =>
    h("div", each.lines, h("span.dim", `${each.kind}/`), objectLink(each, "tree"), " ", h("span.dim", each.status));
  return paged("tree", branches, 300, (shown) => h("div.code.unified", shown.map(line)));
}

function history({ revisions, total, compacted }) {
  if (!total)
    return empty("events", "No change is on record", `History up to revision ${compacted} has been compacted away.`);
  const entry = ({ number: revision, verb, writer, user, time, diff }) =>
    h(
      "details.entry.card",
      { key: revision, open: verb === "updated" },
      h(
        "summary",
        badge([VERBS[verb], verb]),
        h("strong", `Revision ${revision}`),
        h("span.dim", user ? `by ${writer} as ${user}` : `by ${writer}`),
        ago(time),
      ),
      diff.length ? unifiedDiff(diff) : h("p", "Only managedFields changed."),
      h("p", h("a", { href: linkWith({ tab: "trace", from: revision }) }, "Trace what followed")),
    );
  return [
    total > revisions.length && h("p.dim", `The newest ${revisions.length} of ${count(total, "change")}.`),
    paged("history", revisions, 20, (shown) => shown.map(entry)),
  ];
}

function trace({ from, steps, total }) {
  if (!total) return empty("events", "No write is on record");
  const row = ({ milliseconds, writer, user, verb, subject, detail }) =>
    h(
      "tr",
      h(
        "td.dim.tight",
        milliseconds < 1000 ? `+${milliseconds.toFixed(1)} ms` : `+${(milliseconds / 1000).toFixed(1)} s`,
      ),
      h("td.tight", writer, user && h("small", user)),
      h("td", `${verb} `, h("code", subject), h("small", detail)),
    );
  return [
    h(
      "p.dim",
      `${count(total, "write")} to this object and what it owns, from revision ${from}.`,
      total > steps.length && ` Here are the first ${steps.length}.`,
    ),
    table("Trace", ["After", "Writer", "Write"], steps.map(row)),
  ];
}
