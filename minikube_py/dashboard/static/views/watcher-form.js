// The form that creates, edits and deletes a Watcher.

import { answered, call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { go, linkTo, route } from "../lib/route.js";
import { change, remember } from "../lib/screen.js";
import { button, heading } from "../parts/basics.js";
import { checkField, choiceField, listField, pairsField, selectField, textField } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, notice, whenLive } from "../parts/states.js";
import { ACTIONS, NEW_JOB, NEW_WEBHOOK, draftOf, submissionOf, whatIsMissing } from "./draft.js";
import { knownKinds } from "./objects.js";
import { preview } from "./preview.js";

const namesIn = (source) => feed(source).rows.map((each) => each.name);

export function watcherForm() {
  const { name = "" } = route.params;
  return [
    heading(name || "New watcher", "When a resource changes like so, run that job."),
    whenLive(feed("watchers"), (rows) => {
      const watcher = rows.find((each) => each.name === name);
      if (name && !watcher) return empty("watchers", "There is no such Watcher", "It may have been deleted.");
      return form(remember(`draft ${name}`, () => draftOf(watcher)));
    }),
  ];
}

function form(draft) {
  const onsubmit = (event) => {
    event.preventDefault();
    const missing = whatIsMissing(draft);
    if (missing) change(draft, { problem: missing });
    else submit(draft, "PUT", {}, submissionOf(draft));
  };
  return h(
    "div.editor",
    h(
      "form",
      { "aria-label": "Watcher", onsubmit },
      part(1, "Details", details(draft)),
      part(2, "Namespaces", namespaces(draft)),
      part(3, "Change to intercept", rule(draft)),
      part(4, "Runbook", runbook(draft)),
      h(
        "footer",
        draft.problem && notice("bad", draft.problem),
        h("button.button.primary", { type: "submit" }, draft.editing ? "Save changes" : "Create watcher"),
        h("a.button", { href: linkTo("watchers") }, "Cancel"),
        draft.editing && button("Delete", () => change(draft, { isAsking: true }), { class: "danger" }),
      ),
    ),
    preview(draft),
    draft.isAsking && confirmation(draft),
  );
}

async function submit(draft, method, params, body) {
  if (draft.isSending) return;
  change(draft, { isSending: true, problem: "" });
  try {
    await call(method, "/api/watcher", params, body);
    go(linkTo("watchers"));
  } catch (error) {
    change(draft, { isSending: false, isAsking: false, problem: error.message });
  }
}

function part(number, title, fields) {
  return h("section.part.card", { "aria-label": title }, h("h2", h("span.step", number), title), fields);
}

function details(draft) {
  const hint = "Lower-case letters, digits and dashes.";
  return h(
    "div.row",
    textField(draft, "name", "Name", { required: true, readonly: Boolean(draft.editing), hint }),
    textField(draft, "description", "Description"),
  );
}

function namespaces(draft) {
  return [
    choiceField(draft, "scope", "Watch in", [
      ["all", "All namespaces"],
      ["include", "Only these"],
      ["exclude", "All but these"],
    ]),
    draft.scope !== "all" &&
      listField(draft, "namespaces", "Namespace names", {
        suggestions: namesIn("namespaces"),
        placeholder: "Add a namespace",
      }),
    listField(draft, "clusters", "Clusters", {
      suggestions: ["local", ...namesIn("watchedclusters")],
      placeholder: draft.clusters.length ? "Add a cluster" : "All clusters, present and future",
    }),
  ];
}

function rule(draft) {
  const suggestions = knownKinds().map((each) => `${each.apiVersion}/${each.kind}`);
  const complete = (text) => suggestions.find((each) => each.toLowerCase().endsWith(`/${text.toLowerCase()}`)) ?? text;
  const check = answered("/api/watcher/check", { when: draft.when }, 150);
  const problem = draft.when.trim() && (check.value?.problem ?? check.error?.message);
  return [
    listField(draft, "kinds", "Kinds", { suggestions, complete, placeholder: "Deployment, or example.com/v1/Widget" }),
    choiceField(
      draft,
      "events",
      "Actions",
      ACTIONS.map((each) => [each, each]),
    ),
    textField(draft, "when", "Expression", {
      rows: 3,
      placeholder: "final.spec.replicas > initial.spec.replicas",
      "aria-invalid": Boolean(problem),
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

function verdict(when, problem, isStale) {
  if (problem) return h("pre.verdict.bad", problem);
  if (!when.trim()) return "CEL over initial, final and action. Left empty, every change matches.";
  return isStale ? "Checking…" : h("span.verdict.good", icon("check"), "The expression compiles.");
}

function runbook(draft) {
  const existing = new Map(feed("runbooks").rows.map(({ name, type }) => [name, `${name} (${type})`]));
  const isNew = [NEW_JOB, NEW_WEBHOOK].includes(draft.runbook);
  if (draft.runbook && !isNew && !existing.has(draft.runbook))
    existing.set(draft.runbook, `${draft.runbook} (missing)`);
  const choices = [[NEW_JOB, "A new Job"], [NEW_WEBHOOK, "A new webhook"], ...existing, ["", "Nothing yet"]];
  return [
    h(
      "div.row",
      selectField(
        draft,
        "runbook",
        "Run",
        choices,
        !draft.runbook && "Without a runbook, the Watcher intercepts nothing.",
      ),
      isNew && textField(draft, "runbookName", "Runbook name", { placeholder: draft.name }),
    ),
    draft.runbook === NEW_JOB && newJob(draft),
    draft.runbook === NEW_WEBHOOK && [
      textField(draft, "url", "URL", { required: true }),
      textField(draft, "body", "Body", {
        rows: 3,
        hint: "$(NAME) stands for a parameter, or for a variable such as DEVTRON_FINAL_MANIFEST.",
      }),
    ],
    draft.runbook && [
      checkField(
        draft,
        "inSource",
        "Run the Job where the change happened",
        "Otherwise it runs in the namespace mkp-runbooks.",
      ),
      pairsField(draft, "parameters", "Parameters", "parameter"),
    ],
  ];
}

function newJob(draft) {
  const hint = "One argument a line. The manifests are in DEVTRON_INITIAL_MANIFEST and DEVTRON_FINAL_MANIFEST.";
  return [
    h(
      "div.row",
      textField(draft, "image", "Image", { required: true }),
      textField(draft, "serviceAccount", "Service account", { placeholder: "default" }),
    ),
    textField(draft, "command", "Command", { rows: 3, required: draft.asProcess, hint }),
    checkField(
      draft,
      "asProcess",
      "Really run it, as a process on the cluster's machine",
      "The cluster needs --allow-processes. Otherwise the pod is simulated.",
    ),
  ];
}

function confirmation(draft) {
  const props = {
    "aria-label": "Delete the Watcher",
    mounted: (dialog) => dialog.showModal(),
    onclose: () => change(draft, { isAsking: false }),
  };
  return h(
    "dialog.card",
    props,
    h("h2", `Delete ${draft.name}?`),
    h("p", "It stops intercepting changes. Its Runbook stays."),
    h(
      "div.tools",
      button("Keep it", ({ target }) => target.closest("dialog").close()),
      button("Delete watcher", () => submit(draft, "DELETE", { name: draft.name, uid: draft.editing.uid }), {
        class: "danger",
      }),
    ),
  );
}
