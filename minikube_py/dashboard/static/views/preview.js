// What the rule in the form would have matched. Nothing is run.

import { answered } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/live.js";
import { ago, count } from "../lib/words.js";
import { unifiedDiff } from "../parts/code.js";
import { empty, notice, whenAnswered } from "../parts/states.js";
import { actionTag } from "./changes.js";
import { ruleOf, ruleProblems } from "./draft.js";

export function preview(draft) {
  const missing = Object.values(ruleProblems(draft)).find(Boolean);
  const answer = !missing && answered("/api/watcher/preview", ruleOf(draft), 400, link.epoch);
  return h(
    "aside.preview.card",
    { "aria-label": "Preview", "aria-busy": Boolean(answer.isStale) },
    h("h2", "Preview"),
    h("p.dim", "What this rule would have matched in this cluster's history. Nothing is run."),
    missing ? empty("watchers", missing) : whenAnswered(answer, result),
  );
}

function result({ problem, examined, matches, matched, dropped, errors, lastError, notes }) {
  if (problem) return empty("warning", "The expression does not compile yet");
  return [
    h(
      "p.total",
      { role: "status" },
      count(matched, "match", "matches"),
      h("small", ` among ${count(examined, "change")}`),
    ),
    dropped > 0 && notice("idle", `The cooldown would have dropped ${dropped} more.`),
    notes.map((note) => notice("idle", note)),
    errors > 0 && notice("busy", `The expression failed on ${count(errors, "change")}: ${lastError}`),
    matches.map(match),
    matched > matches.length && h("p.dim", `These are the newest ${matches.length}.`),
  ];
}

function match({ revision, time, action, kind, namespace, name, diff }) {
  return h(
    "details.entry",
    { key: revision },
    h("summary", actionTag(action), h("strong", name), h("span.dim", namespace || kind), ago(time)),
    unifiedDiff(diff),
  );
}
