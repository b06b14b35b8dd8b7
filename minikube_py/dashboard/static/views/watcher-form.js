// The form that creates, edits and deletes a Watcher, and with it the Runbook that it calls.

import { answered } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { isChanged, keptDraft, nameOf, titleField } from "../parts/drafts.js";
import { editor, editorPage, part } from "../parts/editor.js";
import { checkField, choiceField, listField, pairsField, problems, selectField, textField } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { notice } from "../parts/states.js";
import { ACTIONS, NEW_JOB, NEW_WEBHOOK, clustersOf, draftOf, kindOf, namespaceKeys } from "./draft.js";
import { ruleOf, submissionOf } from "./draft.js";
import { knownKinds } from "./objects.js";
import { preview } from "./preview.js";
import { callersOf, runbookDraftOf, runbookNeeds, runbookSubmission } from "./runbook-draft.js";
import { runbookFields } from "./runbook-fields.js";

const SCOPES = [
  ["all", "All namespaces"],
  ["include", "Only these"],
  ["exclude", "All but these"],
];

const namesIn = (source) => feed(source).rows.map((each) => each.name);

export function watcherForm() {
  const summary = "When a resource changes like so, run that job.";
  return editorPage({ summary, source: feed("watchers"), needs: runbookNeeds() }, (row, key) => {
    const draft = keptDraft(key, draftOf(row));
    const bookKey = `${key} ${draft.runbook}`;
    const book = chosenRunbook(draft, bookKey);
    const check = answered("/api/watcher/check", { when: draft.when }, 150);
    const submissions = () => {
      const ofBook = book && (!book.editing || isChanged(bookKey)) && runbookSubmission(book, freeName(draft));
      const ofWatcher = submissionOf(draft, ofBook ? ofBook.edit.name : draft.runbook);
      if (!check.isStale) ofWatcher.problems.when ||= compileProblem(draft, check).split("\n")[0];
      return [ofBook, ofWatcher].filter(Boolean);
    };
    const parts = [
      part(1, "Details", h("div.row", titleField(draft, "Name"), textField(draft, "description", "Description"))),
      part(2, "Clusters and namespaces", places(draft)),
      part(3, "Change to intercept", rule(draft, check)),
      part(4, "Runbook", runbook(draft, book)),
    ];
    const afterDeletion = "It stops intercepting changes, and its Jobs lose their rights. Its Runbook stays.";
    return editor({ key, draft, parts, aside: preview(draft), submissions, afterDeletion });
  });
}

// The draft of the Runbook that is chosen, unless that is none or a missing one.
function chosenRunbook({ runbook: choice }, key) {
  const row = feed("runbooks").rows.find((each) => each.name === choice);
  const type = { [NEW_JOB]: "job", [NEW_WEBHOOK]: "webhook" }[choice];
  return (row || type) && keptDraft(key, runbookDraftOf(row, type));
}

// A name for a new Runbook, after its Watcher's.
function freeName(draft) {
  const [stem, taken] = [nameOf(draft) || "runbook", namesIn("runbooks")];
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

function places(draft) {
  const clusters = clustersOf(draft);
  const apart = clusters.filter((each) => clusters.length > 1 || draft[namespaceKeys(each)[0]]);
  return [
    listField(draft, "clusters", "Clusters", {
      suggestions: ["local", ...namesIn("watchedclusters")],
      placeholder: draft.clusters.length ? "Add a cluster" : "All clusters, present and future",
    }),
    ["", ...apart].map((cluster) => namespaces(draft, cluster)),
  ];
}

function namespaces(draft, cluster) {
  const [scope, names] = namespaceKeys(cluster);
  return [
    cluster
      ? choiceField(draft, scope, `In ${cluster}`, [["", "As above"], ...SCOPES])
      : choiceField(draft, scope, "Watch in", SCOPES),
    ["include", "exclude"].includes(draft[scope]) &&
      listField(draft, names, cluster ? `Namespaces in ${cluster}` : "Namespace names", {
        suggestions: ["", "local"].includes(cluster) ? namesIn("namespaces") : [],
        placeholder: "Add a namespace",
      }),
  ];
}

function rule(draft, check) {
  const inFull = ({ apiVersion, kind }) => (apiVersion ? `${apiVersion}/${kind}` : kind);
  const problem = compileProblem(draft, check);
  return [
    listField(draft, "kinds", "Kinds", {
      suggestions: knownKinds().map(inFull),
      shown: (text) => inFull(kindOf(text)),
      placeholder: "Deployment, hpa, or example.com/v1/Widget",
    }),
    choiceField(draft, "events", "Actions", ACTIONS),
    textField(draft, "when", "Expression", {
      rows: 3,
      placeholder: "final.spec.replicas > initial.spec.replicas",
      "aria-invalid": Boolean(problem || problems.get(draft)?.when),
      hint: h("div", { role: "status" }, verdict(draft.when, problem, check.isStale)),
    }),
    h(
      "div.row",
      checkField(draft, "onlyOnTransition", "Only when it turns true", "Not again while it stays true for an object."),
      textField(draft, "cooldown", "Cooldown", {
        placeholder: "5m",
        hint: "The least time between runs for one object.",
      }),
    ),
  ];
}

// The compiler's message, without its positions and its lists of tokens. The mark under the line stays.
function compileProblem({ when }, { value, error }) {
  return (when.trim() && (value?.problem ?? error?.message ?? ""))
    .replace(/^ERROR: <input>:\S+ /gm, "")
    .replace(/Syntax error: mismatched input '<EOF>'.*/g, "The expression ends too soon.")
    .replace(/Syntax error: token recognition error at: '=.*/g, "To compare, write == and not =.")
    .replace(/undeclared reference to ('.*') \(in container ''\)/g, "There is no variable or function $1.")
    .replace(/Syntax error: (?:mismatched|extraneous) input ('.*') expecting .*/g, "$1 does not belong here.");
}

function verdict(when, problem, isStale) {
  if (problem) return h("pre.verdict.bad", problem);
  if (!when.trim()) return "CEL over initial, final and action. Left empty, every change matches.";
  return isStale ? "Checking…" : h("span.verdict.good", icon("check"), "The expression compiles.");
}

function runbook(draft, book) {
  const existing = feed("runbooks").rows.map(({ name, spec }) => [name, `${name} (${spec.job ? "Job" : "webhook"})`]);
  if (draft.runbook && !book) existing.push([draft.runbook, `${draft.runbook} (missing)`]);
  const choices = [[NEW_JOB, "A new Job"], [NEW_WEBHOOK, "A new webhook"], ...existing, ["", "Nothing yet"]];
  const others = callersOf(draft.runbook).filter(({ name }) => name !== draft.name);
  const othersNames = others.map(({ name }) => name).join(", ");
  const call = { ...ruleOf(draft), runbook: { inSource: draft.inSource } };
  const hint = "The runbook gets each as a variable.";
  return [
    h(
      "div.row",
      selectField(draft, "runbook", "Run", choices, !draft.runbook && "Without one, the Watcher intercepts nothing."),
      book && !book.editing && titleField(book, "Runbook name", freeName(draft)),
    ),
    book && others.length > 0 && notice("idle", `Changes to this Runbook also apply to ${othersNames}.`),
    book && runbookFields(book, [{ spec: call }, ...others]),
    draft.runbook && [h("hr"), pairsField(draft, "parameters", "Parameters", "parameter", { hint })],
    book?.type === "job" &&
      checkField(
        draft,
        "inSource",
        "Run the Job where the change happened",
        "Otherwise it runs in this cluster, in the namespace mkp-runbooks.",
      ),
  ];
}
