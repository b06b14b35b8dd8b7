// What the Watcher form holds, and how that maps to a Watcher's spec.

import { feed } from "../lib/live.js";
import { baseDraft, editOf } from "../parts/drafts.js";
import { filledPairs, pairsProblem } from "../parts/fields.js";
import { knownKinds } from "./objects.js";

export const ACTIONS = ["Created", "Updated", "Deleted"];
export const NEW_JOB = "+job";
export const NEW_WEBHOOK = "+webhook";

// The names of the two properties that choose namespaces: for one cluster, or for all that have no choice of their own.
export const namespaceKeys = (cluster) => ["scope", "namespaces"].map((key) => (cluster ? `${key} ${cluster}` : key));

export function draftOf(watcher) {
  const spec = watcher?.spec ?? {};
  const choices = Object.entries({ "": spec.namespaces ?? {}, ...spec.namespacesByCluster });
  return {
    ...baseDraft("Watcher", watcher),
    ...Object.fromEntries(choices.flatMap(namespaceChoice)),
    description: spec.description ?? "",
    clusters: spec.clusters ?? [],
    kinds: (spec.resources ?? []).map(({ apiVersion, kind }) => `${apiVersion}/${kind}`),
    events: spec.events ?? ACTIONS,
    when: spec.when ?? "",
    onlyOnTransition: spec.onlyOnTransition ?? false,
    cooldown: spec.cooldown ?? "",
    runbook: spec.runbook?.name ?? (watcher ? "" : NEW_JOB),
    inSource: spec.runbook?.inSource ?? false,
    parameters: Object.entries(spec.runbook?.parameters ?? {}),
  };
}

function namespaceChoice([cluster, { include, exclude }]) {
  const [scope, names] = namespaceKeys(cluster);
  return [
    [scope, include?.length ? "include" : exclude?.length ? "exclude" : "all"],
    [names, include ?? exclude ?? []],
  ];
}

// The clusters that the rule is for, as far as they are known.
export function clustersOf(draft) {
  if (draft.clusters.length) return draft.clusters;
  const apart = Object.keys(draft).flatMap((key) => key.match(/^scope (.+)/)?.[1] ?? []);
  return [...new Set(["local", ...feed("watchedclusters").rows.map((each) => each.name), ...apart])];
}

const clustersApart = (draft) => clustersOf(draft).filter((cluster) => draft[namespaceKeys(cluster)[0]]);

// The kind for whatever kubectl would take, such as hpa or pods. One that is not served needs its version.
export function kindOf(text) {
  const [, apiVersion, name] = text.match(/^(?:(.*)\/)?(.*)$/);
  const served = knownKinds().filter((each) => !apiVersion || each.apiVersion === apiVersion);
  const namesOf = ({ kind, resource }) => [kind, resource, resource.split(".")[0], resource.replace(/^[^.]*/, kind)];
  const isNamed = (names) => names.some((each) => each.toLowerCase() === name.toLowerCase());
  const found = served.find((each) => isNamed(namesOf(each))) ?? served.find((each) => isNamed(each.shortNames));
  return found ?? { apiVersion, kind: name };
}

// The part of the spec that decides what matches.
export function ruleOf(draft) {
  const among = (cluster) => {
    const [scope, names] = namespaceKeys(cluster).map((key) => draft[key]);
    return scope === "all" ? {} : { [scope]: names };
  };
  const kinds = draft.kinds.map(kindOf).map(({ apiVersion, kind }) => [`${apiVersion}/${kind}`, { apiVersion, kind }]);
  return {
    clusters: draft.clusters,
    namespaces: draft.scope === "all" ? undefined : among(""),
    namespacesByCluster: Object.fromEntries(clustersApart(draft).map((cluster) => [cluster, among(cluster)])),
    resources: [...new Map(kinds).values()],
    events: draft.events,
    when: draft.when,
    onlyOnTransition: draft.onlyOnTransition,
    cooldown: draft.cooldown.replaceAll(" ", ""),
  };
}

// An empty list would mean "all" to the cluster, which is not what the form shows.
export function ruleProblems(draft) {
  const unknown = draft.kinds.find((text) => !kindOf(text).apiVersion);
  const namespaces = ["", ...clustersApart(draft)].map(namespaceKeys).map(([scope, names]) => {
    return [names, draft[scope] === "include" && !draft[names]?.length && "Add a namespace, or choose all of them."];
  });
  return {
    kinds: draft.kinds.length
      ? unknown && `This cluster has no kind “${unknown}”. Give one from elsewhere in full, as example.com/v1/Widget.`
      : "Add a kind to watch.",
    events: !draft.events.length && "Choose at least one action.",
    ...Object.fromEntries(namespaces),
  };
}

export function submissionOf(draft, runbookName) {
  const parameters = Object.fromEntries(filledPairs(draft.parameters));
  const runbook = runbookName ? { name: runbookName, inSource: draft.inSource, parameters } : undefined;
  const apart = clustersApart(draft).map((each) => [`spec.namespacesByCluster[${each}]`, namespaceKeys(each)[1]]);
  return {
    draft,
    edit: editOf(draft, { description: draft.description, ...ruleOf(draft), runbook }),
    problems: {
      title: !draft.title.trim() && "Give the Watcher a name.",
      ...ruleProblems(draft),
      when: draft.onlyOnTransition && !draft.when.trim() && "“Only when it turns true” needs an expression.",
      parameters: runbook && pairsProblem(draft.parameters),
    },
    fields: {
      ...Object.fromEntries(apart),
      "spec.namespaces.": "namespaces",
      "spec.clusters": "clusters",
      "spec.resources": "kinds",
      "spec.when": "when",
      "spec.cooldown": "cooldown",
      "spec.runbook.parameters": "parameters",
    },
  };
}
