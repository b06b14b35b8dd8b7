// One object of any kind, in the drawer. The server keeps the answer of the open tab current.

import { findMember, stateOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed, followed } from "../lib/live.js";
import { linkWith, route } from "../lib/route.js";
import { age, ago, count, number } from "../lib/words.js";
import { badge, objectLink, paged, table, tag } from "../parts/basics.js";
import { copyable, unifiedDiff, yamlView } from "../parts/code.js";
import { drawer, fact } from "../parts/drawer.js";
import { empty, notice, whenKnown } from "../parts/states.js";
import { eventTable } from "./events.js";
import { podLogs } from "./logs.js";

const VERBS = { created: "good", updated: "idle", deleted: "bad" };

export function inspector() {
  const [resource, namespace = "", name = ""] = route.params.object.split("/");
  const address = { resource, namespace, name };
  const {
    rows: [row],
    state,
  } = followed("inspected", address);
  const member = row && findMember(row.uid);
  const tab = (question, draw, more) => () => whenKnown(followed(question, { ...address, ...more }), draw);
  const isAbout = ({ about }) =>
    about.name === name && about.namespace === namespace && (!row || about.kind === row.kind);
  return drawer({
    above: [row?.kind ?? resource, namespace].filter(Boolean).join(" · "),
    title: name,
    facts: row ? facts(row, member) : state === "live" && badge(["idle", "Does not exist now"]),
    tabs: {
      Why: tab("why", (answer) => why(answer, namespace)),
      YAML: tab("yaml", yamlView),
      ...(member || route.params.tab === "logs" ? { Logs: () => podLogs(member) } : {}),
      Events: () => eventTable(isAbout, { namesObjects: false }),
      Tree: tab("tree", tree),
      History: tab("history", history),
      Trace: tab("trace", trace, { revision: route.params.from }),
    },
  });
}

function stateIn({ uid }) {
  const member = findMember(uid);
  return member ? stateOf(member) : feed("nodes").byUid.get(uid)?.state;
}

function facts(row, member) {
  const state = stateIn(row);
  const cells = row.cells.filter(([name]) => !state || name !== "Status");
  return [
    state && badge(state),
    cells.map(([name, value]) => fact(name, String(value ?? ""))),
    member?.node && fact("Node", objectLink({ resource: "nodes", name: member.node })),
    fact("Age", age(row.created)),
  ];
}

function why({ headline, findings, notes }, namespace) {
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
      details.length > 0 && copyable(details.join("\n")),
      h("p.remedy", h("strong", "To fix it: "), withCode(remedy)),
    );
  return [
    notice(headline.startsWith("Nothing is wrong") ? "good" : "busy", headline),
    findings.map(finding),
    notes.map((each) => h("p.note.card", { role: "note" }, withCode(each))),
  ];
}

const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

function tree(branches) {
  const line = (each) => {
    const [health, text] = stateIn(each) ?? ["idle", each.status];
    const state = h("span.state", { class: health }, text);
    return h("div", each.lines, h("span.dim", `${each.kind}/`), objectLink(each, "tree"), " ", state);
  };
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
        h("span.dim", user && user !== writer ? `by ${writer} as ${user}` : `by ${writer}`),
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
      h("td.writer", writer, user && h("small", `as ${user}`)),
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
