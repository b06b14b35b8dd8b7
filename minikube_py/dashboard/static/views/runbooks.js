// The list of Runbooks, and the form that creates, edits and deletes one.

import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { linkTo } from "../lib/route.js";
import { tag } from "../parts/basics.js";
import { keptDraft, titleField } from "../parts/drafts.js";
import { editor, editorPage, part } from "../parts/editor.js";
import { choiceField, textField } from "../parts/fields.js";
import { editLink, listPage } from "../parts/lists.js";
import { allowsProcesses, callersOf, runbookDraftOf, runbookNeeds, runbookSubmission } from "./runbook-draft.js";
import { runbookFields } from "./runbook-fields.js";

const SUMMARY = "What to do about a change: run a Job, or call a webhook.";
const TYPES = [
  ["job", "A Job"],
  ["webhook", "A webhook"],
];

export function runbooks() {
  return listPage({
    noun: "Runbook",
    summary: SUMMARY,
    explanation: "Make one here, or along with its Watcher.",
    source: feed("runbooks"),
    textsOf: ({ spec }) => [spec.description, spec.job ? "job" : "webhook"],
    columns: ["Runbook", "Runs", "Rights", "Watchers"],
    cellsOf,
  });
}

function cellsOf(row) {
  const { description, job, grant } = row.spec;
  const pod = job?.template.spec;
  const callers = callersOf(row.name).map(({ name }) => h("a", { href: linkTo("watcher", { name }) }, name));
  return [
    h("td", editLink("runbook", row), h("small", description)),
    h("td", tag(job ? "Job" : "Webhook"), pod && h("small", howItRuns(pod))),
    h(
      "td",
      grant?.join(", ") ?? (pod?.serviceAccountName ? `Those of ${pod.serviceAccountName}` : h("span.dim", "None")),
    ),
    h("td", callers.length ? h("div.tools", callers) : h("span.dim", "None")),
  ];
}

function howItRuns({ runtimeClassName }) {
  if (runtimeClassName !== "process") return "Simulated";
  return allowsProcesses() ? "As a process" : "As a process, which this cluster does not allow";
}

export function runbookForm() {
  return editorPage({ summary: SUMMARY, source: feed("runbooks"), needs: runbookNeeds() }, (row, key) => {
    const draft = keptDraft(key, runbookDraftOf(row));
    const callers = row ? callersOf(row.name) : [];
    const parts = [
      part(1, "Details", h("div.row", titleField(draft, "Name"), textField(draft, "description", "Description"))),
      part(2, "What it does", choiceField(draft, "type", "Run", TYPES), runbookFields(draft, callers)),
    ];
    const waiting = callers.length
      ? ` The runs of ${callers.map((each) => each.name).join(", ")} will wait for it.`
      : "";
    const afterDeletion = `The rights and the Secrets that were made for it go with it.${waiting}`;
    return editor({ key, draft, parts, submissions: () => [runbookSubmission(draft)], afterDeletion });
  });
}
