// The list of WatchedClusters, and the form that creates, edits and deletes one.

import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { baseDraft, editOf, keptDraft, titleField } from "../parts/drafts.js";
import { editor, editorPage, part } from "../parts/editor.js";
import { textField } from "../parts/fields.js";
import { editLink, listPage, stateCell } from "../parts/lists.js";

const SUMMARY = "Other clusters for Watchers to watch. This one is called local.";

export function clusters() {
  return listPage({
    noun: "Cluster",
    summary: SUMMARY,
    explanation: "Add another mkp, or real Kubernetes, by its kubeconfig.",
    source: feed("watchedclusters"),
    textsOf: ({ server }) => [server],
    columns: ["Cluster", "Server", "Version", "Status"],
    cellsOf: (row) => [
      h("td", editLink("cluster", row)),
      h("td", row.server),
      h("td", row.version),
      h("td", stateCell(row.state)),
    ],
  });
}

export function clusterForm() {
  return editorPage({ summary: SUMMARY, source: feed("watchedclusters") }, (row, key) => {
    const { kubeconfigSecret, context = "" } = row?.spec ?? {};
    const draft = keptDraft(key, { ...baseDraft("WatchedCluster", row), kubeconfigSecret, context, kubeconfig: "" });
    const parts = part(
      "",
      "Connection",
      h(
        "div.row",
        titleField(draft, "Name"),
        textField(draft, "context", "Context", { placeholder: "The current one" }),
      ),
      textField(draft, "kubeconfig", "Kubeconfig", {
        rows: 10,
        placeholder: row ? `Kept in the Secret ${kubeconfigSecret.name}. Paste another to replace it.` : "",
        hint: [
          h("code", "kubectl config view --minify --flatten"),
          " prints one. It is kept in a Secret, and is not shown again.",
        ],
      }),
    );
    const afterDeletion = "Watchers stop watching it, and a kubeconfig that was pasted here is deleted.";
    return editor({ key, draft, parts, submissions: () => [submissionOf(draft)], afterDeletion });
  });
}

function submissionOf(draft) {
  const { kubeconfigSecret, kubeconfig } = draft;
  const secrets = kubeconfig.trim() ? { kubeconfig } : {};
  return {
    draft,
    edit: editOf(draft, { kubeconfigSecret, context: draft.context.trim() }, secrets),
    problems: {
      title: !draft.title.trim() && "Give the cluster a name.",
      kubeconfig: !kubeconfigSecret && !secrets.kubeconfig && "Paste the cluster's kubeconfig.",
    },
    fields: { "spec.kubeconfigSecret": "kubeconfig" },
  };
}
